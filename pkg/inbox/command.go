package inbox

import (
	"fmt"
	"io"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/question"
	"gitrig/pkg/text"
)

// command shows an item's command and runs it. It keeps the item as it was opened, so Enter can run nothing else.
type command struct {
	pager
	item    attention.Item
	seen    bool // its end has been on the screen
	started bool
}

func (c *command) keys(m *model) []binding {
	var keys []binding
	if c.item.Runnable() && !c.started {
		keys = append(keys, keyRun.runs(func() tea.Cmd { return c.run(m) }))
	}
	keys = append(keys, keyCopyCommand.runs(func() tea.Cmd { return m.copy("the command", c.item.Command) }))
	return slices.Concat(keys, m.copyKey(c.item.Ticket), c.pager.keys())
}

func (c *command) draw(m *model, f *frame, r rect) {
	c.pager.draw(m, f, r, f.heading.of(dotted("Command", c.item.Ticket)), c.item.Key, func(d *document) {
		const most = 400
		d.text(d.strong, text.Clip(c.item.Text, most))
		if q := c.item.Question; q != nil {
			d.text(d.dim, fmt.Sprintf("Written by %s and checked by %s. It runs once, as you, with sh in the rig's dev clone. "+
				"The agent sees the end of its output, and success returns the ticket to it.", q.Asker, q.Review.By))
		} else {
			d.text(d.dim, "Written by the rig. It runs as you, with sh in the rig's dev clone.")
		}
		describeCommand(d, c.item.Command, c.item.Run)
	})
	c.seen = c.seen || c.atEnd()
}

func (c *command) run(m *model) tea.Cmd {
	// A double click on the hint that opens the command would land on this one.
	if m.stroke == "" {
		return m.say(m.theme.warn, "Press Enter to run it.")
	}
	if !c.seen {
		return m.say(m.theme.warn, "Scroll to the end of the command first.")
	}
	c.started = true
	var run attention.Run
	return tea.Exec(&onTerminal{work: func(stdin io.Reader, stdout io.Writer) (err error) {
		_, _ = fmt.Fprintf(stdout, "$ %s\n", question.Reveal(c.item.Command))
		run, err = attention.Start(m.ctx, m.ledger, c.item.Ref, stdin, stdout)
		return err
	}}, func(err error) tea.Msg {
		return then(func() tea.Cmd {
			c.started = false
			m.generation++
			if !run.Started.IsZero() {
				c.item.Run = &run
			}
			switch {
			case err == nil && !run.Succeeded():
				err = fmt.Errorf("the command ended with %s", run.Outcome())
			case c.item.Question != nil:
				return m.report("The command succeeded, and "+c.item.Ticket+" is back with its agent to verify.", err)
			}
			return m.report("The command succeeded.", err)
		})
	})
}

// onTerminal is work that has the terminal to itself, so that it can ask for a password.
type onTerminal struct {
	work   func(stdin io.Reader, stdout io.Writer) error
	stdin  io.Reader
	stdout io.Writer
}

func (o *onTerminal) Run() error            { return o.work(o.stdin, o.stdout) }
func (o *onTerminal) SetStdin(r io.Reader)  { o.stdin = r }
func (o *onTerminal) SetStdout(w io.Writer) { o.stdout = w }
func (o *onTerminal) SetStderr(io.Writer)   {}
