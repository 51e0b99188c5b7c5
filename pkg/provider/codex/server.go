package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/websocket"

	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
	"gitrig/pkg/text"
)

// message is a JSON-RPC request, notification or response.
type message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *refusal        `json:"error,omitempty"`
}

// refusal is the server's answer to a request that it understood and did not carry out.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

// server is a seat's `codex app-server` and the connection to it. One goroutine uses it.
type server struct {
	socket   string
	version  string
	log      string
	lifeline *os.File
	exited   chan struct{}
	conn     *websocket.Conn
	incoming chan message // closed when the connection is lost
	notify   func(message)
	waiting  map[string]func(message)
	lastID   int
}

// tethered runs a command, and kills its whole process group once standard input closes. A server left behind by a
// killed runner would go on with its turn unseen, and keep the thread locked.
const tethered = `exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-`

// startPatience allows for a crowd of seats that start together.
const startPatience = 2 * time.Minute

func startServer(ctx context.Context, c config, dir string, notify func(message)) (*server, error) {
	socket, err := home.Socket(c.path("server.sock"))
	if err != nil {
		return nil, err
	}
	s := &server{socket: socket, log: c.path("server.log"), notify: notify, waiting: map[string]func(message){}, exited: make(chan struct{})}
	_ = os.Remove(socket)
	cmd := provider.Command(context.WithoutCancel(ctx), dir, []string{"/bin/sh", "-c", tethered, "codex", program.Name, "app-server", "--listen", s.address()}, c.env...)
	if err := s.spawn(cmd); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if err := s.connect(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) address() string { return "unix://" + s.socket }

func (s *server) spawn(cmd *exec.Cmd) error {
	log, err := os.OpenFile(s.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	tether, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer tether.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tether, log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	s.lifeline = lifeline
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	return nil
}

func (s *server) connect(ctx context.Context) error {
	conn, err := net.Dial("unix", s.socket)
	for ; err != nil; conn, err = net.Dial("unix", s.socket) {
		select {
		case <-s.exited:
			return s.lost()
		case <-ctx.Done():
			return fmt.Errorf("codex app-server did not start listening: %w; see %s", ctx.Err(), s.log)
		case <-time.After(25 * time.Millisecond):
		}
	}
	handshake, err := websocket.NewConfig("ws://localhost/", "http://localhost")
	if err == nil {
		s.conn, err = websocket.NewClient(handshake, conn)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("connecting to codex app-server: %w", err), conn.Close())
	}
	s.incoming = make(chan message, 64)
	go s.receive()
	var hello struct{ UserAgent string }
	err = s.call(ctx, "initialize", object{
		"clientInfo": object{"name": "gitrig", "version": "1"},
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": []string{
			"item/agentMessage/delta", "item/commandExecution/outputDelta", "item/reasoning/summaryTextDelta",
			"item/reasoning/textDelta", "item/fileChange/patchUpdated", "turn/diff/updated",
		}},
	}, &hello)
	// The user agent reads "gitrig/0.177.4 (Debian ...)".
	_, rest, _ := strings.Cut(hello.UserAgent, "/")
	s.version, _, _ = strings.Cut(rest, " ")
	s.send(object{"method": "initialized"})
	return err
}

func (s *server) receive() {
	defer close(s.incoming)
	for {
		var data []byte
		err := websocket.Message.Receive(s.conn, &data)
		if errors.Is(err, websocket.ErrFrameTooLarge) {
			continue
		}
		if err != nil {
			return
		}
		var m message
		if json.Unmarshal(data, &m) == nil {
			s.incoming <- m
		}
	}
}

// send leaves a broken connection for receive to notice.
func (s *server) send(v object) { _ = websocket.JSON.Send(s.conn, v) }

// request sends a request. Dispatch later calls done with its response.
func (s *server) request(method string, params any, done func(message)) {
	s.lastID++
	s.waiting[strconv.Itoa(s.lastID)] = done
	s.send(object{"id": s.lastID, "method": method, "params": params})
}

func (s *server) dispatch(m message) {
	if m.Method != "" {
		s.notify(m)
	} else if done := s.waiting[string(m.ID)]; done != nil {
		delete(s.waiting, string(m.ID))
		done(m)
	}
}

// call sends a request and dispatches all that arrives until its response does.
func (s *server) call(ctx context.Context, method string, params, result any) error {
	var response *message
	s.request(method, params, func(m message) { response = &m })
	for response == nil {
		select {
		case m, open := <-s.incoming:
			if !open {
				return s.lost()
			}
			s.dispatch(m)
		case <-ctx.Done():
			return fmt.Errorf("codex did not answer %s: %w", method, ctx.Err())
		}
	}
	if response.Error != nil {
		return fmt.Errorf("codex refused %s: %w", method, response.Error)
	}
	return json.Unmarshal(response.Result, result)
}

// lost describes a server that has gone.
func (s *server) lost() error {
	if log, _ := os.ReadFile(s.log); len(log) > 0 {
		return fmt.Errorf("codex app-server ended; %s ends with: %s", s.log, agent.Quote(text.Tail(string(log), 5)))
	}
	return errors.New("codex app-server ended")
}

func (s *server) stop() {
	_ = s.lifeline.Close()
	<-s.exited
	if s.conn != nil {
		_ = s.conn.Close()
		for open := true; open; {
			_, open = <-s.incoming
		}
	}
	// Codex keeps the socket itself in the temporary directory, and a link to it here.
	_ = os.Remove(agent.Real(s.socket))
}
