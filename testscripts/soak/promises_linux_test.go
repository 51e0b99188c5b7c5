//go:build real

package soak_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gitrig/pkg/journal"
	"gitrig/pkg/ticket"
)

// evidence is one instant of the rig, read with git, beside what the scripts have logged.
type evidence struct {
	// logged has the rest of each line of the scripts' log, by its first word.
	logged  map[string][]string
	journal []journal.Entry
	tickets []ticket.Ticket
	// kept has the commits that the mirrors' refs lead to.
	kept []string
	// pushed has the tree of each tip that a target has had, and landed their commits.
	pushed  []string
	landed  []landing
	shared  []string
	damaged []string
}

// landing is a commit on a target, with the blob that it gave each path.
type landing struct {
	project, ticket string
	blobs           map[string]string
}

func decodeAll[T any](s *storm, text string) (all []T) {
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var one T
		s.must(decoder.Decode(&one))
		all = append(all, one)
	}
	return all
}

func (s *storm) gather() (e evidence) {
	s.freeze()
	defer s.thaw()
	parts := strings.Split(s.sh(`part() { "$@" || true; echo '<part>'; }; state=rigs/dev/state
		mirrors() { for repo in rigs/dev/mirrors/*.git; do git -C $repo "$@"; done; }
		servers() { for repo in server/*; do git -C $repo "$@"; done; }
		landed() { for repo in server/*; do
			git -C $repo log --min-parents=1 --raw --no-abbrev --no-renames --format="<commit>${repo#*/} %(trailers:key=Gitrig-Ticket,valueonly)" main
		done; }
		part cat log
		part git -C $state grep -h '' main -- journal
		part git -C $state grep -h '' main -- tickets
		part mirrors rev-list --all
		part servers log --walk-reflogs --format=%T main
		part landed
		part servers show main:shared
		for repo in $state rigs/dev/mirrors/*.git server/*; do
			[ ! -e "$repo" ] || said=$(git -C $repo fsck --no-dangling 2>&1) || echo $repo fails fsck: $said
		done`), "<part>")
	e.logged = map[string][]string{}
	for line := range strings.Lines(parts[0]) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		e.logged[word] = append(e.logged[word], rest)
	}
	e.journal, e.tickets = decodeAll[journal.Entry](s, parts[1]), decodeAll[ticket.Ticket](s, parts[2])
	e.kept, e.pushed, e.shared = strings.Fields(parts[3]), strings.Fields(parts[4]), strings.Fields(parts[6])
	for _, commit := range strings.Split(parts[5], "<commit>")[1:] {
		heading, changes, _ := strings.Cut(commit, "\n")
		project, id, _ := strings.Cut(heading, " ")
		l := landing{project: project, ticket: id, blobs: map[string]string{}}
		for change := range strings.Lines(changes) {
			if fields := strings.Fields(change); len(fields) == 6 {
				l.blobs[fields[5]] = fields[3]
			}
		}
		e.landed = append(e.landed, l)
	}
	e.damaged = slices.Collect(strings.Lines(strings.TrimSpace(parts[7])))
	return e
}

// check fails the test if a promise is broken now.
func (s *storm) check() evidence {
	e := s.gather()
	s.report(e.broken())
	s.unfinished = 0
	for _, t := range e.tickets {
		if !t.State.Ended() && t.State != ticket.Parked {
			s.unfinished++
		}
	}
	return e
}

func (s *storm) report(broken complaints) {
	if len(broken) > 0 {
		s.t.Fatal(strings.Join(broken, "\n"))
	}
}

type complaints []string

func (c *complaints) unless(holds bool, format string, args ...any) {
	if !holds {
		*c = append(*c, fmt.Sprintf(format, args...))
	}
}

// recorded counts the journal's entries in the form in which the scripts log what was acknowledged.
func (e evidence) recorded() map[string]int {
	counts := map[string]int{}
	for _, entry := range e.journal {
		detail := entry.Text
		switch entry.Kind {
		case journal.TicketFiled, journal.TicketApproved:
			detail = ""
		case journal.TicketSubmitted:
			detail = entry.Data["commit"]
		}
		counts[strings.Join(strings.Fields(entry.Kind.Verb()+" "+entry.Ticket+" "+detail), " ")]++
	}
	return counts
}

// broken lists the promises that must hold at every instant, and do not.
func (e evidence) broken() complaints {
	c := complaints(slices.Clone(e.damaged))
	recorded := e.recorded()
	for _, verb := range []string{"filed", "noted", "sent", "submitted", "approved", "rejected"} {
		for _, what := range e.logged[verb] {
			c.unless(recorded[verb+" "+what] > 0, "lost from the journal: %s %s", verb, what)
		}
	}
	letters := map[string]string{}
	for i, entry := range e.journal {
		c.unless(entry.Number == int64(i+1), "journal entry %d has the number %d", i+1, entry.Number)
		letter := letters[entry.Data["message"]]
		switch {
		case entry.Kind == journal.MailSent && strings.HasPrefix(entry.Text, "letter-"):
			letters[fmt.Sprint(entry.Number)] = entry.Text
		case letter != "":
			c.unless(slices.Contains(e.logged["read"], letter), "%s is %s, yet no seat has read it", letter, entry.Kind.Verb())
		}
	}
	landings := map[string]int{}
	for _, l := range e.landed {
		landings[l.ticket]++
		c.unless(!slices.ContainsFunc(e.tickets, func(t ticket.Ticket) bool { return t.ID == l.ticket && t.Project != l.project }), "%s landed in the wrong project", l.ticket)
		c.unless(landings[l.ticket] == 1, "%s landed twice", l.ticket)
		c.unless(slices.Contains(e.logged["liked"], l.ticket+" "+l.blobs["own-"+l.ticket]) && recorded["approved "+l.ticket] > 0, "%q landed unreviewed", l.ticket)
		for path := range l.blobs {
			c.unless(path == "own-"+l.ticket || path == "shared", "%s changed %s, which its builder never wrote", l.ticket, path)
		}
	}
	for _, tree := range e.pushed {
		c.unless(slices.Contains(e.logged["passed"], tree), "tree %s landed ungated", tree)
	}
	stored := map[string]bool{}
	for _, t := range e.tickets {
		stored[t.ID] = true
		if t.State == ticket.Parked {
			c.unless(e.bearsOut(t), "%s is parked for a false reason: %s", t.ID, t.Parking.Reason)
		}
		if t.State == ticket.Done && t.Commit != "" {
			c.unless(landings[t.ID] > 0 && slices.Contains(e.shared, t.ID) == strings.HasPrefix(t.Title, "clashing"), "%s is done, yet the target lacks its work", t.ID)
		} else if t.Commit != "" {
			c.unless(slices.Contains(e.kept, t.Commit), "the mirror has lost commit %s, submitted for %s", t.Commit, t.ID)
		}
	}
	for _, id := range e.logged["filed"] {
		c.unless(stored[id], "ticket %s is lost", id)
	}
	return c
}

// bearsOut checks a parked ticket's reason against what has happened to it.
func (e evidence) bearsOut(t ticket.Ticket) bool {
	counts := map[journal.Kind]int{}
	for _, entry := range e.journal {
		if entry.Ticket == t.ID {
			counts[entry.Kind]++
		}
	}
	var claimed int
	claims := func(format string) bool {
		_, err := fmt.Sscanf(t.Parking.Reason, format, &claimed)
		return err == nil
	}
	switch {
	case claims("it was rejected in %d"):
		return counts[journal.TicketRejected] >= claimed && (hopeless(t) || strings.HasPrefix(t.Title, "sloppy"))
	case claims("it was sent back %d"):
		return counts[journal.TicketRejected]+counts[journal.TicketReturned] >= claimed
	}
	// Otherwise it must blame the seat that had it, for more than the machine's trouble.
	machine := slices.ContainsFunc([]string{"no space left", ".lock", "could not be made ready"}, func(trouble string) bool {
		return strings.Contains(strings.ToLower(t.Parking.Reason), trouble)
	})
	return t.Seat != "" && strings.HasPrefix(t.Parking.Reason, t.Seat+" ") && !machine
}

func (e evidence) unread() []string {
	return slices.DeleteFunc(slices.Clone(e.logged["sent"]), func(letter string) bool { return slices.Contains(e.logged["read"], letter) })
}

func hopeless(t ticket.Ticket) bool { return strings.HasPrefix(t.Title, "hopeless") }

// unfulfilled lists the operator's tickets that did not end as they should have.
func (e evidence) unfulfilled() (c complaints) {
	for _, t := range e.tickets {
		switch {
		case t.Author != "operator":
		case hopeless(t):
			c.unless(t.State == ticket.Parked, "%s can never pass review, yet is %s", t.ID, t.State)
		default:
			c.unless(t.State == ticket.Done && t.Commit != "", "%s is good, yet is %s: %+v", t.ID, t.State, t.Parking)
		}
	}
	return c
}

func (e evidence) summary() string {
	var events []string
	for _, entry := range e.journal {
		events = append(events, string(entry.Kind)+entry.Data["cause"])
	}
	counts := tally(events)
	return fmt.Sprintf("%d tickets landed, after %d rejections, %d red gates and %d conflicts; %d letters read",
		len(e.landed), counts[string(journal.TicketRejected)], counts[string(journal.TicketReturned)+string(ticket.RedGate)],
		counts[string(journal.TicketReturned)+string(ticket.Conflict)], len(tally(e.logged["read"])))
}

// TestCheckerCanFail breaks each promise by hand, on a rig that has kept them.
func TestCheckerCanFail(t *testing.T) {
	t.Parallel()
	isolated(t, func(s *storm) {
		s.sh(`sh "$PWD/writer.sh" 1 builder-a plain shop`)
		s.settle()
		s.sh(`gitrig down; git clone -q server/shop outsider`)
		for _, breach := range []struct{ script, complaint string }{
			{`cd outsider; echo again >>shared; git commit -qa -C HEAD; git push -q`, "landed twice"},
			{``, "landed ungated"},
			{`cd outsider; echo more >>shared; git commit -qam Other; git push -q`, "landed unreviewed"},
			{`git clone -q server/site stray; cd stray; git fetch -q ../outsider; git commit -q --allow-empty -C FETCH_HEAD~1; git push -q`, "landed in the wrong project"},
			{`git -C server/site update-ref refs/heads/main main~1; git -C server/shop update-ref refs/heads/main main~3`, "the target lacks its work"},
			{`cd rigs/dev/state; git update-ref refs/heads/main "$(git rev-list --max-parents=0 main)"`, "is lost"},
			{``, "lost from the journal: sent letter-1"},
			{`cd rigs/dev/state; truncate -s 0 "$(find .git/objects/?? -type f | head -n 1)"`, "state fails fsck"},
		} {
			s.sh(breach.script)
			if said := strings.Join(s.gather().broken(), "\n"); !strings.Contains(said, breach.complaint) {
				s.t.Errorf("the checker does not say %q, but:\n%s", breach.complaint, said)
			}
		}
	})
}
