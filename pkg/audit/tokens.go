package audit

import (
	"bufio"
	"context"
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
	// remembered is how long a response's id is kept. One that is older is no longer counted, as it may have been.
	remembered = 90 * day
	// afterword is how long a seat's tokens still go to the ticket that it last held: its turn goes on after it submits.
	afterword = 10 * time.Minute
	// maxLine is the longest line that is read. A longer one holds a tool's output, not a response's counts.
	maxLine = 8 << 20
	// maxResponse is far above what any model takes in one response.
	maxResponse = 1 << 32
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
	offset int64
	cursor provider.Cursor
}

func (p *pass) readTranscripts() {
	unseen := map[string]bookmark{}
	var path string
	var mark bookmark
	p.each("SELECT * FROM transcripts", nil, []any{&path, &mark.offset, &mark.cursor.Turn, &mark.cursor.Total}, func() { unseen[path] = mark })
	seats, _ := os.ReadDir(p.state.Home.AgentDir("")) // missing until a seat has run
	for _, seat := range seats {
		// The seat can write here, so nothing is opened that lies outside its directory.
		root, err := os.OpenRoot(p.state.Home.AgentDir(seat.Name()))
		if err != nil {
			continue
		}
		for _, format := range transcriptFormats {
			_ = fs.WalkDir(root.FS(), format.dir, func(file string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && strings.HasSuffix(file, ".jsonl") {
					key := seat.Name() + "/" + file
					if info, err := entry.Info(); err == nil && info.Size() != unseen[key].offset {
						p.readTranscript(root, seat.Name(), file, format, unseen[key])
					}
					delete(unseen, key)
				}
				return p.err
			})
		}
		_ = root.Close()
	}
	for path := range unseen {
		p.exec("DELETE FROM transcripts WHERE path = ?", path)
	}
	p.exec("DELETE FROM responses WHERE at < ?", p.now.Add(-remembered).UnixMilli())
}

func (p *pass) readTranscript(root *os.Root, seat, name string, format transcriptFormat, mark bookmark) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if p.warn(err); err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < mark.offset {
		mark = bookmark{} // it was written anew, and the ids keep what it repeats from counting twice
	}
	mark.offset, err = readLines(file, mark.offset, func(line []byte) bool {
		cursor := mark.cursor
		response, found := format.read(line, &cursor)
		// The journal was read up to the start of the pass, so it cannot say which ticket a later response is for.
		if found && p.isNext(response.At) {
			return false
		}
		if mark.cursor = cursor; found {
			p.spend(seat, format.provider, response)
		}
		return p.err == nil
	})
	if err != nil {
		p.warn(fmt.Errorf("%s: %w", filepath.Join(root.Name(), name), err))
	}
	p.exec("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?)", seat+"/"+name, mark.offset, mark.cursor.Turn, mark.cursor.Total)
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

func (p *pass) spend(seat string, agent rig.Provider, response provider.Response) {
	if age := p.now.Sub(response.At); age > remembered || age < 0 || response.Tokens > maxResponse {
		return
	}
	millis, counted := response.At.UnixMilli(), int64(0)
	if !p.one("SELECT at, tokens FROM responses WHERE seat = ? AND id = ?", []any{seat, response.ID}, &millis, &counted) {
		p.outcome.Responses++
	}
	more, at := response.Tokens-counted, time.UnixMilli(millis)
	if more <= 0 {
		return
	}
	p.exec("INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?)", seat, response.ID, millis, response.Tokens)
	p.observe(TokensBySeat, seat, at, float64(more))
	p.observe(TokensByProvider, string(agent), at, float64(more))

	var id string
	var until *int64
	held := p.one("SELECT ticket, until FROM holdings WHERE seat = ? AND since <= ? ORDER BY since DESC LIMIT 1", []any{seat, millis}, &id, &until)
	if held && (until == nil || millis <= *until+afterword.Milliseconds()) {
		p.charge(p.way(id), seat, more)
	}
	p.writeIfFull()
}

// charge adds to a ticket's tokens. If it has landed, the new total takes the place of the old.
func (p *pass) charge(w *way, seat string, tokens int64) {
	before := w.spent()
	if w.Tokens[seat] += tokens; w.Landed.IsZero() {
		return
	}
	if before > 0 {
		p.withdraw(TokensPerTicket, w.Landed, before)
	}
	p.observe(TokensPerTicket, "", w.Landed, w.spent())
}

// TicketTokens returns what each seat has spent on a ticket, as of the last pass.
func (s *Store) TicketTokens(ctx context.Context, id string) (map[string]int64, error) {
	read := s.begin(ctx)
	tokens := read.storedWay(id).Tokens
	return tokens, read.end()
}
