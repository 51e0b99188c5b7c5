package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// ProbesDir is the directory of a rig that holds its probes, and of METRICS that holds what they keep.
const ProbesDir = "probes"

// The limits on probes.
const (
	maxProbes      = 32
	maxProbeOutput = 64 << 10 // all that a text.Head keeps
	maxProbeSeries = 100
	maxName        = 64
	maxValue       = 1e100 // sums of such values stay finite
)

const nameRule = "use up to 64 letters, digits and underscores, starting with a letter"

func isName(name string) bool {
	return name != "" && len(name) <= maxName && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// Probe is how a probe's last run went.
type Probe struct {
	Name  string    `json:"name"`
	Ran   time.Time `json:"ran"`
	Error string    `json:"error,omitempty"`
	// Since is the first of the runs that have failed in a row.
	Since time.Time `json:"since,omitzero"`
}

// ProbesFile is the fact that holds each probe's last run.
func ProbesFile(h home.Rig) string { return h.Facts("probes.json") }

// Probes returns each probe's last run. It reads one small file.
func Probes(h home.Rig) ([]Probe, error) {
	probes, err := files.ReadJSON[[]Probe](ProbesFile(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return probes, err
}

// FailingProbes returns the probes whose last run failed.
func FailingProbes(h home.Rig) ([]Probe, error) {
	probes, err := Probes(h)
	return slices.DeleteFunc(probes, func(p Probe) bool { return p.Error == "" }), err
}

// findProbes returns the executables among a rig's probes. Other files are theirs to read, unless they are plainly meant to run.
func findProbes(dir string) (names []string, faults rig.Faults) {
	entries, _ := os.ReadDir(filepath.Join(dir, ProbesDir)) // a rig needs none
	for _, entry := range entries {
		file := ProbesDir + "/" + entry.Name()
		info, err := os.Stat(filepath.Join(dir, file))
		if err != nil || !info.Mode().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		start := firstLine(filepath.Join(dir, file))
		script, executable := strings.HasPrefix(strings.TrimPrefix(start, "\ufeff"), "#!"), info.Mode()&0o100 != 0
		switch {
		case script && !executable:
			faults = append(faults, rig.Fault{File: file, Text: "it is a script but not executable, so it would never run: `chmod +x` it"})
		case script && (start[0] != '#' || strings.HasSuffix(start, "\r")):
			faults = append(faults, rig.Fault{File: file, Line: 1, Text: "a script with a byte order mark or CRLF line ends cannot start: save it as plain UTF-8 with LF"})
		}
		if executable {
			names = append(names, entry.Name())
		}
	}
	if len(names) > maxProbes {
		faults = append(faults, rig.Fault{File: ProbesDir, Text: fmt.Sprintf("it holds %d probes, and the limit is %d: let one report several numbers", len(names), maxProbes)})
	}
	return names[:min(len(names), maxProbes)], faults
}

func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	line, _, _ := strings.Cut(string(start[:n]), "\n")
	return line
}

type probeRun struct {
	name   string
	values map[series]float64
	err    error
}

// runProbes runs them all at once, so that one that hangs delays no other.
func runProbes(ctx context.Context, h home.Rig, live *rig.Rig) []probeRun {
	names, _ := findProbes(live.Dir)
	runs := make([]probeRun, len(names))
	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() {
			values, err := runProbe(ctx, h, live, name)
			runs[i] = probeRun{name, values, err}
		})
	}
	running.Wait()
	return runs
}

func (p *pass) readProbes(runs []probeRun) {
	h := p.state.Home
	failedBefore, _ := FailingProbes(h) // a damaged fact is about to be replaced
	for _, run := range runs {
		probe := Probe{Name: run.name, Ran: p.now}
		if err := cmp.Or(run.err, p.readProbe(run.values)); err != nil {
			probe.Error, probe.Since = text.Clip(text.Line(err.Error()), 400), p.now
			if was := slices.IndexFunc(failedBefore, func(p Probe) bool { return p.Name == run.name }); was >= 0 {
				probe.Since = failedBefore[was].Since
			}
		}
		p.outcome.Probes = append(p.outcome.Probes, probe)
	}
	if len(runs) > 0 || files.Exists(ProbesFile(h)) {
		p.warn(files.WriteJSON(ProbesFile(h), p.outcome.Probes))
	}
}

func (p *pass) readProbe(values map[series]float64) error {
	for key := range values {
		if _, taken := p.batch.levels[key]; taken {
			return fmt.Errorf("another probe also reports %s: give it another name or label", key.name)
		}
	}
	for key, value := range values {
		p.read(key.name, key.label, level{value, p.now})
	}
	return nil
}

func runProbe(ctx context.Context, h home.Rig, live *rig.Rig, name string) (map[series]float64, error) {
	dir := filepath.Join(h.Metrics(), ProbesDir, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, live.Probes.Timeout)
	defer cancel()
	var stdout, stderr text.Head
	cmd := exec.Command(filepath.Join(live.Dir, ProbesDir, name))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), "GITRIG_PROBE_DIR="+dir, "GITRIG_RIG="+h.Name, "GITRIG_LIVE="+h.Live(),
		"PATH="+h.Bin()+string(os.PathListSeparator)+os.Getenv("PATH"))
	switch err := proc.Run(ctx, cmd, proc.NewMark()); {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("it ran for more than %s and was ended", live.Probes.Timeout)
	case errors.Is(err, syscall.ENOEXEC):
		return nil, errors.New("it is not a program: start a script with a line such as #!/bin/sh")
	case err != nil && strings.TrimSpace(stderr.String()) != "":
		return nil, fmt.Errorf("%w: %s", err, text.Tail(stderr.String(), 3))
	case err != nil:
		return nil, err
	case len(stdout.String()) >= maxProbeOutput:
		return nil, fmt.Errorf("it printed %d KiB or more", maxProbeOutput>>10)
	}
	return parseProbe([]byte(stdout.String()))
}

// parseProbe reads lines of NAME VALUE or NAME LABEL VALUE. One bad line spoils them all.
func parseProbe(output []byte) (map[series]float64, error) {
	output, err := text.Decode(output)
	if err != nil {
		return nil, err
	}
	values := map[series]float64{}
	for i, line := range strings.Split(string(output), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		key, value, err := parseProbeLine(fields)
		if _, repeated := values[key]; err == nil && repeated {
			err = errors.New("it repeats an earlier line's name and label")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of its output (%s): %w", i+1, text.Clip(strings.Join(fields, " "), 80), err)
		}
		if values[key] = value; len(values) > maxProbeSeries {
			return nil, fmt.Errorf("it printed more than %d numbers", maxProbeSeries)
		}
	}
	return values, nil
}

func parseProbeLine(fields []string) (series, float64, error) {
	value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
	if len(fields) < 2 || err != nil || !(math.Abs(value) < maxValue) {
		return series{}, 0, errors.New("print NAME VALUE or NAME LABEL VALUE, where VALUE is a number such as 12.5")
	}
	key := series{strings.ToLower(fields[0]), text.Line(strings.Join(fields[1:len(fields)-1], " "))}
	switch _, builtin := Define(key.name); {
	case !isName(key.name):
		err = errors.New("for a name, " + nameRule)
	case builtin:
		err = errors.New("that number is built in: choose another name")
	case len(key.label) > maxName:
		err = fmt.Errorf("a label has at most %d bytes", maxName)
	}
	return key, value, err
}
