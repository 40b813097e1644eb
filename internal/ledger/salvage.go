package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// derived tables are made again from the store, or by the next look at a resource.
var derived = []string{"entry_files", "entries_unlisted", "latest_records"}

// A salvager copies the rows of a damaged ledger to a sound one of the same format.
type salvager struct {
	damaged, sound scratch
	lost           []string
}

// salvage fills an empty database from the ledger at path, and describes what it had to leave out.
func salvage(ctx context.Context, path string, sound scratch) (lost []string, err error) {
	damaged, err := openScratch(ctx, uriOf(path, "_pragma=writable_schema(1)"))
	if err != nil {
		return nil, err
	}
	defer damaged.Close()
	version, err := damaged.number("PRAGMA user_version")
	if err != nil {
		return nil, err
	} else if version < firstVersion || version > int64(latestVersion) {
		return nil, fmt.Errorf("%w: it claims to have format %d", sqlite3.NOTADB, version)
	} else if err := sound.upgrade(0, int(version)); err != nil {
		return nil, err
	}
	s := salvager{damaged, sound, []string{}}
	if err := s.copyTables(); err != nil {
		return nil, err
	} else if err := sound.upgrade(int(version), latestVersion); err != nil {
		return nil, err
	}
	return slices.Compact(s.lost), sound.Exec("INSERT OR IGNORE INTO entries_unlisted SELECT id FROM entries WHERE ended != 0")
}

func (s *salvager) copyTables() error {
	all, err := s.sound.definitions()
	if err != nil {
		return err
	} else if err := s.damaged.redefine(all); err != nil {
		return err
	}
	// The counters come first, since a row that is added before its table's counter makes another.
	const counters = "sqlite_sequence"
	err = cmp.Or(s.sound.Exec("BEGIN"), s.copyTable(counters))
	for _, d := range all {
		if err == nil && d.isTable() && d.name() != counters && !slices.Contains(derived, d.name()) {
			err = s.copyTable(d.name())
		}
	}
	if err != nil {
		return err
	}
	return s.sound.Exec("COMMIT")
}

func (s *salvager) copyTable(table string) error {
	columns, err := s.sound.names("SELECT name FROM pragma_table_info(?)", table)
	if err != nil {
		return err
	}
	var seen int64
	whole, err := s.damaged.readAround(table, func(r row) error {
		seen++
		return s.copyRow(table, columns, r)
	})
	// A page can hide rows with no error. They are counted in an index, if there is one and it is sound.
	if indexed, _ := s.damaged.number("SELECT count(*) FROM " + table); !whole || indexed > seen {
		s.lost = append(s.lost, "some rows of "+table)
	}
	return err
}

func (s *salvager) copyRow(table string, columns []string, r row) (err error) {
	name := nameOf(r, table)
	var replaced []string
	for i, c := range columns {
		switch shape, hasShape := shapes[column{table, c}]; {
		case !hasShape || shape.check(r[i]) == nil:
		case shape.standIn == nil:
			s.lost = append(s.lost, name)
			return nil
		default:
			if r[i], err = shape.standIn.Value(); err != nil {
				return err
			}
			replaced = append(replaced, fmt.Sprint("the ", c, " in ", name))
		}
	}
	err = s.sound.run(fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, placesFor(r)), r...)
	if errors.Is(err, sqlite3.CONSTRAINT) || errors.Is(err, sqlite3.MISMATCH) {
		replaced, err = []string{name}, nil
	}
	s.lost = append(s.lost, replaced...)
	return err
}

// nameOf names a row by its entry if it has one, and otherwise by its key.
func nameOf(r row, table string) string {
	for _, value := range r {
		if id, isNumber := value.(int64); isNumber && strings.HasPrefix(table, "entr") {
			return fmt.Sprintf("row %s of %s", EntryID(id), table)
		}
	}
	return fmt.Sprintf("row %v of %s", r[0], table)
}
