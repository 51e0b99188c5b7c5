package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/claude"
	"gitrig/pkg/provider/codex"
	"gitrig/pkg/rig"
)

const (
	// settled is how far behind its seat's newest a transcript is when it is no longer followed. A seat resumes
	// only its last session, so this keeps a pass from costing more as sessions pile up.
	settled = 3 * day
	// maxLine is the longest line that is read. A longer one holds a tool's output, not a response's counts.
	maxLine = 8 << 20
)

type transcriptFormat struct {
	provider rig.Provider
	dir      string
	read     func(line []byte, cursor *provider.Cursor) (provider.Response, bool)
}

var transcriptFormats = []transcriptFormat{
	{rig.Claude, claude.Transcripts, claude.ReadResponse},
	{rig.Codex, codex.Transcripts, codex.ReadResponse},
}

type bookmark struct {
	changed int64 // the file's own time, in Unix milliseconds
	offset  int64
	cursor  provider.Cursor
}

// shelf is one seat's transcripts.
type shelf struct {
	*pass
	seat string
	// root is the seat's directory. The seat can write there, so nothing is opened that lies outside it.
	root  *os.Root
	marks map[string]bookmark
	// horizon is the time before which every change has been read.
	horizon int64
}

func (p *pass) readTranscripts() {
	seats, _ := os.ReadDir(p.state.Home.AgentDir("")) // missing until a seat has run
	for _, seat := range seats {
		root, err := os.OpenRoot(p.state.Home.AgentDir(seat.Name()))
		if err != nil {
			continue
		}
		s := shelf{pass: p, seat: seat.Name(), root: root, marks: map[string]bookmark{}}
		var path string
		var mark bookmark
		p.each("SELECT path, changed, offset, turn, total FROM transcripts WHERE seat = ?", []any{s.seat},
			[]any{&path, &mark.changed, &mark.offset, &mark.cursor.Turn, &mark.cursor.Total}, func() {
				s.marks[path], s.horizon = mark, max(s.horizon, mark.changed-settled.Milliseconds())
			})
		for _, format := range transcriptFormats {
			s.walk(format, format.dir, 1)
		}
		p.exec("DELETE FROM transcripts WHERE seat = ? AND changed < ?", s.seat, s.horizon)
		_ = root.Close()
	}
	p.exec("DELETE FROM responses WHERE at < ?", p.now.Add(-remembered).UnixMilli())
}

// walk reads what is new below dir. At depth 1 are projects or years, whose times say nothing of what is deep in them.
func (s shelf) walk(format transcriptFormat, dir string, depth int) {
	const maxDepth = 8
	open, err := s.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	entries, _ := open.Readdir(0) // what has just been deleted is no loss
	_ = open.Close()
	for _, entry := range entries {
		path, recent := dir+"/"+entry.Name(), entry.ModTime().UnixMilli() >= s.horizon
		switch {
		case entry.IsDir() && depth < maxDepth && (depth == 1 || recent || s.follows(path)):
			s.walk(format, path, depth+1)
		case entry.Mode().IsRegular() && recent && strings.HasSuffix(path, ".jsonl") && entry.Size() != s.marks[path].offset:
			s.readFile(format, path, entry)
		}
	}
}

// follows reports whether a transcript that may still grow is in dir, or is that of the session that dir belongs to.
func (s shelf) follows(dir string) bool {
	for path := range s.marks {
		if strings.HasPrefix(path, dir) {
			return true
		}
	}
	return false
}

func (s shelf) readFile(format transcriptFormat, path string, info fs.FileInfo) {
	file, err := s.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if s.warn(err); err != nil {
		return
	}
	defer file.Close()
	mark := s.marks[path]
	if info.Size() < mark.offset {
		mark = bookmark{} // it was written anew, and the ids keep what it repeats from counting twice
	}
	mark.offset, err = readLines(file, mark.offset, func(line []byte) bool {
		cursor := mark.cursor
		response, found := format.read(line, &cursor)
		// The journal was read up to the start of the pass, so it cannot say which ticket a later response is for.
		if found && s.isNext(response.At) {
			return false
		}
		if mark.cursor = cursor; found {
			s.spend(s.seat, format.provider, response)
		}
		return s.err == nil
	})
	if err != nil {
		s.warn(fmt.Errorf("%s: %w", filepath.Join(s.root.Name(), path), err))
	}
	// A file dated in the future must not put all the others behind the horizon.
	mark.changed = min(info.ModTime().UnixMilli(), time.Now().UnixMilli())
	s.exec("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)", s.seat, path, mark.changed, mark.offset, mark.cursor.Turn, mark.cursor.Total)
}

// readLines offers take each whole line from the offset on, until it declines one, and returns where to go on from.
func readLines(file *os.File, offset int64, take func(line []byte) bool) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return offset, err
	}
	left := max(0, info.Size()-offset)
	lines := bufio.NewReaderSize(io.NewSectionReader(file, offset, left), int(min(left+1, maxLine)))
	var skipped int64
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			skipped += int64(len(line))
		case errors.Is(err, io.EOF):
			return offset, nil // the rest of a half-written line comes later
		case err != nil:
			return offset, err
		case skipped == 0 && !take(line):
			return offset, nil
		default:
			offset, skipped = offset+skipped+int64(len(line)), 0
		}
	}
}
