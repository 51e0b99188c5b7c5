package rig

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
)

// The limits of the table.
const (
	MaxSeats      = 1000
	MaxNameLength = 64
)

// table is seats.json.
type table struct {
	Seats []Seat `json:"seats"`
}

// IsName reports whether s can name a rig, a project or a suite, and so a file and an argument.
func IsName(s string) bool {
	return s != "" && len(s) <= MaxNameLength && isAlphanumeric(rune(s[0])) &&
		!strings.ContainsFunc(s, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r) })
}

// NameRule says in words what IsName accepts.
const NameRule = "use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit"

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func isSeatName(s string) bool {
	pod, member, _ := strings.Cut(s, "-")
	return IsName(s) && pod != "" && member != "" && !strings.Contains(s, ".")
}

// EncodeTable writes seats.json, one seat a line.
func EncodeTable(seats []Seat) ([]byte, error) {
	rows := make([]string, len(seats))
	for i, seat := range seats {
		row, err := oneLine(seat)
		if err != nil {
			return nil, err
		}
		rows[i] = "\n  " + row
	}
	return []byte(`{"seats": [` + strings.Join(rows, ",") + "\n]}\n"), nil
}

// oneLine encodes JSON with a space after each colon and comma.
func oneLine(v any) (string, error) {
	indented, err := files.JSON(v)
	var out strings.Builder
	for line := range strings.Lines(string(indented)) {
		out.WriteString(strings.TrimSpace(line))
		if strings.HasSuffix(line, ",\n") {
			out.WriteByte(' ')
		}
	}
	return out.String(), err
}

// DecodeTable reads and checks the content of seats.json.
func DecodeTable(saved []byte) ([]Seat, Faults) {
	var rows table
	doc := Decode(SeatsFile, saved, &rows)
	rows.check(doc.At())
	return rows.Seats, doc.Faults
}

// CheckRows checks a table that a command has made. Its error names no line, as the file does not have one yet.
func CheckRows(encoded []byte) error {
	_, faults := DecodeTable(encoded)
	var problems []error
	for _, f := range faults {
		_, problem, _ := strings.Cut(f.Text, "].")
		problems = append(problems, fault.Invalid.Errorf("%s", cmp.Or(problem, f.Text)))
	}
	return errors.Join(problems...)
}

// Choose matches a word, in any letter case, to one of a type's values.
func Choose[T enumeration](what, word string) (T, error) {
	var none T
	if i := indexFold(none.Choices(), word); i >= 0 {
		return T(none.Choices()[i]), nil
	}
	return none, fault.Invalid.Errorf("%q is not a %s: use one of %s", word, what, strings.Join(none.Choices(), ", "))
}

type enumeration interface {
	~string
	Choice
}

// ProviderChange is a seat that two tables give different providers.
type ProviderChange struct {
	Seat Seat // as it was
	To   Provider
	// Desk is set when the seat is a desk in either table. Such a change is never allowed.
	Desk bool
}

// ProviderChanges compares two tables. A seat that had no provider may take any.
func ProviderChanges(before, after []Seat) []ProviderChange {
	was := map[string]Seat{}
	for _, seat := range before {
		was[seat.Name] = seat
	}
	var changes []ProviderChange
	for _, seat := range after {
		if old, ok := was[seat.Name]; ok && old.Provider != seat.Provider && old.Provider != NoProvider {
			changes = append(changes, ProviderChange{Seat: old, To: seat.Provider, Desk: old.Type.IsDesk() || seat.Type.IsDesk()})
		}
	}
	return changes
}

func (t table) check(at Place) {
	switch {
	case !at.At("seats").Present():
		at.At("seats").Faultf(`missing: write {"seats": [...]}`)
	case len(t.Seats) > MaxSeats:
		at.At("seats").Faultf("%d seats, and the limit is %d: split the rig", len(t.Seats), MaxSeats)
		return
	}
	// Names that differ only in case would share a directory on macOS.
	lines := map[string]int{}
	for i, seat := range t.Seats {
		row := at.At("seats", i)
		seat.check(row)
		name := strings.ToLower(seat.Name)
		if line, taken := lines[name]; taken && name != "" {
			row.At("name").Faultf("%q is already the name of the seat on line %d: rename one", seat.Name, line)
		}
		lines[name] = row.line
	}
}

func (s Seat) check(at Place) {
	if s.Name == "" {
		at.At("name").Faultf("missing: write <pod>-<member>, such as build-claude")
	} else if !isSeatName(s.Name) {
		at.At("name").Faultf("%q is not a seat's name: write <pod>-<member>, such as build-claude, in up to %d letters, digits, dashes and underscores", s.Name, MaxNameLength)
	}
	require(at, "type", s.Type)
	require(at, "tier", s.Tier)
	require(at, "provider", s.Provider)
	switch hasProgram := len(s.Command) > 0 && s.Command[0] != ""; {
	case s.Provider == Command && !hasProgram:
		at.At("command").Faultf(`a command seat needs its program, such as ["sh", "/opt/tools/fix.sh"]`)
	case s.Provider != Command && s.Provider != "" && len(s.Command) > 0:
		at.At("command").Faultf("only a command seat has one: remove it, or set the provider to command")
	}
	if s.Provider == Shell && s.Type != Other && s.Type != "" {
		at.At("type").Faultf("a shell seat takes no work: set its type to other")
	}
	if s.Provider == NoProvider && s.Disabled == "" {
		at.At("provider").Faultf("only a disabled seat can have none: name a provider")
	}
	if !isModel(s.Model) && s.Disabled == "" {
		at.At("model").Faultf("%q is not a model's name: write one word, such as sonnet", s.Model)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if problem := variableProblem(name, s.Env[name]); problem != "" {
			at.At("env", name).Faultf("%s", problem)
		}
	}
}

func isModel(name string) bool {
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

func require[T enumeration](at Place, key string, value T) {
	if value == "" {
		at.At(key).Faultf("missing: write one of %s", strings.Join(value.Choices(), ", "))
	}
}

// variableProblem says why a seat cannot be given a variable, or returns "".
func variableProblem(name, value string) string {
	switch {
	case name == "" || unicode.IsDigit(rune(name[0])) || strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && r != '_' }):
		return "not a variable's name: use letters, digits and underscores"
	case strings.HasPrefix(name, "GITRIG_"):
		return "gitrig sets the GITRIG_ variables itself: remove it"
	case strings.ContainsRune(value, 0):
		return "a variable cannot hold a NUL character: remove it"
	}
	return ""
}
