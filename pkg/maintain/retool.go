package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"gitrig/pkg/configure"
	"gitrig/pkg/control"
	"gitrig/pkg/doctor"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/install"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// Retooled is the journal's record of a retool's change.
const Retooled journal.Kind = "rig.retooled"

// Step is one step of a retool. Each can be repeated safely.
type Step struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// touches is set for the steps that change the running rig.
	touches bool
	run     func(*retool, context.Context) error
}

// Steps lists a retool's steps in order.
func Steps() []Step {
	return []Step{
		{"check", "the rig is drained, and DEV can be installed", false, (*retool).check},
		{"test", "the rig's own tests pass, its packages install, and a new binary works on a copy of STATE", false, (*retool).test},
		{"stop", "stop the tick and every seat", true, (*retool).stop},
		{"apply", "fast-forward main to DEV's branch, install it, and pin a new binary", true, (*retool).apply},
		{"prove", "start one seat of each provider, and have each agent answer", true, (*retool).prove},
		{"start", "start all the other seats", true, (*retool).start},
	}
}

// RetoolOptions choose what a retool does.
type RetoolOptions struct {
	Only, From string
	// Upgrade is a gitrig binary, or a version that is on PATH as gitrig-VERSION.
	Upgrade string
	// Rollback installs the files from before the last retool, by a new commit.
	Rollback bool
	// Output gets progress and the output of the rig's tests.
	Output io.Writer
}

// retoolNotes is what a retool remembers, so that it can go on after being killed.
type retoolNotes struct {
	// Tested is the commit that has passed the test step.
	Tested string `json:"tested,omitempty"`
	// From and To are the last change of LIVE, and Upgraded says whether the binary changed with it.
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
	Upgraded bool   `json:"upgraded,omitempty"`
	// Applying is set until all of that change is made.
	Applying bool `json:"applying,omitempty"`
	// Undo is the commit that a rollback has made and is to install, and Restored the last such that was installed.
	Undo     string `json:"undo,omitempty"`
	Restored string `json:"restored,omitempty"`
}

type retool struct {
	RetoolOptions
	ledger    *ledger.Ledger
	notes     retoolNotes
	dev       configure.Repo
	candidate *install.Candidate
	// checked is set once this run has found the rig drained and DEV installable.
	checked bool
}

// Retool changes a drained rig to what DEV holds. An error of kind Refused means that the running rig is untouched.
func Retool(ctx context.Context, l *ledger.Ledger, opts RetoolOptions) error {
	opts.Only, opts.From = strings.ToLower(opts.Only), strings.ToLower(opts.From)
	steps, err := chosenSteps(opts)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.Home.Private(), 0o700); err != nil {
		return err
	}
	running := flock.New(l.Home.Private("retool.lock"))
	if got, err := running.TryLock(); !got {
		return cmp.Or(err, fault.Refused.Errorf("another retool is running: wait for it to end"))
	}
	defer running.Close()
	r := &retool{RetoolOptions: opts, ledger: l}
	if r.dev, err = configure.OpenDev(l.Home); err != nil {
		return refusal(err)
	}
	r.notes, _ = files.ReadJSON[retoolNotes](r.notesPath())
	defer func() {
		if r.candidate != nil {
			r.candidate.Close()
		}
	}()
	// A stop that was killed has left seats with no tick, which no drain could vouch for.
	if _, up := control.Wanted(l.Home); !up && slices.ContainsFunc(seat.Recorded(l.Home), func(name string) bool { return seat.Running(l.Home, name) }) {
		if err := r.stop(ctx); err != nil {
			return err
		}
	}
	// Whichever step comes first, nothing is touched before the same checks have passed.
	switch steps[0].Name {
	case "stop", "apply":
		err = r.test(ctx)
	case "prove":
		// It keeps work from all but a few seats. Those that it starts may be busy, so a drain need only be on.
		_, err = inspectDrain(ctx, l)
	}
	if err != nil {
		return refusal(err)
	}
	for _, step := range steps {
		r.say(step.Name + ": " + step.About)
		switch err := step.run(r, ctx); {
		case err != nil && step.touches:
			again := "--from " + step.Name
			if opts.Rollback && (step.Name == "stop" || step.Name == "apply") {
				again += " --rollback"
			}
			return fault.Failed.Errorf("step %s failed: %w\nMend that, then go on with `gitrig retool %s`", step.Name, err, again)
		case err != nil:
			return refusal(err)
		}
	}
	return nil
}

func refusal(err error) error { return fault.Refused.Errorf("%w\nThe running rig is untouched", err) }

func chosenSteps(opts RetoolOptions) ([]Step, error) {
	steps, name := Steps(), cmp.Or(opts.Only, opts.From)
	i := slices.IndexFunc(steps, func(s Step) bool { return s.Name == name || name == "" })
	switch {
	case i < 0:
		return nil, fault.Invalid.Errorf("%q is not a step: `gitrig retool steps` lists them", name)
	case (name == "prove" || name == "start") && (opts.Upgrade != "" || opts.Rollback):
		return nil, fault.Invalid.Errorf("--upgrade and --rollback take effect before the step %s: leave them out, or start from an earlier step", name)
	case opts.Only != "":
		return steps[i : i+1], nil
	}
	return steps[i:], nil
}

func (r *retool) say(line string) { _, _ = fmt.Fprintln(r.Output, text.Safe(line)) }

func (r *retool) notesPath() string { return r.ledger.Home.Private("retool.json") }

func (r *retool) remember() error { return files.WriteJSON(r.notesPath(), r.notes) }

func (r *retool) drained(ctx context.Context) (*Snapshot, error) {
	status, err := CheckDrain(ctx, r.ledger)
	if err != nil {
		return nil, fmt.Errorf("the rig is not drained: %w", err)
	}
	if !status.Drained {
		return nil, fmt.Errorf("the rig is not drained (%s: %s): wait until `gitrig drain status` exits 0", status.Busy[0].What, status.Busy[0].Why)
	}
	return status.Snapshot, nil
}

func (r *retool) check(ctx context.Context) error {
	if r.checked {
		return nil
	}
	h := r.ledger.Home
	snapshot, err := r.drained(ctx)
	if err = cmp.Or(err, r.dev.CheckCommitted(ctx)); err != nil {
		return err
	}
	revision := "HEAD"
	if r.Rollback {
		if revision, err = r.undo(ctx, snapshot); err != nil {
			return err
		}
	}
	if r.candidate, err = install.Stage(ctx, h, r.dev, revision); err != nil {
		return err
	}
	c := r.candidate
	if follows, err := r.dev.Contains(ctx, c.To, configure.MainRef); err != nil {
		return err
	} else if !follows {
		return fmt.Errorf("main has commits that DEV's branch lacks, so it cannot be fast-forwarded: run `git -C %s rebase main`", shellquote.Join(r.dev.Dir))
	}
	err = errors.Join(c.CheckLive(ctx), c.CheckFiles(), c.CheckProjects(), c.CheckTargets(ctx))
	if err == nil && r.Only == "apply" {
		err = c.CheckRunning()
	}
	r.checked = err == nil
	return err
}

func (r *retool) test(ctx context.Context) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	c := r.candidate
	// A run from the start tests again, and forgets the binary of a retool that was given up.
	resuming := r.From != "" && r.From != "check" && r.From != "test" || r.Only != "" && r.Only != "test"
	if !resuming || r.notes.Tested != c.To {
		if err := c.Test(ctx, r.Output); err != nil {
			return err
		}
		if err := c.InstallPackages(ctx, r.Output); err != nil {
			return err
		}
	}
	if !resuming || r.Upgrade != "" || r.Rollback && r.notes.To != r.notes.Undo {
		if err := r.stageBinary(ctx); err != nil {
			return err
		}
	}
	r.notes.Tested = c.To
	// The tests can take long enough for a seat to have been woken.
	_, err := r.drained(ctx)
	return cmp.Or(err, r.remember())
}

func (r *retool) stop(ctx context.Context) error { return control.Down(ctx, r.ledger.Home) }

func (r *retool) apply(ctx context.Context) error {
	c := r.candidate
	// A rollback finds its way by the notes of the retool that it undoes, so it keeps them until LIVE has moved.
	if !r.Rollback {
		if err := r.noteChange(); err != nil {
			return err
		}
	}
	if err := moveMain(ctx, r.dev, c.To); err != nil {
		return err
	}
	if err := c.Activate(ctx, rig.Operator, r.Output); err != nil {
		return err
	}
	if err := r.noteChange(); err != nil {
		return err
	}
	if err := r.pinBinary(); err != nil {
		return err
	}
	if r.notes.Applying = false; c.To == r.notes.Undo {
		r.notes.Restored = c.To
	}
	if err := r.remember(); err != nil {
		return err
	}
	return r.ledger.Update(ledger.Operator, func(change *ledger.Change) error {
		change.Log(journal.Entry{Kind: Retooled, Text: "LIVE is at " + git.Short(c.To)})
		return nil
	})
}

// moveMain fast-forwards main to a commit, and leaves DEV on it.
func moveMain(ctx context.Context, dev configure.Repo, commit string) error {
	branch, err := dev.Branch(ctx)
	if err != nil {
		return err
	}
	if branch == configure.MainBranch {
		return dev.Do(ctx, "merge", "--quiet", "--ff-only", commit)
	}
	if follows, err := dev.Contains(ctx, commit, configure.MainRef); !follows {
		return cmp.Or(err, errors.New("main has moved since the check"))
	}
	return dev.Do(ctx, "checkout", "--quiet", "-B", configure.MainBranch, commit)
}

func (r *retool) prove(ctx context.Context) error {
	live, err := r.ledger.Live()
	if err != nil {
		return err
	}
	var first []rig.Seat
	var intent control.Intent
	for _, row := range live.Seats {
		alike := func(s rig.Seat) bool {
			return s.Provider == row.Provider && live.Nomad.Hosts(s.Name) == live.Nomad.Hosts(row.Name)
		}
		if row.Disabled == "" && !slices.ContainsFunc(first, alike) {
			first, intent.Only = append(first, row), append(intent.Only, row.Name)
		}
	}
	if err := control.Up(ctx, r.ledger, intent, r.say); err != nil {
		return err
	}
	return doctor.Prove(ctx, r.ledger, live, first, r.say)
}

func (r *retool) start(ctx context.Context) error {
	return control.Up(ctx, r.ledger, control.Intent{}, r.say)
}
