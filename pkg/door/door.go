// Package door carries calls to the tick over a stream socket, as lines of JSON.
package door

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
)

// Variable holds the path of a confined seat's door.
const Variable = "GITRIG_DOOR"

// Own returns the door of the confined seat that this process runs in.
func Own() string { return os.Getenv(Variable) }

// Confined reports whether this process must go through a door to change anything.
func Confined() bool { return Own() != "" }

// maxLine has room for the largest text that gitrig stores, even with every byte escaped.
const maxLine = 8 << 20

// Conn is one connection. Any goroutine may send; one at a time may receive or read.
type Conn struct {
	net.Conn
	reader  *bufio.Reader
	sending sync.Mutex
	leave   func() // frees an accepted connection's place among the callers
}

// NewConn wraps an open connection.
func NewConn(conn net.Conn) *Conn { return &Conn{Conn: conn, reader: bufio.NewReader(conn)} }

// Read reads the raw bytes that follow the last line.
func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// CloseWrite tells the other end that no more is coming.
func (c *Conn) CloseWrite() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

// Send writes one value.
func (c *Conn) Send(v any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return json.NewEncoder(c.Conn).Encode(v)
}

// Receive reads one value.
func (c *Conn) Receive(v any) error {
	var line []byte
	for {
		part, err := c.reader.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxLine:
			return fault.Invalid.Errorf("a call through the door is limited to %d MiB", maxLine>>20)
		case err == nil:
			return json.Unmarshal(line, v)
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// Knock opens every connection.
type Knock struct {
	Verb string          `json:"verb"`
	Body json.RawMessage `json:"body,omitempty"`
}

// Decode reads a knock's body for the function that serves it.
func Decode[T any](knock Knock, serve func(T) (any, error)) (any, error) {
	var body T
	if err := json.Unmarshal(knock.Body, &body); err != nil {
		return nil, fault.Invalid.Errorf("unreadable call: %w", err)
	}
	return serve(body)
}

// Answer is a result or an error, as it travels.
type Answer struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	Kind   fault.Kind      `json:"kind,omitempty"`
	// Shut says that a door further on was shut.
	Shut bool `json:"shut,omitempty"`
}

// AnswerOf packs up what a function returned.
func AnswerOf(result any, failure error) (a Answer) {
	if failure == nil {
		a.Result, failure = json.Marshal(result)
	}
	if failure != nil {
		return Answer{Error: failure.Error(), Kind: fault.KindOf(failure), Shut: errors.Is(failure, ErrShut)}
	}
	return a
}

// Into returns the answer's error, or reads its result into result if that is not nil.
func (a Answer) Into(result any) error {
	switch {
	case a.Shut:
		return a.Kind.Errorf("%w", shutFurtherOn(a.Error))
	case a.Error != "":
		return a.Kind.Errorf("%s", a.Error)
	case result == nil:
		return nil
	}
	return json.Unmarshal(a.Result, result)
}

// shutFurtherOn is an ErrShut in the words of whoever met it.
type shutFurtherOn string

func (e shutFurtherOn) Error() string { return string(e) }
func (shutFurtherOn) Unwrap() error   { return ErrShut }

// Answer replies to a knock with a result or an error.
func (c *Conn) Answer(result any, failure error) error { return c.Send(AnswerOf(result, failure)) }

// ErrShut says that nothing listens at a door.
var ErrShut = errors.New("the tick is not running")

// Open knocks once, reads the answer into result if that is not nil, and leaves the connection open.
func Open(ctx context.Context, path, verb string, body, result any) (*Conn, error) {
	path, err := home.Socket(path)
	if err != nil {
		return nil, err
	}
	raw, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fault.NotYet.Errorf("%w: `gitrig up` starts it", ErrShut)
	}
	return knockAt(ctx, raw, verb, body, result)
}

func knockAt(ctx context.Context, raw net.Conn, verb string, body, result any) (*Conn, error) {
	conn := NewConn(raw)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	data, err := json.Marshal(body)
	if err == nil {
		err = conn.Send(Knock{Verb: verb, Body: data})
	}
	if err == nil {
		err = conn.Result(result)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Result reads an answer, and its result into result if that is not nil.
func (c *Conn) Result(result any) error {
	var got Answer
	if err := c.Receive(&got); errors.Is(err, io.EOF) {
		return errors.New("the tick stopped before it answered: repeat the command, which is safe")
	} else if err != nil {
		return err
	}
	return got.Into(result)
}

// restartPatience covers the keeper's restart of a killed tick.
const restartPatience = 10 * time.Second

// Await is Open that waits out a restart of the tick.
func Await(ctx context.Context, path, verb string, body, result any) (*Conn, error) {
	return Patiently(ctx, func() (*Conn, error) { return Open(ctx, path, verb, body, result) })
}

// Patiently calls open again while the door is shut, for as long as a restart of the tick takes.
func Patiently(ctx context.Context, open func() (*Conn, error)) (*Conn, error) {
	for deadline := time.Now().Add(restartPatience); ; time.Sleep(100 * time.Millisecond) {
		conn, err := open()
		if !errors.Is(err, ErrShut) || ctx.Err() != nil || time.Now().After(deadline) {
			return conn, err
		}
	}
}

// Call is Await for a knock that needs only its answer.
func Call(ctx context.Context, path, verb string, body, result any) error {
	conn, err := Await(ctx, path, verb, body, result)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Pipe joins a program's streams to the connection, until the other end has no more to say.
func (c *Conn) Pipe(in io.Reader, out io.Writer) error {
	go func() {
		_, _ = io.Copy(c.Conn, in)
		_ = c.CloseWrite()
	}()
	_, err := io.Copy(out, c)
	return err
}
