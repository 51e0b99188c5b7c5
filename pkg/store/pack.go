package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"golang.org/x/sys/unix"
)

// pack is one pack file. Its index is mapped and searched in place, because go-git would decode all of it
// on the first read, at a cost that follows the history.
type pack struct {
	path    string // without its extension
	index   []byte
	count   int
	file    *os.File
	scanner *packfile.Scanner
	unmap   runtime.Cleanup
}

// The layout of a version 2 pack index, from gitformat-pack(5).
const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	fanoutAt   = len(indexMagic)
	namesAt    = fanoutAt + 256*4
	idSize     = len(plumbing.ZeroHash)
	wideOffset = 1 << 31
)

// maxDeltaDepth is the most that git allows, and ends a cycle in a damaged pack.
const maxDeltaDepth = 4095

func openPack(path string) (*pack, error) {
	file, err := os.Open(path + ".idx")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	damaged := fmt.Errorf("%s.idx is damaged", path)
	if info.Size() < int64(namesAt) {
		return nil, damaged
	}
	index, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s.idx: %w", path, err)
	}
	p := &pack{path: path, index: index}
	p.unmap = runtime.AddCleanup(p, func(index []byte) { _ = unix.Munmap(index) }, index)
	if p.count = p.word(namesAt - 4); string(index[:fanoutAt]) != indexMagic || len(index) < namesAt+p.count*(idSize+8)+2*idSize {
		p.close()
		return nil, damaged
	}
	return p, nil
}

func (p *pack) close() {
	p.unmap.Stop()
	_ = unix.Munmap(p.index)
	if p.file != nil {
		_ = p.file.Close()
	}
}

func (p *pack) word(at int) int { return int(binary.BigEndian.Uint32(p.index[at:])) }

func (p *pack) find(id plumbing.Hash) (offset int64, found bool) {
	low, high := 0, min(p.word(fanoutAt+4*int(id[0])), p.count)
	if id[0] > 0 {
		low = p.word(fanoutAt + 4*int(id[0]-1))
	}
	i, found := sort.Find(high-low, func(i int) int { return bytes.Compare(id[:], p.index[namesAt+(low+i)*idSize:][:idSize]) })
	if !found {
		return 0, false
	}
	offsetsAt := namesAt + p.count*(idSize+4)
	narrow := p.word(offsetsAt + 4*(low+i))
	if narrow < wideOffset {
		return int64(narrow), true
	}
	at := offsetsAt + 4*p.count + 8*(narrow-wideOffset)
	if at+8 > len(p.index) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(p.index[at:])), true
}

func (p *pack) read(offset int64, depth int) (plumbing.ObjectType, []byte, error) {
	if p.file == nil {
		file, err := os.Open(p.path + ".pack")
		if err != nil {
			return 0, nil, err
		}
		p.file, p.scanner = file, packfile.NewScanner(file)
	}
	header, err := p.scanner.SeekObjectHeader(offset)
	if err != nil {
		return 0, nil, err
	}
	var content bytes.Buffer
	if _, _, err := p.scanner.NextObject(&content); err != nil {
		return 0, nil, err
	}
	if !header.Type.IsDelta() {
		return header.Type, content.Bytes(), nil
	}
	baseAt, found := header.OffsetReference, true
	if header.Type == plumbing.REFDeltaObject {
		baseAt, found = p.find(header.Reference)
	}
	if !found || depth > maxDeltaDepth {
		return 0, nil, packfile.ErrInvalidDelta
	}
	kind, base, err := p.read(baseAt, depth+1)
	if err != nil {
		return 0, nil, err
	}
	data, err := packfile.PatchDelta(base, content.Bytes())
	return kind, data, err
}

// readPacked lists the packs again on a miss, and goes on while they keep changing under a repack.
func (o *objects) readPacked(id plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for {
		failure := plumbing.ErrObjectNotFound
		for _, p := range o.packs {
			if offset, found := p.find(id); found {
				kind, data, err := p.read(offset, 0)
				if err == nil && plumbing.ComputeHash(kind, data) != id {
					err = errMisnamed
				}
				if err == nil {
					return kind, data, nil
				}
				failure = fmt.Errorf("%s.pack: %w", p.path, err)
			}
		}
		if changed, err := o.listPacks(); !changed {
			return 0, nil, errors.Join(failure, err)
		}
	}
}

// listPacks opens new packs and closes those that are gone. A pack that a killed repack left under its temporary
// name counts, as it does for git, which then removes the other copies of its objects. The caller holds mu.
func (o *objects) listPacks() (changed bool, err error) {
	dir := filepath.Join(o.dir, "pack")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, ignoreMissing(err)
	}
	gone := o.packs
	o.packs = map[string]*pack{}
	names := map[string]bool{}
	for _, entry := range entries {
		names[entry.Name()] = true
	}
	for name := range names {
		name, isIndex := strings.CutSuffix(name, ".idx")
		if !isIndex || !names[name+".pack"] {
			continue
		}
		if p := gone[name]; p != nil {
			o.packs[name] = p
			delete(gone, name)
			continue
		}
		p, openErr := openPack(filepath.Join(dir, name))
		switch {
		case openErr == nil:
			o.packs[name], changed = p, true
		case errors.Is(openErr, fs.ErrNotExist):
			_, statErr := os.Lstat(filepath.Join(dir, name+".idx"))
			changed = changed || statErr != nil
		default:
			err = errors.Join(err, openErr)
		}
	}
	for _, p := range gone {
		p.close()
	}
	return changed || len(gone) > 0, err
}

// batch holds a commit's new objects, and is all of a storer that go-git's pack encoder uses.
type batch struct {
	storer.EncodedObjectStorer
	objects map[plumbing.Hash]plumbing.EncodedObject
}

func (b batch) EncodedObject(_ plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return b.objects[id], nil
}

func (b batch) add(o plumbing.EncodedObject) plumbing.Hash {
	b.objects[o.Hash()] = o
	return o.Hash()
}

// writePack stores a batch as one synced pack. It looks for no deltas: the next repack does.
func (o *objects) writePack(b batch) error {
	var packed, index bytes.Buffer
	ids := slices.Collect(maps.Keys(b.objects))
	plumbing.HashesSort(ids) // the same objects make the same pack
	id, err := packfile.NewEncoder(&packed, b, false).Encode(ids, 0)
	if err != nil {
		return err
	}
	var indexer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(bytes.NewReader(packed.Bytes())), &indexer)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	entries, err := indexer.Index()
	if err != nil {
		return err
	}
	if _, err := idxfile.NewEncoder(&index).Encode(entries); err != nil {
		return err
	}
	path := filepath.Join(o.dir, "pack", "pack-"+id.String())
	if err := placeDurably(o.temp, path+".pack", packed.Bytes()); err != nil {
		return err
	}
	return placeDurably(o.temp, path+".idx", index.Bytes())
}
