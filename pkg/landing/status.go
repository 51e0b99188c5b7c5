package landing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"gitrig/pkg/clock"
	"gitrig/pkg/door"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Activity is what a project's train is doing at this moment.
type Activity struct {
	// Gates are running now.
	Gates []GateRun `json:"gates,omitempty"`
	// Pushing holds the tickets with which the target is being moved.
	Pushing []string `json:"pushing,omitempty"`
	// Waiting is why nothing moves, with what will end it.
	Waiting string `json:"waiting,omitempty"`
	// Waits holds the reasons that single tickets have beyond that.
	Waits map[string]string `json:"waits,omitempty"`
	// NeedsOperator is set when only the operator can end the wait of the whole line.
	NeedsOperator bool `json:"needs_operator,omitempty"`
}

// Busy reports whether a gate or a push is under way.
func (a Activity) Busy() bool { return len(a.Gates) > 0 || len(a.Pushing) > 0 }

// posted is an Activity with the process that vouches for it.
type posted struct {
	Activity
	By proc.ID `json:"by"`
}

// board shows a line's activity to other processes.
type board struct {
	home    home.Rig
	project string
	shown   []byte
}

func activityPath(h home.Rig, project string) string { return h.Facts("landing", project+".json") }

func (b *board) show(a Activity) error {
	data, err := files.JSON(posted{Activity: a, By: proc.Of(os.Getpid())})
	if err != nil || bytes.Equal(data, b.shown) {
		return err
	}
	var waits []seat.Wait
	for _, id := range slices.Sorted(maps.Keys(a.Waits)) {
		waits = append(waits, seat.Wait{Ticket: id, Project: b.project, Reason: a.Waits[id]})
	}
	if reason := a.Doing(); reason != "" {
		waits = append(waits, seat.Wait{Project: b.project, Reason: reason, NeedsOperator: a.NeedsOperator})
	}
	err = errors.Join(files.Write(activityPath(b.home, b.project), data, 0o600), seat.Explain(b.home, "landing-"+b.project, waits))
	if err == nil {
		b.shown = data
	}
	return err
}

// Doing says in a line what the train is doing or waiting for. It is empty for an idle one.
func (a Activity) Doing() string {
	switch {
	case len(a.Pushing) > 0:
		return "pushing " + text.Count(len(a.Pushing), "ticket")
	case len(a.Gates) > 0:
		run := a.Gates[len(a.Gates)-1]
		return fmt.Sprintf("the gate is running on %s at %s (%s)", cmp.Or(text.Some(run.Tickets), "the target itself"), git.Short(run.Commit), run.Log)
	}
	return a.Waiting
}

// Status is the present state of one project's train.
type Status struct {
	Project string `json:"project"`
	// Holder has the landing slot, and is empty while it is free.
	Holder string       `json:"holder"`
	Slot   *ledger.Slot `json:"slot,omitempty"`
	// Running is false while no tick runs the train.
	Running bool `json:"running"`
	Activity
	Queue []Queued `json:"queue"`
	// Batch is the most tickets that the next gate run will cover.
	Batch   int          `json:"batch"`
	Flakes  int          `json:"flakes"`
	Red     *RedTarget   `json:"red_target,omitempty"`
	Refusal *PushRefusal `json:"push_refused,omitempty"`
}

// Queued is an approved ticket, and what it waits for.
type Queued struct {
	ticket.Summary
	Reason string `json:"reason"`
}

// StatusOf reads the state of a project's train. It starts no process.
func StatusOf(h home.Rig, v ledger.View, live *rig.Rig, project string) (Status, error) {
	project, settings, err := live.Project(project)
	if err != nil {
		return Status{}, err
	}
	st, standingErr := readStanding(v, project)
	slot, slotErr := v.Slot(project)
	queue, queueErr := Queue(v, live, project)
	s := Status{Project: project, Queue: []Queued{}, Batch: st.Recent.limit(settings.Batch), Flakes: st.Flakes, Red: st.Red, Refusal: st.Refusal}
	if slot.HeldAt(clock.Now()) {
		s.Holder, s.Slot = slot.Holder, &slot
	}
	// A sandbox hides the tick's process, but a seat in one was started by it.
	shown, _ := files.ReadJSON[posted](activityPath(h, project))
	if s.Running = shown.By.Alive() || shown.By.PID != 0 && door.Confined(); s.Running {
		s.Activity = shown.Activity
	} else if len(queue) > 0 {
		s.Waiting = "the tick is not running: `gitrig up` starts it"
	}
	for _, t := range queue {
		reason := cmp.Or(s.Waits[t.ID], s.Waiting, "its turn")
		switch {
		case slices.Contains(s.Pushing, t.ID):
			reason = "the push"
		case slices.ContainsFunc(s.Gates, func(run GateRun) bool { return slices.Contains(run.Tickets, t.ID) }):
			reason = "the gate"
		}
		s.Queue = append(s.Queue, Queued{Summary: t, Reason: reason})
	}
	return s, errors.Join(standingErr, slotErr, queueErr)
}

// Statuses reads the state of one project's train, or of all if project is empty.
func Statuses(l *ledger.Ledger, project string) ([]Status, error) {
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	projects := live.ProjectNames()
	if project != "" || len(projects) == 0 {
		projects = []string{project}
	}
	all := make([]Status, len(projects))
	for i, name := range projects {
		if all[i], err = StatusOf(l.Home, view, live, name); err != nil {
			return nil, err
		}
	}
	return all, nil
}
