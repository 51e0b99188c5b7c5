package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// revertKey starts the key of each ticket that reverts another.
const revertKey = "revert "

// RevertVerb is the call by which a confined planner reverts a ticket.
const RevertVerb = "revert"

// Reversal names the ticket to revert, and says why.
type Reversal struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
}

// Revert files the reverse of a landed ticket's change, at the highest priority, and returns the new ticket. The
// operator's goes straight to the train, and a planner's is reviewed first. Repeating it returns the same ticket.
func Revert(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, request Reversal) (reverse *ticket.Ticket, err error) {
	if door.Confined() {
		err = door.Call(ctx, door.Own(), RevertVerb, request, &reverse)
		return reverse, err
	}
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	landed, err := view.Ticket(request.ID)
	if err != nil {
		return nil, err
	}
	if seat, err := live.Seat(actor.Name); actor.IsSeat() && (err != nil || !(ticket.Actor{Type: seat.Type}).Directs()) {
		return nil, fault.Refused.Errorf("only the operator or a planner may revert a ticket: ask with `gitrig question ask %s`", landed.ID)
	}
	receipts, err := Receipts(view, landed.ID)
	if len(receipts) == 0 {
		return nil, cmp.Or(err, fault.Refused.Errorf("ticket %[1]s is %[2]s and has landed no commit, so there is nothing to revert; `gitrig why %[1]s` has its history", landed.ID, landed.Where()))
	}
	receipt := receipts[len(receipts)-1]
	m, err := mirror.Of(l.Home, live, receipt.Project)
	if err != nil {
		return nil, err
	}
	var spans []string
	for _, r := range receipts {
		spans = append(spans, git.Short(r.Base)+".."+git.Short(r.Tip()))
	}
	draft := ticket.Draft{
		Title:   text.Clip(`Revert "`+landed.Title+`"`, ticket.MaxTitle),
		Body:    strings.TrimSpace(fmt.Sprintf("This reverts ticket %s, which landed as %s.\n\n%s", landed.ID, strings.Join(spans, " and "), request.Reason)),
		Project: m.Name, Key: revertKey + receipt.Tip(),
	}
	commit, err := reverseOf(ctx, m, receipts, draft.Title+"\n\n"+draft.Body+"\n")
	if err != nil {
		return nil, err
	}
	err = l.Update(actor, func(c *ledger.Change) error {
		var added bool
		if reverse, added, err = c.File(draft); err != nil || !added && reverse.State != ticket.Cancelled {
			return err
		}
		c.Log(journal.Entry{Kind: RevertFiled, Ticket: landed.ID, Text: "by ticket " + reverse.ID})
		if commit == "" { // so a builder makes it
			if !added {
				_, err = ledger.Reopen{On: ledger.On{ID: reverse.ID}}.Apply(c)
			}
			return err
		}
		// Under the lock, so that no ticket is ever seen without its refs.
		refs := map[string]string{mirror.SubmittedRefs + reverse.ID + "/" + commit: commit, "refs/heads/" + reverse.Branch(): commit}
		if err := m.Hold(ctx, refs); err != nil {
			return err
		}
		reverse.Commit, reverse.State, reverse.Claim = commit, ticket.Review, reverse.Claim+1
		c.SaveWith(reverse, journal.Entry{Kind: journal.TicketSubmitted, Text: git.Short(commit), Data: map[string]string{"commit": commit, "reverts": landed.ID}})
		if actor.IsSeat() {
			return nil
		}
		if err := reverse.Approve(ticket.Actor{Name: actor.Name}, c.Now); err != nil {
			return err
		}
		c.Save(reverse, journal.TicketApproved, git.Short(commit))
		return nil
	})
	return reverse, err
}

// reverseOf commits the tree from before a ticket on top of its last landing, which the train merges like any other
// work. Earlier landings are undone in that tree. It returns "" if one of them conflicts with what came after.
func reverseOf(ctx context.Context, m mirror.Mirror, receipts []Receipt, message string) (string, error) {
	who, err := operatorAsCommitter(ctx, m)
	if err != nil {
		return "", err
	}
	who.signs = false
	on := func(r Receipt, tree string) (string, error) {
		return who.commit(ctx, m.Repo, original{}, tree, message, r.Tip())
	}
	last := receipts[len(receipts)-1]
	tree := last.Base + "^{tree}"
	for _, earlier := range slices.Backward(receipts[:len(receipts)-1]) {
		since, sinceErr := on(earlier, tree)
		undone, err := on(earlier, earlier.Base+"^{tree}")
		if err := cmp.Or(sinceErr, err); err != nil {
			return "", err
		}
		if tree, _, err = (&picks{mirror: m}).mergeTree(ctx, nil, since, undone); tree == "" {
			return "", err
		}
	}
	return on(last, tree)
}
