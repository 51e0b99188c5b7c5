package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/text"
)

// reportLost tells the operator, once, of landed tickets that the target no longer has. Only they know if that was meant.
func (r *round) reportLost(ctx context.Context, tip string) error {
	last := r.standing.Last
	if last == "" || last == tip {
		return nil
	}
	// A mirror that was made anew cannot tell what is gone.
	if known, err := r.mirror.Resolve(ctx, last); known == "" {
		return err
	}
	gone, err := firstParents(ctx, r.mirror.Repo, tip+".."+last)
	if len(gone) == 0 || err != nil {
		return err
	}
	// A rebase or a squash keeps the trailers somewhere in its messages.
	messages, err := r.mirror.Run(ctx, "log", "--format=%B", last+".."+tip, "--")
	if err != nil {
		return err
	}
	var lost []string
	for _, c := range slices.Backward(gone) {
		merged, _, err := ledger.Get[string](r.view, fanned("merges", c.Commit))
		if err != nil {
			return err
		}
		id := cmp.Or(merged, c.Ticket)
		receipts, err := Receipts(r.view, id)
		if err != nil {
			return err
		}
		if len(receipts) > 0 && !slices.Contains(lost, id) && !strings.Contains(messages, TicketTrailer+": "+id) {
			lost = append(lost, id)
		}
	}
	r.standing.Last = tip
	return r.update(func(c *ledger.Change) error {
		if len(lost) > 0 {
			c.Raise(notice.Notice{Cause: notice.Cause{Kind: NoticeLost, Subject: r.project + " " + last}, Text: fmt.Sprintf(
				"The target of %s no longer has what landed as %s. It was rewritten or replaced, and the tickets still count as done. If that was meant, dismiss this. "+
					"If not, run `git pull --no-rebase %s %s` on it and push, or reopen them.", r.project, text.Some(lost), shellquote.Join(r.mirror.Dir), last)})
		}
		return amend(c, r.project, func(st *standing) error {
			st.Last = tip
			return nil
		})
	})
}
