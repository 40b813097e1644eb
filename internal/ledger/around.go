package ledger

import (
	"fmt"
	"strings"
)

// readAround visits each row of a table that can be reached, once. It reads up to any damage, and then from the other end.
// What lies between two damaged places is looked up by the keys that the table's indexes have.
func (s scratch) readAround(table string, visit func(row) error) (whole bool, err error) {
	key, indexes := s.keyOf(table)
	columns, seen := strings.Join(key, ", "), map[string]bool{}
	read := func(clause string, args ...any) error {
		return s.each(fmt.Sprintf("SELECT %s, * FROM %s NOT INDEXED %s", columns, table, clause), func(r row) error {
			id := fmt.Sprint(r[:len(key)])
			if seen[id] {
				return nil
			}
			seen[id] = true
			return visit(r[len(key):])
		}, args...)
	}
	if err = read("ORDER BY " + columns); !isDamage(err) {
		return true, err
	}
	err = apartFromDamage(read("ORDER BY " + strings.Join(key, " DESC, ") + " DESC"))
	for _, index := range indexes {
		if err != nil {
			break
		}
		err = apartFromDamage(s.each(fmt.Sprintf("SELECT %s FROM %s INDEXED BY %s", columns, table, index), func(id row) error {
			if seen[fmt.Sprint(id)] {
				return nil
			}
			return apartFromDamage(read(fmt.Sprintf("WHERE (%s) = (%s)", columns, placesFor(id)), id...))
		}))
	}
	return false, err
}

// keyOf returns the columns in whose order a table is stored, and the indexes that have all of its rows.
func (s scratch) keyOf(table string) (key, indexes []string) {
	// These fail only for a table that is lost, of which reading it tells.
	key, _ = s.names("SELECT name FROM pragma_index_info(?)", table) // only a table without rowids is its own index
	indexes, _ = s.names("SELECT name FROM pragma_index_list(?) WHERE NOT partial", table)
	if key == nil {
		key = []string{"rowid"}
	}
	return key, indexes
}

func apartFromDamage(err error) error {
	if isDamage(err) {
		return nil
	}
	return err
}
