package newrig

import (
	"bytes"
	"io/fs"
	"os/exec"
	"slices"

	"gitrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
)

// ignored keeps what editors and interpreters drop from counting as a change to DEV or LIVE.
const ignored = ".DS_Store\n*.swp\n*~\n__pycache__/\n"

// tree holds a rig's files by their paths.
type tree = map[string]rig.File

// template returns the files of the default rig.
func template() (tree, error) {
	embedded, err := readTree(gitrig.Template())
	contents := tree{".gitignore": {Data: []byte(ignored)}}
	for path, data := range embedded {
		// Embedding keeps no modes.
		contents[path] = rig.File{Data: data, Executable: bytes.HasPrefix(data, []byte("#!"))}
	}
	return contents, err
}

func createState(dir string) error {
	skeleton, err := gitrig.StateSkeleton()
	if err != nil {
		return err
	}
	contents, err := readTree(skeleton)
	if err != nil {
		return err
	}
	return store.Create(dir, contents)
}

func readTree(tree fs.FS) (map[string][]byte, error) {
	contents := map[string][]byte{}
	return contents, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[path], err = fs.ReadFile(tree, path)
		}
		return err
	})
}

// agents are the providers of the default table. Each is also its program's name.
var agents = []rig.Provider{rig.Claude, rig.Codex}

func absentAgents() []rig.Provider {
	return slices.DeleteFunc(slices.Clone(agents), func(agent rig.Provider) bool {
		_, err := exec.LookPath(string(agent))
		return err == nil
	})
}

// defaultTable fits the template's table to the machine. With one agent absent, its desks go and its planners move
// to the other. With both absent there is nothing to choose by, and the table stays whole.
func defaultTable(contents tree, absent []rig.Provider) ([]rig.Seat, error) {
	seats, faults := rig.DecodeTable(contents[rig.SeatsFile].Data)
	if len(absent) != 1 {
		return seats, faults.Err()
	}
	present := agents[1-slices.Index(agents, absent[0])]
	seats = slices.DeleteFunc(seats, func(s rig.Seat) bool { return s.Provider != present && s.Type.IsDesk() })
	for i, seat := range seats {
		if seat.Provider != present {
			seats[i].Provider, seats[i].Model = present, ""
		}
	}
	return seats, faults.Err()
}

// setTable writes seats.json, and brings rig.yaml in step.
func setTable(contents tree, seats []rig.Seat) error {
	table, err := rig.EncodeTable(seats)
	if err != nil {
		return err
	}
	_, imported := contents[rig.BridgeFile]
	spec, _, err := (&rig.Rig{Seats: seats, Settings: rig.Settings{OpenRig: imported}}).Apply(contents[rig.SpecFile].Data)
	contents[rig.SeatsFile], contents[rig.SpecFile] = rig.File{Data: table}, rig.File{Data: spec}
	return err
}
