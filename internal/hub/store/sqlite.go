package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

// OpenSQLite opens the database at path, making or upgrading it if need be. It is for one hub, as it tells no other of changes.
func OpenSQLite(ctx context.Context, path string) (_ *Store, err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600) // SQLite would let anyone read it
	if err != nil {
		return nil, err
	}
	_ = file.Close() // nothing was written
	defer func() {
		if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) {
			err = fmt.Errorf("%w; restore %s from a backup, or move that folder aside and have the machines join again", err, filepath.Dir(path))
		}
	}()
	s := &Store{changed: map[string]chan struct{}{}, engine: engine{
		marker: "?", serial: "INTEGER PRIMARY KEY AUTOINCREMENT", among: "IN (SELECT value FROM json_each(?1))",
		byMachine: "INDEXED BY requests_closed_by_machine",
		list: func(names []string) any {
			text, _ := json.Marshal(names) // they are strings
			return string(text)
		},
	}}
	if s.writer, err = connectSQLite(path, 1, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"); err != nil {
		return nil, err
	}
	if s.reader, err = connectSQLite(path, 4, "PRAGMA query_only = ON"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	if err := s.migrate(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("the hub's database %s: %w", path, err)
	}
	return s, nil
}

func connectSQLite(path string, connections int, pragmas string) (*sql.DB, error) {
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "_txlock=immediate"}
	name.RawQuery += "&modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20") // so that its journal is private too
	db, err := driver.Open(name.String(), func(c *sqlite3.Conn) error {
		return errors.Join(c.BusyTimeout(20*time.Second), c.Exec(pragmas))
	})
	if err == nil {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	return db, err
}
