package sqlite

import (
	"cmp"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"backstay/internal/testbed"
)

func FuzzARowIsReadBackAsItIsWritten(f *testing.F) {
	db, err := sqlite3.Open(":memory:")
	testbed.Check(f, err)
	defer db.Close()
	f.Add(int64(-1<<63), 1e-320, "a\t\r\n\x00\xff", []byte{})
	f.Fuzz(func(t *testing.T, integer int64, fraction float64, text string, blob []byte) {
		// Each value is followed by SQLite's own account of it.
		row, _, err := db.Prepare("SELECT ?1, ?2, ?3, ?4, ?5, quote(?1) || quote(?2) || typeof(?3) || hex(?3) || quote(?4) || quote(?5)")
		testbed.Check(t, err)
		defer row.Close()
		testbed.Check(t, cmp.Or(row.BindInt64(1, integer), row.BindFloat(2, fraction), row.BindText(3, text), row.BindBlob(4, blob), row.BindNull(5)))
		row.Step()
		line, want := string(appendRow(nil, row, 5)), row.ColumnText(5)
		testbed.Check(t, cmp.Or(row.Reset(), row.ClearBindings(), bind(row, line)))
		if row.Step(); row.ColumnText(5) != want || want == "" || strings.ContainsAny(line, "\r\n") {
			t.Errorf("through %q, %s became %s", line, want, row.ColumnText(5))
		}
	})
}
