package cluster

import (
	"errors"
	"net"
	"testing"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
)

func TestTheDoorAdmitsOnlyAJobsOwnKeyToItsOwnSources(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	h := home.Rig{Name: "rig", Dir: t.TempDir()}
	own, ownErr := ownIdentity(h)
	job, jobErr := door.NewIdentity()
	stranger, strangerErr := door.NewIdentity()
	gate := pass{Identity: job, Project: "shop"}
	must(errors.Join(ownErr, jobErr, strangerErr, gate.store(h)))
	listener, err := Listen(t.Context(), &ledger.Ledger{Home: h}, "127.0.0.1:0")
	must(err)
	knock := func(server, caller door.Identity, verb, body string) error {
		remote := door.Remote{Address: listener.(net.Listener).Addr().String(), Server: server.Certificate, Caller: caller}
		conn, err := remote.Open(t.Context(), verb, Envelope{Body: []byte(body)}, nil)
		if err != nil {
			return err
		}
		return conn.Close()
	}

	must(knock(own, job, HelloVerb, "null"))
	if err := knock(stranger, job, HelloVerb, "null"); !errors.Is(err, door.ErrShut) {
		t.Errorf("a job took another rig's door for its own: %v", err)
	}
	if knock(own, door.Identity{Certificate: job.Certificate, Key: stranger.Key}, HelloVerb, "null") == nil {
		t.Error("a certificate was enough without its key")
	}
	refused := map[string]error{
		"an unknown key":             knock(own, stranger, HelloVerb, "null"),
		"a gate that asks for STATE": knock(own, job, FetchVerb, `"`+string(State)+`"`),
		"a gate of another project":  knock(own, job, FetchVerb, `"site"`),
	}
	must(gate.revoke(h))
	refused["a job that has been stopped"] = knock(own, job, HelloVerb, "null")
	for who, err := range refused {
		if !fault.Is(err, fault.Refused) {
			t.Errorf("%s was not refused: %v", who, err)
		}
	}
}
