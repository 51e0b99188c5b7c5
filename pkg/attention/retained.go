package attention

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/ticket"
)

// Retained is the local copy of a typed answer. It lives outside STATE, from the first key until the answer is recorded.
type Retained struct {
	Ref
	Title    string    `json:"title"`
	Question string    `json:"question"`
	Answer   string    `json:"answer"`
	Typed    time.Time `json:"typed"`
	// Error is why sending failed. It is empty for an answer that was never sent.
	Error string `json:"error,omitempty"`
}

func retainedDir(h home.Rig) string { return h.Private("answers") }

func retainedPath(h home.Rig, ref Ref) string {
	return filepath.Join(retainedDir(h), ref.Key+"-"+ref.Version+".json")
}

// Draft returns what was typed so far for an item, or an empty answer to it.
func Draft(h home.Rig, item Item) Retained {
	if kept, err := files.ReadJSON[Retained](retainedPath(h, item.Ref)); err == nil {
		return kept
	}
	return Retained{Ref: item.Ref, Title: item.Title, Question: item.Text}
}

// Keep stores the local copy, or drops it if the answer is blank.
func (r Retained) Keep(h home.Rig) error {
	if strings.TrimSpace(r.Answer) == "" {
		return r.Drop(h)
	}
	r.Typed = clock.Now()
	return files.WriteJSON(retainedPath(h, r.Ref), r)
}

// Drop removes the local copy and nothing else.
func (r Retained) Drop(h home.Rig) error {
	if err := os.Remove(retainedPath(h, r.Ref)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Send records the answer and drops the local copy. If that fails, the copy stays, with the error.
// It is refused if the ticket or its question has changed, and does nothing if the answer is on record already.
func (r Retained) Send(ctx context.Context, l *ledger.Ledger) error {
	err := Answer(ctx, l, r.Ref, r.Answer)
	if kept, readErr := files.ReadJSON[Retained](retainedPath(l.Home, r.Ref)); readErr == nil && kept.Answer != r.Answer {
		return err // more was typed while this waited for the store
	}
	if err != nil {
		r.Error = err.Error()
		return errors.Join(err, r.Keep(l.Home))
	}
	return r.Drop(l.Home)
}

// ListRetained returns the local copies, newest first. The error names any that cannot be read.
func ListRetained(h home.Rig) ([]Retained, error) {
	entries, err := os.ReadDir(retainedDir(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Retained
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		kept, readErr := files.ReadJSON[Retained](filepath.Join(retainedDir(h), entry.Name()))
		if readErr == nil {
			all = append(all, kept)
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	slices.SortFunc(all, func(a, b Retained) int { return b.Typed.Compare(a.Typed) })
	return all, err
}

// Verdict is what the queue makes of a retained answer.
type Verdict string

// The verdicts, in words for the operator.
const (
	CanRetry     Verdict = "The ticket is unchanged and still waits for this answer."
	Recorded     Verdict = "This answer is already recorded. It will not be sent again."
	AnsweredElse Verdict = "The question got another answer, so this one cannot be sent."
	Changed      Verdict = "The ticket or its question has changed, so this answer cannot be sent."
	NotWaiting   Verdict = "The ticket no longer waits for an answer."
)

// Standing is how things are now for a retained answer.
type Standing struct {
	Verdict Verdict
	Where   string // the ticket's present state
	Other   string // the answer on record, if it is another
	// Open is the ticket to look at: its own, or the only one that carries on from it once it has ended.
	Open string
}

// Check reads the queue for a retained answer, and changes nothing.
func (r Retained) Check(l *ledger.Ledger) (Standing, error) {
	view, err := l.View()
	if err != nil {
		return Standing{}, err
	}
	t, err := view.Ticket(r.Key)
	if fault.Is(err, fault.NotFound) {
		return Standing{Verdict: NotWaiting, Where: "not in this rig"}, nil
	} else if err != nil {
		return Standing{}, err
	}
	q, questionErr := view.Question(t)
	answered, answeredErr := view.Answered(t)
	s := Standing{Where: t.Where()}
	s.Open, err = successor(view, t)
	i := slices.IndexFunc(answered, func(q question.Question) bool { return q.Answer.Version == r.Version })
	switch {
	case i >= 0 && answered[i].Answer.Text == strings.TrimSpace(r.Answer):
		s.Verdict = Recorded
	case i >= 0:
		s.Verdict, s.Other = AnsweredElse, answered[i].Answer.Text
	case q == nil || !question.Parks(t):
		s.Verdict = NotWaiting
	case q.Version(t) != r.Version:
		s.Verdict = Changed
	default:
		s.Verdict = CanRetry
	}
	return s, errors.Join(questionErr, answeredErr, err)
}

// successor returns the one ticket that carries on from an ended one: the one named in the reason for its end,
// or with none named, the one that comes after it. Otherwise it returns the ticket's own id.
func successor(view ledger.View, t *ticket.Ticket) (string, error) {
	if !t.State.Ended() {
		return t.ID, nil
	}
	var reason string
	for entry, err := range view.Entries(slices.Values(t.Journal)) {
		if err != nil {
			return "", err
		}
		if entry.Kind == journal.TicketCancelled || entry.Kind == journal.TicketClosed {
			reason = entry.Text
		}
	}
	var next []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(reason), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) == ticket.IDLength && word != t.ID && !slices.Contains(next, word) {
			if _, err := view.Ticket(word); err == nil {
				next = append(next, word)
			}
		}
	}
	if next == nil {
		next = t.Blocks
	}
	if len(next) == 1 {
		return next[0], nil
	}
	return t.ID, nil
}
