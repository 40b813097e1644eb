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
		"Spring": {files{".env": strings.Split(large, "\n")[0], "src/main/resources/application.properties": "spring.datasource.url=mysql://a/x?" + strings.Repeat("${LARGE}", 1e5)},
			"in src/main/resources/application.properties"},
		"Compose": {files{".env": large, "compose.yaml": "#" + strings.Repeat("${LARGE}", 1e5)}, "mysql://a/x in .env"},
	} {
		p, overran := c.files.project(), false
		p.Overrun = func() { overran = true }
		if got := describe(p.InUse(Development)); !strings.Contains(got, c.want) || len(p.All()) > 1 || !overran {
			t.Errorf("%s: got %.200s, want %s; it told of the overrun: %t", name, got, c.want, overran)
		}
	}
}
