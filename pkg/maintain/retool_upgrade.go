package maintain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/control"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/store"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// nextBinary exists from the moment that a new gitrig is proven until it is pinned.
func (r *retool) nextBinary() string { return r.ledger.Home.Private("binaries", "next") }

func (r *retool) previousBinary() string { return r.ledger.Home.Private("binaries", "previous") }

// stageBinary proves the gitrig that the rig is to run next, if there is one, and keeps those very bytes.
func (r *retool) stageBinary(ctx context.Context) error {
	if err := os.RemoveAll(r.nextBinary()); err != nil {
		return err
	}
	wanted := r.Upgrade
	if r.Rollback && r.notes.Upgraded && r.notes.To != r.notes.Undo {
		wanted = r.previousBinary()
	}
	if wanted == "" {
		return nil
	}
	program, err := findBinary(wanted)
	if err != nil {
		return err
	}
	trial := home.Rig{Name: r.ledger.Home.Name, Dir: r.ledger.Home.Work("upgrade", r.ledger.Home.Name)}
	if err := os.RemoveAll(trial.Dir); err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Dir(trial.Dir))
	if err := control.Pin(trial, program); err != nil {
		return err
	}
	if err := r.proveBinary(ctx, trial); err != nil {
		return fmt.Errorf("%s does not work on a copy of this rig: %w", wanted, err)
	}
	// Pinning the same bytes again, as a repeated retool would, would lose the binary from before them.
	next, err := os.ReadFile(trial.Binary())
	if pinned, _ := os.ReadFile(r.ledger.Home.Binary()); err != nil || bytes.Equal(next, pinned) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(r.nextBinary()), 0o700); err != nil {
		return err
	}
	return os.Rename(trial.Binary(), r.nextBinary())
}

func findBinary(wanted string) (string, error) {
	if info, err := os.Stat(wanted); err == nil && !info.IsDir() {
		return wanted, nil
	}
	for _, name := range []string{"gitrig-" + wanted, wanted} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("--upgrade %s is no file, and gitrig-%[1]s is not on PATH: build or unpack that version, and give its path", wanted)
}

// proveBinary has the trial's binary read every ticket of a copy of STATE, write to it, and check the next files.
// This program must still read the copy afterwards, or the upgrade could not be rolled back.
func (r *retool) proveBinary(ctx context.Context, trial home.Rig) error {
	err := errors.Join(trial.Register(r.candidate.Dir), os.Symlink(r.candidate.Dir, trial.Live()), store.Restore(ctx, trial.State(), r.ledger.Home.State(), store.Branch))
	if err != nil {
		return fmt.Errorf("copying STATE: %w", err)
	}
	run := func(args ...string) ([]byte, error) {
		var complaint strings.Builder
		cmd := exec.CommandContext(ctx, trial.Binary(), args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "GITRIG_HOME="+filepath.Dir(trial.Dir), "GITRIG_RIG="+trial.Name), &complaint
		out, err := cmd.Output()
		if err != nil {
			err = fmt.Errorf("`gitrig %s`: %w: %s", strings.Join(args, " "), err, text.Tail(complaint.String(), 3))
		}
		return out, err
	}
	want, err := ticketsIn(trial)
	if err != nil {
		return err
	}
	listed, err := run("ticket", "list", "--all", "--json")
	if err != nil {
		return err
	}
	var got []ticket.Summary
	if err := json.Unmarshal(listed, &got); err != nil || !slices.Equal(essence(got), essence(want)) {
		return fmt.Errorf("it does not list the %s that the rig has", text.Count(len(want), "ticket"))
	}
	file := []string{"ticket", "new", "Trial of a new binary"}
	if projects := r.candidate.Report.Rig.ProjectNames(); len(projects) > 0 {
		file = append(file, "--project", projects[0])
	}
	id, err := run(file...)
	for _, args := range [][]string{{"why", strings.TrimSpace(string(id))}, {"status", "--json"}, {"check"}} {
		if err == nil {
			_, err = run(args...)
		}
	}
	if err != nil {
		return err
	}
	if _, err := ticketsIn(trial); err != nil {
		return fmt.Errorf("this gitrig cannot read what it writes, so there would be no way back: %w", err)
	}
	return nil
}

func ticketsIn(h home.Rig) ([]ticket.Summary, error) {
	l, err := ledger.Open(h, nil)
	if err != nil {
		return nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	return ledger.Collect(view.Tickets(ledger.Every...), 0)
}

func essence(tickets []ticket.Summary) (lines []string) {
	for _, t := range tickets {
		lines = append(lines, strings.Join([]string{t.ID, string(t.State), t.Seat, t.Commit, t.Title}, " "))
	}
	slices.Sort(lines)
	return lines
}

// pinBinary makes the proven binary the rig's own, and keeps the old one for a rollback.
func (r *retool) pinBinary() error {
	pinned := r.ledger.Home.Binary()
	if !files.Exists(r.nextBinary()) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(r.previousBinary()), os.MkdirAll(filepath.Dir(pinned), 0o700)); err != nil {
		return err
	}
	if err := os.Link(pinned, r.previousBinary()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Rename(r.nextBinary(), pinned)
}
