package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"gitrig/pkg/ticket"
)

// Row is a ticket's summary as the index has it, in JSON. Decoding many thousands costs more than all else,
// so a few of its values can be had without that.
type Row []byte

// Rows returns the rows of a queue, to keep.
func (v View) Rows(queue Queue) ([]Row, error) {
	const blockSize = 64 << 10
	var rows []Row
	var block []byte
	for row, err := range v.SummariesJSON(queue) {
		if err != nil {
			return nil, err
		}
		if len(row) > cap(block) {
			block = make([]byte, max(len(row), blockSize))
		}
		n := copy(block, row)
		rows, block = append(rows, block[:n:n]), block[n:]
	}
	return rows, nil
}

// between cuts out a value. A key cannot be mistaken for text, as quotes in JSON strings are escaped.
func (r Row) between(key string, end byte) []byte {
	_, rest, _ := bytes.Cut(r, []byte(key))
	return rest[:max(0, bytes.IndexByte(rest, end))]
}

// ID returns the ticket's id.
func (r Row) ID() []byte { return r.between(`{"id":"`, '"') }

// Waiting yields the ids of its prerequisites that are not done.
func (r Row) Waiting() iter.Seq[[]byte] {
	return bytes.FieldsFuncSeq(r.between(`,"waiting":[`, ']'), func(c rune) bool { return c == ',' || c == '"' })
}

func (r Row) entered() (t time.Time) {
	const key = `,"entered":"`
	_ = t.UnmarshalText(r[max(0, bytes.LastIndex(r, []byte(key))):].between(key, '"')) // the index wrote it, near the end
	return t
}

// Summary decodes the row.
func (r Row) Summary() (s ticket.Summary) {
	_ = json.Unmarshal(r, &s) // the index wrote it
	return s
}

// Page returns some of a queue's tickets, after skipping some. Those that have ended come latest first.
func (v View) Page(queue Queue, skip, limit int) ([]ticket.Summary, error) {
	rows := v.SummariesJSON(queue)
	if !slices.Contains(Unfinished, queue) {
		rows = v.latestFirst(queue)
	}
	var page []ticket.Summary
	for row, err := range rows {
		if err != nil || len(page) == limit {
			return page, err
		}
		if skip--; skip < 0 {
			page = append(page, Row(row).Summary())
		}
	}
	return page, nil
}

func (v View) latestFirst(queue Queue) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		rows, err := v.Rows(queue)
		if err != nil {
			yield(nil, err)
			return
		}
		type place struct{ entered, at int64 }
		order := make([]place, len(rows))
		for i, row := range rows {
			order[i] = place{row.entered().UnixNano(), int64(i)}
		}
		slices.SortFunc(order, func(a, b place) int { return cmp.Compare(b.entered, a.entered) })
		for _, p := range order {
			if !yield(rows[p.at], nil) {
				return
			}
		}
	}
}
