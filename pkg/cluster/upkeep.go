package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"gitrig/pkg/home"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/ledger"
)

// ask calls the allocation that a seat's job has now. One that has none has no clone that anyone could reach.
func (p pass) ask(ctx context.Context, verb string, result any) error {
	client, err := nomad.New(p.Nomad.Address)
	if err != nil {
		return err
	}
	a, err := client.Current(ctx, p.Job)
	if !a.Running {
		return err
	}
	return client.Call(ctx, a, verb, Errand{}, result)
}

// eachSeat works on the chosen seats' jobs side by side. One's failure stops no other.
func eachSeat(h home.Rig, chosen func(seat string) bool, work func(pass) error) error {
	all := slices.DeleteFunc(passes(h), func(p pass) bool { return p.Seat == "" || !chosen(p.Seat) })
	errs, slots := make([]error, len(all)), make(chan struct{}, 16)
	var running sync.WaitGroup
	for i, p := range all {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			if err := work(p); err != nil {
				errs[i] = fmt.Errorf("%s: %w", p.Seat, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func everyone(string) bool { return true }

// Save has the chosen seats' nodes copy to the mirrors all that only their clones hold.
func Save(ctx context.Context, h home.Rig, chosen func(seat string) bool) error {
	return eachSeat(h, chosen, func(p pass) error { return p.ask(ctx, SaveVerb, nil) })
}

// Unsaved is what one clone on a node holds that is nowhere else.
type Unsaved struct{ Seat, Project, What string }

// ListUnsaved asks every seat's node what it has not saved. A node that does not answer is listed too.
func ListUnsaved(ctx context.Context, h home.Rig) (all []Unsaved) {
	var adding sync.Mutex
	_ = eachSeat(h, everyone, func(p pass) error {
		var found []Unsaved
		if err := p.ask(ctx, UnsavedVerb, &found); err != nil {
			found = []Unsaved{{Seat: p.Seat, Project: "*", What: "work that cannot be checked: " + err.Error()}}
		}
		adding.Lock()
		defer adding.Unlock()
		all = append(all, found...)
		return nil
	})
	slices.SortFunc(all, func(a, b Unsaved) int {
		return slices.Compare([]string{a.Seat, a.Project}, []string{b.Seat, b.Project})
	})
	return all
}

// vacate ends a seat's agent, saves its work and stops its job. A job that could not be stopped keeps its pass.
func (p pass) vacate(ctx context.Context, h home.Rig) error {
	own, err := PlaceOf(h, p.Nomad, p.Seat, "")
	if err != nil {
		return err
	}
	unsaved := p.ask(ctx, EndVerb, nil)
	if unsaved == nil {
		unsaved = p.ask(ctx, SaveVerb, nil)
	}
	if err := own.host.Close(ctx); err != nil {
		return fmt.Errorf("its job %s could not be stopped: %w", p.Job, err)
	}
	if unsaved != nil {
		unsaved = fmt.Errorf("its job is stopped, but its newest work may be only in its clone on the node: %w", unsaved)
	}
	return errors.Join(unsaved, p.revoke(h))
}

// Vacate stops the job of a seat, if it has one anywhere but at the Nomad address where it may stay.
func Vacate(ctx context.Context, h home.Rig, name, stay string) error {
	if p, known := seatPass(h, name); known && p.Nomad.Address != stay {
		return p.vacate(ctx, h)
	}
	return nil
}

// Down stops every job of a rig whose tick has stopped. It opens the door itself, for the seats' last work.
func Down(ctx context.Context, h home.Rig) error {
	doors := Doors(h)
	if len(doors) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Without the door the jobs are still stopped, and each says that its work was not saved.
	l, err := ledger.Open(h, nil)
	for address := range doors {
		if l == nil {
			break
		}
		listener, failure := takeOver(ctx, l, address)
		if err = errors.Join(err, failure); failure == nil {
			defer listener.Close()
		}
	}
	if failure := errors.Join(Sweep(ctx, h), eachSeat(h, everyone, func(p pass) error { return p.vacate(ctx, h) })); failure != nil {
		return errors.Join(err, failure)
	}
	return nil
}

// takeOver is Listen at the address of a tick that has let go of its lock, and may not quite have exited.
func takeOver(ctx context.Context, l *ledger.Ledger, address string) (io.Closer, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		listener, err := Listen(ctx, l, address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}
