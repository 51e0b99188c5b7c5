package install

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/environment"
	"gitrig/pkg/git"
	"gitrig/pkg/mail"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// Plan is what an install changes.
type Plan struct {
	From    string       `json:"from"`    // LIVE's commit
	To      string       `json:"to"`      // equal to From when there is nothing to install
	Commits []string     `json:"commits"` // the id and subject of each, oldest first
	Files   []FileChange `json:"files"`
	Seats   []SeatChange `json:"seats"`
}

// FileChange is a file that an install adds, changes or removes.
type FileChange struct {
	Path   string `json:"path"`
	Change string `json:"change"`
}

// SeatChange is a seat that reads something that an install changes.
type SeatChange struct {
	Name    string   `json:"name"`
	Running bool     `json:"running"`
	Changes []string `json:"changes"`
}

func (c *Candidate) describe(ctx context.Context) error {
	c.Commits, c.Files, c.Seats = []string{}, []FileChange{}, []SeatChange{}
	if follows, err := c.followsLive(ctx); err != nil || !follows || c.From == c.To {
		return err
	}
	repo := liveGit(c.Dir)
	log, err := repo.Run(ctx, "log", "--reverse", "--format=%h %s", c.From+".."+c.To)
	if err != nil {
		return err
	}
	c.Commits = strings.Split(log, "\n")
	diff, err := repo.Run(ctx, "diff-tree", "-r", "-z", "--name-status", c.From, c.To)
	if err != nil {
		return err
	}
	words := map[string]string{"A": "added", "M": "changed", "T": "changed", "D": "removed"}
	for pair := range slices.Chunk(git.Fields(diff), 2) {
		c.Files = append(c.Files, FileChange{Path: pair[1], Change: words[pair[0]]})
	}
	live, _ := rig.Read(c.liveDir)
	note := func(name string, changes ...string) {
		if len(changes) > 0 {
			c.Seats = append(c.Seats, SeatChange{Name: name, Running: seat.Running(c.home, name), Changes: changes})
		}
	}
	for _, was := range live.Seats {
		if next, err := c.Report.Rig.Seat(was.Name); err != nil {
			note(was.Name, c.removal(was.Name)...)
		} else {
			note(was.Name, c.differences(live, was, next)...)
		}
	}
	for _, next := range c.Report.Rig.Seats {
		if _, err := live.Seat(next.Name); err != nil {
			note(next.Name, "added")
		}
	}
	return nil
}

// removal names the mail that a seat leaves unread, as `status` shows none for a seat that is not in the table.
func (c *Candidate) removal(name string) []string {
	changes := []string{"removed"}
	// A STATE that cannot be read stops no preview.
	if view, err := c.view(); err == nil {
		if _, waiting, _ := view.NextMail(name); waiting > 0 {
			changes = append(changes, text.Count(waiting, "message")+" left unread in "+filepath.Join(c.home.State(), mail.Dir, name))
		}
	}
	return changes
}

func (c *Candidate) differences(live *rig.Rig, was, next rig.Seat) []string {
	// A brief with something missing still shows what changed, and the check reports what is missing.
	old, _ := live.Brief(was)
	brief, _ := c.Report.Rig.Brief(next)
	environmentEdited := slices.ContainsFunc(c.Files, func(f FileChange) bool {
		return f.Path == environment.Environment{Owner: next.OwnedBy(), Slug: next.Environment}.Path()
	})
	var changes []string
	for _, part := range []struct {
		name    string
		differs bool
	}{
		{"provider", was.Provider != next.Provider},
		{"model", was.Model != next.Model},
		{"type", was.Type != next.Type},
		{"tier", was.Tier != next.Tier},
		{"command", !slices.Equal(was.Command, next.Command)},
		{"environment", was.Environment != next.Environment || was.OwnedBy() != next.OwnedBy() || environmentEdited},
		{"disabled", was.Disabled != next.Disabled},
		{"guidance", old.Guidance != brief.Guidance},
		{"skills", old.SkillsDigest != brief.SkillsDigest},
		{"variables", !maps.Equal(old.Env, brief.Env)},
		{"start-up messages", !slices.Equal(old.Startup, brief.Startup) || !slices.Equal(old.Resume, brief.Resume)},
	} {
		if part.differs {
			changes = append(changes, part.name)
		}
	}
	return changes
}
