package doctor

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/store"
)

// The tick empties a mailbox first, and stores the seat's record after that. Here it takes its time in between.
func TestAnEmptyMailboxIsNotTheEndOfTheTurn(t *testing.T) {
	const name = "other-a"
	h := home.Rig{Name: "dev", Dir: t.TempDir()}
	table, err := rig.EncodeTable([]rig.Seat{{Name: name, Type: "other", Tier: rig.Light, Provider: rig.Claude}})
	record := seat.Record{State: provider.Busy, Agent: provider.Status{Acknowledged: "an earlier message"}}
	err = errors.Join(err, files.Write(filepath.Join(h.Live(), "seats.json"), table, 0o600),
		files.Write(filepath.Join(h.Live(), rig.SettingsFile), nil, 0o600), store.Create(h.State(), nil), seat.Store(h, name, record))
	l, unopened := ledger.Open(h, nil)
	if err := errors.Join(err, unopened); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), answerPatience)
	defer cancel()
	found := make(chan Finding, 1)
	go func() { found <- (&doctor{home: h, ledger: l}).greet(ctx, name) }()

	until(ctx, func() (delivered bool) {
		err = l.Update(ledger.System, func(c *ledger.Change) error {
			message, waiting, err := c.NextMail(name)
			if delivered = waiting > 0; !delivered {
				return err
			}
			record.Agent.Acknowledged = message.ID()
			return c.Settle(message, journal.MailDelivered, "")
		})
		return delivered || err != nil
	})
	time.Sleep(200 * time.Millisecond)
	record.State, record.Reason = provider.Limited, "no credit"
	if err := errors.Join(err, seat.Store(h, name, record)); err != nil {
		t.Fatal(err)
	}
	if f := <-found; f.Verdict != Unhealthy || !strings.Contains(f.Text, record.Reason) {
		t.Errorf("a turn that was refused gave %+v", f)
	}
}
