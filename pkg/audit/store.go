// Package audit keeps the rig's numbers: it reads what has happened since its last pass into one SQLite store,
// and answers for any range of time.
package audit

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
)

//go:embed schema.sql
var schema string

// migrations returns the steps that make the store. The format is the number of them that it has had,
// so a step that has been released is never edited.
func migrations() []string { return []string{schema} }

// File is the store's name in METRICS.
const File = "metrics.db"

// Store is a rig's numbers. It is safe for goroutines, and for many processes at once.
type Store struct {
	home home.Rig
	db   *sql.DB
}

// Open opens the rig's store, making it or bringing it to the present format if need be.
func Open(ctx context.Context, h home.Rig) (*Store, error) { return open(ctx, h, migrations()) }

func open(ctx context.Context, h home.Rig, steps []string) (*Store, error) {
	if err := os.MkdirAll(h.Metrics(), 0o700); err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: filepath.Join(h.Metrics(), File), RawQuery: "_pragma=busy_timeout(30000)&_pragma=synchronous(normal)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	s := &Store{home: h, db: db}
	if err := s.migrate(ctx, steps); err != nil {
		_ = db.Close()
		if fault.KindOf(err) == fault.Failed {
			err = fmt.Errorf("cannot open %s: %w; if it is damaged, move it aside, and the next `gitrig audit` makes a new one from the journal and the transcripts", source.Path, err)
		}
		return nil, err
	}
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

// lock admits one writer. It waits, since whoever holds it is about to finish.
func (s *Store) lock(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.home.Metrics(), "lock"))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	return lock, err
}

func (s *Store) format(ctx context.Context, newest int) (format int, err error) {
	if err = s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); format > newest {
		err = fault.Refused.Errorf("%s has format %d, and this gitrig knows only up to %d: use the newer gitrig", filepath.Join(s.home.Metrics(), File), format, newest)
	}
	return format, err
}

// migrate takes all the missing steps in one transaction, so that a failure leaves the old format whole.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	if format, err := s.format(ctx, len(steps)); err != nil || format == len(steps) {
		return err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	format, err := s.format(ctx, len(steps))
	if err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for ; format < len(steps); format++ {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s;\nPRAGMA user_version = %d", steps[format], format+1)); err != nil {
			return fmt.Errorf("the step to format %d: %w", format+1, err)
		}
	}
	return tx.Commit()
}

// session is one transaction. It keeps its first failure and does nothing after it, so its users check once, at the end.
type session struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func (s *Store) begin(ctx context.Context) *session {
	tx, err := s.db.BeginTx(ctx, nil)
	return &session{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}, err: err}
}

// ok keeps err if it is the first, and reports whether all has gone well so far.
func (s *session) ok(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err == nil
}

// end commits, unless something has failed.
func (s *session) end() error {
	if s.err == nil {
		return s.tx.Commit()
	}
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	return s.err
}

func (s *session) prepared(query string) *sql.Stmt {
	if s.statements[query] == nil && s.err == nil {
		s.statements[query], s.err = s.tx.PrepareContext(s.ctx, query)
	}
	return s.statements[query]
}

// The statements run without the context: the driver would start a goroutine for each, and the transaction has it.

func (s *session) exec(query string, args ...any) {
	if statement := s.prepared(query); s.err == nil {
		_, s.err = statement.Exec(args...)
	}
}

// each scans every row into the same places, and calls visit after each.
func (s *session) each(query string, args, into []any, visit func()) {
	statement := s.prepared(query)
	if s.err != nil {
		return
	}
	rows, err := statement.Query(args...)
	if !s.ok(err) {
		return
	}
	for rows.Next() && s.ok(rows.Scan(into...)) {
		visit()
	}
	s.ok(errors.Join(rows.Err(), rows.Close()))
}

// one scans a query's only row, and reports whether there was one.
func (s *session) one(query string, args []any, into ...any) (found bool) {
	s.each(query, args, into, func() { found = true })
	return found
}

// load decodes the JSON that a query finds, and leaves v alone if it finds none.
func (s *session) load(v any, query string, args ...any) {
	var data []byte
	if s.one(query, args, &data) {
		s.ok(json.Unmarshal(data, v))
	}
}

func (s *session) encode(v any) string {
	data, err := json.Marshal(v)
	s.ok(err)
	return string(data)
}
