package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// drive models what a disk promises and no more: a file holds what it held at its last sync, and a
// directory the names it had at its own. Whatever came later survives a cut in whole, in part or not at all.
type drive struct {
	t       *testing.T
	rng     *rand.Rand
	nodes   []*node
	ignores string // the drive only pretends to sync files with this name
	onSync  func() // runs before each sync
}

// node is a file or a directory. It stays open, so that its inode is not used again.
type node struct {
	file    *os.File
	info    fs.FileInfo
	content []byte
	entries map[string]*node
}

func newDrive(t *testing.T, seed uint64) *drive {
	d := &drive{t: t, rng: rand.New(rand.NewPCG(seed, 1)), onSync: func() {}}
	original := flush
	flush = func(file *os.File, _ func(*os.File) error) error {
		d.onSync()
		if filepath.Base(file.Name()) != d.ignores {
			d.sync(file.Name())
		}
		return nil
	}
	t.Cleanup(func() {
		flush = original
		for _, n := range d.nodes {
			_ = n.file.Close()
		}
	})
	return d
}

func (d *drive) node(path string) *node {
	info, err := os.Stat(path)
	check(d.t, err)
	for _, n := range d.nodes {
		if os.SameFile(n.info, info) {
			return n
		}
	}
	n := &node{info: info}
	n.file, err = os.Open(path)
	check(d.t, err)
	d.nodes = append(d.nodes, n)
	// git syncs its packs out of the model's sight. The store's own are first seen under a temporary name.
	if strings.HasPrefix(info.Name(), "pack-") {
		n.content = n.now()
	}
	return n
}

func (n *node) now() []byte {
	info, _ := n.file.Stat()
	content := make([]byte, info.Size())
	_, _ = n.file.ReadAt(content, 0)
	return content
}

func (d *drive) list(dir string) map[string]*node {
	entries, _ := os.ReadDir(dir)
	nodes := map[string]*node{}
	for _, entry := range entries {
		nodes[entry.Name()] = d.node(filepath.Join(dir, entry.Name()))
	}
	return nodes
}

func (d *drive) sync(path string) {
	if n := d.node(path); n.info.IsDir() {
		n.entries = d.list(path)
	} else {
		n.content = n.now()
	}
}

// cut writes to target what might be found of the directory n, now at path, when the power returns.
// luck is the chance that an unsynced write has survived.
func (d *drive) cut(n *node, path, target string, luck float64) {
	check(d.t, os.MkdirAll(target, 0o700))
	now, found := d.list(path), map[string]*node{}
	maps.Copy(found, n.entries)
	names := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(found)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// Like git, the store relies on a directory's changes arriving in order: new packs before old ones go.
		if d.rng.Float64() < luck && (now[name] != nil || filepath.Base(path) != "pack") {
			found[name] = now[name]
		}
		switch entry := found[name]; {
		case entry == nil:
		case entry.info.IsDir():
			d.cut(entry, filepath.Join(path, name), filepath.Join(target, name), luck)
		default:
			check(d.t, os.WriteFile(filepath.Join(target, name), d.torn(entry, luck), 0o600))
		}
	}
}

func (d *drive) torn(n *node, luck float64) []byte {
	const sector = 512
	now, content := n.now(), bytes.Clone(n.content)
	if d.rng.Float64() < luck {
		content = append(content, make([]byte, max(0, len(now)-len(content)))...)
	}
	for at := 0; at < min(len(now), len(content)); at += sector {
		if d.rng.Float64() < luck {
			copy(content[at:], now[at:min(at+sector, len(now))])
		}
	}
	return content
}

// survive makes random changes, cuts the power at random syncs and at the end, and returns the first loss.
func survive(t *testing.T, seed uint64, ignores string) (loss error) {
	d, top := newDrive(t, seed), t.TempDir()
	d.ignores = ignores
	f := create(t, filepath.Join(top, "state"))
	inFlight := f.model
	cut := func() {
		hook := flush
		flush = func(*os.File, func(*os.File) error) error { return nil }
		defer func() { flush = hook }()
		after := t.TempDir()
		d.cut(d.node(top), top, after, []float64{0, 0.5, 0.9}[d.rng.IntN(3)])
		if loss == nil {
			loss = holdsEither(t, filepath.Join(after, "state"), f.model, inFlight)
		}
	}
	d.onSync = func() {
		if d.rng.IntN(8) == 0 {
			cut()
		}
	}
	for step := range 16 {
		writes := map[string]string{fmt.Sprintf("t/%d/x", d.rng.IntN(4)): fmt.Sprintf("k%d %d", d.rng.IntN(9), step), "m": fmt.Sprint(step % 3)}
		switch d.rng.IntN(12) {
		case 0, 1:
			check(t, f.Pack(t.Context()))
		case 2:
			writes["t/1/x"] = deleted
		case 3:
			if seed%4 == 0 {
				writes = many(maxLooseObjects)
			}
		}
		inFlight = maps.Clone(f.model)
		stage(&Tx{}, inFlight, writes)
		check(t, f.try(writes))
	}
	cut()
	return loss
}

// holdsEither checks that a store comes back sound, with all that was acknowledged, and takes a write.
func holdsEither(t *testing.T, dir string, acknowledged, inFlight map[string]string) error {
	if log, err := newStore(dir, Options{}).openLog(); err == nil {
		_ = log.Close()
		reboot(t, dir)
	}
	s, err := Open(dir, Options{Indexes: []Index{byWord}})
	if err != nil {
		return err
	}
	f := &fixture{Store: s, t: t, model: acknowledged}
	if sameFiles(f.view(), inFlight) == nil {
		f.model = inFlight
	}
	if err := errors.Join(sameFiles(f.view(), f.model), sameRows(f.view(), f.model, ""), f.try(map[string]string{"t/after": "k1 after"})); err != nil {
		return err
	}
	problems, err := s.Verify(t.Context())
	if len(problems) > 0 {
		return fmt.Errorf("%v", problems)
	}
	return errors.Join(err, sameRows(f.view(), f.model, ""))
}

func TestPowerCutLosesNothingAcknowledged(t *testing.T) {
	for seed := range uint64(powerCutSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, survive(t, seed, "")) })
	}
}

func TestPowerCutCheckerSeesAMissingSync(t *testing.T) {
	for _, skipped := range []string{redoName, "redo.tmp", "pack"} {
		t.Run(skipped, func(t *testing.T) {
			for seed := range uint64(50) {
				if survive(t, seed, skipped) != nil {
					return
				}
			}
			t.Errorf("nothing was lost although %s was never synced", skipped)
		})
	}
}
