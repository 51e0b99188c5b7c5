package backup

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/rig"
)

// Failed is the notice that stands while the tick cannot make its backup.
const Failed notice.Kind = "backup-failed"

// Incomplete is the journal's entry for something that the tick's backups have begun to leave out.
const Incomplete journal.Kind = "backup.incomplete"

// patience bounds one backup by the tick, so that a remote that hangs is reported.
const patience = 30 * time.Minute

// Schedule makes the tick's backups.
type Schedule struct {
	tried  time.Time
	remote string
	sent   [sha256.Size]byte
}

// Step backs the rig up if that is due and anything has changed, and raises or clears the notice of failure.
func (s *Schedule) Step(ctx context.Context, l *ledger.Ledger, live *rig.Rig) error {
	now, remote := clock.Now(), live.Backup.Remote
	if remote == s.remote && !s.tried.IsZero() && (remote == "" || now.Sub(s.tried).Abs() < live.Backup.Every) {
		return nil
	}
	if s.tried, s.remote = now, remote; remote == "" {
		return report(l, remote, nil)
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := withContents(limited, l, live, func(c *contents) error {
		digest := c.digest(remote)
		if digest == s.sent {
			return nil
		}
		result, err := c.send(limited, remote)
		if err == nil {
			err = logLeftOut(l, result)
		}
		if err == nil {
			s.sent = digest
		}
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, report(l, remote, err))
}

// report keeps one notice standing while backups to the configured remote fail.
func report(l *ledger.Ledger, remote string, failure error) error {
	cause := failureOf(l)
	return l.Update(ledger.System, func(c *ledger.Change) error {
		live, err := c.Live()
		switch {
		case err != nil:
		case failure != nil:
			c.Raise(notice.Notice{Cause: cause, Command: "gitrig backup", Text: fmt.Sprintf("The backup failed, and the rig keeps trying: %v", failure)})
		case live.Backup.Remote == remote || live.Backup.Remote == "":
			c.Clear(cause)
		}
		return err
	})
}

// logLeftOut journals each remark that the last backup did not make, as no one watches the tick's.
func logLeftOut(l *ledger.Ledger, result Result) error {
	last, _ := Last(l.Home)
	err := l.Update(ledger.System, func(c *ledger.Change) error {
		for _, remark := range result.Remarks {
			if !slices.Contains(last.Remarks, remark) {
				c.Log(journal.Entry{Kind: Incomplete, Text: remark})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return record(l.Home, result)
}

// Failure says why the tick's backups fail, or returns "".
func Failure(l *ledger.Ledger) string {
	view, err := l.View()
	if err != nil {
		return ""
	}
	standing, _, _ := view.Notice(failureOf(l))
	return standing.Text
}

func failureOf(l *ledger.Ledger) notice.Cause {
	return notice.Cause{Kind: Failed, Subject: l.Home.Name}
}
