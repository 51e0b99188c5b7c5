package configure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// EditSeats commits a change to DEV's table, with rig.yaml in step. fn changes the Seats of the rig that it is given,
// and returns the commit's message.
func EditSeats(ctx context.Context, h home.Rig, actor string, fn func(*rig.Rig) (message string, err error)) (string, error) {
	return Commit(ctx, h, actor, func(e *Edit) (string, error) {
		r, err := rig.Load(e.Dir)
		if err != nil {
			return "", err
		}
		before := slices.Clone(r.Seats)
		message, err := fn(r)
		if err != nil {
			return "", err
		}
		for _, change := range rig.ProviderChanges(before, r.Seats) {
			if change.Desk {
				return "", fault.Refused.Errorf("%s", deskRule(change))
			}
		}
		table, err := rig.EncodeTable(r.Seats)
		if err != nil {
			return "", err
		}
		if err := rig.CheckRows(table); err != nil {
			return "", err
		}
		e.Write(rig.SeatsFile, table)
		return message, e.applyTable(ctx, r)
	})
}

func deskRule(change rig.ProviderChange) string {
	return fmt.Sprintf("%s is a desk on %s, and a desk never changes provider: add a desk on %s under another name with `gitrig seats add`, and remove this one",
		change.Seat.Name, change.Seat.Provider, change.To)
}

func (e *Edit) applyTable(ctx context.Context, r *rig.Rig) error {
	return e.revise(ctx, rig.SpecFile, func(saved []byte) ([]byte, error) {
		applied, _, err := r.Apply(saved)
		return applied, err
	})
}

// ApplySeats commits seats.json as the operator has edited it, with rig.yaml in step.
func ApplySeats(ctx context.Context, h home.Rig, actor string) (string, error) {
	return Commit(ctx, h, actor, func(e *Edit) (string, error) {
		r, err := rig.Load(e.Dir)
		if err != nil {
			return "", err
		}
		table, err := rig.ReadSaved(e.Dir, rig.SeatsFile)
		if err != nil {
			return "", err
		}
		e.Write(rig.SeatsFile, table)
		e.Take(rig.SeatsFile)
		return "Apply the table of seats", e.applyTable(ctx, r)
	})
}

// AddSeat commits a new row.
func AddSeat(ctx context.Context, h home.Rig, actor string, seat rig.Seat) (string, error) {
	return EditSeats(ctx, h, actor, func(r *rig.Rig) (string, error) {
		if slices.ContainsFunc(r.Seats, func(s rig.Seat) bool { return strings.EqualFold(s.Name, seat.Name) }) {
			return "", fault.Refused.Errorf("there is a seat named %s already: choose another name, or change it with `gitrig seats set`", seat.Name)
		}
		r.Seats = append(r.Seats, seat)
		return "Add the seat " + seat.Name, nil
	})
}

// RemoveSeat commits the removal of a row. The seat's clones stay.
func RemoveSeat(ctx context.Context, h home.Rig, actor, name string) (string, error) {
	return EditSeats(ctx, h, actor, func(r *rig.Rig) (string, error) {
		_, err := r.Seat(name)
		r.Seats = slices.DeleteFunc(r.Seats, func(s rig.Seat) bool { return s.Name == name })
		return "Remove the seat " + name, err
	})
}

// SetSeat commits a change to one row.
func SetSeat(ctx context.Context, h home.Rig, actor, name string, change func(*rig.Seat) error) (string, error) {
	return EditSeats(ctx, h, actor, func(r *rig.Rig) (string, error) {
		if _, err := r.Seat(name); err != nil {
			return "", err
		}
		return "Change the seat " + name, change(&r.Seats[slices.IndexFunc(r.Seats, func(s rig.Seat) bool { return s.Name == name })])
	})
}

// DeskChanges returns a fault for each desk to which next gives another provider than LIVE does.
func DeskChanges(h home.Rig, next *rig.Rig) rig.Faults {
	// A fault in LIVE must not stop the install that mends it.
	live, _ := rig.Read(h.Live())
	var faults rig.Faults
	for _, change := range rig.ProviderChanges(live.Seats, next.Seats) {
		if change.Desk && change.To != "" {
			faults = append(faults, next.SeatFault(change.Seat.Name, "provider", "%s", deskRule(change)))
		}
	}
	return faults
}
