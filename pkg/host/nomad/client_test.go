package nomad

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/nomad/api"
)

// pipes is a listener in memory, which counts its connections.
type pipes struct {
	waiting chan net.Conn
	dialled atomic.Int64
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.dialled.Add(1)
	p.waiting <- far
	return near, nil
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.waiting; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error { close(p.waiting); return nil }

func (*pipes) Addr() net.Addr { return &net.TCPAddr{} }

// serve returns a client of a server in memory.
func serve(t *testing.T, handler http.HandlerFunc) (Client, *pipes) {
	listener, server := &pipes{waiting: make(chan net.Conn)}, &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	config := &api.Config{Address: "http://127.0.0.1"}
	connected, err := connect(config)
	if err != nil || config.HttpClient == nil {
		t.Fatalf("the client has no pool of its own: %v", err)
	}
	config.HttpClient.Transport.(*http.Transport).DialContext = listener.dial
	return Client{api: connected}, listener
}

// A caller that gives up withdraws its job next, which must not overtake the job's registration.
func TestSubmitOutlastsItsRegistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registered, returned := make(chan struct{}), make(chan error, 1)
		client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-registered
			_, _ = io.WriteString(w, `{"EvalID": "first"}`)
		})
		ctx, giveUp := context.WithCancel(t.Context())
		go func() { returned <- client.Submit(ctx, Job{ID: "job", Command: []string{"true"}}) }()
		synctest.Wait()
		giveUp()
		synctest.Wait()
		if len(returned) > 0 {
			t.Error("Submit returned while Nomad could still register the job")
		}
		close(registered)
		if err := <-returned; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
	})
}

// The test runs on synctest's clock, as net/http drops a good connection when a busy machine holds it up for 50 ms.
func TestCrowdsShareAFewConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const serverAllows, crowd = 100, 150
		answer := make(chan struct{})
		client, listener := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			<-answer
			_, _ = io.WriteString(w, `[{"ID": "placed"}]`)
		})

		var first int64
		for round := range 3 {
			var callers sync.WaitGroup
			for range crowd {
				callers.Go(func() {
					if a, err := client.Current(t.Context(), "job"); a.ID != "placed" {
						t.Errorf("got %+v, %v", a, err)
					}
				})
			}
			// Every caller is now waiting, for its answer or for a connection.
			synctest.Wait()
			if round == 0 {
				first = listener.dialled.Load()
			}
			for range crowd {
				answer <- struct{}{}
			}
			callers.Wait()
			synctest.Wait()
		}
		if first < callsAtOnce || first >= serverAllows {
			t.Errorf("%d callers opened %d connections, want at least %d and under %d", crowd, first, callsAtOnce, serverAllows)
		}
		if more := listener.dialled.Load() - first; more != 0 {
			t.Errorf("later requests opened %d more connections", more)
		}
	})
}

func TestCallersOfOneAddressShareAClient(t *testing.T) {
	var got [2]Client
	for i := range got {
		var err error
		if got[i], err = New("http://127.0.0.1"); err != nil {
			t.Fatal(err)
		}
	}
	if got[0] != got[1] {
		t.Error("each caller has a client, and so connections, of its own")
	}
}
