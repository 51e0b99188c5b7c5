package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

func inboxSections() []section { return []section{{"inbox", inboxLatency}} }

// inboxLatency times the inbox in a tmux pane, from the stimulus until tmux has the bytes that show its effect.
func inboxLatency(b *bench) {
	const waiting = 30
	tickets, rounds := b.size(10_000, 1000), b.size(21, 5)
	r := b.rig(append(scriptedSeats(1, rig.Builder, buildScript), scriptedSeats(1, rig.Reviewer, reviewScript)...)...)
	l := r.ledger()
	roots := plantLinked(l, tickets, 2*tickets)
	ask := func(id, text string) {
		got(l.Do(b.ctx, ledger.Actor{Name: "builder-s0"}, ledger.AskQuestion{On: ledger.On{ID: id}, Draft: question.Draft{Text: text, Evidence: body(0)}}))
	}
	pass := func(id string) {
		got(l.Do(b.ctx, ledger.Actor{Name: "reviewer-s0"}, ledger.ReviewQuestion{On: ledger.On{ID: id}, Pass: true}))
	}
	for _, id := range roots[:waiting] {
		ask(id, "Which way for "+id+"?")
		pass(id)
	}
	must(l.Store.Pack(b.ctx))

	report := func(work string, limit time.Duration, once func(i int) time.Duration) {
		var times []time.Duration
		for i := range rounds {
			times = append(times, once(i))
		}
		slices.Sort(times)
		middle := times[len(times)/2]
		b.row(work, fmt.Sprintf("%s, at worst %s", middle.Round(100*time.Microsecond), times[len(times)-1].Round(100*time.Microsecond)), goal(middle < limit, "under %s", limit))
	}
	t := r.terminal()
	start := "respawn-pane -k -- " + b.program("gitrig") + " inbox --rig dev"
	at := fmt.Sprintf(" (%s tickets, %s links)", count(tickets), count(2*tickets))
	report("first frame"+at, 50*time.Millisecond, func(int) time.Duration { return t.time(start, "Needs you") })
	report("first frame with the questions on it", 50*time.Millisecond, func(int) time.Duration { return t.time(start, "Which way") })
	for _, tab := range []string{"Needs you", "Blocked work"} {
		report("a key press in "+tab, 16*time.Millisecond, func(int) time.Duration { return t.time("send-keys j", "›") })
		t.time("send-keys b", "›")
	}
	t.time("send-keys a", "goes to")
	report("a key press in an answer, kept on disk", 16*time.Millisecond, func(int) time.Duration { return t.time("send-keys Z", "Z") })
	t.time(start, "Which way")
	// Each takes the top row in turn, in letters that nothing else on the screen has.
	report("a new question, from the start of its review's commit", 100*time.Millisecond, func(i int) time.Duration {
		mark := string(rune('α' + i))
		ask(roots[0], mark)
		t.settle()
		begun := time.Now()
		pass(roots[0])
		return t.await(mark).Sub(begun)
	})
	b.row("inbox --json", r.typical("gitrig", "inbox", "--json"), "")
}

// plantLinked files tickets of which a tenth wait for nothing and the rest for random earlier ones. It returns
// that tenth, the first of which holds up all the rest.
func plantLinked(l *ledger.Ledger, tickets, links int) (roots []string) {
	random, free := rand.New(rand.NewPCG(1, 2)), tickets/10
	var ids []string
	must(l.Update(ledger.Operator, func(c *ledger.Change) error {
		for i := range tickets {
			draft := ticket.Draft{Title: fmt.Sprint("item ", i), Body: body(i), Priority: i % 5}
			if i >= free {
				draft.After = []string{ids[0]}
				if i > free {
					draft.After[0] = ids[free+random.IntN(i-free)]
				}
				for len(draft.After) < links/(tickets-i) {
					if id := ids[random.IntN(i)]; !slices.Contains(draft.After, id) {
						draft.After = append(draft.After, id)
					}
				}
				links -= len(draft.After)
			}
			t, _, err := c.File(draft)
			if err != nil {
				return err
			}
			ids = append(ids, t.ID)
		}
		return nil
	}))
	return ids[:free]
}

// terminal is a 160x48 pane behind tmux's control mode, which takes commands and reports output with no process between.
type terminal struct {
	commands io.Writer
	output   chan paneOutput
}

type paneOutput struct {
	at   time.Time
	text string
}

func (r *scratchRig) terminal() *terminal {
	socket := r.path("tmux")
	cmd := r.command(r.b.ctx, "tmux", "-u", "-S", socket, "-f", os.DevNull, "-C", "new-session", "-x", "160", "-y", "48", "cat")
	t := &terminal{commands: got(cmd.StdinPipe()), output: make(chan paneOutput, 4096)}
	lines := bufio.NewScanner(got(cmd.StdoutPipe()))
	lines.Buffer(nil, megabyte)
	must(cmd.Start())
	r.b.cleanup(func() {
		_ = r.command(context.Background(), "tmux", "-S", socket, "kill-server").Run()
		_ = cmd.Wait()
	})
	go func() {
		for lines.Scan() {
			if fields := strings.SplitN(lines.Text(), " ", 3); fields[0] == "%output" {
				t.output <- paneOutput{time.Now(), fields[2]}
			}
		}
	}()
	return t
}

// settle waits for the screen to be still, and for a random part of a frame more.
func (t *terminal) settle() {
	for {
		select {
		case <-t.output:
		case <-time.After(150*time.Millisecond + rand.N(20*time.Millisecond)):
			return
		}
	}
}

// await returns when the pane printed a text.
func (t *terminal) await(text string) time.Time {
	var printed strings.Builder
	for {
		select {
		case out := <-t.output:
			if printed.WriteString(out.text); strings.Contains(printed.String(), text) {
				return out.at
			}
		case <-time.After(30 * time.Second):
			must(fmt.Errorf("the inbox never showed %q, but %q", text, printed.String()))
		}
	}
}

// time runs a tmux command and measures until the pane prints a text.
func (t *terminal) time(command, text string) time.Duration {
	t.settle()
	begun := time.Now()
	got(fmt.Fprintln(t.commands, command))
	return t.await(text).Sub(begun)
}
