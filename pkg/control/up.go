package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"gitrig/pkg/cluster"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host/tmux"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/service"
	"gitrig/pkg/text"
)

// Up starts the tick and the wanted seats, and returns once each of them is ready or has failed to start.
// Those that failed are its error, and the rest run on. On a rig that is up, it only starts what is missing.
func Up(ctx context.Context, l *ledger.Ledger, intent Intent, progress func(string)) error {
	h := l.Home
	live, err := l.Live()
	if err != nil {
		return err
	}
	if err := preflight(ctx, h, live, progress); err != nil {
		return err
	}
	if err := PinIfNew(h); err != nil {
		return err
	}
	_, wasUp := Wanted(h)
	if err := files.KeepJSON(intentPath(h), intent); err != nil {
		return err
	}
	if !wasUp {
		if err := logEvent(l, journal.RigUp); err != nil {
			return err
		}
	}
	service.Shelter(ctx, h, progress)
	if err := ensureKeeper(h); err != nil {
		return err
	}
	if err := Order(ctx, h, Start, ""); err != nil {
		log, _ := os.ReadFile(LogPath(h))
		return fault.Failed.Errorf("the tick did not start (%v); %s ends with:\n%s", err.Error(), LogPath(h), text.Tail(string(log), 5))
	}
	var names []string
	for _, row := range live.Seats {
		if intent.Wants(row.Name) && row.Disabled == "" {
			names = append(names, row.Name)
		}
	}
	return AwaitSeats(ctx, h, names, progress)
}

func logEvent(l *ledger.Ledger, kind journal.Kind) error {
	return l.Update(ledger.Operator, func(c *ledger.Change) error {
		c.Log(journal.Entry{Kind: kind})
		return nil
	})
}

// preflight finds what would keep every seat from starting, before anything is started.
func preflight(ctx context.Context, h home.Rig, live *rig.Rig, progress func(string)) error {
	if _, err := tmux.Version(ctx); err != nil {
		return err
	}
	if len(live.Projects) == 0 {
		return fault.Failed.Errorf("the rig has no project: %s", rig.NeedsProject)
	}
	if err := someAgentInstalled(ctx, live); err != nil {
		return err
	}
	for _, need := range live.Needs() {
		progress("to land work, the rig still needs " + need)
	}
	for _, doubt := range cluster.Doubts(ctx, live) {
		progress(doubt)
	}
	for _, name := range live.ProjectNames() {
		m, err := mirror.Of(h, live, name)
		if err != nil {
			return err
		}
		if !m.Exists() {
			if _, err := m.Fetch(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func someAgentInstalled(ctx context.Context, live *rig.Rig) error {
	var tried []rig.Provider
	var missing []error
	for _, row := range live.Seats {
		if row.Disabled != "" || slices.Contains(tried, row.Provider) {
			continue
		}
		_, err := seat.ProviderOf(row.Provider).Version(ctx)
		if err == nil || live.Nomad.Hosts(row.Name) {
			return nil
		}
		tried, missing = append(tried, row.Provider), append(missing, err)
	}
	if missing == nil {
		return nil
	}
	return fault.Failed.Errorf("no seat can start:\n%w", errors.Join(missing...))
}

// AwaitSeats returns once none of the seats is starting. Its error names each that is dead.
func AwaitSeats(ctx context.Context, h home.Rig, names []string, progress func(string)) error {
	var dead []string
	deaths := map[string]string{}
	told := time.Now()
	for {
		var reason string
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			record := seat.Load(h, name)
			switch record.State {
			case provider.Starting:
				reason = name + ": " + record.Reason
				return false
			case provider.Dead:
				dead, deaths[name] = append(dead, name), record.Crashes.Reason
			}
			return true
		})
		if _, up := Wanted(h); !up {
			return fault.Failed.Errorf("the rig was taken down while its seats were starting")
		}
		if len(names) == 0 {
			break
		}
		if time.Since(told) > 5*time.Second {
			progress(fmt.Sprintf("waiting for %s (%s)", text.Count(len(names), "seat"), reason))
			told = time.Now()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
	if dead == nil {
		return nil
	}
	return fault.Failed.Errorf("%s did not start; the rest of the rig is running, and `gitrig up` tries again:%s",
		text.Count(len(dead), "seat"), Alike(dead, func(name string) string { return deaths[name] }))
}

// Alike describes seats, each on a new line, and those with the same description on one.
func Alike(names []string, describe func(name string) string) string {
	var descriptions []string
	seats := map[string][]string{}
	for _, name := range names {
		description := describe(name)
		if seats[description] = append(seats[description], name); len(seats[description]) == 1 {
			descriptions = append(descriptions, description)
		}
	}
	var lines strings.Builder
	for _, description := range descriptions {
		lines.WriteString("\n" + strings.Join(seats[description], ", ") + ": " + description)
	}
	return lines.String()
}

// PinIfNew gives a rig its own copy of this program on its first start, so that replacing the user's copy
// changes nothing under running seats.
func PinIfNew(h home.Rig) error {
	self, err := os.Executable()
	if err != nil || files.Exists(h.Binary()) {
		return err
	}
	return Pin(h, self)
}

// Unpinned returns the path of this program if it is another build than the rig's own, and otherwise "".
func Unpinned(h home.Rig) string {
	self, _ := os.Executable()
	if home.BuildOf(self) == home.BuildOf(h.Binary()) {
		return ""
	}
	return self
}

// Pin makes a copy of the program the rig's own gitrig. Running processes keep the one that they have.
func Pin(h home.Rig, program string) error {
	source, err := os.Open(program)
	if err != nil {
		return err
	}
	defer source.Close()
	return PinFrom(h, source)
}

// PinFrom is Pin for a program that is read from a stream.
func PinFrom(h home.Rig, source io.Reader) error {
	if err := os.MkdirAll(h.Bin(), 0o700); err != nil {
		return err
	}
	copied, err := renameio.NewPendingFile(h.Binary(), renameio.WithTempDir(h.Bin()), renameio.WithPermissions(0o755))
	if err != nil {
		return err
	}
	defer copied.Cleanup() //nolint:errcheck // there is nothing more to do about a stray temporary file
	if _, err := io.Copy(copied.File, source); err != nil {
		return err
	}
	return copied.CloseAtomicallyReplace()
}
