package ledger

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A scratch is a database that nobody else uses. Its values keep the types that SQLite has for them.
type scratch struct{ *sqlite3.Conn }

type row []any

func (r row) text(i int) string {
	text, _ := r[i].(string)
	return text
}

// placesFor returns as many of SQL's parameters as a row has values.
func placesFor(r row) string { return "?" + strings.Repeat(", ?", len(r)-1) }

// openScratch opens the database with some name. The empty name is that of a new one, which is gone once it is closed.
func openScratch(ctx context.Context, name string) (scratch, error) {
	conn, err := sqlite3.OpenContext(ctx, name)
	if err == nil {
		conn.SetInterrupt(ctx)
	}
	return scratch{conn}, err
}

// upgrade brings a ledger from one format to another. An empty one has format 0.
func (s scratch) upgrade(from, to int) error {
	steps, err := stepsFrom(from)
	if err != nil {
		return err
	}
	return s.Exec(strings.Join(steps[:len(steps)-(latestVersion-to)], "") + fmt.Sprint("PRAGMA user_version = ", to))
}

// each runs a statement, and visits its rows until there is an error.
func (s scratch) each(query string, visit func(row) error, args ...any) error {
	stmt, _, err := s.Prepare(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for i, arg := range args {
		err = cmp.Or(err, bind(stmt, i+1, arg))
	}
	for err == nil && stmt.Step() {
		r := make(row, stmt.ColumnCount())
		if err = stmt.Columns(r...); err == nil {
			err = visit(r)
		}
	}
	return cmp.Or(err, stmt.Err())
}

func (s scratch) run(statement string, args ...any) error {
	return s.each(statement, func(row) error { return nil }, args...)
}

// names runs a query that gives one column of text.
func (s scratch) names(query string, args ...any) (all []string, err error) {
	err = s.each(query, func(r row) error {
		all = append(all, r.text(0))
		return nil
	}, args...)
	return all, err
}

// number runs a query that gives one integer.
func (s scratch) number(query string) (n int64, err error) {
	err = s.each(query, func(r row) error {
		n, _ = r[0].(int64)
		return nil
	})
	return n, err
}

func bind(stmt *sqlite3.Stmt, place int, value any) error {
	switch v := value.(type) {
	case int64:
		return stmt.BindInt64(place, v)
	case float64:
		return stmt.BindFloat(place, v)
	case string:
		return stmt.BindText(place, v)
	case []byte:
		return stmt.BindBlob(place, append([]byte{}, v...)) // an empty one is read as nil, which would bind as NULL
	}
	return stmt.BindNull(place)
}
