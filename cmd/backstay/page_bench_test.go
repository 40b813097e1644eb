//go:build unix

package main

import (
	"fmt"
	"testing"

	"backstay/internal/testbed"
)

// growLedger makes one real entry, and copies it until there are count, five seconds apart and in runs of a given length. It adds as many audit events.
func growLedger(b *testing.B, h *testbed.Home, count, run int) {
	_, err := openLedger(b, h).Exec(fmt.Sprintf(`
		CREATE TEMP TABLE numbers AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < %d)
			SELECT n, (%[1]d + 1 - n) * 5000000000 AS ago FROM up;
		INSERT INTO entries (kind, workspace, dir, command, agent, session, asked, effects, started, before, reverts, ended, after, summary)
			SELECT kind, workspace, dir, command || ' # ' || n, 'claude', n / %[2]d, asked, effects, started - ago, before, reverts, ended - ago, after, summary
			FROM numbers, (SELECT * FROM entries WHERE id = 1);
		INSERT OR IGNORE INTO entry_places SELECT place, id FROM entries, (SELECT place FROM entry_places WHERE entry = 1);
		INSERT INTO audit (event, hash) SELECT event, hash FROM numbers, (SELECT * FROM audit LIMIT 1)`, count-1, run))
	testbed.Check(b, err)
}

func BenchmarkPage(b *testing.B) {
	s := newSite(b)
	growLedger(b, s.Home, 10_000, 2500)
	for i := range 10 {
		s.hold(fmt.Sprint(dropNamespace, i))
		s.provisional(fmt.Sprint(restartApp, i), stopApp, "--confirm-within", "1h")
	}
	for i := range 100 {
		builtCrate(s.Home, fmt.Sprint("~/code/app", i), 2020)
	}
	v := s.visit(s.Path("~/code"))
	v.awaitDisk("app99")
	for _, view := range [][2]string{
		{"waiting", "/"}, {"timeline", "/timeline"}, {"changes", "/timeline/c-5000"}, {"undo", "/timeline/c-5000/undo"}, {"disk", "/disk"},
	} {
		b.Run(view[0], func(b *testing.B) {
			v.t = b
			for b.Loop() {
				v.get(view[1])
			}
		})
	}
}
