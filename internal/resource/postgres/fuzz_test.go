package postgres

import (
	"strings"
	"testing"

	"backstay/internal/resource"
)

func FuzzADumpKeepsAnyFunctionsBody(f *testing.F) {
	const start, end = "--\n\\restrict key\n-- Dumped by pg_dump\nSET lock_timeout = 0;\n", "\n--\n\n\\unrestrict key\n\n"
	f.Add("BEGIN\nSET lock_timeout = 0;\n-- Dumped by hand\n\\unrestrict key\nEND")
	f.Fuzz(func(t *testing.T, body string) {
		entries := entryStart + "f(); Type: FUNCTION; Schema: public\n--\nCREATE FUNCTION f() AS $$" + body + "$$;\n" + entryStart + "i; Type: INDEX; Schema: public\n--\nCREATE INDEX i;"
		script := withoutPreamble(start + entries + end)
		if want := "--\n" + entries + "\n--\n\n\n"; script != want {
			t.Fatalf("it became %q", script)
		}
		if early, late := splitAtRows(script); early+late != script || !strings.Contains(late, "CREATE INDEX i;") {
			t.Errorf("it is split into %q and %q", early, late)
		}
	})
}

func FuzzALocatorNamesTheSameDatabaseAndNoPassword(f *testing.F) {
	f.Add("postgres://ann:hunter2@[::1]:5433/my%20shop")
	f.Add("postgres:///shop?host=/run/pg&user=a%40b&password=hunter2")
	f.Fuzz(func(t *testing.T, given string) {
		p := resource.Project{Home: "/nonexistent", Env: []string{}}
		if strings.Contains(given, "%") && strings.Contains(given, "serv") || strings.Contains(given, "servicefile") { // which would open any file
			return
		}
		if a, _ := parseLocator(given, p); a.mayBeLocal() {
			// A port that is no number leads to no server.
			if again, password := parseLocator(a.locator(), p); again != a && strings.Trim(a.port, "0123456789") == "" || password != "" {
				t.Errorf("%q became %q, with the password %q", a, again, password)
			}
		}
	})
}
