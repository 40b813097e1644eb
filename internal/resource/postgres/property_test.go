//go:build peers && unix

package postgres

import (
	"cmp"
	"flag"
	"fmt"
	"strings"
	"testing"

	"backstay/internal/resource/resourcetest"
	"backstay/internal/testbed"
)

var (
	rounds    = flag.Int("postgres.n", 3, "rounds of the property test")
	firstSeed = flag.Uint64("postgres.seed", 1, "the seed of its first round")
)

// A round makes random tables. Each has the columns id, a and b, and most have id as their key.
type round struct{ resourcetest.Random }

func (r round) column() (kind string, value func() string) {
	all := [][]string{
		{"text", "''", `E'tab\t, line\n, return\r and \\.'`, "'\\N'", "'é☃'"},
		{"float8", "0.1", "'NaN'", "1e-300", "'-0'"},
		{"numeric", "1.0", "1.00", "-7"},
		{"json", `'{"a":  1}'`, "'null'"},
		{"bytea", `'\x00ff'`, "''"},
		{"timestamptz", "'2001-02-03 04:05:06.789+05'", "'infinity'"},
		{"int[]", "'{1,NULL}'", "'{}'"},
		{"point", "'(1,2)'", "'(0.1,0)'"},
	}
	chosen := all[r.IntN(len(all))]
	return chosen[0], func() string { return r.Pick(append(chosen[1:], "NULL")...) }
}

// table returns the scripts that make a table, harm it, and write to it later.
func (r round) table(name string) (setup, harm, later string) {
	keyed := r.IntN(4) > 0
	kindA, a := r.column()
	kindB, b := r.column()
	setup = fmt.Sprintf("CREATE TABLE %s (a %s, id int %s, b %s);", name, kindA, map[bool]string{true: "PRIMARY KEY"}[keyed], kindB)
	for id := range r.IntN(12) {
		for range 1 + r.IntN(2)*map[bool]int{false: 1}[keyed] {
			setup += fmt.Sprintf("INSERT INTO @ VALUES (%s, %d, %s);", a(), id, b())
		}
	}
	setup += r.Pick("", "CREATE INDEX ON @ (id);", "ALTER TABLE @ ADD CHECK (id >= 0);", "COMMENT ON TABLE @ IS 'kept';")
	setup += r.Pick("", "CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON @ FOR EACH ROW EXECUTE FUNCTION note();")
	if keyed {
		setup += r.Pick("", "CREATE TABLE @_parts (id serial UNIQUE DEFERRABLE, whole int REFERENCES @ ON DELETE CASCADE ON UPDATE CASCADE); INSERT INTO @_parts (whole) SELECT id FROM @ ORDER BY id;")
	}
	for i := range r.IntN(3) {
		harm += r.Pick(
			fmt.Sprintf("DELETE FROM @ WHERE id %% 3 = %d;", r.IntN(3)), fmt.Sprintf("UPDATE @ SET a = %s WHERE id < %d;", a(), r.IntN(12)),
			fmt.Sprintf("INSERT INTO @ VALUES (%s, %d, %s);", a(), 20+i, b()), "UPDATE @ SET id = id + 100 WHERE id < 4;", "TRUNCATE @ CASCADE;", "VACUUM FULL @;")
	}
	later = r.Pick("", fmt.Sprintf("INSERT INTO @ (id, b) VALUES (999, %s);", b()))
	switch r.IntN(10) {
	case 0:
		harm, later = harm+r.Pick("DROP TABLE @ CASCADE;", "ALTER TABLE @ RENAME TO @_old;", "ALTER TABLE @ ADD c int DEFAULT 1;", "ALTER TABLE @ ALTER id TYPE bigint;"), ""
	case 1:
		if harm += "ALTER TABLE @ DROP a;"; !keyed {
			later = ""
		}
	}
	named := strings.NewReplacer("@", name).Replace
	return named(setup), named(harm), named(later)
}

// The oracle is a twin of the database, which gets only the later writes.
func leavesOnlyLaterWork(t *testing.T, server *testbed.PostgreSQL, role string) {
	const empty = "SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE notes (what text);" +
		"CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.notes VALUES (concat(TG_OP, OLD.id, NEW.id)); RETURN NULL; END $$;"
	b := newBench(t, server, role, "CREATE DATABASE twin")
	changed := 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*rounds); seed++ {
		r := round{resourcetest.Seeded(seed)}
		setup, harm, later := empty, "", ""
		for i := range 1 + r.IntN(4) {
			s, h, l := r.table(fmt.Sprint("t", i))
			setup, harm, later = setup+s, harm+h, later+l
		}
		b.sql(setup)
		if b.Records = nil; b.change(harm) != "" {
			changed++
		}
		b.sql(later)
		b.server.SQL("twin", "SET ROLE "+role+";"+setup+later)
		story := fmt.Sprintf("seed %d, after %s and then %s", seed, harm, cmp.Or(later, "nothing"))
		resourcetest.Want(t, story, b.Undo(false), "")
		resourcetest.Want(t, story, b.server.Dump(b.name), b.server.Dump("twin"))
		if done := seed - *firstSeed + 1; done%100 == 0 {
			t.Logf("%d rounds have passed", done)
		}
	}
	if t.Logf("%d of %d rounds changed something", changed, *rounds); changed < *rounds/2 {
		t.Error("that is too few")
	}
}
