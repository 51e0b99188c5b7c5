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
	_ = t.UnmarshalText(r.between(`,"entered":"`, '"')) // the index wrote it
	return t
}

// Summary decodes the row.
func (r Row) Summary() (s ticket.Summary) {
	_ = json.Unmarshal(r, &s) // the index wrote it
	return s
}

// LatestFirst sorts rows by when their tickets came into their states.
func LatestFirst(rows []Row) {
	type dated struct {
		entered int64
		row     Row
	}
	all := make([]dated, len(rows))
	for i, row := range rows {
		all[i] = dated{row.entered().UnixNano(), row}
	}
	slices.SortFunc(all, func(a, b dated) int { return cmp.Compare(b.entered, a.entered) })
	for i, d := range all {
		rows[i] = d.row
	}
}
