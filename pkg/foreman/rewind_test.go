package foreman

import (
	"testing"
	"time"

	"gitrig/pkg/provider"
)

func TestAClockThatIsSetBackLengthensNoHold(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	then := now.AddDate(1, 0, 0)
	var books Books
	account, meter := books.Account("claude"), books.Meter("build-a")
	account.read(provider.Window{Minutes: 300, UsedPercent: 99, ReadAt: then, Resets: then.Add(time.Hour)})
	account.refuse(Outage{Cause: Spent, At: then}, then.Add(time.Hour))
	for _, id := range []string{"a", "b", "c"} {
		meter.Drop(id, then)
	}

	books.Rewind(now)
	if wait := account.Outage.Retry.Sub(now); wait != time.Hour {
		t.Errorf("an outage of an hour lasts %s", wait)
	}
	if wait := meter.BenchedUntil().Sub(now); wait != 15*time.Minute {
		t.Errorf("the seat is benched for %s", wait)
	}
	if len(account.Windows) > 0 {
		t.Errorf("a reading from the future stands: %+v", account.Windows)
	}
}
