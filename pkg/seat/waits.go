package seat

import (
	"bytes"
	"os"
	"strings"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
)

// Wait is a reason why something is not moving, with what will end it.
type Wait struct {
	Ticket  string `json:"ticket,omitempty"`
	Project string `json:"project,omitempty"` // with no ticket: all of the project's landings wait
	Reason  string `json:"reason"`
	// NeedsOperator is set when only the operator can end it.
	NeedsOperator bool `json:"needs_operator,omitempty"`
}

// Explain replaces the waits of one area, such as "desks", for `status`, `why` and `wait` to show.
func Explain(h home.Rig, area string, waits []Wait) error {
	path := h.Facts("waits", area+".json")
	if len(waits) == 0 {
		return os.RemoveAll(path)
	}
	data, err := files.JSON(waits)
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); bytes.Equal(old, data) {
		return nil
	}
	return files.Write(path, data, 0o600)
}

// Waits returns what every area has explained.
func Waits(h home.Rig) []Wait {
	all := []Wait{}
	for _, area := range stems(h.Facts("waits")) {
		waits, _ := files.ReadJSON[[]Wait](h.Facts("waits", area+".json"))
		all = append(all, waits...)
	}
	return all
}

// stems lists the JSON files of a directory, without their ending.
func stems(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			names = append(names, name)
		}
	}
	return names
}

// Heartbeat is the tick's sign of life, written at least every few seconds.
type Heartbeat struct {
	proc.ID
	At time.Time `json:"at"`
	// Trouble is what its last pass could not do.
	Trouble string `json:"trouble,omitempty"`
}

// Beat writes the heartbeat.
func (b Heartbeat) Beat(h home.Rig) error { return files.WriteJSON(h.Facts("tick.json"), b) }

// LastHeartbeat returns the zero value if the tick has never run.
func LastHeartbeat(h home.Rig) Heartbeat {
	beat, _ := files.ReadJSON[Heartbeat](h.Facts("tick.json"))
	return beat
}
