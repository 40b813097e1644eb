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
	want := []Statement{{Destroys, "drop the table shop.orders"}, {Destroys, "delete rows from users"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
