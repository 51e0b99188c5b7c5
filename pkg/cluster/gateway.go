package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/ledger"
)

// Platform is the kind of machine that this program runs on.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// gateway is the rig's door on the network. A caller's key fixes which job it is.
type gateway struct {
	ctx    context.Context
	ledger *ledger.Ledger

	mu      sync.Mutex
	tenants map[string]tenant // by seat
}

// tenant is the one allocation that speaks for a seat.
type tenant struct {
	allocation string
	// stay ends when another takes its place.
	stay  context.Context
	evict context.CancelFunc
}

// Listen opens the rig's door for nodes at an address, until ctx ends or it is closed.
func Listen(ctx context.Context, l *ledger.Ledger, address string) (io.Closer, error) {
	own, err := ownIdentity(l.Home)
	if err != nil {
		return nil, err
	}
	g := &gateway{ctx: ctx, ledger: l, tenants: map[string]tenant{}}
	listener, err := door.ListenRemote(ctx, address, own, g.admit)
	if err != nil {
		return nil, fmt.Errorf("nodes cannot reach the rig: %w; set nomad.door in gitrig.yaml to an address of this machine, with a free port", err)
	}
	return listener, nil
}

// Doors lists the addresses that the rig's jobs were told to dial.
func Doors(h home.Rig) map[string]bool {
	doors := map[string]bool{}
	for _, p := range passes(h) {
		doors[p.Nomad.Door] = true
	}
	return doors
}

func (g *gateway) admit(fingerprint string) (func(*door.Conn, door.Knock), error) {
	p, err := files.ReadJSON[pass](passPath(g.ledger.Home, fingerprint))
	if os.IsNotExist(err) {
		return nil, fault.Refused.Errorf("the rig has no job with this key: it has been stopped")
	}
	return func(conn *door.Conn, knock door.Knock) {
		var envelope Envelope
		err := json.Unmarshal(knock.Body, &envelope)
		if knock.Body = envelope.Body; err == nil {
			err = g.serve(p, envelope.Allocation, conn, knock)
		}
		if err != nil {
			_ = conn.Answer(nil, err)
		}
	}, err
}

// tenancy fences off each allocation of a seat's job but the one that Nomad last placed.
func (g *gateway) tenancy(p pass, allocation string) (context.Context, error) {
	if p.Seat == "" {
		return g.ctx, nil
	}
	g.mu.Lock()
	known := g.tenants[p.Seat]
	g.mu.Unlock()
	if known.stay != nil && known.allocation == allocation {
		return known.stay, nil
	}
	client, err := nomad.New(p.Nomad.Address)
	if err != nil {
		return nil, err
	}
	current, err := client.Current(g.ctx, p.Job)
	if err != nil {
		return nil, fault.NotYet.Errorf("%w", err)
	}
	if current.ID != allocation || current.Over {
		return nil, fault.Refused.Errorf("%s has been moved, and this copy of it no longer speaks for it", p.Seat)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if known = g.tenants[p.Seat]; known.allocation != allocation {
		if known.evict != nil {
			known.evict()
		}
		known.allocation = allocation
		known.stay, known.evict = context.WithCancel(g.ctx)
		g.tenants[p.Seat] = known
	}
	return known.stay, nil
}

// serve returns an error only if it has not answered.
func (g *gateway) serve(p pass, allocation string, conn *door.Conn, knock door.Knock) error {
	ctx, err := g.tenancy(p, allocation)
	if knock.Verb == KeepVerb && p.Seat != "" && (err == nil || fault.Is(err, fault.Refused)) {
		return g.keep(p.Seat, err == nil, conn, knock)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	h := g.ledger.Home
	switch knock.Verb {
	case HelloVerb:
		return conn.Answer(Greeting{Build: home.BuildOf(h.Binary()), Platform: Platform}, nil)
	case BinaryVerb:
		return sendFile(conn, h.Binary())
	case NewsVerb:
		return conn.Answer(g.news(ctx, p))
	case FetchVerb:
		return g.upload(ctx, p, conn, knock)
	case AsideVerb:
		if p.Seat != "" {
			return conn.Answer(g.aside(p.Seat, knock))
		}
	case BlockedVerb:
		return conn.Answer(g.blocked(p.Seat, knock))
	}
	var result json.RawMessage
	inner, err := door.Open(ctx, p.Door, knock.Verb, knock.Body, &result)
	if p.Seat == "" && errors.Is(err, door.ErrShut) {
		return errNobodyWaits()
	} else if err != nil {
		return err
	}
	defer inner.Close()
	if conn.Answer(result, nil) == nil {
		_ = inner.Pipe(conn, conn.Conn)
	}
	return nil
}

func sendFile(conn *door.Conn, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && conn.Answer(info.Size(), nil) == nil {
		_, _ = io.Copy(conn.Conn, file)
	}
	return err
}
