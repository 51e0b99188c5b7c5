package landing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// Local runs gates on this machine, in checkouts of the rig's own.
type Local struct{ Home home.Rig }

// projectEnviron is for a project's code outside any seat. To the gitrig command, that code is neither the operator nor
// a seat in the table.
func projectEnviron(h home.Rig) []string { return append(seat.BaseEnviron(h), "GITRIG_SEAT=gate") }

// Run implements Runner.
func (l Local) Run(ctx context.Context, job Job) (Verdict, error) { return job.withinLimit(ctx, l.run) }

func (l Local) run(ctx context.Context, job Job) (Verdict, error) {
	env, err := withGateEnv(projectEnviron(l.Home), job, job.Cell == nil)
	if err != nil {
		return "", err
	}
	w := workspace{Job: job, dir: l.Home.Work("gates", job.Mirror.Name, job.Place), source: job.Mirror.Dir, env: env, mark: proc.NewMark()}
	record := filepath.Join(marksDir(l.Home), string(w.mark))
	if err := files.WriteJSON(record, proc.Of(os.Getpid())); err != nil {
		return "", err
	}
	defer os.Remove(record)
	return w.run(ctx)
}

func marksDir(h home.Rig) string { return h.Private("gates") }

// JobsRunning counts the gates and suites that are running on this machine.
func JobsRunning(h home.Rig) (running int) {
	entries, _ := os.ReadDir(marksDir(h))
	for _, entry := range entries {
		if owner, _ := files.ReadJSON[proc.ID](filepath.Join(marksDir(h), entry.Name())); owner.Alive() {
			running++
		}
	}
	return running
}

// Sweep ends what is left of the gates of processes that were killed. Only what had detached itself can be.
func Sweep(h home.Rig) {
	entries, _ := os.ReadDir(marksDir(h))
	for _, entry := range entries {
		record := filepath.Join(marksDir(h), entry.Name())
		if owner, _ := files.ReadJSON[proc.ID](record); !owner.Alive() {
			proc.Family{Marks: []proc.Mark{proc.Mark(entry.Name())}}.End(proc.Grace)
			_ = os.Remove(record)
		}
	}
}

// withGateEnv adds the project's variables. A value of the form ${NAME} is taken from the operator's environment, but
// only with secrets allowed: code gets none that its confined builder did not have.
func withGateEnv(env []string, job Job, secrets bool) ([]string, error) {
	variables := job.Mirror.Project.GateEnv
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if source, ok := rig.Reference(value); ok {
			if !secrets {
				_, _ = fmt.Fprintf(job.Log, "gitrig: %s comes from the operator's environment, so it is set here only if the seat has it too\n", name)
				continue
			}
			if value, ok = os.LookupEnv(source); !ok {
				return nil, fault.Invalid.Errorf("gate_env takes %s from %s, which is not set: export it, then run `gitrig down` and `gitrig up`", name, variables[name])
			}
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// lifeline runs its arguments, and kills their process group once descriptor 3 closes: that is, when gitrig has died.
const lifeline = `( { read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & ); exec "$@" 3<&-`

// shell runs one of the project's commands in the workspace. An ordinary failure gets the given verdict.
func (w workspace) shell(ctx context.Context, command string, failure Verdict) (Verdict, error) {
	inner := exec.Command("sh", "-c", command)
	inner.Dir, inner.Env = w.dir, w.env
	if err := w.Cell.Wrap(inner); err != nil {
		return failure, err
	}
	watched, held, err := os.Pipe()
	if err != nil {
		return failure, err
	}
	defer held.Close()
	defer watched.Close()
	cmd := exec.Command("sh", slices.Concat([]string{"-c", lifeline, "gate", inner.Path}, inner.Args[1:])...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = w.dir, inner.Env, w.Log, w.Log, []*os.File{watched}
	err = proc.Run(ctx, cmd, w.mark)
	if err == nil {
		return Passed, nil
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return failure, err
	}
	_, _ = fmt.Fprintf(w.Log, "\ngitrig: %v\n", exit)
	if code := exit.ExitCode(); code == 126 || code == 127 {
		return NoCommand, nil
	}
	return failure, nil
}
