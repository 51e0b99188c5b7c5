package landing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/desk"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// wave is what a wave has landed in one project that has not yet been reviewed as a whole.
type wave struct {
	Name    string   `json:"name"`
	Project string   `json:"project"`
	Tickets []string `json:"tickets"`
}

const wavesDir = "landing/waves"

func (w wave) path() string { return wavesDir + "/" + digest(w.Name, w.Project) + ".json" }

func joinWave(c *ledger.Change, t *ticket.Ticket, project string) error {
	if t.Wave == "" {
		return nil
	}
	w := wave{Name: t.Wave, Project: project}
	earlier, _, err := ledger.Get[wave](c.View, w.path())
	if err != nil {
		return err
	}
	w.Tickets = slices.Concat(earlier.Tickets, []string{t.ID})
	c.Put(w.path(), w)
	// In the same change, so that no one sees all work done before the reviews exist.
	return reviewIfComplete(c, w)
}

// unfinished returns a ticket of the wave that has not ended, or "". It also sees what a change has just done.
func (w wave) unfinished(v ledger.View) (string, error) {
	name, _ := json.Marshal(w.Name)
	for data, err := range v.SummariesJSON(ledger.Unfinished...) {
		// Most tickets are passed over unread, since this can run under the store's lock.
		var summary ticket.Summary
		if err == nil && bytes.Contains(data, name) {
			err = json.Unmarshal(data, &summary)
		}
		if err != nil {
			return "", err
		}
		if summary.Wave == w.Name && !slices.Contains(w.Tickets, summary.ID) {
			if t, err := v.Ticket(summary.ID); err != nil || !t.State.Ended() {
				return summary.ID, err
			}
		}
	}
	return "", nil
}

// waveWatch starts the review of a wave whose last ticket ended in another way than by landing.
type waveWatch struct {
	ledger *ledger.Ledger
	// awaited holds one unfinished ticket of each wave, so that the queues are searched only when that one ends.
	awaited map[string]string
}

func (ww waveWatch) look() error {
	view, err := ww.ledger.View()
	if err != nil {
		return err
	}
	waves, err := ledger.All[wave](view, wavesDir)
	if err != nil {
		return err
	}
	for _, w := range waves {
		if t, err := view.Ticket(ww.awaited[w.Name]); err == nil && t.Wave == w.Name && !t.State.Ended() {
			continue
		}
		if ww.awaited[w.Name], err = w.unfinished(view); err == nil && ww.awaited[w.Name] == "" {
			delete(ww.awaited, w.Name)
			err = ww.ledger.Update(ledger.System, func(c *ledger.Change) error {
				w, pending, err := ledger.Get[wave](c.View, w.path())
				if !pending {
					return err
				}
				return reviewIfComplete(c, w)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reviewIfComplete gives each of a finished wave's reviewers a ticket in review that has no commit of its own.
func reviewIfComplete(c *ledger.Change, w wave) error {
	if id, err := w.unfinished(c.View); id != "" || err != nil {
		return err
	}
	live, err := c.Live()
	if err != nil {
		return err
	}
	c.Delete(w.path())
	brief, err := w.brief(c.View)
	if _, exists := live.Projects[w.Project]; brief == "" || !exists {
		return err
	}
	for _, reviewer := range waveReviewers(live) {
		t, _, err := c.File(ticket.Draft{Title: "Wave " + w.Name + " as a whole", Body: brief, Priority: ticket.DefaultPriority, Project: w.Project})
		if err != nil {
			return err
		}
		t.State, t.Closing = ticket.Review, "wave "+w.Name+" has landed, and its findings are filed as tickets"
		if err := t.Take(ticket.Actor{Name: reviewer.Seat, Type: rig.Reviewer}); err != nil {
			return err
		}
		c.SaveWith(t, journal.Entry{Kind: WaveReviewed, Text: fmt.Sprintf("wave %s: %s", w.Name, reviewer.Why), Data: map[string]string{"wave": w.Name}})
	}
	return nil
}

// brief asks for the review. It is empty if the wave landed no commit.
func (w wave) brief(v ledger.View) (string, error) {
	var list strings.Builder
	var base, tip string
	for _, id := range w.Tickets {
		t, err := v.Ticket(id)
		if err != nil {
			return "", err
		}
		receipts, err := Receipts(v, id)
		if err != nil {
			return "", err
		}
		if len(receipts) > 0 {
			receipt := receipts[len(receipts)-1]
			base, tip = cmp.Or(base, receipt.Base), receipt.Tip()
			fmt.Fprintf(&list, "- %s, %s..%s: %s\n", id, git.Short(receipt.Base), git.Short(tip), text.Clip(t.Title, 100))
		}
	}
	if base == "" {
		return "", nil
	}
	return fmt.Sprintf("Wave %[1]s has landed. Each ticket was reviewed alone; now review them together, in the range %[2]s..%[3]s, where other work may lie between them:\n\n%[4]s\n"+
		"Look for what no single review could see: parts that do not fit, work done twice, gaps between tickets, stale docs.\n"+
		"File each finding with `gitrig ticket new --project %[5]s TITLE --body DETAIL`, unless `gitrig ticket list` has it already, and then approve this ticket. "+
		"If you reject it instead, it goes to a builder with your reason as the finding.",
		w.Name, git.Short(base), git.Short(tip), text.Clip(list.String(), 100_000), w.Project), nil
}

// WaveReviewers names the desks that review a wave as a whole.
func WaveReviewers(v ledger.View, live *rig.Rig, name string) ([]desk.Choice, error) {
	for t, err := range v.Tickets(ledger.Every...) {
		if err != nil {
			return nil, err
		}
		if t.Wave == name && name != "" {
			if reviewers := waveReviewers(live); len(reviewers) > 0 {
				return reviewers, nil
			}
			return nil, fault.Refused.Errorf("the table has no reviewer: add one with `gitrig seats add`")
		}
	}
	return nil, fault.NotFound.Errorf("no ticket is in a wave named %q: put some there with `gitrig ticket edit ID --wave W`", name)
}

// waveReviewers takes the heaviest reviewer, and the heaviest on another provider, or failing that on the same.
func waveReviewers(live *rig.Rig) []desk.Choice {
	seats := slices.DeleteFunc(slices.Clone(live.Seats), func(s rig.Seat) bool { return s.Type != rig.Reviewer || s.Disabled != "" })
	if len(seats) == 0 {
		return nil
	}
	slices.SortStableFunc(seats, func(a, b rig.Seat) int { return slices.Index(rig.Tiers, b.Tier) - slices.Index(rig.Tiers, a.Tier) })
	choose := func(s rig.Seat, more string) desk.Choice {
		return desk.Choice{Seat: s.Name, Why: fmt.Sprintf("%s reviewer on %s%s", s.Tier, s.Provider, more)}
	}
	if other := slices.IndexFunc(seats, func(s rig.Seat) bool { return s.Provider != seats[0].Provider }); other >= 0 {
		return []desk.Choice{choose(seats[0], ""), choose(seats[other], "")}
	}
	if len(seats) == 1 {
		return []desk.Choice{choose(seats[0], ", the only one in the table")}
	}
	return []desk.Choice{choose(seats[0], ""), choose(seats[1], ", as no other provider has one")}
}
