package landing

import (
	"context"
	"io"
	"slices"
	"strconv"
	"time"

	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// GateRuns returns the train's runs that covered a ticket, oldest first. EndOfLog reads their logs.
func GateRuns(v ledger.View, t *ticket.Ticket) ([]GateRun, error) {
	var runs []GateRun
	for entry, err := range v.Entries(slices.Values(t.Journal)) {
		if err != nil {
			return nil, err
		}
		if d := entry.Data; entry.Kind == TicketGated {
			seconds, _ := strconv.ParseFloat(d["seconds"], 64)
			runs = append(runs, GateRun{
				Commit: d["commit"], Verdict: Verdict(d["verdict"]), Seconds: seconds, Log: d["log"], Environment: d["environment"],
				Started: entry.Time.Add(-time.Duration(seconds * float64(time.Second))),
			})
		}
	}
	return runs, nil
}

// MaxDiff is the most of a diff that Diff returns.
const MaxDiff = 1 << 20

// Diff returns a summary and the patch of what a ticket landed, or else of what it has submitted. It is empty for a
// ticket with no commit. Its text is an agent's.
func Diff(ctx context.Context, h home.Rig, live *rig.Rig, v ledger.View, t *ticket.Ticket) (string, error) {
	if t.Commit == "" {
		return "", nil
	}
	m, err := mirror.Of(h, live, t.Project)
	if err != nil {
		return "", err
	}
	branch, err := m.Branch(ctx)
	if err != nil {
		return "", err
	}
	span := "refs/heads/" + branch + "..." + t.Commit
	receipts, err := Receipts(v, t.ID)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(receipts, func(r Receipt) bool { return r.Tip() == t.Commit }); i >= 0 {
		span = receipts[i].Base + ".." + t.Commit
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := m.Command(ctx, "-c", "core.quotePath=false", "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--stat", "--patch", span, "--")
	if err != nil {
		return "", err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	diff, _ := io.ReadAll(io.LimitReader(out, MaxDiff))
	if len(diff) < MaxDiff {
		return string(diff), cmd.Wait()
	}
	cancel()
	_ = cmd.Wait()
	return string(diff) + "\n… the rest is left out: `git -C " + m.Dir + " diff " + span + "` shows all\n", nil
}
