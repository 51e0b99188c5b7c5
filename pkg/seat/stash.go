package seat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// stashRefs is where a clone has, as TICKET/N, the stashes of the tickets that it is not on. The newest is first.
// In git's one list, a `git stash pop` would bring them into another ticket.
const stashRefs = "refs/gitrig/stashes/"

// shelveStashes empties the stash list, and keeps what was in it for when the clone is on that ticket again.
func (c Clone) shelveStashes(ctx context.Context, id string) error {
	out, err := c.Run(ctx, "stash", "list", "--format=%H")
	if err != nil {
		return err
	}
	var updates strings.Builder
	for i, commit := range strings.Fields(out) {
		fmt.Fprintf(&updates, "update %s%s/%06d %s\n", stashRefs, cmp.Or(id, "no-ticket"), i, commit)
	}
	if _, err := c.Output(ctx, strings.NewReader(updates.String()), "update-ref", "--stdin"); err != nil {
		return err
	}
	return c.Do(ctx, "stash", "clear")
}

// unshelveStashes puts a ticket's stashes back in the list.
func (c Clone) unshelveStashes(ctx context.Context, id string) error {
	out, err := c.Run(ctx, "for-each-ref", "--format=%(refname) %(subject)", stashRefs+id+"/")
	if err != nil {
		return err
	}
	for _, line := range slices.Backward(slices.Collect(strings.Lines(out))) {
		ref, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := c.Do(ctx, "stash", "store", "--quiet", "--message="+subject, ref); err != nil {
			return err
		}
		if err := c.Do(ctx, "update-ref", "-d", ref); err != nil {
			return err
		}
	}
	return nil
}
