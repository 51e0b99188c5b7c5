package landing

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// Trial is a run of the gate that a seat or the operator asks for. It decides nothing, and the train never relies on it.
type Trial struct {
	Actor    ledger.Actor
	Project  string // may be empty if Dir is in a seat's clone, or if there is only one
	Dir      string // where the caller stands
	Revision string
	Output   io.Writer
	// Waits is told why a seat must wait for its turn.
	Waits func(why string)
}

// Run runs LIVE's gate in the caller's clone if that is clean and at the commit, and else in a scratch copy of it.
func (t Trial) Run(ctx context.Context, h home.Rig, live *rig.Rig) (GateRun, error) {
	own := h.SeatDir(t.Actor.Name)
	if resolved, err := filepath.EvalSymlinks(own); err == nil && t.Project == "" {
		dir, _ := filepath.EvalSymlinks(t.Dir)
		if below, ok := strings.CutPrefix(dir, resolved+"/"); ok {
			t.Project, _, _ = strings.Cut(below, "/")
		}
	}
	m, err := mirror.Of(h, live, t.Project)
	if err != nil {
		return GateRun{}, err
	}
	job := Job{Mirror: m, Command: m.Project.Gate, Log: t.Output}
	caller := callersClone{repo: git.Repo{Dir: t.Dir, Env: []string{"GIT_CEILING_DIRECTORIES="}}, scratch: h.Work("trials")}
	logs := h.Logs("gates", m.Name)
	// A seat has what it was given already. The operator gets what the train's gates do, to see what they would.
	secrets := true
	if caller.env = seat.BaseEnviron(h); t.Actor.IsSeat() {
		clone, err := seat.RecordedClone(h, live, t.Actor.Name, m.Name)
		if err != nil {
			return GateRun{}, err
		}
		caller.repo, caller.scratch, logs = git.At(clone.Dir), filepath.Join(own, ".trials"), filepath.Join(own, ".gate-logs")
		if t.Actor.ByOperator {
			where, err := (&sites{home: h, live: live}).of(ctx, []string{t.Actor.Name})
			if err != nil {
				return GateRun{}, err
			}
			caller.repo, job.Seat, job.Cell = clone.Repo, where.seat, where.cell
			caller.scratch, logs = h.Work("trials"), h.Logs("gates", m.Name)
		} else {
			caller.env, secrets = os.Environ(), false
		}
	}
	if caller.env, err = withGateEnv(caller.env, job, secrets && job.Cell == nil); err != nil {
		return GateRun{}, err
	}
	if err := caller.find(ctx, &job, t.Revision, !t.Actor.IsSeat()); err != nil {
		return GateRun{}, err
	}
	if t.Actor.InSeat() && live.Limits.Host {
		end, err := awaitTurn(ctx, h, live.Limits, m.Project.GateTimeout, t.Waits)
		if err != nil {
			return GateRun{}, err
		}
		defer end()
	}
	run := GateRun{Commit: job.Commit, Gate: job.Command, Started: clock.Now(), Log: newLogPath(logs, job.Commit), Environment: job.Seat.Environment}
	return run, Execute(ctx, caller, job, m.Project.GateTimeout, &run)
}

// callersClone is the Runner of a trial.
type callersClone struct {
	repo    git.Repo
	scratch string
	env     []string
}

// find pins the job's commit. The operator may also name one that only the rig has.
func (c *callersClone) find(ctx context.Context, job *Job, revision string, orMirror bool) error {
	var err error
	if job.Commit, err = c.repo.Resolve(ctx, revision); job.Commit == "" && orMirror {
		if _, err := job.Mirror.Fetch(ctx); err != nil {
			return err
		}
		c.repo = job.Mirror.Repo
		job.Commit, err = c.repo.Resolve(ctx, revision)
	}
	if job.Commit == "" {
		return cmp.Or(err, fault.NotFound.Errorf("no commit %q here or in the rig: name one such as HEAD, or a commit's id", revision))
	}
	return nil
}

func (c callersClone) Run(ctx context.Context, job Job) (Verdict, error) {
	return job.withinLimit(ctx, c.run)
}

func (c callersClone) run(ctx context.Context, job Job) (Verdict, error) {
	w := workspace{Job: job, env: c.env, mark: proc.NewMark()}
	// A confined clone's word on where it lies is not taken.
	top, source := c.repo.Dir, filepath.Join(c.repo.Dir, ".git")
	if job.Cell == nil {
		var err error
		if source, err = c.repo.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
			return "", err
		}
		top, _ = c.repo.Run(ctx, "rev-parse", "--show-toplevel") // a bare repository has none
	}
	if top != "" {
		status, err := c.repo.Output(ctx, nil, "status", "--porcelain=v2", "--branch", "--untracked-files=normal", "-z")
		if lines := git.Fields(status); err == nil && slices.Contains(lines, "# branch.oid "+job.Commit) && strings.HasPrefix(lines[len(lines)-1], "#") {
			w.dir = top
			return w.shell(ctx, w.Command, Failed)
		}
	}
	if job.Cell != nil {
		// Only the mirror is safe to clone from outside the sandbox.
		if known, err := job.Mirror.Resolve(ctx, job.Commit); known == "" {
			return "", cmp.Or(err, fault.Refused.Errorf("the seat's clone is not clean at %s, and the rig does not have that commit: have the seat run the gate itself", git.Short(job.Commit)))
		}
		source = job.Mirror.Dir
	}
	if err := os.MkdirAll(c.scratch, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return "", err
	}
	defer func() { _ = removeTree(dir) }()
	w.dir, w.source = filepath.Join(dir, job.Mirror.Name), source
	if w.Target, err = job.Mirror.Target(ctx); err == nil {
		if known, _ := c.repo.Resolve(ctx, w.Target.Tip); known == "" {
			w.Target = mirror.Target{}
		}
	}
	return w.run(ctx)
}
