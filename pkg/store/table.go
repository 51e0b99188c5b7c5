package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
)

// An index's cache is one file of lines, each led by its checksum:
//
//	a stamp, then the rows in order     written whole, and searched by bisection
//	some rows, then a stamp             appended by each commit, up to maxTail bytes in all
//
// A stamp names the trees that its rows lead from and to, and their size in bytes.
const (
	indexDir  = "index"
	sumSize   = 8
	stampSize = sumSize + len(stampLead) + 4*idSize + 16 + 1
	stampLead = "\x00\x00" // a row has a path between these
	maxTail   = 128 << 10
)

var errDamagedTable = errors.New("an index cache is damaged")

// line is a checksum, a key, NUL, a path, NUL, a value and a newline. An empty key removes the path's row.
type line []byte

func newLine(key, path string, value []byte) line {
	l := make(line, sumSize, sumSize+len(key)+len(path)+len(value)+3)
	l = append(append(append(append(l, key...), 0), path...), 0)
	l = append(append(l, value...), '\n')
	sum := l.sum()
	copy(l, sum[:])
	return l
}

func (l line) sum() (sum [sumSize]byte) {
	var raw [4]byte
	binary.BigEndian.PutUint32(raw[:], crc32.ChecksumIEEE(l[sumSize:]))
	hex.Encode(sum[:], raw[:])
	return sum
}

func (l line) sound() bool { return len(l) >= sumSize+3 && l.sum() == [sumSize]byte(l) }

func (l line) fields() (key, path, value []byte) {
	key, rest, _ := bytes.Cut(l[sumSize:len(l)-1], []byte{0})
	path, value, _ = bytes.Cut(rest, []byte{0})
	return key, path, value
}

func (l line) path() []byte {
	_, path, _ := l.fields()
	return path
}

func (l line) row() Row {
	key, path, value := l.fields()
	return Row{Path: string(path), Key: string(key), Value: slices.Clip(value)}
}

func (l line) hasPrefix(prefix string) bool {
	return l[sumSize] != 0 && len(l)-sumSize > len(prefix) && string(l[sumSize:][:len(prefix)]) == prefix
}

func compareLines(a, b line) int { return bytes.Compare(a[sumSize:], b[sumSize:]) }

type stamp struct {
	from, to plumbing.Hash
	size     int64
}

func (s stamp) line() line {
	return newLine("", "", fmt.Appendf(nil, "%s%s%016x", s.from, s.to, s.size))
}

func (l line) stamp() (s stamp, ok bool) {
	if len(l) != stampSize || string(l[sumSize:][:len(stampLead)]) != stampLead || !l.sound() {
		return s, false
	}
	value := l[sumSize+len(stampLead) : len(l)-1]
	_, fromErr := hex.Decode(s.from[:], value[:2*idSize])
	_, toErr := hex.Decode(s.to[:], value[2*idSize:4*idSize])
	size, err := strconv.ParseInt(string(value[4*idSize:]), 16, 64)
	s.size = size
	return s, fromErr == nil && toErr == nil && err == nil
}

func stampAt(file *os.File, at int64) (stamp, bool) {
	l := make(line, stampSize)
	_, _ = file.ReadAt(l, at) // a short read fails the checksum
	return l.stamp()
}

// layout returns a file's first stamp and the size of its tail.
func layout(file *os.File) (first stamp, tail int64, ok bool) {
	first, ok = stampAt(file, 0)
	size, err := file.Seek(0, io.SeekEnd)
	tail = size - int64(stampSize) - first.size
	return first, tail, ok && err == nil && tail >= 0 && tail <= maxTail
}

func tailSize(path string) int64 {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	_, tail, _ := layout(file)
	return tail
}

func (s *Store) tablePath(index Index) string {
	return filepath.Join(s.ownPath(indexDir), index.Name+"."+strconv.Itoa(index.Version))
}

// table is an index at one tree.
type table struct {
	file   *os.File
	sorted *io.SectionReader // nil without a file
	recent map[string]line   // by path; these replace the sorted rows
	tree   plumbing.Hash
	stale  bool // the file alone did not reach tree
}

func (t *table) close() {
	if t.file != nil {
		_ = t.file.Close()
	}
}

// read takes as much of a cache as is sound, and stops early at the wanted tree.
func (t *table) read(path string, want plumbing.Hash) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	t.file = file
	first, size, ok := layout(file)
	if !ok {
		return
	}
	t.tree, t.sorted = first.to, io.NewSectionReader(file, int64(stampSize), first.size)
	tail := make([]byte, size)
	n, _ := file.ReadAt(tail, int64(stampSize)+first.size)
	var batch []line
	size = 0
	for raw := range bytes.Lines(tail[:n]) {
		if t.tree == want {
			return
		}
		s, isStamp := line(raw).stamp()
		switch {
		case isStamp && s.from == t.tree && s.size == size:
			for _, l := range batch {
				t.recent[string(l.path())] = l
			}
			t.tree, batch, size = s.to, batch[:0], 0
		case isStamp || !line(raw).sound():
			return
		default:
			batch, size = append(batch, raw), size+int64(len(raw))
		}
	}
}

// each visits in order the lines whose keys have a prefix, until visit returns false.
func (t *table) each(prefix string, visit func(line) bool) error {
	var recent []line
	for _, l := range t.recent {
		if l.hasPrefix(prefix) {
			recent = append(recent, l)
		}
	}
	slices.SortFunc(recent, compareLines)
	reader, err := t.seek(prefix)
	if err != nil {
		return err
	}
	for taken := 0; ; taken++ {
		if taken == 256 { // a long scan is worth fewer, larger reads
			reader = bufio.NewReaderSize(reader, 128<<10)
		}
		l, err := nextLine(reader)
		if err != nil {
			return err
		}
		if l != nil && string(l[sumSize:]) < prefix {
			continue
		}
		done := l == nil || !l.hasPrefix(prefix)
		for ; len(recent) > 0 && (done || compareLines(recent[0], l) < 0); recent = recent[1:] {
			if !visit(recent[0]) {
				return nil
			}
		}
		if done || (t.recent[string(l.path())] == nil && !visit(l)) {
			return nil
		}
	}
}

// nextLine returns a line that is valid until the next read, or nil at the end.
func nextLine(reader *bufio.Reader) (line, error) {
	raw, err := reader.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		start := slices.Clone(raw)
		raw, err = reader.ReadBytes('\n')
		raw = slices.Concat(start, raw)
	}
	if len(raw) == 0 && errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil || !line(raw).sound() {
		return nil, errDamagedTable
	}
	return raw, nil
}

// seek returns a reader at the start of a sorted row shortly before the first with a prefix.
func (t *table) seek(prefix string) (*bufio.Reader, error) {
	const window = 4096
	reader := bufio.NewReaderSize(bytes.NewReader(nil), window)
	if t.sorted == nil {
		return reader, nil
	}
	size := t.sorted.Size()
	moveTo := func(at int64) { reader.Reset(io.NewSectionReader(t.sorted, at, size-at)) }
	low, high := int64(0), size
	for prefix > unreadableKey && high-low > window {
		middle := low + (high-low)/2
		moveTo(middle)
		partial, _ := reader.ReadBytes('\n')
		l, err := nextLine(reader)
		if err != nil {
			return nil, err
		}
		if l != nil && string(l[sumSize:]) < prefix {
			low = middle + int64(len(partial))
		} else {
			high = middle
		}
	}
	moveTo(low)
	return reader, nil
}

// saveTable writes a table as a file with no tail. The caller holds the lock.
func (s *Store) saveTable(index Index, t *table) error {
	temp := s.ownPath("index.tmp")
	file, err := os.Create(temp)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	// The writer remembers a failure until Flush.
	out := bufio.NewWriterSize(file, 64<<10)
	_, _ = out.Write(make([]byte, stampSize))
	first := stamp{to: t.tree}
	err = t.each("", func(l line) bool {
		first.size += int64(len(l))
		_, err := out.Write(l)
		return err == nil
	})
	if err = errors.Join(err, out.Flush()); err == nil {
		_, err = file.WriteAt(first.line(), 0)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return rename(temp, s.tablePath(index))
}

// appendToTable adds one commit's lines, if the file ends at that commit's parent and its tail has room.
func appendToTable(path string, from, to plumbing.Hash, lines []line) bool {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	last, tail, ok := layout(file)
	if ok && tail > 0 {
		last, ok = stampAt(file, last.size+tail)
	}
	rows := slices.Concat(lines...)
	rows = append(rows, stamp{from, to, int64(len(rows))}.line()...)
	if !ok || last.to != from || tail+int64(len(rows)) > maxTail {
		return false
	}
	_, err = file.Write(rows)
	return err == nil
}
