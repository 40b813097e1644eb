// Package ledger is Backstay's SQLite database. It is the only copy of its
// state, and each change of state is one guarded statement or one transaction.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"backstay/internal/durable"
)

// busyTimeout is how long to wait for another process's write.
// It outlasts a writer that a loaded machine has kept waiting, and leaves a hook time to answer.
const busyTimeout = 20 * time.Second

// ErrNotFound is returned for a row that doesn't exist.
var ErrNotFound = errors.New("not found")

var (
	errBadRow  = errors.New("a row can't be read")
	errDamaged = errors.New("damaged")
	errEmptied = errors.New("it has been emptied; restore it from a backup, or remove it to begin with no entries")
)

// A Ledger is an open database.
type Ledger struct {
	connection
	path   string
	closed sync.Once
	// changed is closed, and replaced, at each audited change.
	changed atomic.Pointer[chan struct{}]
}

// Open opens the ledger at path, making or upgrading it if need be.
func Open(ctx context.Context, path string) (*Ledger, error) {
	l := &Ledger{path: path}
	l.changed.Store(new(make(chan struct{})))
	var reused bool
	if l.connection, reused = reuse(path); !reused {
		if err := l.connect(); err != nil {
			return nil, l.explain(err)
		}
	}
	if err := l.migrate(ctx); err != nil {
		_ = l.db.Close()
		return nil, l.explain(err)
	}
	if !reused {
		l.file, _ = os.Stat(path) // then it is not used again
	}
	return l, nil
}

func (l *Ledger) connect() (err error) {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	if err := l.mustNotBeEmptied(); err != nil {
		return err
	}
	l.db, err = driver.Open(uriOf(l.path, "_txlock=immediate"), func(c *sqlite3.Conn) error {
		return errors.Join(c.BusyTimeout(busyTimeout), c.Exec("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST"))
	})
	if err == nil {
		l.db.SetMaxOpenConns(1) // writers would only wait for each other, and less well
	}
	return err
}

// mustNotBeEmptied is there because SQLite takes an empty file for a new database, and gc would then take all that was saved for garbage.
// A new ledger is empty for a moment too, so it begins without the reserve that shows that one has been in use.
func (l *Ledger) mustNotBeEmptied() error {
	reserve := Reserve(filepath.Dir(l.path))
	if info, err := os.Stat(l.path); errors.Is(err, fs.ErrNotExist) {
		reserve.Release()
	} else if err == nil && info.Size() == 0 && reserve.exists() {
		return errEmptied
	}
	return nil
}

func uriOf(path, query string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: query}).String()
}

// Close closes the ledger. What was committed is already durable.
func (l *Ledger) Close() { l.closed.Do(l.release) }

func (l *Ledger) transact(ctx context.Context, do func(*sql.Tx) error) error {
	return transact(ctx, l.db, do)
}

type beginner interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func transact(ctx context.Context, db beginner, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // the first error says more
		return err
	}
	return tx.Commit()
}

// explain names the ledger in an error, with the way out where there is one.
func (l *Ledger) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("the ledger %s is locked by another program; close that and try again", l.path)
	case errors.Is(err, sqlite3.FULL), errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk of the ledger %s is full; %s", l.path, durable.FreeSpace)
	case errors.Is(err, sqlite3.IOERR):
		return fmt.Errorf("the ledger %s can't be written, most often because its disk is full; %s: %w", l.path, durable.FreeSpace, err)
	case errors.Is(err, sqlite3.READONLY), errors.Is(err, sqlite3.CANTOPEN):
		return fmt.Errorf("the ledger %s can't be written; make it and its folder writable by this account: %w", l.path, err)
	case isDamage(err):
		return fmt.Errorf("the ledger %s is %w; run `backstay doctor --repair`, or restore it from a backup: %w", l.path, errDamaged, err)
	}
	return fmt.Errorf("the ledger %s: %w", l.path, durable.Advise(err, filepath.Dir(l.path)))
}

// Our statements are sound, so SQLite can object only to a schema or a value that is not as we wrote it.
func isDamage(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.ERROR) || errors.Is(err, errBadRow)
}

// change runs one statement, and reports whether it changed a row.
func (l *Ledger) change(ctx context.Context, statement string, args ...any) (bool, error) {
	result, err := l.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, l.explain(err)
	}
	count, err := result.RowsAffected()
	return count > 0, l.explain(err)
}

// collect runs a query and scans each row.
func collect[T any](ctx context.Context, l *Ledger, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	rows, err := l.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, l.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, l.explain(fmt.Errorf("%w: %w", errBadRow, err))
		}
		all = append(all, item)
	}
	return all, l.explain(rows.Err())
}

// Noticed reports whether [Ledger.FirstNotice] has been given a subject.
func (l *Ledger) Noticed(ctx context.Context, subject string) (noticed bool, err error) {
	err = l.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM notices WHERE subject = ?)", subject).Scan(&noticed)
	return noticed, l.explain(err)
}

// Notices returns the subjects with a prefix that were first given since a time.
func (l *Ledger) Notices(ctx context.Context, prefix string, since time.Time) ([]string, error) {
	return collect(ctx, l, scanText, "SELECT subject FROM notices WHERE subject BETWEEN ?1 AND ?1 || char(1114111) AND told >= ?2", prefix, since.UnixNano())
}

// Renotice records a subject as given now, whether or not it has been before.
func (l *Ledger) Renotice(ctx context.Context, subject string, now time.Time) error {
	_, err := l.change(ctx, "INSERT OR REPLACE INTO notices VALUES (?, ?)", subject, now.UnixNano())
	return err
}

// FirstNotice reports whether this is the first time that the user is told of a subject.
func (l *Ledger) FirstNotice(ctx context.Context, subject string, now time.Time) (bool, error) {
	return l.change(ctx, "INSERT OR IGNORE INTO notices VALUES (?, ?)", subject, now.UnixNano())
}
