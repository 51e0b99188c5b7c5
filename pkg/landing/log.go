package landing

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
	"gitrig/pkg/text"
)

// A log keeps this much of the start and of the end of its output, so that a gate in a loop cannot fill the disk.
const (
	logHead = 8 << 20
	logTail = 256 << 10
)

// Logs go once they are both older than logsKeptFor and not among the newest logsKept of their directory.
const (
	logsKeptFor = 14 * 24 * time.Hour
	logsKept    = 200
)

func newLogPath(dir, commit string) string {
	return filepath.Join(dir, fmt.Sprintf("%s-%s-%s.log", clock.Now().Format("20060102-150405"), git.Short(commit), strings.ToLower(rand.Text()[:4])))
}

// gateLog is a log file of bounded size. A failure to write shows only on Close, so that it never fails the gate.
type gateLog struct {
	sync.Mutex
	file    *os.File
	written int
	tail    []byte
	err     error
}

func createLog(path string) (*gateLog, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	pruneLogs(dir)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &gateLog{file: file}, err
}

func pruneLogs(dir string) {
	entries, _ := os.ReadDir(dir)
	var logs []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			logs = append(logs, info)
		}
	}
	slices.SortStableFunc(logs, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, log := range logs[:max(0, len(logs)-logsKept)] {
		if clock.Now().Sub(log.ModTime()) > logsKeptFor {
			_ = os.Remove(filepath.Join(dir, log.Name()))
		}
	}
}

func (l *gateLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	fits := min(len(p), max(0, logHead-l.written))
	_, err := l.file.Write(p[:fits])
	l.err, l.written, l.tail = cmp.Or(l.err, err), l.written+len(p), append(l.tail, p[fits:]...)
	if len(l.tail) > 2*logTail {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-logTail:]...)
	}
	return len(p), nil
}

func (l *gateLog) Close() error {
	l.Lock()
	defer l.Unlock()
	if lost := l.written - logHead - len(l.tail); lost > 0 {
		_, _ = fmt.Fprintf(l.file, "\ngitrig: %d bytes are left out here\n", lost)
	}
	_, err := l.file.Write(l.tail)
	return errors.Join(cmp.Or(l.err, err), l.file.Close())
}

// EndOfLog returns up to size bytes from the end of a log, or nothing if it cannot be read.
func EndOfLog(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // fails on a shorter file, which is then read whole
	data, _ := io.ReadAll(file)
	return string(data)
}

// QuoteLog names a log and gives as much of its end as a hand-over has room for.
func QuoteLog(path string) string {
	return fmt.Sprintf("The log is %s. It ends:\n\n%s", path, text.Safe(text.Tail(plainEnd(path), quotedLines)))
}

func plainEnd(path string) string { return strings.ToValidUTF8(ansi.Strip(EndOfLog(path, 4000)), "") }

// lastWords returns the last line that the command itself wrote to a log.
func lastWords(path string) string {
	for _, line := range slices.Backward(strings.Split(plainEnd(path), "\n")) {
		if line = text.Line(line); line != "" && !strings.HasPrefix(line, "gitrig: ") {
			return text.Clip(line, 200)
		}
	}
	return "no output"
}
