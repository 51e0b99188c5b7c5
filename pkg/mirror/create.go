package mirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
)

// BranchesVariable tells the mirror's hook which refs a push may move. Without it, none may.
const BranchesVariable = "GITRIG_BRANCHES"

const receiveHook = `#!/bin/sh
while read -r old new ref; do
	case " $` + BranchesVariable + ` " in
	*" $ref "*) ;;
	*)
		echo "gitrig: $ref is not the branch of a ticket that you hold. Push only ticket/ID; 'gitrig ticket submit ID' gets it landed." >&2
		exit 1
		;;
	esac
done
`

// The mirror is the only holder of submitted work, so it syncs what it takes.
const config = `[core]
	hooksPath = hooks
	fsync = objects,reference
	fsyncMethod = batch
[gc]
	auto = 0
	pruneExpire = never
[maintenance]
	auto = false
[receive]
	autogc = false
	denyNonFastForwards = false
	denyDeletes = false
[transfer]
	hideRefs = refs/gitrig
`

// create builds the mirror aside and moves it into place, so that one that exists is whole.
func (m Mirror) create(ctx context.Context) error {
	if err := os.MkdirAll(m.home.Mirrors(), 0o700); err != nil {
		return err
	}
	target, err := m.Reach(ctx)
	if err != nil {
		return err
	}
	format := map[int]string{40: "sha1", 64: "sha256"}[len(target.Tip)]
	draft := git.At(m.Dir + ".new")
	if err := os.RemoveAll(draft.Dir); err != nil {
		return err
	}
	if err := git.At(m.home.Mirrors()).Do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format, "--initial-branch="+target.Branch, draft.Dir); err != nil {
		return err
	}
	initial, err := os.ReadFile(filepath.Join(draft.Dir, "config"))
	if err != nil {
		return err
	}
	if err := files.Write(filepath.Join(draft.Dir, "config"), append(initial, config...), 0o644); err != nil {
		return err
	}
	if err := files.Write(filepath.Join(draft.Dir, "hooks", "pre-receive"), []byte(receiveHook), 0o755); err != nil {
		return err
	}
	if err := m.fetchInto(ctx, draft, target.Branch); err != nil {
		return err
	}
	if err := files.SyncTree(draft.Dir); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft.Dir, m.Dir), files.Sync(m.home.Mirrors()))
}
