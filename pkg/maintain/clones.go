package maintain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/cluster"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// existingClones lists every clone of the rig's projects, those of seats that have left the table too.
func existingClones(h home.Rig, live *rig.Rig) ([]seat.Clone, error) {
	var clones []seat.Clone
	for _, name := range namesIn(h.Seats()) {
		for _, project := range live.ProjectNames() {
			clone, err := seat.RecordedClone(h, live, name, project)
			if err != nil {
				return nil, err
			}
			if clone.Exists() {
				clones = append(clones, clone)
			}
		}
	}
	return clones, nil
}

// namesIn lists the real directories in dir, and no link.
func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// SaveClones copies to the mirrors all that only the chosen seats' clones hold, and changes nothing in them.
func SaveClones(ctx context.Context, l *ledger.Ledger, live *rig.Rig, chosen func(seat string) bool) error {
	return errors.Join(SaveLocalClones(ctx, l, live, chosen), cluster.Save(ctx, l.Home, chosen))
}

// SaveLocalClones is SaveClones that asks no node.
func SaveLocalClones(ctx context.Context, l *ledger.Ledger, live *rig.Rig, chosen func(seat string) bool) error {
	clones, err := existingClones(l.Home, live)
	if err != nil {
		return err
	}
	clones = slices.DeleteFunc(clones, func(c seat.Clone) bool { return !chosen(c.Seat.Name) })
	return eachClone(clones, func(_ int, clone seat.Clone) error {
		refs, err := clone.Save(ctx)
		if err != nil {
			return err
		}
		return clone.RecordSaved(l, refs)
	})
}

// eachClone works on several clones at once. One's failure stops no other.
func eachClone(clones []seat.Clone, work func(int, seat.Clone) error) error {
	errs := make([]error, len(clones))
	var group errgroup.Group
	group.SetLimit(max(8, 2*runtime.NumCPU()))
	for i, clone := range clones {
		group.Go(func() error {
			if err := work(i, clone); err != nil {
				errs[i] = fmt.Errorf("%s: %w", clone.Seat.Name, err)
			}
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(errs...)
}

// unsavable names what a clone holds that a save does not copy, and so forbids its removal: ignored files, other
// repositories and work trees, files that git was told not to look at, and large files that are kept beside the objects.
func unsavable(ctx context.Context, clone seat.Clone) (string, error) {
	ignored, err := clone.Ignored(ctx)
	if err != nil || len(ignored) > 0 {
		return "ignored files: " + text.Some(ignored), err
	}
	// A row is "TAG MODE ID STAGE\tPATH", or "? PATH" for what is untracked, where only a repository ends in a slash.
	listing, err := clone.Run(ctx, "ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
	for _, row := range git.Fields(listing) {
		tag, entry, _ := strings.Cut(row, " ")
		_, path, _ := strings.Cut(entry, "\t")
		switch {
		case tag == "?" && strings.HasSuffix(entry, "/"):
			return "a repository of its own in " + entry, nil
		case tag == "?":
		case strings.HasPrefix(entry, "160000 ") && files.Exists(filepath.Join(clone.Dir, path, ".git")):
			return "a repository of its own in " + path + "/", nil
		case tag != "H" && tag != "M" && files.Exists(filepath.Join(clone.Dir, path)):
			return "a file whose changes git was told to pass over: " + path, nil
		}
	}
	for _, held := range [][2]string{{"worktrees", "other work trees"}, {"modules", "submodules"}, {"lfs/objects", "Git LFS content"}} {
		if len(namesIn(filepath.Join(clone.Dir, ".git", held[0]))) > 0 {
			return held[1], nil
		}
	}
	return "", err
}
