package store

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func FuzzRedoRecord(f *testing.F) {
	f.Add(append(make([]byte, 3*idSize), 0, 0, 0, 2, 'o', 'k'))
	f.Add(append(make([]byte, 3*idSize), 255, 255, 255, 255))
	f.Fuzz(func(t *testing.T, body []byte) {
		if r, ok := decodeRecord(body); ok && !bytes.Equal(r.encode(), frame(body)) {
			t.Errorf("%x is read as %+v", body, r)
		}
	})
}

// overwritten returns data with junk written at an offset, or with no junk, cut off there.
func overwritten(data []byte, at uint16, junk []byte) []byte {
	offset := int(at) % len(data)
	if len(junk) == 0 {
		return data[:offset]
	}
	return slices.Concat(data[:offset], junk, data[min(len(data), offset+len(junk)):])
}

func FuzzIndexCache(f *testing.F) {
	stored := create(f, f.TempDir())
	check(f, stored.try(many(250)))
	stored.put("t/late", "word in the tail")
	path := stored.tablePath(byWord)
	sound, err := os.ReadFile(path)
	check(f, err)
	f.Add(uint16(3), []byte("0"), "")
	f.Add(uint16(2000), []byte("\n\x00"), "w")
	f.Add(uint16(len(sound)-10), []byte{}, "word")
	tip := stored.view()
	f.Fuzz(func(t *testing.T, at uint16, junk []byte, prefix string) {
		if !bytes.ContainsFunc([]byte(prefix), func(r rune) bool { return r < ' ' }) {
			check(t, os.WriteFile(path, overwritten(sound, at, junk), 0o600))
			check(t, sameRows(tip, stored.model, prefix))
		}
	})
}

func FuzzPackIndex(f *testing.F) {
	stored := create(f, f.TempDir())
	indexes, err := filepath.Glob(stored.gitPath("objects", "pack", "*.idx"))
	check(f, err)
	sound, err := os.ReadFile(indexes[0])
	check(f, err)
	const objectCount = 3 // a commit, its tree and format.json
	offsetsAt := namesAt + objectCount*(idSize+4)
	for i := range objectCount {
		f.Add(uint16(offsetsAt+4*i), sound[offsetsAt+4*((i+1)%objectCount):][:4])
	}
	f.Add(uint16(namesAt-4), []byte{255, 255, 255, 255})
	f.Add(uint16(offsetsAt), bytes.Repeat([]byte{128, 0, 0, 1}, objectCount))
	f.Fuzz(func(t *testing.T, at uint16, junk []byte) {
		dir := filepath.Join(t.TempDir(), "objects")
		check(t, os.CopyFS(dir, os.DirFS(stored.objects.dir)))
		check(t, os.WriteFile(filepath.Join(dir, "pack", filepath.Base(indexes[0])), overwritten(sound, at, junk), 0o600))
		if data, err := (&objects{dir: dir}).blob(blobID(formatContent())); err == nil && !bytes.Equal(data, formatContent()) {
			t.Errorf("another object is passed off as the file: %q", data)
		}
	})
}
