package seat

import (
	"context"
	"io"

	"gitrig/pkg/git"
	"gitrig/pkg/mirror"
)

// Node is the machine of a cluster that a seat is on. The zero value is the rig's own machine.
type Node struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Remote reports whether it is another machine than the tick's.
func (n Node) Remote() bool { return n.ID != "" }

// Running reports whether a launch has a living process. Of one on a node, that is what the tick last knew.
func (l *Launch) Running() bool { return l != nil && (l.Remote && !l.Over || l.Runner.Alive()) }

// Deposit puts a pack into the rig's mirror of a project, and points refs at commits. Success is proof.
type Deposit func(ctx context.Context, m mirror.Mirror, pack io.Reader, refs map[string]string) error

// Take is the Deposit of the machine that has the rig's mirrors.
func Take(ctx context.Context, m mirror.Mirror, pack io.Reader, refs map[string]string) error {
	// That flag's status 1 only says that the pack leans on objects that the mirror already had.
	if _, err := m.Output(ctx, pack, "index-pack", "--stdin", "--check-self-contained-and-connected"); err != nil && git.ExitCode(err) != 1 {
		return err
	}
	return m.Hold(ctx, refs)
}

// Checkpoint is Save for a clone that is being worked in. A builder's files go only to its ticket's one ref, so
// that doing it often leaves no trail.
func (c Clone) Checkpoint(ctx context.Context) error {
	w, err := Inspect(ctx, c.Repo)
	if err == nil {
		_, err = c.saveAs(ctx, w, true)
	}
	return err
}
