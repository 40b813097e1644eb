package datasource

import (
	"strings"
	"testing"
)

// Each would take a terabyte, or a hundred gigabytes.
func TestReferencesCannotFillMemory(t *testing.T) {
	large := "LARGE=" + strings.Repeat("x", 1e6) + "\nDATABASE_URL=mysql://a/x"
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"a .env": {files{".env": "A=x\n" + strings.Repeat("A=$A$A\n", 40) + "DATABASE_URL=mysql://a/x"}, "mysql://a/x in .env"},
		"code": {files{"knexfile.js": "a = 'x'\n" + strings.Repeat("a = `${a}${a}`\n", 40) + "x = { client: 'pg', connection: { host: a } }"},
			"<nil> in knexfile.js"},
		"Rails": {files{".env": large, "Gemfile": "dotenv", "config/database.yml": "development:\n  adapter: mysql2\n#" + strings.Repeat("<%=LARGE%>", 1e5)},
			"mysql://a/x in .env"},
		"Compose": {files{".env": large, "compose.yaml": "#" + strings.Repeat("${LARGE}", 1e5)}, "mysql://a/x in .env"},
	} {
		p := c.files.project()
		if got := describe(p.InUse(Development)); !strings.Contains(got, c.want) || len(p.All()) > 1 {
			t.Errorf("%s: got %.200s, want %s", name, got, c.want)
		}
	}
}
