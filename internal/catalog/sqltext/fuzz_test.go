package sqltext

import (
	"slices"
	"strings"
	"testing"
)

// What is in a string or a comment does nothing, and hides nothing that follows it.
func FuzzStatements(f *testing.F) {
	for _, seed := range []string{`with a as (delete from t) select E'\'', $x$;$x$ /* /* */ */`, "copy t from stdin;\n1\n\\.\n\\i a", "delimiter //\n.read [a]\n/*!1 drop */ `b` #c",
		"alter table c attach partition d; create table e (n references c (id) on delete set null) inherits (a, b)",
		"create trigger t after update on a; create rule r as on insert to b; update c set id = (1), n = f(2) where"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range []Dialect{Postgres, MySQL, SQLite} {
			if all := slices.Collect(Statements("drop table a;"+text, d)); all[0].Kind != Destroys {
				t.Errorf("in dialect %d, the first statement is %v", d, all[0])
			}
			if got := claimed("delete from a", "create table b (n references a);"+text, d); !strings.Contains(got, "a-") || !strings.Contains(got, "b-") {
				t.Errorf("in dialect %d, a deletion claims %q", d, got)
			}
			if got := claimed("delete from a;"+text, "", d); !strings.Contains(got, "a-") {
				t.Errorf("in dialect %d, the statements claim %q", d, got)
			}
			quoted := strings.ReplaceAll(text, "'", "''")
			if d&Escapes != 0 {
				quoted = strings.ReplaceAll(quoted, `\`, `\\`)
			}
			comment := strings.NewReplacer("\n", " ", "\r", " ").Replace(text)
			all := slices.Collect(Statements("select '"+quoted+"' -- "+comment+"\n; drop table a", d))
			if len(all) != 2 || all[0].Kind > Unreadable || all[1].Kind != Destroys {
				t.Errorf("in dialect %d, it was read as %v", d, all)
			}
		}
	})
}
