package effect

import "testing"

func TestFold(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"Notes/PLAN.txt", "notes/plan.TXT", true},
		{"caf\u00e9", "cafe\u0301", true},
		{"CAF\u00c9", "cafe\u0301", true},
		{"\u03a3", "\u03c2", true},
		{"cafe", "caf\u00e9", false},
		{"plan", "plan ", false},
	} {
		if same := Fold(c.a) == Fold(c.b); same != c.same || SameName(c.a, c.b) != (same && FoldsNames) {
			t.Errorf("%+q and %+q: folded alike = %t, the same name = %t", c.a, c.b, same, SameName(c.a, c.b))
		}
	}
}
