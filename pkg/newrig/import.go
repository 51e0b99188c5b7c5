package newrig

import (
	"context"
	_ "embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/rig"
)

//go:embed bridge.md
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
func Import(ctx context.Context, specFile string, opts Options) (imported Imported, err error) {
	var skipped rig.Faults
	imported.Made, err = create(ctx, opts, func(m *making, p rig.Project) error {
		gathered, err := rig.Gather(specFile, m.home.Name)
		if err != nil {
			return err
		}
		contents, err := withTemplate(gathered)
		if err != nil {
			return err
		}
		if imported.Guesses, err = guessTable(contents); err != nil {
			return err
		}
		var seats []rig.Seat
		for _, guess := range imported.Guesses {
			seats = append(seats, guess.Seat)
		}
		skipped = gathered.Notes
		return m.begin(ctx, contents, seats, importedSetting, p)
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
func withTemplate(gathered *rig.Gathered) (tree, error) {
	contents, err := template()
	if err != nil {
		return nil, err
	}
	theirs := slices.Concat(gathered.Agents, []string{"CULTURE.md"})
	maps.DeleteFunc(contents, func(path string, _ rig.File) bool {
		return slices.ContainsFunc(theirs, func(name string) bool { return strings.HasPrefix(strings.ToLower(path+"/"), strings.ToLower(name+"/")) })
	})
	maps.Copy(contents, gathered.Files)
	contents[rig.BridgeFile] = rig.File{Data: bridge}
	return contents, nil
}

// guessTable reads the files from a scratch directory, just as a seat's start will.
func guessTable(contents tree) ([]rig.Guess, error) {
	dir, err := os.MkdirTemp("", "gitrig-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for path, file := range contents {
		if err := file.Write(filepath.Join(dir, path)); err != nil {
			return nil, err
		}
	}
	return rig.GuessTable(dir), nil
}
