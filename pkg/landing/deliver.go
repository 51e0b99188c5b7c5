package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
	"gitrig/pkg/tracker"
)

// maxPushes bounds the attempts that are remembered while the target stays where it is.
const maxPushes = 8

// deliver moves the target to a position of the stack that has passed. The next round sees it there and closes the
// tickets, just as the first round after a crash would.
func (r *round) deliver(ctx context.Context, s stack, position int) (rest, error) {
	h, err := r.history(s, position)
	if err != nil {
		return 0, err
	}
	cars := s.cars[:position]
	if r.mirror.Project.Land == rig.LandByPullRequest {
		return goOn, r.publish(ctx, cars[0], h.last())
	}
	attempt := push{Base: s.base.commit, Tip: s.at(position).commit}
	var changed changes
	for _, c := range cars {
		receipt := r.receipt(c, h.last())
		receipt.Pushed = attempt.Tip
		attempt.Receipts, changed.paths, changed.added = append(attempt.Receipts, receipt), append(changed.paths, c.paths...), append(changed.added, c.added...)
	}
	w, err := r.inspectWay(ctx)
	if err != nil {
		return 0, err
	}
	if obstacle := r.obstacle(w, changed); obstacle != "" {
		r.trouble = obstacle
		return r.wait(r.poll(), "the gate has passed, but %s", obstacle)
	}
	if begun, err := r.begin(cars, func(c *ledger.Change) error { return r.intend(c, attempt) }); !begun {
		return goOn, err
	}

	failure := r.moveTarget(ctx, w, attempt, s.site)
	r.fetched = nil
	if err := r.fetch(ctx); err != nil || r.target.Tip != attempt.Base {
		return goOn, err
	}
	if refusal, ok := errors.AsType[*refusedError](failure); ok {
		return goOn, r.refused(cars, refusal)
	}
	if failure == nil {
		failure = fmt.Errorf("the push was accepted, yet %s is still at %s: check the repository's hooks and any pushInsteadOf setting", r.target.Branch, git.Short(attempt.Base))
	}
	return 0, failure
}

func (r *round) receipt(c car, passed GateRun) Receipt {
	passed.Tickets = nil
	return Receipt{Ticket: c.ticket.ID, Project: r.project, Reviewed: c.ticket.Commit, Reviewer: c.reviewer, Base: c.base, Commits: c.commits, Gate: passed}
}

// begin is the last check before acting outside. Under the store's lock it finds the tickets still approved, the rig
// not held, the rules unchanged and the slot its own to take, and lets note record what is about to happen.
func (r *round) begin(cars []car, note func(*ledger.Change) error) (begun bool, err error) {
	ids := stack{cars: cars}.tickets(len(cars))
	err = r.update(func(c *ledger.Change) error {
		hold, err := c.Held()
		if hold != nil || err != nil || anyMoved(c.View, cars) {
			return err
		}
		if live, err := c.Live(); err != nil || live.Dir != r.live.Dir {
			return err
		}
		if _, err := c.TakeSlot(r.project, slotMargin, ids...); err != nil {
			return err
		}
		begun = true
		return note(c)
	})
	if fault.Is(err, fault.NotYet) {
		return false, nil
	}
	if err == nil && begun {
		r.report(r.board.show(Activity{Pushing: ids, Waits: r.activity.Waits}))
		err = r.ledger.Store.Sync()
	}
	return begun && err == nil, err
}

func (r *round) intend(c *ledger.Change, attempt push) error {
	return amend(c, r.project, func(st *standing) error {
		if !slices.ContainsFunc(st.Pushes, func(p push) bool { return p.Tip == attempt.Tip }) {
			st.Pushes = append(st.Pushes[max(0, len(st.Pushes)-maxPushes+1):], attempt)
			c.Log(journal.Entry{Kind: PushBegun, Text: fmt.Sprintf("%s to %s with %s", r.target.Branch, git.Short(attempt.Tip), text.Count(len(attempt.Receipts), "ticket")),
				Data: map[string]string{"project": r.project, "commit": attempt.Tip}})
		}
		return nil
	})
}

// moveTarget fast-forwards the target branch: by a push, or in the work tree that has it checked out.
func (r *round) moveTarget(ctx context.Context, w way, attempt push, from site) error {
	ctx, cancel := context.WithTimeout(ctx, remoteLimit)
	defer cancel()
	if err := r.mirror.PushLargeFiles(ctx, attempt.Base, attempt.Tip); err != nil {
		return err
	}
	if w.checkout == "" {
		return r.push(ctx, attempt.Tip, r.target.Branch)
	}
	return r.fastForward(ctx, git.At(w.checkout), attempt, from)
}

// refusedError is a push that the repository received and turned down.
type refusedError struct{ said string }

func (e *refusedError) Error() string { return "the repository refused the push: " + e.said }

// push sets a branch of the real repository, which must not lose a commit by it unless an option says so.
func (r *round) push(ctx context.Context, commit, branch string, options ...string) error {
	if r.mirror.IsLocal() {
		options = append(options, "--no-signed", "--receive-pack=git "+strings.Join(git.Synced(), " ")+" receive-pack")
	}
	args := slices.Concat([]string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"}, options,
		[]string{"--", r.mirror.Project.Repo, commit + ":refs/heads/" + branch})
	err := r.mirror.Do(ctx, args...)
	if failure, ok := errors.AsType[*git.Error](err); ok {
		for line := range strings.Lines(failure.Stdout) {
			if status := strings.Split(line, "\t"); status[0] == "!" && len(status) == 3 && strings.HasPrefix(status[2], "[remote rejected]") {
				return &refusedError{said: text.Clip(text.Line(remoteLines(failure.Stderr)+status[2]), 1000)}
			}
		}
	}
	return err
}

func remoteLines(stderr string) (said string) {
	for line := range strings.Lines(stderr) {
		if rest, ok := strings.CutPrefix(line, "remote:"); ok {
			said += rest
		}
	}
	return said
}

// settlePushes closes the tickets of a push that the target now has. An attempt is forgotten only once the target
// has gone another way, since a push can outlive the process that began it.
func (r *round) settlePushes(ctx context.Context) (settled bool, err error) {
	if len(r.standing.Pushes) == 0 || r.standing.Refusal != nil && clock.Now().Before(r.standing.Refusal.Retry) && len(r.queue) > 0 {
		return false, nil
	}
	if err := r.fetch(ctx); err != nil {
		return false, err
	}
	var open, arrived []push
	for _, p := range r.standing.Pushes {
		has := p.Tip == r.target.Tip
		if !has && p.Base != r.target.Tip {
			if has, err = r.targetHas(ctx, p.Tip); err != nil {
				return false, err
			}
		}
		if has {
			arrived = append(arrived, p)
		} else if p.Base == r.target.Tip {
			open = append(open, p)
		}
	}
	if len(open) == len(r.standing.Pushes) {
		return false, nil
	}
	return true, r.update(func(c *ledger.Change) error {
		c.DropSlot(r.project)
		return amend(c, r.project, func(st *standing) error {
			st.Pushes = open
			for _, p := range arrived {
				for _, receipt := range p.Receipts {
					if err := r.close(c, st, receipt); err != nil {
						return err
					}
				}
				if err := r.endRed(c, st, "ticket "+p.Receipts[0].Ticket+" landed"); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// targetHas also answers for a commit that the mirror has never seen, as after a restore.
func (r *round) targetHas(ctx context.Context, commit string) (bool, error) {
	if known, err := r.mirror.Resolve(ctx, commit); known != commit || known == "" {
		return false, err
	}
	return r.mirror.Contains(ctx, r.target.Tip, commit)
}

// close records that the target has a ticket's commits.
func (r *round) close(c *ledger.Change, st *standing, receipt Receipt) error {
	t, err := c.Ticket(receipt.Ticket)
	if err != nil {
		return err
	}
	receipts, err := Receipts(c.View, t.ID)
	if err != nil || slices.ContainsFunc(receipts, func(old Receipt) bool { return old.Tip() == receipt.Tip() }) {
		return err
	}
	receipt.Landed = c.Now
	c.Put(fanned("receipts", t.ID), append(receipts, receipt))
	st.Recent, st.Origin, st.Last = st.Recent.with(landedMark), cmp.Or(st.Origin, receipt.Base), r.target.Tip
	entry := journal.Entry{Kind: journal.TicketLanded, Text: fmt.Sprintf("on %s as %s", r.target.Branch, git.Short(receipt.Tip())),
		Data: map[string]string{"project": r.project, "commit": receipt.Tip(), "reviewed": receipt.Reviewed, "base": receipt.Base}}
	if t.Commit == receipt.Reviewed || t.State.Ended() {
		if t.State != ticket.Landing {
			entry.Text += fmt.Sprintf("; it was %s too late, while the push was under way", t.State)
		}
		t.Land(receipt.Tip())
		c.SaveWith(t, entry)
		if err := r.afterLanding(c, t); err != nil {
			return err
		}
	} else {
		entry.Kind, entry.Text = journal.TicketNoted, fmt.Sprintf("The earlier commit %s had already landed %s.", git.Short(receipt.Reviewed), entry.Text)
		t.Notes = append(t.Notes, ticket.Note{By: c.Actor.Name, At: c.Now, Text: entry.Text})
		c.SaveWith(t, entry)
	}
	r.accepted(c, st, t.ID)
	return nil
}

// afterLanding does what follows from a ticket's landing.
func (r *round) afterLanding(c *ledger.Change, t *ticket.Ticket) error {
	r.landed.Store(true)
	r.stackedOn, r.overtaken = "", 0
	return errors.Join(joinWave(c, t, r.project), tracker.Landed(c, t, r.target.Branch))
}
