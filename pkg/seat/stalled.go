package seat

import "time"

// tickPatience is far longer than the tick's slowest timer.
const tickPatience = 5 * time.Minute

// Age is the time since the tick's last pass.
func (t TickStatus) Age() time.Duration { return time.Duration(t.AgeSeconds * float64(time.Second)) }

// Stalled reports whether the tick runs, but has long made no pass.
func (t TickStatus) Stalled() bool { return t.PID != 0 && t.Age() > tickPatience }
