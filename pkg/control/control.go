// Package control starts and stops a rig, and gives orders to its running tick.
package control

import (
	"context"
	"os"
	"slices"

	"gitrig/pkg/door"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
)

// Intent is what the operator wants running. It outlives any process, and a reboot.
type Intent struct {
	// Only, if not empty, names the seats that may start.
	Only []string `json:"only,omitempty"`
}

// Wants reports whether the seat may start.
func (i Intent) Wants(seat string) bool { return len(i.Only) == 0 || slices.Contains(i.Only, seat) }

func intentPath(h home.Rig) string { return h.Private("up.json") }

// Wanted returns the intent, and whether the rig should be running at all.
func Wanted(h home.Rig) (intent Intent, up bool) {
	intent, err := files.ReadJSON[Intent](intentPath(h))
	return intent, !os.IsNotExist(err)
}

// Socket is where the tick takes orders. No confined seat can reach it.
func Socket(h home.Rig) string { return h.Private("tick.sock") }

// Verb is what an order asks of the tick.
type Verb string

// The orders.
const (
	// Start tries every seat that is not running, at once, whatever its past failures.
	Start Verb = "start"
	// Relaunch stops a seat's agent and starts it again in its session.
	Relaunch Verb = "relaunch"
	// Fresh does the same with a blank session. It refuses a busy seat.
	Fresh Verb = "fresh"
)

// Order has the tick act on a seat, or on all for Start. It returns once the seats' records show it.
func Order(ctx context.Context, h home.Rig, verb Verb, seat string) error {
	open := door.Open
	if _, up := Wanted(h); up {
		open = door.Await
	}
	conn, err := open(ctx, Socket(h), string(verb), seat, nil)
	if err != nil {
		return err
	}
	return conn.Close()
}
