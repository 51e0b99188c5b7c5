package maintain

import (
	"context"
	_ "embed"
	"maps"
	"os"
	"slices"
	"strings"

	"gitrig/pkg/rig"
)

//go:embed import_bridge.md
var bridge []byte

const importedSetting = `
# Imported from OpenRig: seats get the ` + "`rig`" + ` command, and a skill or import that is missing is only a note.
openrig: true
`

// Imported is a rig that has just been made from an OpenRig spec.
type Imported struct {
	Made
	Guesses []rig.Guess
	// Variables names those that the spec sets, since one can send an agent elsewhere or change who pays.
	Variables []string
}

// Import is Init from an OpenRig spec. Every member gets a seat, and the notes name all that has no effect.
func Import(ctx context.Context, specFile string, opts InitOptions) (imported Imported, err error) {
	var skipped rig.Faults
	opts.Settings = importedSetting
	imported.Made, err = create(ctx, opts, func(name string) (map[string]*content, error) {
		gathered, err := rig.Gather(specFile, name)
		if err != nil {
			return nil, err
		}
		contents, err := withTemplate(gathered)
		if err != nil {
			return nil, err
		}
		if imported.Guesses, err = guessTable(contents); err != nil {
			return nil, err
		}
		var seats []rig.Seat
		for _, guess := range imported.Guesses {
			seats = append(seats, guess.Seat)
		}
		skipped = gathered.Notes
		return contents, setTable(contents, seats)
	})
	if err != nil {
		return imported, err
	}
	imported.Notes = append(imported.Notes, skipped...).Sorted()
	spec, err := imported.Rig.Spec()
	variables := slices.Collect(maps.Keys(spec.Env))
	for _, m := range spec.Members() {
		variables = slices.AppendSeq(variables, maps.Keys(m.Env))
	}
	slices.Sort(variables)
	imported.Variables = slices.Compact(variables)
	return imported, err
}

// withTemplate adds the default rig's files to the gathered ones, for the seats that are added later. It leaves
// out whatever could be mistaken for a thing that the spec names and lacks.
func withTemplate(gathered *rig.Gathered) (map[string]*content, error) {
	contents, err := template()
	if err != nil {
		return nil, err
	}
	theirs := slices.Concat(gathered.Agents, []string{"CULTURE.md"})
	maps.DeleteFunc(contents, func(path string, _ *content) bool {
		return slices.ContainsFunc(theirs, func(name string) bool { return strings.HasPrefix(strings.ToLower(path+"/"), strings.ToLower(name+"/")) })
	})
	for path, file := range gathered.Files {
		contents[path] = &content{data: file.Data, executable: file.Executable}
	}
	contents[rig.BridgeFile] = &content{data: bridge}
	return contents, nil
}

// guessTable reads the files from a scratch directory, just as a seat's start will.
func guessTable(contents map[string]*content) ([]rig.Guess, error) {
	dir, err := os.MkdirTemp("", "gitrig-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := newEdit(dir).place(contents); err != nil {
		return nil, err
	}
	return rig.GuessTable(dir), nil
}
