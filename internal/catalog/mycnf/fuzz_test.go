package mycnf

import (
	"cmp"
	"strings"
	"testing"
)

func FuzzNothingEarlierChangesAQuotedValue(f *testing.F) {
	f.Add("[mysqld]\n!include my.cnf\n!includedir .\nhost='", ` "a" #b\s`)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, earlier, value string) {
		text := earlier + "\n[Client]\r\n loose_Password = \"" + escape.Replace(value) + "\" # a comment\r\n"
		files := Files{
			Read: func(path string) (string, bool) { return map[string]string{"my.cnf": text}[path], true },
			Glob: func(string) []string { return []string{"my.cnf"} },
		}
		options, complete := files.Options("my.cnf")
		if got := Value(options, []string{"client"}, "password", "none"); got != cmp.Or(value, "none") || !complete {
			t.Errorf("it is read as %q", got)
		}
	})
}
