package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"gitrig/pkg/journal"
)

// LastEntry returns the number of the journal's newest entry, or 0.
func (v View) LastEntry() (int64, error) {
	path := journal.Dir
	for !strings.HasSuffix(path, ".jsonl") {
		names, err := v.List(path)
		if err != nil || len(names) == 0 {
			return 0, err
		}
		path += "/" + names[len(names)-1]
	}
	data, err := v.Read(path)
	if err != nil {
		return 0, err
	}
	data = bytes.TrimSpace(data)
	var last struct{ N int64 }
	if err := json.Unmarshal(data[bytes.LastIndexByte(data, '\n')+1:], &last); err != nil {
		return 0, damaged(path, err)
	}
	return last.N, nil
}

// Entries yields the numbered entries, such as a ticket's Journal. It stops after an error.
func (v View) Entries(numbers iter.Seq[int64]) iter.Seq2[journal.Entry, error] {
	return func(yield func(journal.Entry, error) bool) {
		var open string
		var lines [][]byte
		read := func(number int64) (entry journal.Entry, err error) {
			path, line := journal.Segment(number)
			if path != open {
				data, err := v.Read(path)
				if err != nil {
					return entry, damaged(path, err)
				}
				open, lines = path, slices.Collect(bytes.Lines(data))
			}
			if line >= len(lines) {
				return entry, damaged(path, errors.New("an entry is missing"))
			}
			if err := json.Unmarshal(lines[line], &entry); err != nil {
				return entry, damaged(path, err)
			}
			return entry, nil
		}
		for number := range numbers {
			if entry, err := read(number); !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// EntriesAfter yields the entries that follow the numbered one, oldest first.
func (v View) EntriesAfter(number int64) iter.Seq2[journal.Entry, error] {
	return v.walk(func(last int64, yield func(int64) bool) {
		for n := number + 1; n <= last && yield(n); {
			n++
		}
	})
}

// LatestEntries yields the whole journal, newest first.
func (v View) LatestEntries() iter.Seq2[journal.Entry, error] {
	return v.walk(func(last int64, yield func(int64) bool) {
		for n := last; n > 0 && yield(n); {
			n--
		}
	})
}

func (v View) walk(numbers func(last int64, yield func(int64) bool)) iter.Seq2[journal.Entry, error] {
	last, err := v.LastEntry()
	if err != nil {
		return func(yield func(journal.Entry, error) bool) { yield(journal.Entry{}, err) }
	}
	return v.Entries(func(yield func(int64) bool) { numbers(last, yield) })
}

func (c *Change) appendJournal() error {
	for rest := c.entries; len(rest) > 0; {
		path, line := journal.Segment(rest[0].Number)
		data, err := c.Read(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		segment := bytes.NewBuffer(slices.Clip(data))
		encoder := json.NewEncoder(segment)
		encoder.SetEscapeHTML(false)
		fits := min(len(rest), journal.SegmentSize-line)
		for _, entry := range rest[:fits] {
			if err := encoder.Encode(entry); err != nil {
				return err
			}
		}
		c.tx.Write(path, segment.Bytes())
		rest = rest[fits:]
	}
	return nil
}
