package environment

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/rig"
)

// Encode returns the environment's file.
func (e Environment) Encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(e), encoder.Close())
	return out.Bytes(), err
}

// Load reads and checks an owner's environment in the rig at dir. Another owner's is not found.
func Load(dir, owner, slug string) (Environment, error) {
	if checkWord(owner) != nil || checkSlug(slug) != nil || !files.Exists(filepath.Join(dir, Path(owner, slug))) {
		return Environment{}, fault.NotFound.Errorf("%s has no environment %q: `gitrig env list` shows them, and `gitrig env create` makes one", owner, slug)
	}
	e, faults := read(dir, owner, slug)
	return e, faults.Err()
}

// ForSeat returns the environment that a seat is assigned, or says why the seat cannot have it.
func ForSeat(r *rig.Rig, seat rig.Seat) (Environment, error) {
	e, err := Load(r.Dir, seat.OwnedBy(), seat.Environment)
	if err != nil {
		return e, err
	}
	return e, e.Suits(r, seat)
}

// read returns what could be read, which always has its id, owner and slug. A file written by hand needs only a name.
func read(dir, owner, slug string) (Environment, rig.Faults) {
	typed := Blank()
	typed.ID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(Path(owner, slug))).String()
	typed.Owner, typed.Slug = owner, slug
	doc := rig.ReadFile(dir, Path(owner, slug), &typed)
	if typed.Owner != owner {
		doc.At("owner").Faultf("the file is in %s's directory: write %s, or move the file", owner, owner)
	}
	if !strings.EqualFold(typed.Slug, slug) {
		doc.At("slug").Faultf("the file's name says %s: write that, or rename the file", slug)
	}
	typed.Owner, typed.Slug = owner, slug
	e, err := typed.Checked()
	if e.NetworkingMode == Unrestricted && len(typed.AllowedHosts) > 0 {
		doc.At("allowedHosts").Faultf("an unrestricted environment reaches every host: set networkingMode to limited, or empty the list")
	}
	lists := map[string][]string{"pipPackages": typed.PipPackages, "npmPackages": typed.NpmPackages,
		"allowedHosts": typed.AllowedHosts, "allowedLocal": typed.AllowedLocal, "projects": typed.Projects}
	for _, p := range ProblemsOf(err) {
		at := doc.At(p.Field)
		if i := slices.Index(lists[p.Field], p.Entry); i >= 0 && p.Entry != "" {
			at = at.At(i)
		}
		at.Faultf("%s", p.withoutField())
	}
	return e, doc.Faults
}

// All reads every environment of the rig at dir, by owner and slug. A file with a fault is among the faults alone.
func All(dir string) ([]Environment, rig.Faults) {
	all, fileOf := []Environment{}, map[string]string{}
	var faults rig.Faults
	err := fs.WalkDir(os.DirFS(dir), Dir, func(file string, entry fs.DirEntry, err error) error {
		extension := strings.ToLower(path.Ext(file))
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || extension != ".yaml" && extension != ".yml" {
			return err
		}
		owner, slug := path.Base(path.Dir(file)), strings.TrimSuffix(entry.Name(), ".yaml")
		if file != Path(owner, slug) {
			faults = append(faults, rig.Fault{File: file, Text: "no environment is read from here: move it to " + Path("OWNER", "SLUG")})
			return nil
		}
		e, found := read(dir, owner, slug)
		if other, taken := fileOf[e.ID]; taken && len(found) == 0 {
			found = append(found, rig.Fault{File: file, Text: fmt.Sprintf("its id is also that of %s: remove the id line from the copy", other)})
		}
		if faults = append(faults, found...); len(found) == 0 {
			all, fileOf[e.ID] = append(all, e), file
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		faults = append(faults, rig.Fault{File: Dir, Text: err.Error()})
	}
	return all, faults
}
