package ledger

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
)

// Request is a change that a seat may ask for. It is a struct that survives JSON, so that a confined seat can
// send it through its door. Apply must check the actor's right to it, and trust none of its fields.
type Request interface {
	Apply(*Change) (Reply, error)
}

// preparer is a request with slow work to do outside STATE, before the lock is taken.
type preparer interface {
	prepare(ctx context.Context, l *Ledger, actor Actor) error
}

// Reply is what came of a request.
type Reply struct {
	ID      string  `json:"id,omitempty"`   // the ticket, or whatever else was made or changed
	Text    string  `json:"text,omitempty"` // the state of things now, in words
	Claim   int     `json:"claim,omitempty"`
	Numbers []int64 `json:"numbers,omitempty"`
}

// DoorVerb is the verb under which requests pass through a door.
const DoorVerb = "request"

type sealedRequest struct {
	Kind    string          `json:"kind"`
	Request json.RawMessage `json:"request"`
}

// Do applies a request as the actor. In a confined seat it goes through the door, which fixes the actor itself.
func (l *Ledger) Do(ctx context.Context, actor Actor, request Request) (reply Reply, err error) {
	if door.Confined() {
		data, err := json.Marshal(request)
		if err != nil {
			return reply, err
		}
		err = door.Call(ctx, door.Own(), DoorVerb, sealedRequest{Kind: reflect.TypeOf(request).Name(), Request: data}, &reply)
		return reply, err
	}
	if p, ok := request.(preparer); ok {
		if err := p.prepare(ctx, l, actor); err != nil {
			return reply, err
		}
	}
	err = l.Update(actor, func(c *Change) (err error) {
		reply, err = request.Apply(c)
		return err
	})
	return reply, err
}

// Serve applies a request that came through a seat's door.
func (l *Ledger) Serve(ctx context.Context, seat string, body json.RawMessage) (any, error) {
	var sealed sealedRequest
	if err := json.Unmarshal(body, &sealed); err != nil {
		return nil, fault.Invalid.Errorf("unreadable request: %w", err)
	}
	for _, known := range slices.Concat(ticketRequests(), questionRequests(), landingRequests(), openRigRequests()) {
		if kind := reflect.TypeOf(known); kind.Name() == sealed.Kind {
			request := reflect.New(kind)
			if err := json.Unmarshal(sealed.Request, request.Interface()); err != nil {
				return nil, fault.Invalid.Errorf("unreadable request: %w", err)
			}
			return l.Do(ctx, Actor{Name: seat}, request.Interface().(Request))
		}
	}
	return nil, fault.Refused.Errorf("%q is not a request that a seat may make", sealed.Kind)
}
