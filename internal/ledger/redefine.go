package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A definition is a row of SQLite's schema: that of a table, an index or a trigger.
type definition row

func (d definition) isTable() bool { return d[0] == "table" }
func (d definition) name() string  { return row(d).text(1) }
func (d definition) root() any     { return d[3] }
func (d definition) sql() string   { return row(d).text(4) }

// matches is true even if one of the two is damaged in its name or in its text.
func (d definition) matches(other definition) bool {
	return d.name() == other.name() || d.sql() != "" && d.sql() == other.sql()
}

// definitions returns those that can be read.
func (s scratch) definitions() (all []definition, err error) {
	_, err = s.readAround("sqlite_schema", func(r row) error {
		all = append(all, definition(r))
		return nil
	})
	return all, err
}

// redefine has a damaged ledger read by sound definitions, and never commits that. Only where each table begins is taken from its own.
// One whose row is lost begins where it does in a new ledger, if all the others do.
func (s scratch) redefine(sound []definition) error {
	found, err := s.definitions()
	if err != nil {
		return err
	}
	roots, laidOutAsNew := map[string]any{}, len(found) > 0
	for _, d := range found {
		if i := slices.IndexFunc(sound, d.matches); i >= 0 {
			roots[sound[i].name()], laidOutAsNew = d.root(), laidOutAsNew && d.root() == sound[i].root()
		} else if d.isTable() && !strings.HasPrefix(d.name(), "sqlite_") {
			return fmt.Errorf("%w: its format has no table %q", sqlite3.NOTADB, d.name())
		}
	}
	if err := s.Exec("BEGIN; DELETE FROM sqlite_schema"); err != nil {
		return err
	}
	for _, d := range sound {
		root, isKnown := roots[d.name()]
		if laidOutAsNew {
			root, isKnown = d.root(), true
		}
		if !isKnown {
			continue
		} else if err := s.run("INSERT INTO sqlite_schema VALUES (?, ?, ?, ?, ?)", d[0], d[1], d[2], root, d[4]); err != nil {
			return err
		}
	}
	return s.Exec("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON")
}
