package tracker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// IssueClosed is the event of a landed ticket's issue being closed.
const IssueClosed journal.Kind = "ticket.issue-closed"

// NoticeUnanswered stands while a forge refuses to close a landed ticket's issue. Its subject is a project.
const NoticeUnanswered notice.Kind = "issue-not-closed"

// debt is an issue that is still to be closed.
type debt struct {
	Ticket  string `json:"ticket"`
	Project string `json:"project"`
	Number  int    `json:"number"`
	Comment string `json:"comment"`
}

const debtsDir = "landing/issues"

func (d debt) path() string { return debtsDir + "/" + d.Ticket + ".json" }

// Landed notes that a ticket's issue is to be closed, if it came from its project's own forge and the operator wants that.
func Landed(c *ledger.Change, t *ticket.Ticket, branch string) error {
	page, number, imported := issueOf(t)
	if !imported {
		return nil
	}
	live, err := c.Live()
	if err != nil {
		return err
	}
	if repo, err := RepoOf(live, t.Project); err == nil && strings.EqualFold(repo.Page(), page) && live.Projects[t.Project].Forge.CloseIssues {
		d := debt{Ticket: t.ID, Project: t.Project, Number: number, Comment: fmt.Sprintf("Landed on `%s` as %s (ticket %s).", branch, t.Commit, t.ID)}
		c.Put(d.path(), d)
	}
	return nil
}

// Answer comments on and closes the issues of the tickets that have landed. What fails is left for the next call.
func Answer(ctx context.Context, l *ledger.Ledger, limits *forge.Limits) error {
	view, err := l.View()
	if err != nil {
		return err
	}
	debts, err := ledger.All[debt](view, debtsDir)
	failed := map[string]error{}
	for _, d := range debts {
		// A refusal may be about one issue, such as a locked one. Any other failure is the whole forge's.
		if last := failed[d.Project]; last == nil || fault.Is(last, fault.Refused) {
			failed[d.Project] = d.pay(ctx, l, limits)
			err = errors.Join(err, failed[d.Project])
		}
	}
	return err
}

func (d debt) pay(ctx context.Context, l *ledger.Ledger, limits *forge.Limits) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	var closed string
	var failure error
	if repo, err := RepoOf(live, d.Project); err == nil && live.Projects[d.Project].Forge.CloseIssues {
		if err := l.Store.Sync(); err != nil {
			return err
		}
		client := Connect(ctx, live, repo)
		client.Limits = limits
		closed, failure = fmt.Sprintf("%s#%d", repo, d.Number), client.Close(ctx, d.Number, d.Comment)
		// A missing issue was deleted if its repository still answers.
		if fault.Is(failure, fault.NotFound) {
			if _, err := client.Issues(ctx, nil); err == nil {
				closed, failure = "", nil
			}
		}
	}
	cause := notice.Cause{Kind: NoticeUnanswered, Subject: d.Project}
	return errors.Join(failure, l.Update(ledger.System, func(c *ledger.Change) error {
		switch {
		case fault.Is(failure, fault.Refused), fault.Is(failure, fault.NotFound):
			c.Raise(notice.Notice{Cause: cause, Text: fmt.Sprintf("Ticket %s has landed, but its issue cannot be closed: %v. Then run `gitrig down` and `gitrig up`.", d.Ticket, failure)})
		case failure == nil:
			c.Delete(d.path())
			if c.Clear(cause); closed != "" {
				c.Log(journal.Entry{Kind: IssueClosed, Ticket: d.Ticket, Text: closed})
			}
		}
		return nil
	}))
}
