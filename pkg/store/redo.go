package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// The redo log holds each commit's new objects until a checkpoint has them in a synced pack. Its first
// block holds the mark. Records follow, each chained to the one before; the first names the checkpoint.
// The mark and each record are framed by their length and a checksum.
const (
	redoName  = "redo"
	recordsAt = 4096
	frameSize = 8
	// The log grows by this many zeros at a time. Syncing a write that does not lengthen a file needs no
	// commit of the file system's own journal.
	growth = 256 << 10
)

var errDamagedLog = errors.New("the redo log is damaged")

// mark says how far the last writer got. It is not synced in step with anything, so it holds only
// during the boot that wrote it.
type mark struct {
	Boot    [36]byte
	Commit  plumbing.Hash // the last record, which the readable files match
	End     int64         // where the next record goes
	Commits int64         // records since the checkpoint
}

var bootID = sync.OnceValues(func() (id [36]byte, err error) {
	read, err := readBootID()
	copy(id[:], read)
	return id, err
})

// thisBoot is true where the boot is not known: such a process may read, and settle stops it writing.
func (m mark) thisBoot() bool {
	id, err := bootID()
	return err != nil || m.Boot == id
}

func frame(body []byte) []byte {
	framed := binary.BigEndian.AppendUint32(make([]byte, 0, frameSize+len(body)), uint32(len(body)))
	return append(binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(body)), body...)
}

// unframe returns the body of the frame at an offset, which must end by limit.
func unframe(file io.ReaderAt, at, limit int64) ([]byte, error) {
	var head [frameSize]byte
	if _, err := file.ReadAt(head[:], at); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(head[:]))
	if size == 0 || at+frameSize+size > limit {
		return nil, errDamagedLog
	}
	body := make([]byte, size)
	if _, err := file.ReadAt(body, at+frameSize); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(head[4:]) {
		return nil, errDamagedLog
	}
	return body, nil
}

func (m mark) encode() []byte {
	body := append(m.Boot[:], m.Commit[:]...)
	return frame(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(body, uint64(m.End)), uint64(m.Commits)))
}

func decodeMark(file io.ReaderAt) (m mark, err error) {
	body, err := unframe(file, 0, recordsAt)
	if err != nil || len(body) != len(m.Boot)+idSize+16 {
		return m, errDamagedLog
	}
	body = body[copy(m.Boot[:], body):]
	body = body[copy(m.Commit[:], body):]
	m.End, m.Commits = int64(binary.BigEndian.Uint64(body)), int64(binary.BigEndian.Uint64(body[8:]))
	return m, nil
}

func (s *Store) readMark() (mark, error) {
	file, err := os.Open(s.ownPath(redoName))
	if err != nil {
		return mark{}, err
	}
	defer file.Close()
	return decodeMark(file)
}

// record is one move of the branch, with the objects that it needs and that were not synced.
type record struct {
	previous, commit plumbing.Hash
	objects          []looseObject
	end              int64 // set on reading
}

func (r record) encode() []byte {
	body := slices.Concat(r.previous[:], r.commit[:])
	for _, o := range r.objects {
		body = append(binary.BigEndian.AppendUint32(append(body, o.id[:]...), uint32(len(o.stored))), o.stored...)
	}
	return frame(body)
}

func decodeRecord(body []byte) (r record, ok bool) {
	if len(body) < 2*idSize {
		return r, false
	}
	r.previous, r.commit = plumbing.Hash(body), plumbing.Hash(body[idSize:])
	for body = body[2*idSize:]; len(body) >= idSize+4; {
		id, size, rest := plumbing.Hash(body), int(binary.BigEndian.Uint32(body[idSize:])), body[idSize+4:]
		if size > len(rest) {
			return r, false
		}
		r.objects, body = append(r.objects, looseObject{id, rest[:size]}), rest[size:]
	}
	return r, len(body) == 0
}

// redoLog is the log, open for writing.
type redoLog struct {
	*os.File
	mark mark
	size int64
}

func (s *Store) openLog() (*redoLog, error) {
	file, err := os.OpenFile(s.ownPath(redoName), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	log := &redoLog{File: file, size: size}
	// A damaged mark reads as one from another boot.
	log.mark, _ = decodeMark(file)
	return log, nil
}

// records yields the chain that follows a commit from an offset. It ends at the first torn or stale record.
func (l *redoLog) records(at int64, previous plumbing.Hash) iter.Seq[record] {
	return func(yield func(record) bool) {
		for {
			body, err := unframe(l, at, l.size)
			r, ok := decodeRecord(body)
			if err != nil || !ok || r.previous != previous {
				return
			}
			r.end = at + frameSize + int64(len(body))
			if !yield(r) {
				return
			}
			at, previous = r.end, r.commit
		}
	}
}

// write puts a record after the last one and returns its end. Until advance, the next write replaces it.
func (l *redoLog) write(r record) (end int64, err error) {
	data := r.encode()
	if end = l.mark.End + int64(len(data)); end > l.size {
		data = append(data, make([]byte, growth)...)
	}
	if _, err := l.WriteAt(data, l.mark.End); err != nil {
		l.retract()
		return 0, err
	}
	l.size = max(l.size, l.mark.End+int64(len(data)))
	return end, nil
}

// retract spoils the record just written, so that a reboot cannot bring back a change that was refused.
func (l *redoLog) retract() {
	_, _ = l.WriteAt(make([]byte, frameSize), l.mark.End)
	_ = flush(l.File, syncData)
}

func (l *redoLog) advance(commit plumbing.Hash, end int64) {
	l.mark.Commit, l.mark.End = commit, end
	l.mark.Commits++
}

func (l *redoLog) saveMark() error {
	_, err := l.WriteAt(l.mark.encode(), 0)
	return err
}

// replaceLog starts a new log at a commit whose objects are all synced, followed by the later records.
func (s *Store) replaceLog(checkpoint plumbing.Hash, later []byte, m mark) error {
	data := append(append(make([]byte, recordsAt), record{commit: checkpoint}.encode()...), later...)
	m.End = int64(len(data))
	copy(data, m.encode())
	return placeDurably(s.ownPath("redo.tmp"), s.ownPath(redoName), data)
}
