package sqltext

import (
	"strings"
	"testing"

	"backstay/internal/effect"
)

// claimed spells what some SQL claims of the tables a to d, whose key is id: a minus for deletions, a tilde for updates and a plus for insertions.
func claimed(sql, schema string, d Dialect) string {
	claim := effect.Claim{Known: true}
	for s := range Statements(sql, d) {
		if s.Kind != Reads {
			claim.Join(s.Writes.Claim())
		}
	}
	claim = Follow(claim, d, schema)
	var all []string
	if claim.Partial {
		all, claim.Partial = append(all, "partial"), false
	}
	for _, table := range strings.Fields("a b c d") {
		if w := claim.OnTable(table, []int{0}, func(int) string { return "id" }); w != 0 {
			all = append(all, table+[]string{"", "-", "~", "-~", "+", "-+", "~+", "-~+"}[w])
		}
	}
	return strings.Join(all, " ")
}

func TestAStatementClaimsTheTablesThatItWritesTo(t *testing.T) {
	for sql, want := range map[string]string{
		`delete from a where id in (select id from b for update)`:                    "a-",
		`delete x from a x join b using (id)`:                                        "a- b-",
		`truncate a; drop table b, c cascade; create index on d (id)`:                "a- b- c-",
		`create trigger t after insert on a execute function f(); analyze a`:         "",
		`pragma foreign_keys = on; delete from a; vacuum`:                            "a-",
		`update public."A" set n = (select max(n) from b where id = 1) where id = 2`: "a~",
		`update a set n = (select n from b where n = 1), id = 9`:                     "a-~+",
		`update a set (id, n) = (1, 2)`:                                              "partial a~",
		`UPDATE a JOIN b ON x = y SET b.n = 1`:                                       "a~ b~",
		`update or replace a set n = 1`:                                              "a-~",
		`explain analyze update a set n = 1`:                                         "a~",
		`insert into a (n) select n from b on conflict (n) do nothing`:               "a~+",
		`insert a values (1) on duplicate key update b = 2`:                          "a~+",
		`insert or replace into a (b) values ('b')`:                                  "a-~+",
		`with gone as (delete from a returning *) insert into b select * from gone`:  "a- b~+",
		`merge into a using b on x = y when matched then update set n = 1`:           "a-~+",
		`drop table a; create table a as select * from b`:                            "a-~+",
		`create table if not exists a (id int)`:                                      "a-",
		`alter table a alter n type int using n + 1`:                                 "a-~",
		"copy a from stdin;\nb\n\\.\nupdate b set n = 1":                             "a~+ b~",
		`\copy a from rows.csv csv`:                                                  "a~+",
		`alter table a add n text default 'x' references b`:                          "a-~",
		`delete from 'a'`:                   "partial",
		`delete from "a""b"`:                "partial",
		`delete from "a.b"`:                 "partial",
		`delete from a where archive(id)`:   "partial a-",
		`delete from a; call tidy()`:        "partial a-",
		`do $$ begin delete from a; end $$`: "partial",
		`alter table a rename to e`:         "partial a-~",
	} {
		if got := claimed(sql, "", Postgres); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestAClaimFollowsTheSchema(t *testing.T) {
	const (
		keys = `CREATE TABLE IF NOT EXISTS c (id int, b int REFERENCES b ON DELETE SET NULL, d int REFERENCES d (x, y), n int);
			ALTER TABLE ONLY public.b ADD CONSTRAINT k FOREIGN KEY (a) REFERENCES public.a(id) ON UPDATE CASCADE ON DELETE CASCADE;`
		parts = `ALTER TABLE ONLY public.a ATTACH PARTITION public.b FOR VALUES IN (1); CREATE TABLE d (n int) INHERITS (public.e, public.c);`
		code  = "CREATE FUNCTION f() RETURNS trigger AS $$ create view b as select 1 $$; CREATE TRIGGER t AFTER UPDATE OF n ON public.a EXECUTE FUNCTION f();" +
			"CREATE DEFINER=`me`@`%` VIEW `c` AS select 1; CREATE RULE r AS ON INSERT TO public.d DO NOTHING"
	)
	for _, c := range [][3]string{
		{keys, "delete from a", "a- b- c-~"},
		{keys, "truncate d", "c- d-"},
		{keys, "update a set n = 1; insert into d values (1)", "a~ d~+"},
		{keys, "update a set id = 1", "a-~+ b-~+ c-~+"},
		{parts, "update a set n = 1; delete from c", "a~ b~ c- d-"},
		{code, "delete from a; delete from b", "a- b-"},
		{code, "update a set n = 1", "partial a~"},
		{code, "delete from c", "partial c-"},
		{code, "insert into d values (1)", "partial d~+"},
	} {
		if got := claimed(c[1], c[0], Postgres); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[1], got, c[2])
		}
	}
}
