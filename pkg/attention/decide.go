package attention

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// The operator's doings in the inbox, as the journal names them.
const (
	ItemDeferred   journal.Kind = "inbox.deferred"
	TicketFollowed journal.Kind = "inbox.followed"
	ActionStarted  journal.Kind = "inbox.action-started"
	ActionEnded    journal.Kind = "inbox.action-ended"
)

// The inbox's directories in STATE.
const (
	marksDir     = "inbox/marks"
	followingDir = "inbox/following"
)

// mark is what the operator has done about an item that still waits.
type mark struct {
	Ref
	Until time.Time `json:"until,omitzero"`
	Run   *Run      `json:"run,omitempty"`
}

func markPath(key string) string { return marksDir + "/" + key + ".json" }

func (i Item) mark(c *ledger.Change) {
	c.Put(markPath(i.Key), mark{Ref: i.Ref, Until: i.Until, Run: i.Run})
}

type following struct {
	Ticket string `json:"ticket"`
}

// decide changes STATE as the operator, if the item is still as they saw it.
func decide(l *ledger.Ledger, ref Ref, apply func(*ledger.Change, Item) error) error {
	return l.Update(ledger.Operator, func(c *ledger.Change) error {
		r, err := read(c.View)
		if err != nil {
			return err
		}
		item, err := r.item(ref.Key)
		if err != nil {
			return err
		}
		if item.Version != ref.Version {
			return fault.Refused.Errorf("%s has changed since you read it, so nothing was done: read it again", ref.Key)
		}
		return apply(c, item)
	})
}

// Answer records the operator's answer once, mails it to the ticket's owner and resumes the ticket.
func Answer(ctx context.Context, l *ledger.Ledger, ref Ref, answer string) error {
	_, err := l.Do(ctx, ledger.Operator, ledger.AnswerQuestion{On: ledger.On{ID: ref.Key}, Text: answer, Version: ref.Version})
	return err
}

// Defer moves an item to Deferred until a time, or until it changes. The zero time brings it back.
func Defer(l *ledger.Ledger, ref Ref, until time.Time) error {
	return decide(l, ref, func(c *ledger.Change, item Item) error {
		if item.Until.Equal(until) {
			return ticket.ErrAlready
		}
		item.Until = until.UTC()
		item.mark(c)
		entry := journal.Entry{Kind: ItemDeferred, Ticket: item.Ticket, Text: "no longer"}
		if !until.IsZero() {
			entry.Text = "until " + item.Until.Format(time.RFC3339)
		}
		c.Log(entry)
		return nil
	})
}

// MaxDeferral is the longest that an item can be put off.
const MaxDeferral = 366 * 24 * time.Hour

// ParseUntil reads when a deferral ends: "2h", "3d", "1w", "17:30", "tomorrow", "monday" or "2030-01-31 09:00".
// Times of day are in now's zone, and a day with no time means 09:00.
func ParseUntil(when string, now time.Time) (time.Time, error) {
	until, ok := parseUntil(strings.ToLower(strings.Join(strings.Fields(when), " ")), now)
	switch {
	case !ok || strings.TrimSpace(when) == "":
		return until, fault.Invalid.Errorf("%q is not a time: write 2h, 3d, 17:30, tomorrow, monday or %s", when, now.AddDate(0, 0, 7).Format(time.DateOnly))
	case !until.After(now):
		return until, fault.Invalid.Errorf("%q has passed: give a later time", when)
	case until.Sub(now) > MaxDeferral:
		return until, fault.Invalid.Errorf("%q is more than a year away: give an earlier time, or cancel the ticket", when)
	}
	return until, nil
}

func parseUntil(when string, now time.Time) (time.Time, bool) {
	if d, err := time.ParseDuration(when); err == nil {
		return now.Add(d), true
	}
	if parts := regexp.MustCompile(`^(\d{1,6})([dw])$`).FindStringSubmatch(when); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		if parts[2] == "w" {
			days *= 7
		}
		return now.AddDate(0, 0, days), true
	}
	day, hour, timed := strings.Cut(when, " ")
	if !timed {
		if day, hour = when, "09:00"; strings.Contains(when, ":") {
			day, hour = "", when
		}
	}
	at, err := time.Parse("15:04", hour)
	if err != nil {
		return time.Time{}, false
	}
	on := func(date time.Time) time.Time {
		return time.Date(date.Year(), date.Month(), date.Day(), at.Hour(), at.Minute(), 0, 0, now.Location())
	}
	for ahead := range 8 {
		date := on(now.AddDate(0, 0, ahead))
		weekday := strings.ToLower(date.Weekday().String())
		if day == "" && date.After(now) || day == "today" || day == "tomorrow" && ahead == 1 || ahead > 0 && (day == weekday || day == weekday[:3]) {
			return date, true
		}
	}
	date, err := time.Parse(time.DateOnly, day)
	return on(date), err == nil
}

// Follow adds a ticket to Following, or takes it out.
func Follow(l *ledger.Ledger, id string, follow bool) error {
	return l.Update(ledger.Operator, func(c *ledger.Change) error {
		t, err := c.Ticket(id)
		if err != nil {
			return err
		}
		path := followingDir + "/" + t.ID + ".json"
		if _, followed, err := ledger.Get[following](c.View, path); err != nil || followed == follow {
			return err
		}
		if follow {
			c.Put(path, following{Ticket: t.ID})
			c.Log(journal.Entry{Kind: TicketFollowed, Text: t.ID})
		} else {
			c.Delete(path)
			c.Log(journal.Entry{Kind: TicketFollowed, Text: t.ID + " no longer"})
		}
		return nil
	})
}

// Dismiss clears a notice. The rig raises it again if it meets the cause again.
func Dismiss(l *ledger.Ledger, ref Ref) error {
	return decide(l, ref, func(c *ledger.Change, item Item) error {
		if !item.Dismissible() {
			return fault.Refused.Errorf("ticket %s stays parked until it is answered, reopened or cancelled: defer it instead", item.Ticket)
		}
		c.Clear(item.cause)
		return nil
	})
}

// Lapsed returns the files of STATE that hold the marks of items that have left the inbox.
func Lapsed(view ledger.View) ([]string, error) {
	if names, err := view.List(marksDir); len(names) == 0 {
		return nil, err
	}
	r, err := read(view)
	if err != nil {
		return nil, err
	}
	var paths []string
	for key := range r.marks {
		if _, err := r.item(key); fault.Is(err, fault.Refused) {
			paths = append(paths, markPath(key))
		} else if err != nil {
			return nil, err
		}
	}
	return paths, nil
}
