//go:build peers && unix

package mysql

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
	rounds    = flag.Int("mysql.n", 6, "rounds of the property test")
	firstSeed = flag.Uint64("mysql.seed", 1, "the seed of its first round")
)

// A round makes random tables. Each has the columns id, a and b, and most have id as their key.
type round struct{ resourcetest.Random }

func (r round) column() (kind string, value func() string) {
	all := [][]string{
		{"text", "''", `'tab\t, line\n, return\r, \0, \' and \\'`, `'\\N'`, `'\\D'`, "'é☃😀'", "'a '", "'A'"},
		{"varchar(9) CHARACTER SET latin1", "'é'", "''"},
		{"varchar(9) CHARACTER SET utf16", "'☃'", `'\\'`},
		{"varchar(9) CHARACTER SET sjis", "'表'", `'\\'`},
		{"double", "0.1", "1e-300", "-1.7976931348623157e308"},
		{"float", "0.1", "16777215", "1.2345678e-30"},
		{"decimal(30, 10)", "1.0", "-12345678901234567890.0123456789"},
		{"bigint unsigned", "0", "18446744073709551615"},
		{"int(5) zerofill", "0", "42"},
		{"json", `'{"a":  1, "é": "\\"\\n"}'`, "'null'"},
		{"blob", "0x00ff5c27", "''", "0xe25c", "0xf027"},
		{"binary(3)", "0x00", "0xff0a"},
		{"bit(64)", "0", "0xffffffffffffffff"},
		{"timestamp(3) NULL", "'2001-02-03 04:05:06.789'", "'0000-00-00'"},
		{"datetime", "'1000-01-01'", "'2020-00-00'"},
		{"time(6)", "'-838:59:59'", "'00:00:00.000001'"},
		{"year", "0", "2000"},
		{"enum('1', '0', 'é')", "'0'", "'é'", "'none'"},
		{"set('x', 'y')", "''", "'x,y'"},
		{"geometry", "Point(1, 2)", "ST_GeomFromText('LINESTRING(0 0, 0.1 9)')"},
	}
	chosen := all[r.IntN(len(all))]
	return chosen[0], func() string { return r.Pick(append(chosen[1:], "NULL")...) }
}

// table returns the scripts that make a table, harm it, and write to it later. The parent is a table with a key, or "".
func (r round) table(name, parent string) (setup, harm, later string, canBeParent bool) {
	key, engine := r.Pick("", "PRIMARY KEY", "PRIMARY KEY", "AUTO_INCREMENT PRIMARY KEY"), r.Pick("InnoDB", "InnoDB", "InnoDB", "MyISAM")
	kindA, a := r.column()
	kindB, b := r.column()
	setup = fmt.Sprintf("CREATE TABLE @ (a %s, id int %s, b %s, up int%s) ENGINE = %s;", kindA, key, kindB, r.Pick("", ", g int AS (up * 2) VIRTUAL"), engine)
	for id := range r.IntN(12) {
		for range 1 + r.IntN(2)*map[string]int{"": 1}[key] {
			setup += fmt.Sprintf("INSERT INTO @ (a, id, b) VALUES (%s, %d, %s);", a(), id, b())
		}
	}
	if parent != "" && engine == "InnoDB" && r.IntN(2) == 0 {
		setup += "UPDATE @ SET up = (SELECT min(id) FROM " + parent + "); ALTER TABLE @ ADD FOREIGN KEY (up) REFERENCES " + parent + " (id) ON DELETE CASCADE;"
	}
	setup += r.Pick("", "CREATE INDEX by_id ON @ (id);", "ALTER TABLE @ COMMENT 'kept';", "CREATE VIEW @_view AS SELECT id, a FROM @;",
		"CREATE TRIGGER @_came AFTER INSERT ON @ FOR EACH ROW INSERT INTO log VALUES (NEW.id); CREATE TRIGGER @_went AFTER DELETE ON @ FOR EACH ROW INSERT INTO log VALUES (-1);")
	const unchecked = "SET foreign_key_checks = 0; %s; SET foreign_key_checks = 1;"
	for i := range r.IntN(3) {
		harm += r.Pick(
			fmt.Sprintf("DELETE FROM @ WHERE id %% 3 = %d;", r.IntN(3)), fmt.Sprintf("UPDATE @ SET a = %s WHERE id < %d;", a(), r.IntN(12)),
			fmt.Sprintf("INSERT INTO @ (a, id, b) VALUES (%s, %d, %s);", a(), 20+i, b()), "UPDATE IGNORE @ SET id = id + 100 WHERE id < 4;",
			fmt.Sprintf(unchecked, "TRUNCATE @"), "OPTIMIZE TABLE @;")
	}
	later = r.Pick("", fmt.Sprintf("INSERT INTO @ (id, b) VALUES (999, %s);", b()))
	switch r.IntN(8) {
	case 0:
		harm, later = harm+r.Pick(fmt.Sprintf(unchecked, "DROP TABLE @"), "RENAME TABLE @ TO @_old;", "ALTER TABLE @ ADD c int DEFAULT 1;", "ALTER TABLE @ MODIFY b blob;"), ""
	case 1:
		harm += r.Pick("ALTER TABLE @ DROP a;", "CREATE INDEX more ON @ (id, up);", "ALTER TABLE @ ADD c int FIRST;")
	}
	named := strings.NewReplacer("@", name).Replace
	return named(setup), named(harm), named(later), key != "" && engine == "InnoDB"
}

// The oracle is the database made anew, with only the later writes.
func leavesOnlyLaterWork(t *testing.T, server *testbed.MySQL) {
	const lenient = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';"
	b, changed := newBench(t, server, ""), 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*rounds); seed++ {
		r := round{resourcetest.Seeded(seed)}
		setup, harm, later, parent := lenient+"CREATE TABLE log (n int);", lenient, "", ""
		for i := range 1 + r.IntN(4) {
			name := fmt.Sprint("t", i)
			s, h, l, canBeParent := r.table(name, parent)
			if setup, harm, later = setup+s, harm+h, later+l; canBeParent {
				parent = name
			}
		}
		if r.IntN(12) == 0 {
			harm, later = harm+"DROP DATABASE shop;", ""
		}
		b.reset(setup + later)
		wanted := b.dump()
		b.reset(setup)
		if b.change(harm) != "" {
			changed++
		}
		if later != "" {
			b.sql(lenient + later)
		}
		story := fmt.Sprintf("seed %d, after %s\nand %s\nand then %s", seed, setup, harm, cmp.Or(later, "nothing"))
		resourcetest.Want(t, story, b.Undo(false), "")
		resourcetest.Want(t, story, b.dump(), wanted)
	}
	if t.Logf("%d of %d rounds changed something", changed, *rounds); changed < *rounds/2 {
		t.Error("that is too few")
	}
}
