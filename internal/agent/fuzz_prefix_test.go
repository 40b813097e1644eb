package agent

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzACommandIsFoundInItsClientsScript(f *testing.F) {
	f.Add("eval 'rm a' \"$b\" \\\n| cat # ~ {a,b}\r\n")
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") { // no event or argument can hold that
			return
		}
		script := "source snapshot && eval '" + strings.ReplaceAll(line, "'", `'"'"'`) + "' < /dev/null && pwd -P >| cwd"
		if got := ReadScript(script, nil).command(); strings.ReplaceAll(got, "\r", "") != strings.ReplaceAll(line, "\r", "") { // an order is found by its letters
			t.Errorf("it is read as %q", got)
		}
	})
}
