package ticket

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// The limits of one import.
const (
	MaxBacklogSize  = 256 << 20
	MaxBacklogItems = 200_000
	maxLinesNamed   = 20
)

// Backlog is a file of tickets to import.
type Backlog struct {
	File string
	// Items are oldest first, or in the file's order where it gives no dates.
	Items []Item
	// Remarks name what the file holds and no ticket will.
	Remarks []string
}

// Item is one line of a backlog. Its After holds names from the same file or an earlier one, or ticket ids.
type Item struct {
	Draft
	Line int
	// Name is the line's id, or else a digest of its text. Importing a name again adds nothing.
	Name string
	// Closing is set for work that is over, and Parking for work that must not start unasked.
	Closing string
	Parking Parking
	Notes   []Note

	created time.Time
	parent  string
}

// backlogLine holds the keys of both formats.
type backlogLine struct {
	ID       looseString   `json:"id"`
	Title    string        `json:"title"`
	Body     string        `json:"body"`
	Priority looseString   `json:"priority"`
	Tier     rig.Tier      `json:"tier"`
	Project  string        `json:"project"`
	Wave     string        `json:"wave"`
	After    []looseString `json:"after"`
	beadsLine
}

var plainKeys = []string{"id", "title", "body", "description", "priority", "tier", "project", "wave", "after"}

// looseString is a value that people write with or without quotes.
type looseString string

func (s *looseString) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(s))
	}
	if data[0] == '{' || data[0] == '[' {
		return fmt.Errorf("%s stands where a number or a string belongs", text.Clip(string(data), 40))
	}
	*s = looseString(data)
	return nil
}

// ReadBacklog reads one JSON object from each line: a plain ticket, or an issue as Beads exports it.
// The error names each bad line.
func ReadBacklog(file string, saved []byte, now time.Time) (Backlog, error) {
	b := Backlog{File: file}
	if len(saved) > MaxBacklogSize {
		return b, fault.Invalid.Errorf("%s is over the limit of %d MiB: import it in parts", file, MaxBacklogSize>>20)
	}
	data, err := text.Decode(saved)
	if err != nil {
		return b, fault.Invalid.Errorf("%s: %w", file, err)
	}
	r := backlogReader{now: now, lineOf: map[string]int{}, repeats: map[string]int{}, ignored: map[string]int{}}
	var bad []error
	if bytes.IndexByte(data, '\n') < 0 {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	for line := range bytes.Lines(data) {
		r.line++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if err := r.read(line); err != nil {
			bad = append(bad, b.Faultf(r.line, "%w", err))
		}
		if len(bad) == maxLinesNamed {
			bad = append(bad, errors.New("later lines were not read"))
			break
		}
		if len(r.items) > MaxBacklogItems {
			return b, fault.Invalid.Errorf("%s has more than %d tickets: import it in parts", file, MaxBacklogItems)
		}
	}
	if len(bad) > 0 {
		return b, errors.Join(bad...)
	}
	for _, what := range slices.Sorted(maps.Keys(r.ignored)) {
		b.Remarks = append(b.Remarks, fmt.Sprintf("%s: ignored %s on %s", file, what, text.Count(r.ignored[what], "line")))
	}
	if len(r.items) == 0 {
		b.Remarks = append(b.Remarks, file+" holds no tickets: if it is an export, check that the export worked")
	}
	b.Items = r.items
	slices.SortStableFunc(b.Items, func(x, y Item) int { return x.created.Compare(y.created) })
	return b, b.followParents()
}

// Faultf returns an error that names a line of the file.
func (b Backlog) Faultf(line int, format string, args ...any) error {
	return fault.Invalid.Errorf("%s: line %d: %w", b.File, line, fmt.Errorf(format, args...))
}

type backlogReader struct {
	now     time.Time
	line    int
	items   []Item
	lineOf  map[string]int // by name
	repeats map[string]int // of lines with no id and the same text
	ignored map[string]int
}

func (r *backlogReader) read(data []byte) error {
	line, err := decodeLine(data)
	if err != nil {
		return err
	}
	item := Item{Line: r.line, Name: strings.TrimSpace(string(line.ID)), Draft: Draft{
		Title: line.Title, Body: paragraphs(line.Body, line.Description), Tier: line.Tier, Project: line.Project, Wave: line.Wave,
	}}
	for _, name := range line.After {
		item.After = append(item.After, strings.TrimSpace(string(name)))
	}
	if kind := line.otherRecord(); kind != "" {
		r.ignored[fmt.Sprintf("a Beads %s", kind)]++
		return nil
	} else if line.isBeads() {
		line.fill(&item, r.now)
	} else {
		r.countUnknownKeys(data)
	}
	if !notesFit(item.Notes) {
		return fmt.Errorf("it has more than %d comments or %d MiB of them: remove some", MaxNotes, MaxNotesText>>20)
	}
	priority := cmp.Or(strings.TrimSpace(string(line.Priority)), strconv.Itoa(DefaultPriority))
	if item.Priority, err = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(strings.ToUpper(priority), "P"), ".0")); err != nil {
		return fmt.Errorf("priority %q is not a whole number: use 0 (first) to %d (last)", line.Priority, LowestPriority)
	}
	if item.Draft, err = item.Clean(); err != nil {
		return err
	}
	if item.Name == "" {
		digest := fmt.Sprintf("%.12x", sha256.Sum256([]byte(item.Title+"\x00"+item.Body)))
		r.repeats[digest]++
		item.Name = fmt.Sprintf("%s-%d", digest, r.repeats[digest])
	}
	if len(item.Name) > MaxName {
		return fmt.Errorf("the id is over %d bytes: shorten it", MaxName)
	}
	if first, taken := r.lineOf[item.Name]; taken {
		return fmt.Errorf("line %d has the id %q too: remove one, or give it another id", first, item.Name)
	}
	r.lineOf[item.Name], r.items = r.line, append(r.items, item)
	return nil
}

func decodeLine(data []byte) (line backlogLine, err error) {
	const form = `write one object on each line, such as {"title": "Add a flag", "body": "", "priority": 2}`
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return line, errors.New("not UTF-8 text: save the file as UTF-8")
	}
	if data[0] != '{' {
		return line, errors.New("not a JSON object: " + form)
	}
	err = json.Unmarshal(data, &line)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return line, fmt.Errorf("%q cannot be a JSON %s: %s", strings.TrimPrefix(wrong.Field, "beadsLine."), wrong.Value, form)
	} else if err != nil {
		return line, fmt.Errorf("%w: %s", err, form)
	}
	return line, nil
}

func (r *backlogReader) countUnknownKeys(data []byte) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(data, &keys) // it has been decoded once already
	for key := range keys {
		if !slices.Contains(plainKeys, strings.ToLower(key)) && len(r.ignored) < maxLinesNamed {
			r.ignored[fmt.Sprintf("the unknown key %q", text.Clip(key, 40))]++
		}
	}
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func (b Backlog) positions() map[string]int {
	at := make(map[string]int, len(b.Items))
	for i, item := range b.Items {
		at[item.Name] = i
	}
	return at
}

// FilingOrder returns the items' positions, each after those that it comes after, or names a cycle.
func (b Backlog) FilingOrder() ([]int, error) {
	at := b.positions()
	waits, dependants := make([]int, len(b.Items)), make([][]int, len(b.Items))
	var order []int
	for i, item := range b.Items {
		for _, name := range item.After {
			if before, ok := at[name]; ok {
				waits[i]++
				dependants[before] = append(dependants[before], i)
			}
		}
		if waits[i] == 0 {
			order = append(order, i)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, i := range dependants[order[next]] {
			if waits[i]--; waits[i] == 0 {
				order = append(order, i)
			}
		}
	}
	if len(order) == len(b.Items) {
		return order, nil
	}
	// Whatever still waits does so for another that waits, so following them must come round.
	var path []string
	seenAt := map[int]int{}
	i := slices.IndexFunc(waits, func(n int) bool { return n > 0 })
	for seenAt[i] == 0 {
		path = append(path, b.Items[i].Name)
		seenAt[i] = len(path)
		after := b.Items[i].After
		i = at[after[slices.IndexFunc(after, func(name string) bool { before, ok := at[name]; return ok && waits[before] > 0 })]]
	}
	cycle := strings.Join(append(path[seenAt[i]-1:], b.Items[i].Name), " comes after ")
	return nil, b.Faultf(b.Items[i].Line, "a cycle (%s): remove one of these dependencies", text.Clip(cycle, 300))
}
