package ledger

import (
	"slices"

	"gitrig/pkg/journal"
	"gitrig/pkg/notice"
)

// Notices returns the standing notices, oldest first.
func (v View) Notices() ([]notice.Notice, error) {
	notices, err := All[notice.Notice](v, notice.Dir)
	slices.SortStableFunc(notices, func(a, b notice.Notice) int { return a.Raised.Compare(b.Raised) })
	return notices, err
}

// Notice returns the notice that stands for a cause, if one does.
func (v View) Notice(cause notice.Cause) (n notice.Notice, stands bool, err error) {
	return Get[notice.Notice](v, cause.Path())
}

// Raise stores a notice, unless one stands for its cause.
func (c *Change) Raise(n notice.Notice) {
	_, stands, err := c.Notice(n.Cause)
	if c.fail(err); stands {
		return
	}
	n.Raised = c.Now
	c.Put(n.Path(), n)
	c.Log(journal.Entry{Kind: journal.NoticeRaised, Seat: n.Seat, Text: n.Text, Data: map[string]string{"kind": string(n.Kind)}})
}

// Clear removes the notice for a cause, if one stands.
func (c *Change) Clear(cause notice.Cause) {
	n, stands, err := c.Notice(cause)
	if c.fail(err); !stands {
		return
	}
	c.Delete(cause.Path())
	c.Log(journal.Entry{Kind: journal.NoticeCleared, Seat: n.Seat, Text: string(cause.Kind) + " " + cause.Subject})
}
