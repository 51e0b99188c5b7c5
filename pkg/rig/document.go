package rig

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of one file.
const (
	MaxFileBytes = 1 << 20
	maxDepth     = 64
	maxEntries   = 5000    // in one list or mapping
	maxValues    = 200_000 // with every alias written out
)

// Document is a YAML or JSON file that has been read, with all that is wrong in it so far.
type Document struct {
	File   string
	Faults Faults

	root    *yaml.Node          // nil when the file could not be parsed
	misread map[*yaml.Node]bool // values that already have a fault, so that checks add no second one
	foreign bool                // the format is OpenRig's, so a key that no field matches is a note and not a fault
	notes   Faults
}

// ReadFile is Decode for a file of the rig in dir. A missing file is a fault.
func ReadFile(dir, file string, into any) *Document {
	d := &Document{File: file}
	d.read(dir, into)
	return d
}

// Decode reads a file, as JSON if its name ends in .json and otherwise as YAML, into the value that into points to.
//
// Fields are named by their json tags, and embedded structs are flattened. Keys match in any letter case. An unknown
// or repeated key is a fault, and reading goes on past each fault. A key that is absent or null leaves its field as it
// was, so defaults can be set beforehand. Besides the usual kinds, a field may be a time.Duration ("90s"), a
// time.Time, a Choice, an encoding.TextUnmarshaler or a json.Unmarshaler.
func Decode(file string, saved []byte, into any) *Document {
	d := &Document{File: file}
	d.decode(saved, into)
	return d
}

// Choice is a string type with a fixed set of values. Decode matches them in any letter case and refuses others.
type Choice interface {
	Choices() []string
}

// Parsed reports whether the file was well-formed enough for its values to be checked.
func (d *Document) Parsed() bool { return d.root != nil }

func (d *Document) read(dir string, into any) {
	saved, err := readLimited(filepath.Join(dir, d.File))
	if err != nil {
		d.Faults = append(d.Faults, Fault{File: d.File, Text: describe(err)})
		return
	}
	d.decode(saved, into)
}

func (d *Document) decode(saved []byte, into any) {
	top, problem := parse(d.File, saved)
	if problem != nil {
		d.Faults = append(d.Faults, *problem)
		return
	}
	d.root = top.Content[0]
	d.At().assign(reflect.ValueOf(into).Elem())
}

// ReadSaved returns a file of the rig in dir as it was saved.
func ReadSaved(dir, file string) ([]byte, error) {
	saved, err := readLimited(filepath.Join(dir, file))
	if err != nil {
		return nil, Faults{{File: file, Text: describe(err)}}.Err()
	}
	return saved, nil
}

var errTooLarge = errors.New("the file is larger than 1 MiB, which is the limit: shorten or split it")

func readLimited(path string) ([]byte, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("this is not an ordinary file: replace it with one")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

// describe words a failure to read a file, without the path that a Fault gives anyway.
func describe(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "the file is missing: create it, or restore it with git"
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "the file cannot be read: " + failed.Err.Error()
	}
	return err.Error()
}

// Place is one value of a document, which need not be present. Checks report through it, and so get the line.
type Place struct {
	doc  *Document
	node *yaml.Node // nil when the value is absent
	line int        // of the value's key, or of the nearest thing around it that is present
	path string
}

// At returns the place that the steps lead to. Each is a key (a string) or an index (an int).
func (d *Document) At(steps ...any) Place {
	top := Place{doc: d, node: d.root}
	if d.root != nil {
		top.line = d.root.Line
	}
	return top.At(steps...)
}

// At returns the place that the steps lead to from this one.
func (p Place) At(steps ...any) Place {
	for _, step := range steps {
		if index, ok := step.(int); ok {
			p = p.item(index)
		} else {
			p = p.key(fmt.Sprint(step))
		}
	}
	return p
}

func (p Place) item(index int) Place {
	next := Place{doc: p.doc, line: p.line, path: p.path + "[" + strconv.Itoa(index) + "]"}
	if p.doc.misread[p.node] {
		next.node = p.node
	} else if p.node != nil && p.node.Kind == yaml.SequenceNode && index < len(p.node.Content) {
		next.node, next.line = resolved(p.node.Content[index]), p.node.Content[index].Line
	}
	return next
}

func (p Place) key(name string) Place {
	next := p.under(entry{key: &yaml.Node{Value: name, Line: p.line}})
	if p.doc.misread[p.node] {
		next.node = p.node
		return next
	}
	for _, e := range entries(p.node) {
		if e.key.Value == name {
			return p.under(e)
		}
		if strings.EqualFold(e.key.Value, name) {
			next = p.under(e)
		}
	}
	return next
}

func (p Place) under(e entry) Place {
	path := e.key.Value
	if p.path != "" {
		path = p.path + "." + path
	}
	return Place{doc: p.doc, node: resolved(e.value), line: e.key.Line, path: path}
}

// Present reports whether the file gives a value here.
func (p Place) Present() bool { return p.node != nil && !isNull(p.node) }

// Faultf records a fault at this place, unless the value there could not be read and so has one already.
func (p Place) Faultf(format string, args ...any) {
	if p.doc.Parsed() && !p.doc.misread[p.node] {
		p.doc.Faults = append(p.doc.Faults, p.fault(format, args...))
	}
}

func (p Place) notef(format string, args ...any) {
	p.doc.notes = append(p.doc.notes, p.fault(format, args...))
}

func (p Place) fault(format string, args ...any) Fault {
	said := fmt.Sprintf(format, args...)
	if p.path != "" {
		said = p.path + ": " + said
	}
	return Fault{File: p.doc.File, Line: p.line, Text: said, key: p.path}
}

func (p Place) misreadf(format string, args ...any) {
	p.Faultf(format, args...)
	if p.doc.misread == nil {
		p.doc.misread = map[*yaml.Node]bool{}
	}
	p.doc.misread[p.node] = true
}

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, and then those that it merges in and does not override.
func entries(mapping *yaml.Node) []entry {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	own := make([]entry, 0, len(mapping.Content)/2)
	var sources []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolved(mapping.Content[i]), mapping.Content[i+1]
		switch {
		case key.Tag != "!!merge":
			own = append(own, entry{key, value})
		case resolved(value).Kind == yaml.SequenceNode:
			sources = append(sources, resolved(value).Content...)
		default:
			sources = append(sources, value)
		}
	}
	if len(sources) == 0 {
		return own
	}
	taken := map[string]bool{}
	for _, e := range own {
		taken[e.key.Value] = true
	}
	for _, source := range sources {
		for _, e := range entries(resolved(source)) {
			if !taken[e.key.Value] {
				own, taken[e.key.Value] = append(own, e), true
			}
		}
	}
	return own
}

func resolved(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
