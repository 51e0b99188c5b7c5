package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"gitrig/pkg/gauges"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// Lost lists the causes that keep a seat from work that there is to do.
var Lost = []string{string(seat.ForQuota), string(seat.ForOperator), string(seat.ForGate), string(seat.ForHost), string(seat.Crashed)}

// daysKept is how long a file of shifts or usage stays after its day.
const daysKept = 30 * day

// readDays offers take the new lines in a directory that has a file for each day, and returns how much of each is then read.
func (p *pass) readDays(dir string, before map[string]int64, take func(line []byte) bool) map[string]int64 {
	days, _ := os.ReadDir(dir) // missing until a seat has run
	read := map[string]int64{}
	for _, day := range days {
		offset := before[day.Name()]
		file, err := os.Open(filepath.Join(dir, day.Name()))
		if err == nil {
			offset, err = readLines(file, offset, take)
			_ = file.Close()
		}
		p.warn(err)
		read[day.Name()] = offset
	}
	return read
}

func (p *pass) dropOldDays(dir string, read map[string]int64) {
	for name := range read {
		if name < p.now.Add(-daysKept).Format(time.DateOnly) {
			p.warn(os.Remove(filepath.Join(dir, name)))
		}
	}
}

func (p *pass) readShifts() {
	p.Shifts = p.readDays(seat.ShiftsDir(p.state.Home), p.Shifts, p.takeShift)
	// A seat's last cause holds only for as long as the tick was there to note a change.
	if beat := seat.LastHeartbeat(p.state.Home).At; beat.After(p.now) {
		p.countUpTo(p.now)
	} else if !beat.IsZero() {
		p.countUpTo(beat)
	}
}

func (p *pass) takeShift(line []byte) bool {
	var shift seat.Shift
	if json.Unmarshal(line, &shift) != nil {
		return true // a line that a power cut tore
	}
	if p.isNext(shift.Time) {
		return false
	}
	if !shift.Time.After(p.now) {
		p.countUpTo(shift.Time)
	}
	if p.Causes[shift.Seat] = shift.Cause; shift.Cause == "" {
		delete(p.Causes, shift.Seat)
	}
	return true
}

// isNext reports whether something happened since this pass began, and so is the next one's to read.
// A time far ahead is from a clock that has been set back since, and must not hold up all that follows it.
func (p *pass) isNext(at time.Time) bool { return at.After(p.now) && at.Sub(p.now) < Stale }

// countUpTo gives the time since the last sign of life to each seat's cause. After a long silence the rig was
// down or the machine asleep, and what the seats did is not known.
func (p *pass) countUpTo(then time.Time) {
	from := p.Counted
	if silence := then.Sub(from); silence.Abs() > Stale {
		p.Counted = then
		return
	}
	seats := map[seat.Cause]float64{}
	for _, cause := range p.Causes {
		seats[cause]++
	}
	for from.Before(then) {
		length := min(then.Sub(from), from.Truncate(Interval).Add(Interval).Sub(from))
		p.observe(watched, "", from, length.Seconds())
		for cause, n := range seats {
			p.observe(SeatHours, string(cause), from, n*length.Hours())
		}
		from = from.Add(length)
	}
	p.Counted = from
}

func (p *pass) readQueues(live *rig.Rig, view ledger.View) {
	overview, err := seat.SurveyStored(p.state.Home, live, view)
	if p.warn(err); err != nil {
		return
	}
	for queue, depth := range overview.Tickets {
		p.read(QueueDepth, queue, level{float64(depth), p.now})
	}
}

// readQuota takes each window's reading for as long as it holds, which is until the window resets.
func (p *pass) readQuota() {
	for name, account := range gauges.Books(p.state.Home).Accounts {
		for _, window := range account.Windows {
			if window.Known(p.now) {
				p.read(QuotaUsed, name+" "+window.Name(), level{window.UsedPercent, window.ReadAt})
			}
		}
	}
}
