package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/confine"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/notice"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// mayRead gives a seat what a confined one can read, and a gate only LIVE and its own project.
func (p pass) mayRead(source Source) bool {
	return p.Seat != "" || source == Live || source == Source(p.Project)
}

// supported refuses a project whose files would not all reach a node.
func supported(m mirror.Mirror) error {
	if files.Exists(filepath.Join(m.Dir, "lfs", "objects")) {
		return fault.Refused.Errorf("project %s uses Git LFS, whose files do not travel to nodes: run its seats and gates here, with no nomad.seats and with nomad.gates: false in gitrig.yaml", m.Name)
	}
	return nil
}

func (g *gateway) news(ctx context.Context, p pass) (News, error) {
	h := g.ledger.Home
	news := News{Versions: map[Source]string{}, Targets: map[string]mirror.Target{}, LivePath: h.Live()}
	live, err := g.ledger.Live()
	if err != nil {
		return news, err
	}
	news.Versions[Live] = live.Dir
	for _, name := range live.ProjectNames() {
		m, _ := mirror.Of(h, live, name)
		if !p.mayRead(Source(name)) || !m.Exists() {
			continue
		}
		refs, err := m.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)")
		if err == nil {
			news.Targets[name], err = m.Target(ctx)
		}
		if err != nil {
			return news, err
		}
		news.Versions[Source(name)] = fmt.Sprintf("%.16x", sha256.Sum256([]byte(refs)))
	}
	if !p.mayRead(State) {
		return news, nil
	}
	state, err := g.ledger.Store.View()
	if err != nil {
		return news, err
	}
	news.Versions[State], news.Facts = state.Commit(), map[string][]byte{}
	facts := os.DirFS(h.Facts())
	for _, pattern := range FactPatterns() {
		names, _ := fs.Glob(facts, pattern)
		for _, name := range names {
			if data, err := fs.ReadFile(facts, name); err == nil {
				news.Facts[name] = data
			}
		}
	}
	return news, nil
}

// FactPatterns matches the facts that nodes get. A node's claims are its own, as they describe its clones.
func FactPatterns() []string {
	return []string{"*.json", "seats/*.json", "waits/*.json", "landing/*.json"}
}

func (g *gateway) upload(ctx context.Context, p pass, conn *door.Conn, knock door.Knock) error {
	var source Source
	if json.Unmarshal(knock.Body, &source) != nil || !p.mayRead(source) {
		return fault.Refused.Errorf("this job may not read %q", source)
	}
	live, err := g.ledger.Live()
	if err != nil {
		return err
	}
	dir := filepath.Join(live.Dir, ".git")
	if source == State {
		dir = filepath.Join(g.ledger.Home.State(), ".git")
	} else if source != Live {
		m, err := mirror.Of(g.ledger.Home, live, string(source))
		if err != nil {
			return err
		}
		dir = m.Dir
	}
	// Version 2 also serves a commit that has no ref, as one that the train has stacked.
	repo := git.Repo{Dir: dir, Env: []string{"GIT_PROTOCOL=version=2"}}
	if conn.Answer(nil, nil) == nil {
		_ = seat.ServeGit(ctx, repo, conn, conn.Conn, io.Discard, "-c", "transfer.hideRefs=!refs/gitrig", "upload-pack", ".")
	}
	return nil
}

// keep takes work from a seat's clone. Even a copy that has been fenced off may hand its work in, but only to be kept aside.
func (g *gateway) keep(name string, current bool, conn *door.Conn, knock door.Knock) error {
	var keep Keep
	if err := json.Unmarshal(knock.Body, &keep); err != nil {
		return err
	}
	live, err := g.ledger.Live()
	if err != nil {
		return err
	}
	m, err := mirror.Of(g.ledger.Home, live, keep.Project)
	if err != nil {
		return err
	}
	view, err := g.ledger.View()
	if err != nil {
		return err
	}
	refs, saved := map[string]string{}, []string{}
	for ref, commit := range keep.Refs {
		if strings.Trim(commit, "0123456789abcdef") != "" || strings.Trim(commit, "0") == "" {
			return fault.Invalid.Errorf("%q is not the id of a commit", commit)
		}
		if !current || !ownsUnfinished(view, name, ref) {
			if ref = seat.SavedRef(name, clock.Now(), commit); !slices.Contains(saved, ref) {
				saved = append(saved, ref)
			}
		}
		refs[ref] = commit
	}
	if conn.Answer(nil, nil) != nil {
		return nil //nolint:nilerr // Nobody is left to tell.
	}
	if err = seat.Take(g.ctx, m, conn, refs); err == nil {
		err = seat.RecordSaved(g.ledger, name, m.Dir, saved)
	}
	return conn.Answer(nil, err)
}

// ownsUnfinished reports whether ref is for a claim of a ticket that the seat has built, and is not another's present one.
func ownsUnfinished(view ledger.View, name, ref string) bool {
	rest, unfinished := strings.CutPrefix(ref, seat.UnfinishedRefs)
	claim, notNumber := strconv.Atoi(path.Base(rest))
	if !unfinished || notNumber != nil {
		return false
	}
	t, err := view.Ticket(path.Dir(rest))
	return err == nil && t.ID == path.Dir(rest) && slices.Contains(t.Writers, name) && (claim < t.Claim || claim == t.Claim && t.Seat == name)
}

func (g *gateway) aside(name string, knock door.Knock) (any, error) {
	return door.Decode(knock, func(a Aside) (any, error) {
		live, err := g.ledger.Live()
		if err != nil {
			return nil, err
		}
		m, err := mirror.Of(g.ledger.Home, live, a.Project)
		if err != nil {
			return nil, err
		}
		where := fmt.Sprintf("on node %s: %s", seat.Load(g.ledger.Home, name).Node.Name, text.Clip(text.Line(a.Note), 1000))
		return nil, seat.RecordSaved(g.ledger, name, m.Dir, []string{where})
	})
}

// blocked raises the notice that a sandbox on a node raised in its copy of STATE.
func (g *gateway) blocked(name string, knock door.Knock) (any, error) {
	return door.Decode(knock, func(n notice.Notice) (any, error) {
		return nil, g.ledger.Update(ledger.System, func(c *ledger.Change) error {
			live, err := c.Live()
			if err != nil {
				return err
			}
			// Only a confined seat is kept from its job's key, and so from making up the notice's command.
			if row, _ := live.Seat(name); row.Environment == "" || n.Kind != confine.BlockedHost {
				return fault.Refused.Errorf("only the sandbox of a confined seat reports blocked hosts")
			}
			n.Seat = name
			c.Raise(n)
			return nil
		})
	})
}
