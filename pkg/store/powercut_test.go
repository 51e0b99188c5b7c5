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
	"testing/synctest"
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

// luck is the chance that an unsynced write to a path has survived.
type luck func(path string) float64

func evenly(chance float64) luck { return func(string) float64 { return chance } }

// onlyTheBranch is the worst order for writes to arrive in: the branch names a commit of which nothing else came.
func onlyTheBranch(path string) float64 {
	if strings.HasSuffix(path, Branch) {
		return 1
	}
	return 0
}

// cut writes to target what might be found of the directory n, now at path, when the power returns.
func (d *drive) cut(n *node, path, target string, luck luck) {
	check(d.t, os.MkdirAll(target, 0o700))
	now, found := d.list(path), map[string]*node{}
	maps.Copy(found, n.entries)
	names := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(found)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		chance := luck(filepath.Join(path, name))
		// Like git, the store relies on a directory's changes arriving in order: new packs before old ones go.
		if d.rng.Float64() < chance && (now[name] != nil || filepath.Base(path) != "pack") {
			found[name] = now[name]
		}
		switch entry := found[name]; {
		case entry == nil:
		case entry.info.IsDir():
			d.cut(entry, filepath.Join(path, name), filepath.Join(target, name), luck)
		default:
			check(d.t, os.WriteFile(filepath.Join(target, name), d.torn(entry, chance), 0o600))
		}
	}
}

func (d *drive) torn(n *node, chance float64) []byte {
	const sector = 512
	now, content := n.now(), bytes.Clone(n.content)
	if d.rng.Float64() < chance {
		content = append(content, make([]byte, max(0, len(now)-len(content)))...)
	}
	for at := 0; at < min(len(now), len(content)); at += sector {
		if d.rng.Float64() < chance {
			copy(content[at:], now[at:min(at+sector, len(now))])
		}
	}
	return content
}

// outage is a store on a drive whose power can be cut. It keeps the first loss.
type outage struct {
	*fixture
	drive    *drive
	top      string
	inFlight map[string]string
	loss     error
}

func newOutage(t *testing.T, seed uint64, ignores string) *outage {
	o := &outage{drive: newDrive(t, seed), top: t.TempDir()}
	o.drive.ignores = ignores
	o.fixture = create(t, filepath.Join(o.top, "state"))
	o.inFlight = o.model
	return o
}

func (o *outage) write(writes map[string]string) {
	o.inFlight = maps.Clone(o.model)
	stage(&Tx{}, o.inFlight, writes)
	check(o.t, o.try(writes))
}

// cut checks a copy of what a power cut would leave now. The store itself goes on.
func (o *outage) cut(luck luck) {
	if o.loss != nil {
		return
	}
	hook := flush
	flush = func(*os.File, func(*os.File) error) error { return nil }
	defer func() { flush = hook }()
	after := o.drive.t.TempDir()
	o.drive.cut(o.drive.node(o.top), o.top, after, luck)
	o.loss = holdsEither(o.drive.t, filepath.Join(after, "state"), o.model, o.inFlight)
}

// worstCuts takes each path by which a write reaches the disk, cuts the power in both of the worst ways at every
// sync, and returns the first loss. Nothing in it is left to chance.
func worstCuts(t *testing.T, ignores string) error {
	o := newOutage(t, 0, ignores)
	o.drive.onSync = func() {
		o.cut(evenly(0))
		o.cut(onlyTheBranch)
	}
	o.write(map[string]string{"t/1/x": "k1 logged"})
	check(t, o.Pack(t.Context()))
	o.write(map[string]string{"t/2/x": "k2 first in a new log"})
	o.write(many(maxLooseObjects))
	o.drive.onSync()
	return o.loss
}

// randomCuts makes random changes, cuts the power at random syncs and at the end, and returns the first loss.
func randomCuts(t *testing.T, seed uint64) error {
	o := newOutage(t, seed, "")
	// The changes have draws of their own, so that they do not depend on how many files each cut has met.
	rng := rand.New(rand.NewPCG(seed, 2))
	cut := func() { o.cut(evenly([]float64{0, 0.5, 0.9}[rng.IntN(3)])) }
	o.drive.onSync = func() {
		if rng.IntN(8) == 0 {
			cut()
		}
	}
	for step := range 16 {
		writes := map[string]string{fmt.Sprintf("t/%d/x", rng.IntN(4)): fmt.Sprintf("k%d %d", rng.IntN(9), step), "m": fmt.Sprint(step % 3)}
		switch rng.IntN(12) {
		case 0, 1:
			check(t, o.Pack(t.Context()))
		case 2:
			writes["t/1/x"] = deleted
		case 3:
			if seed%4 == 0 {
				writes = many(maxLooseObjects)
			}
		}
		o.write(writes)
	}
	cut()
	return o.loss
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
	t.Run("worst", func(t *testing.T) { check(t, worstCuts(t, "")) })
	for seed := range uint64(powerCutSeeds) {
		// The drive's draws follow the names of commits, so a seed repeats only on a clock that stands still.
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { check(t, randomCuts(t, seed)) })
		})
	}
}

func TestPowerCutCheckerSeesAMissingSync(t *testing.T) {
	for _, skipped := range []string{redoName, "redo.tmp", "pack"} {
		t.Run(skipped, func(t *testing.T) {
			if worstCuts(t, skipped) == nil {
				t.Errorf("nothing was lost although %s was never synced", skipped)
			}
		})
	}
}
