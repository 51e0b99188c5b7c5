package claude

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"

	"gitrig/pkg/home"
)

// The hook events that a seat subscribes to. The status line calls the same command with no event name.
const (
	sessionStart      = "SessionStart"
	promptSubmit      = "UserPromptSubmit"
	permissionRequest = "PermissionRequest"
	notification      = "Notification"
	stop              = "Stop"
	stopFailure       = "StopFailure"
	statusLine        = ""
)

// maxPayload bounds what one hook call may make the runner hold.
const maxPayload = 64 << 20

// Hook is the whole of `gitrig hook`: it hands a payload to the Run that listens on socket and copies its answer.
func Hook(socket string, payload io.Reader, answer io.Writer) error {
	path, err := home.Socket(socket)
	if err != nil {
		return err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := io.Copy(conn, payload); err != nil {
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	_, err = io.Copy(answer, conn)
	return err
}

// event is one hook call. Claude Code waits until it is answered.
type event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Dir        string `json:"cwd"`
	Source     string `json:"source"`
	Prompt     string `json:"prompt"`
	Error      string `json:"error"`
	LastWords  string `json:"last_assistant_message"`
	Tool       string `json:"tool_name"`
	ToolInput  struct {
		Command string `json:"command"`
		Path    string `json:"file_path"`
		URL     string `json:"url"`
	} `json:"tool_input"`

	payload []byte
	conn    net.Conn
}

// answer lets the hook exit, after printing reply if there is one.
func (e *event) answer(reply object) {
	if reply != nil {
		_ = json.NewEncoder(e.conn).Encode(reply)
	}
	_ = e.conn.Close()
}

// listen yields each hook call until ctx ends.
func listen(ctx context.Context, socket string) (<-chan *event, io.Closer, error) {
	path, err := home.Socket(socket)
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(path)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, nil, err
	}
	events := make(chan *event)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go receive(ctx, conn, events)
		}
	}()
	return events, listener, nil
}

func receive(ctx context.Context, conn net.Conn, events chan<- *event) {
	payload, err := io.ReadAll(io.LimitReader(conn, maxPayload))
	e := &event{conn: conn, payload: payload}
	if err != nil || !decode(payload, e) {
		e.answer(nil)
		return
	}
	select {
	case events <- e:
	case <-ctx.Done():
		e.answer(nil)
	}
}

// decode reads as much of valid JSON as fits v, so that a field whose type a new version changes costs only that field.
func decode(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	return err == nil || json.Valid(data)
}
