package sqltext

import (
	"fmt"
	"strings"
	"testing"

	"backstay/internal/effect"
)

func TestAStatementClaimsTheTablesThatItWritesTo(t *testing.T) {
	for sql, want := range map[string]string{
		`delete from a where id in (select id from b for update)`:                   "",
		`truncate a; drop table b cascade; create index on a (id)`:                  "",
		`create trigger t after insert on a begin insert into b values (1); end`:    "",
		`update public."A" set n = (select max(n) from b)`:                          "updates a",
		`UPDATE a JOIN b ON a.id = b.id SET b.n = 1`:                                "updates a, updates b",
		`update or ignore a set n = 1`:                                              "updates a",
		`insert into a select * from b`:                                             "fills a",
		`insert a values (1) on duplicate key update b = 2`:                         "fills a",
		`insert or replace into a (b) values ('b')`:                                 "fills a",
		`with gone as (delete from a returning *) insert into b select * from gone`: "fills b",
		`merge into a using b on a.id = b.id when matched then update set n = 1`:    "fills a",
		`drop table a; create table a as select * from b`:                           "fills a",
		"copy a from stdin;\nb\n\\.\nupdate a set n = 1; update b set n = 1":        "fills a, updates b",
		`delete from a; call tidy()`:                                                "not known",
		`do $$ begin delete from a; end $$`:                                         "not known",
		`alter table a rename to b`:                                                 "not known",
	} {
		claim := effect.Claim{Known: true}
		for s := range Statements(sql, Postgres) {
			if s.Kind != Reads {
				claim.Join(s.Writes.Claim())
			}
		}
		var got []string
		for _, table := range []string{"a", "b"} {
			if w := claim.On(table); w != effect.Spares {
				got = append(got, fmt.Sprint(map[effect.Writing]string{effect.Updates: "updates ", effect.Fills: "fills "}[w], table))
			}
		}
		if !claim.Known {
			got = append(got, "not known")
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}
