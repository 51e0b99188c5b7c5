// Package demo runs a real rig on a throw-away repository, with scripts in place of models.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gitrig/pkg/control"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/newrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
	"gitrig/pkg/watch"
)

//go:embed seat.sh
var seatScript []byte

// gate is the demo project's test command.
const gate = `for f in *.sh; do sh -n "$f" || exit 1; done`

// titles are matched by seat.sh, which makes the first two conflict, the third be rejected and the last fail the gate.
var titles = []string{"Add tea to the menu", "Add cocoa to the menu", "List the opening hours", "Print a greeting"}

// patience is far above the few seconds that the demo takes.
const patience = 3 * time.Minute

// Audience is told what happens.
type Audience struct {
	Say  func(string)
	Move func(journal.Entry)
}

// Run plays the demo and returns the project's landed log. It takes over this process's environment, so as to use
// none of the user's rigs or settings, and leaves no process and no file.
func Run(ctx context.Context, audience Audience) (log string, err error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(temp, "gitrig-demo-")
	if err != nil {
		return "", fmt.Errorf("making the demo's directory: %w: set TMPDIR to one that you can write", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := isolate(dir); err != nil {
		return "", err
	}
	project := git.At(filepath.Join(dir, "cafe"))
	l, err := makeRig(ctx, dir, project)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, control.Down(context.WithoutCancel(ctx), l.Home)) }()
	if err := control.Up(ctx, l, control.Intent{}, audience.Say); err != nil {
		return "", err
	}
	audience.Say("The rig is up. Its four seats are scripted, not models; git, tmux, the queue, the gate and landing are real.\n")
	if err := fileTickets(l, audience); err != nil {
		return "", err
	}
	if err := watch.Tickets(ctx, l, "", nil, patience, audience.Move); err != nil {
		return "", err
	}
	return project.Run(ctx, "log", "--reverse", "--format=%h  %s (%an)", "main")
}

// isolate hides the user's rigs, and every file of settings that git would read.
func isolate(dir string) (err error) {
	for name, value := range map[string]string{
		"HOME": dir, "XDG_CONFIG_HOME": dir, "TMPDIR": dir, "GITRIG_HOME": filepath.Join(dir, "rigs"), "GITRIG_RIG": "", "GITRIG_SEAT": "",
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func makeRig(ctx context.Context, dir string, project git.Repo) (*ledger.Ledger, error) {
	script := filepath.Join(dir, "seat.sh")
	err := errors.Join(
		files.Write(script, seatScript, 0o600),
		files.Write(filepath.Join(project.Dir, "menu.txt"), []byte("coffee\n"), 0o644),
		files.Write(filepath.Join(project.Dir, "menu.sh"), []byte("cat menu.txt\n"), 0o644),
		project.Do(ctx, "init", "--quiet", "--initial-branch=main"),
		project.Do(ctx, "add", "--all"),
		project.Do(ctx, "-c", "user.name=demo", "-c", "user.email=demo@gitrig.invalid", "commit", "--quiet", "--message=Open the cafe"))
	if err != nil {
		return nil, err
	}
	scripted := func(name string, job rig.SeatType) rig.Seat {
		return rig.Seat{Name: "scripted-" + name, Type: job, Tier: rig.Standard, Provider: rig.Command, Command: []string{"sh", script}}
	}
	made, err := newrig.Init(ctx, newrig.Options{
		Dir:     filepath.Join(dir, "demo"),
		Project: rig.Project{Repo: project.Dir, Gate: gate},
		Seats: []rig.Seat{
			scripted("builder1", rig.Builder), scripted("builder2", rig.Builder),
			scripted("reviewer", rig.Reviewer), scripted("integrator", rig.Integrator),
		},
		Settings: "limits: {host: false}\n",
	})
	if err != nil {
		return nil, err
	}
	return ledger.Open(made.Home, nil)
}

func fileTickets(l *ledger.Ledger, audience Audience) error {
	return l.Update(ledger.Operator, func(c *ledger.Change) error {
		for _, title := range titles {
			t, _, err := c.File(ticket.Draft{Title: title, Priority: ticket.DefaultPriority})
			if err != nil {
				return err
			}
			audience.Move(journal.Entry{Time: c.Now, Kind: journal.TicketFiled, Ticket: t.ID, Text: title})
		}
		return nil
	})
}
