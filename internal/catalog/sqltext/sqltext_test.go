package sqltext

import (
	"slices"
	"strings"
	"testing"
)

func TestGravestStatement(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		sql     string
		want    Kind
	}{
		{Postgres, `select 'it''s; drop table a', "delete", t.update from t -- drop table a`, Reads},
		{Postgres, `select $x$ ; drop table a $$ $x$ /* a /* b */ drop table a */`, Reads},
		{Postgres, `select E'\'; drop table a'`, Reads},
		{Postgres, `select '\'; drop table a`, Destroys},
		{MySQL, `select '\'; drop table a' # ; drop table b`, Reads},
		{MySQL, `/*!40000 DROP DATABASE shop */;`, Destroys},
		{MySQL, `select truncate(1.5, 0), replace(a, 'b', 'c') from t\G`, Reads},
		{MySQL, `insert into t values (1) on duplicate key update a = 2`, Destroys},
		{MySQL, `replace into t values (1)`, Destroys},
		{Postgres, `select * from t for no key update; explain delete from t`, Reads},
		{Postgres, `explain analyze delete from t`, Destroys},
		{Postgres, `with gone as (delete from t returning *) select count(*) from gone`, Destroys},
		{Postgres, `create table a (b int references c on delete cascade on update cascade)`, Adds},
		{Postgres, `create or replace function f() returns void as $$ delete from t $$`, Adds},
		{Postgres, `alter table a add b int; grant select, delete on a to app`, Adds},
		{Postgres, `alter table a add b int, drop column c`, Destroys},
		{Postgres, `alter table a rename to b`, Changes},
		{Postgres, `drop index concurrently a`, Changes},
		{Postgres, `select lo_unlink(oid) from pg_largeobject_metadata`, Destroys},
		{Postgres, `select pg_catalog."lo_unlink"(5)`, Destroys},
		{Postgres, `select dblink_exec('dbname=shop', 'truncate a')`, Unreadable},
		{Postgres, `select PG_STAT_RESET()`, Changes},
		{Postgres, `select dblink, lo_unlink from a`, Reads},
		{Postgres, `drop index a cascade`, Destroys},
		{SQLServer, "drop index a on b\ndrop table b", Destroys},
		{Postgres, `do $$ begin truncate a; end $$`, Destroys},
		{Postgres, `do $$ begin execute format('drop table %I', t); end $$`, Unreadable},
		{Postgres, `select 'drop table ' || name from t \gexec`, Unreadable},
		{Postgres, "copy t from stdin;\n1\tdon't drop this\n\\.\n", Adds},
		{Postgres, "copy t from stdin;\n1\tdon't\n\\.\ndrop table t;", Destroys},
		{Postgres, "\\dt\n\\x \\\\ truncate a", Destroys},
		{Postgres, `\copy (select a from t) to 'out.csv' csv`, Exports},
		{SQLServer, "select [drop] from a\ndelete from a\ngo", Destroys},
		{SQLite, ".tables\npragma table_info(a)", Reads},
		{SQLite, ".read more.sql", Includes},
		{Postgres, strings.Repeat("$a$b /* ( \\", 1<<16), Changes},
		{Postgres, strings.Repeat(`\x `, 1<<18), Reads},
	} {
		got := Reads
		for s := range Statements(c.sql, c.dialect) {
			got = max(got, s.Kind)
		}
		if got != c.want {
			t.Errorf("%.80s: got kind %d, want %d", c.sql, got, c.want)
		}
	}
}

func TestLossesAreNamed(t *testing.T) {
	got := slices.Collect(Statements(`DROP TABLE IF EXISTS shop."orders"; delete from users where a = 'secret'`, Postgres))
	inside := Reach{Contained: true}
	want := []Statement{
		{Kind: Destroys, Text: "drop the table shop.orders", Reach: inside},
		{Kind: Destroys, Text: "delete rows from users", ByKey: true, Reach: inside},
	}
	if !slices.EqualFunc(got, want, func(a, b Statement) bool { b.Writes = a.Writes; return a == b }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRowsPickedByKeyAndReadsInDoubt(t *testing.T) {
	for sql, want := range map[string]string{
		`update a set b = 1 where id = 5`:                             "by key",
		`delete from a where "id" = 'x' and c = 2 returning *`:        "by key",
		`update a set b = 1`:                                          "",
		`update a set b = 1 where 1 = 1`:                              "",
		`update a set b = 1 where id = id`:                            "",
		`update a set b = 1 where id = 5 or true`:                     "",
		`delete from a where id > 5`:                                  "",
		`delete from a using b where c = 1`:                           "",
		`with x as (delete from b) delete from a where id = 5`:        "",
		`select count(*), lower(b) from a where c in (1, 2)`:          "",
		`with x (n) as (select 1) select * from (values (1)) as t(n)`: "",
		`select archive_orders()`:                                     "in doubt",
		`select mine.count(1)`:                                        "in doubt",
		`select "count"(1)`:                                           "in doubt",
		`begin read write`:                                            "in doubt",
		`set default_transaction_read_only = off`:                     "in doubt",
	} {
		s, got := slices.Collect(Statements(sql, Postgres))[0], ""
		if s.ByKey {
			got = "by key"
		} else if s.Doubt != "" {
			got = "in doubt"
		}
		if got != want {
			t.Errorf("%s is %q, want %q", sql, got, want)
		}
	}
}
