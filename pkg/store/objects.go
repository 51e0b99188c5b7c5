package store

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	gitsync "github.com/go-git/go-git/v5/utils/sync"

	"gitrig/pkg/files"
)

// objects is the repository's object database.
type objects struct {
	dir, temp string
	plain     *zlib.Writer // for the holder of the lock

	mu    sync.Mutex
	packs map[string]*pack
	trees map[plumbing.Hash][]object.TreeEntry
	held  int // entries in trees
}

var errMisnamed = errors.New("its content does not match its name")

// maxHeldEntries bounds the memory that a long-lived reader spends on decoded trees.
const maxHeldEntries = 1 << 16

func newObject(kind plumbing.ObjectType, data []byte) *plumbing.MemoryObject {
	o := &plumbing.MemoryObject{}
	o.SetType(kind)
	_, _ = o.Write(data) // memory takes every write
	return o
}

func blobID(data []byte) plumbing.Hash { return plumbing.ComputeHash(plumbing.BlobObject, data) }

func (o *objects) loosePath(id plumbing.Hash) string {
	name := id.String()
	return filepath.Join(o.dir, name[:2], name[2:])
}

// read looks in the packs last of all, as git writes a pack before it removes what the pack replaces.
func (o *objects) read(id plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	kind, data, looseErr := o.readLoose(id)
	if looseErr == nil {
		return kind, data, nil
	}
	kind, data, err := o.readPacked(id)
	if errors.Is(err, plumbing.ErrObjectNotFound) && !errors.Is(looseErr, fs.ErrNotExist) {
		err = looseErr
	}
	if err != nil {
		return 0, nil, fmt.Errorf("cannot read object %s in %s: %w: run `gitrig doctor --repair`", id, o.dir, err)
	}
	return kind, data, nil
}

func (o *objects) has(id plumbing.Hash) bool {
	_, _, err := o.read(id)
	return err == nil
}

func (o *objects) readLoose(id plumbing.Hash) (plumbing.ObjectType, []byte, error) {
	stored, err := os.ReadFile(o.loosePath(id))
	if err != nil {
		return 0, nil, err
	}
	reader, err := objfile.NewReader(bytes.NewReader(stored))
	if err != nil {
		return 0, nil, err
	}
	defer reader.Close()
	kind, size, err := reader.Header()
	if err != nil {
		return 0, nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), MaxFileSize)+bytes.MinRead))
	if _, err := io.Copy(data, reader); err != nil {
		return 0, nil, err
	}
	if reader.Hash() != id {
		return 0, nil, errMisnamed
	}
	return kind, data.Bytes(), nil
}

func (o *objects) blob(id plumbing.Hash) ([]byte, error) {
	_, data, err := o.read(id)
	return data, err
}

func (o *objects) decode(id plumbing.Hash, into object.Object) error {
	kind, data, err := o.read(id)
	if err != nil {
		return err
	}
	if err := into.Decode(knownObject{newObject(kind, data), id}); err != nil {
		return fmt.Errorf("object %s in %s: %w", id, o.dir, err)
	}
	return nil
}

// knownObject saves go-git from hashing an object that was found by its hash.
type knownObject struct {
	plumbing.EncodedObject
	id plumbing.Hash
}

func (k knownObject) Hash() plumbing.Hash { return k.id }

func (o *objects) commit(id plumbing.Hash) (*object.Commit, error) {
	commit := &object.Commit{}
	return commit, o.decode(id, commit)
}

// tree returns a tree's entries, which the caller must not change. The zero hash is the empty tree.
func (o *objects) tree(id plumbing.Hash) ([]object.TreeEntry, error) {
	o.mu.Lock()
	entries, ok := o.trees[id]
	o.mu.Unlock()
	if ok || id.IsZero() {
		return entries, nil
	}
	var tree object.Tree
	if err := o.decode(id, &tree); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held += len(tree.Entries); o.trees == nil || o.held > maxHeldEntries {
		o.trees, o.held = map[plumbing.Hash][]object.TreeEntry{}, len(tree.Entries)
	}
	o.trees[id] = tree.Entries
	return tree.Entries, nil
}

// forget drops what is held in memory, so that the next read shows what is on disk.
func (o *objects) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trees = nil
}

// looseObject is an object as its file holds it.
type looseObject struct {
	id     plumbing.Hash
	stored []byte
}

// encodeLoose returns the files for a batch's objects. They are not compressed: each takes a disk block
// either way until the next repack, and compressing would be a third of the time under the lock.
func (o *objects) encodeLoose(b batch) ([]looseObject, error) {
	if o.plain == nil {
		o.plain, _ = zlib.NewWriterLevel(nil, zlib.NoCompression) // the level is valid
	}
	// go-git has no setting for the level, but takes its writer from a pool. Any other that it finds there works too.
	gitsync.PutZlibWriter(o.plain)
	defer func() { o.plain = gitsync.GetZlibWriter(nil) }()
	var encoded []looseObject
	for id, object := range b.objects {
		stored := bytes.NewBuffer(make([]byte, 0, object.Size()+64))
		writer := objfile.NewWriter(stored)
		content, err := object.Reader()
		if err == nil {
			err = writer.WriteHeader(object.Type(), object.Size())
		}
		if err == nil {
			_, err = io.Copy(writer, content)
		}
		if err = errors.Join(err, writer.Close()); err != nil {
			return nil, err
		}
		encoded = append(encoded, looseObject{id, stored.Bytes()})
	}
	return encoded, nil
}

// writeLoose never replaces a sound file, which may be the only synced copy.
func (o *objects) writeLoose(loose looseObject) error {
	if _, _, err := o.readLoose(loose.id); err == nil {
		return nil
	}
	return place(o.temp, o.loosePath(loose.id), loose.stored)
}

// dropDamagedLoose removes the empty and torn files that a power cut leaves.
func (o *objects) dropDamagedLoose() error {
	names, err := fs.Glob(os.DirFS(o.dir), "??/*")
	for _, name := range names {
		hex := name[:2] + name[3:]
		if !plumbing.IsHash(hex) {
			continue
		}
		_, _, readErr := o.readLoose(plumbing.NewHash(hex))
		// A file that could not be opened or read is not known to be damaged.
		if _, unread := errors.AsType[*fs.PathError](readErr); readErr != nil && !unread {
			err = errors.Join(err, ignoreMissing(os.Remove(filepath.Join(o.dir, name))))
		}
	}
	return err
}

// makeDurable syncs an object that no pack holds.
func (o *objects) makeDurable(id plumbing.Hash) error {
	if path := o.loosePath(id); files.Exists(path) {
		return ignoreMissing(syncPaths(path, filepath.Dir(path), o.dir))
	}
	return nil
}
