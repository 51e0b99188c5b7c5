package attention

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

// How much of a command's output is kept.
const (
	maxKeptOutput = 4 << 10  // the end of it, in STATE
	maxLog        = 16 << 20 // the start of it, in the log file
)

// Run is one running of an item's command.
type Run struct {
	For     string    `json:"for"`
	Started time.Time `json:"started"`
	// Ended is zero while it runs, and for good if the inbox died first.
	Ended  time.Time `json:"ended,omitzero"`
	Exit   int       `json:"exit"`
	Output string    `json:"output,omitempty"` // the end of it, safe to show
	Log    string    `json:"log"`
}

// Succeeded reports whether the command is known to have exited with 0.
func (r Run) Succeeded() bool { return !r.Ended.IsZero() && r.Exit == 0 }

// Outcome says in a few words how the run went.
func (r Run) Outcome() string {
	switch {
	case r.Ended.IsZero():
		return "started, with no outcome on record"
	case r.Exit < 0:
		return "a signal, before it could exit"
	}
	return fmt.Sprintf("exit status %d", r.Exit)
}

// Start runs an item's command with sh in DEV, and returns when it has ended. The start is on record before the
// command begins, so it never runs twice. The success of a question's command answers the question.
// stdin may be nil. output gets what the command prints, made safe for a terminal.
func Start(ctx context.Context, l *ledger.Ledger, ref Ref, stdin io.Reader, output io.Writer) (Run, error) {
	dev, err := l.Home.Dev()
	if err == nil {
		_, err = os.Stat(dev)
	}
	if err != nil {
		return Run{}, err
	}
	var item Item
	var log *os.File
	err = decide(l, ref, func(c *ledger.Change, found Item) (err error) {
		switch item = found; {
		case item.Command == "":
			return fault.Refused.Errorf("%s has no reviewed command to run", ref.Key)
		case !item.Runnable():
			return fault.Refused.Errorf("the command of %s has been run (%s), and does not run again: answer with what you saw", ref.Key, item.Run.Outcome())
		}
		if err := os.MkdirAll(l.Home.Private("actions"), 0o700); err != nil {
			return err
		}
		if log, err = os.CreateTemp(l.Home.Private("actions"), item.Key+"-*.log"); err != nil {
			return err
		}
		item.Run = &Run{For: item.occasion(), Started: c.Now, Log: log.Name()}
		item.mark(c)
		c.Log(journal.Entry{Kind: ActionStarted, Ticket: item.Ticket, Text: item.Command})
		return nil
	})
	if log != nil {
		defer log.Close()
	}
	if err != nil {
		return Run{}, err
	}
	self, _ := os.Executable() // without it, PATH alone finds gitrig
	cmd := exec.CommandContext(ctx, "sh", "-c", item.Command)
	cmd.Env = append(os.Environ(), "GITRIG_RIG="+l.Home.Name, "PATH="+os.Getenv("PATH")+":"+filepath.Dir(cmp.Or(self, l.Home.Binary())))
	kept := &keeper{log: log, shown: output}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dev, stdin, kept, kept
	cmd.WaitDelay = time.Second // something that it left running may hold its output open
	run := *item.Run
	if err := cmd.Run(); cmd.ProcessState == nil {
		const cannotStart = 127 // as a shell reports it
		run.Exit = cannotStart
		_, _ = fmt.Fprintln(kept, err)
	} else {
		run.Exit = cmd.ProcessState.ExitCode()
	}
	run.Output = strings.TrimSpace(text.Safe(strings.ToValidUTF8(string(kept.tail), "")))
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		run.Ended = c.Now
		return finish(c, item, run)
	})
	return run, err
}

// finish records the outcome, even if the item has moved on while its command ran.
func finish(c *ledger.Change, started Item, run Run) error {
	c.Log(journal.Entry{Kind: ActionEnded, Ticket: started.Ticket, Text: run.Outcome(), Data: map[string]string{"exit": strconv.Itoa(run.Exit), "log": run.Log}})
	r, err := read(c.View)
	if err != nil {
		return err
	}
	item, err := r.item(started.Key)
	if err != nil && !fault.Is(err, fault.Refused) {
		return err
	}
	if item.occasion() != run.For {
		return nil
	}
	item.Run = &run
	item.mark(c)
	if item.Question == nil {
		return nil
	}
	report := fmt.Sprintf("I ran the command. It ended with %s.", run.Outcome())
	if run.Succeeded() {
		report += " Verify that it had the effect that you need."
	}
	if run.Output != "" {
		report += "\nThe end of its output:\n" + run.Output
	}
	on := ledger.On{ID: item.Ticket}
	if run.Succeeded() && item.Answerable() {
		_, err = ledger.AnswerQuestion{On: on, Text: report, Version: item.Version}.Apply(c)
		return err
	}
	// The mark holds the outcome too, so a ticket with no room for a note loses nothing.
	_, _ = ledger.Note{On: on, Text: report}.Apply(c)
	return nil
}

// keeper takes a command's output. It never fails, as that would kill the command half way.
type keeper struct {
	log, shown io.Writer
	logged     int
	tail       []byte
}

func (k *keeper) Write(p []byte) (int, error) {
	n, _ := k.log.Write(p[:min(len(p), maxLog-k.logged)])
	k.logged += n
	k.tail = append(k.tail, p...)
	k.tail = k.tail[max(0, len(k.tail)-maxKeptOutput):]
	_, _ = io.WriteString(k.shown, text.Safe(string(p)))
	return len(p), nil
}
