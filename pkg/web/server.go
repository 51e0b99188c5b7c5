// Package web is the rig's page and its API: requests in, HTML and JSON out, and no rules of its own.
package web

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/page"
	"gitrig/pkg/token"
)

// DefaultAddress is where the page is served unless another is asked for.
const DefaultAddress = "127.0.0.1:7434"

// Server serves one rig's page.
type Server struct {
	home     home.Rig
	state    *ledger.Ledger
	listener net.Listener
	bound    netip.AddrPort
}

// Listen takes the address, or a free port beside it if that one is taken. With no host it means loopback.
func Listen(h home.Rig, address string) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	_, hostErr := netip.ParseAddr(host)
	if _, portErr := strconv.ParseUint(port, 10, 16); errors.Join(err, hostErr, portErr) != nil {
		return nil, fault.Invalid.Errorf("cannot listen on %q: give an IP address and a port, such as %s", address, DefaultAddress)
	}
	var warned sync.Map
	state, err := ledger.Open(h, func(warning string) {
		if _, again := warned.LoadOrStore(warning, true); !again {
			log.Print(warning)
		}
	})
	if err != nil {
		return nil, err
	}
	// A second rig goes back to the port that it had, so that its bookmarks and sign-ins outlast a restart.
	var listener net.Listener
	for _, port := range []string{port, page.LastPort(h), "0"} {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return &Server{home: h, state: state, listener: listener, bound: listener.Addr().(*net.TCPAddr).AddrPort()}, nil
}

// Address is the page's real address, such as http://127.0.0.1:7434.
func (s *Server) Address() string {
	ip := s.bound.Addr().Unmap()
	if ip.IsUnspecified() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return "http://" + netip.AddrPortFrom(ip, s.bound.Port()).String()
}

// Exposed reports whether other machines can reach the page.
func (s *Server) Exposed() bool { return !s.bound.Addr().IsLoopback() }

// SignInLink returns a link, with a new token in it, that signs a user in to the page at an address.
func SignInLink(h home.Rig, address, user string) (string, error) {
	issued, err := token.Issue(h, user, token.DefaultLife)
	return address + "/?token=" + issued, err
}

// Serve serves until ctx ends or the rig is deleted.
func (s *Server) Serve(ctx context.Context) error { return s.serveWhile(ctx, s.home.Exists) }

// ServeInBackground serves as the rig's page. When the rig's binary is replaced, as by an upgrade, the new one takes over.
func (s *Server) ServeInBackground(ctx context.Context) error {
	started, err := os.Stat(s.home.Binary())
	if err == nil {
		err = page.Become(s.home, s.Address())
	}
	if err != nil {
		return err
	}
	replaced := false
	err = s.serveWhile(ctx, func() bool {
		binary, err := os.Stat(s.home.Binary())
		replaced = err == nil && !os.SameFile(started, binary)
		return s.home.Exists() && !replaced
	})
	if err != nil || !replaced || ctx.Err() != nil {
		return err
	}
	return page.HandOver(s.home, s.bound.String())
}

func (s *Server) serveWhile(ctx context.Context, wanted func() bool) error {
	server := &http.Server{
		Handler:           s.guard(s.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(s.listener) }()
	for wanted() && ctx.Err() == nil {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
		case <-time.After(5 * time.Second):
		}
	}
	// A commit that is under way gets a moment to finish.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	return nil
}

// handler serves a signed-in user's request. An error that it returns is shown in place of the reply.
type handler func(*request) error

// request is one call, with its reply.
type request struct {
	*http.Request
	reply http.ResponseWriter
	grant token.Grant
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	add := func(routes map[string]handler) {
		for pattern, serve := range routes {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				call := &request{Request: r, reply: w, grant: r.Context().Value(grantKey{}).(token.Grant)}
				if err := serve(call); err != nil {
					s.fail(call, err)
				}
			})
		}
	}
	add(s.apiRoutes())
	add(map[string]handler{
		"GET /{$}":           s.board,
		"GET /board":         s.board,
		"GET /activity":      s.activity,
		"GET /tickets":       s.tickets,
		"GET /tickets/{id}":  s.ticket,
		"POST /inbox/answer": operatorOnly(s.answer),

		"GET /numbers":     s.numbers,
		"GET /numbers.csv": s.numbersCSV,
		"GET /metrics":     s.metrics,

		"GET /settings":                            redirectTo(environmentsPage),
		"GET /settings/environments":               s.environmentList,
		"GET /settings/environments/new":           s.environmentEditor,
		"POST /settings/environments/new":          s.saveEnvironment,
		"GET /settings/environments/{id}":          s.environmentEditor,
		"POST /settings/environments/{id}":         s.saveEnvironment,
		"POST /settings/environments/{id}/publish": s.publishEnvironment,
		"POST /settings/environments/{id}/delete":  s.deleteEnvironment,
		"GET /settings/seats":                      s.seatList,
		"POST /settings/seats/{name}":              s.assignEnvironment,
		"POST /settings/install":                   operatorOnly(s.install),

		"POST /sign-out":     s.signOut,
		"GET /static/{file}": serveStatic,
	})
	return mux
}

func redirectTo(path string) handler { return func(r *request) error { return r.redirect(path) } }

func (r *request) redirect(path string) error {
	http.Redirect(r.reply, r.Request, path, http.StatusSeeOther)
	return nil
}

// withNumbers opens METRICS for one request, so that the page never holds on to a store that has been replaced.
func withNumbers[T any](s *Server, r *request, read func(*audit.Store) (T, error)) (T, error) {
	numbers, err := audit.Open(r.Context(), s.home)
	if err != nil {
		var none T
		return none, err
	}
	defer numbers.Close()
	return read(numbers)
}
