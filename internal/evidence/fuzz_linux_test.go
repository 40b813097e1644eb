package evidence

import (
	"slices"
	"strings"
	"testing"
)

func FuzzNoNameConfusesWhatProcSays(f *testing.F) {
	f.Add("a) S 9 (b\n/c")
	f.Fuzz(func(t *testing.T, name string) {
		var p Process
		if err := p.readStat("7 (" + name + ") S 42 7 7 0\n"); err != nil || p.Name != name || p.parent != 42 {
			t.Errorf("the process is %+v, %v", p, err)
		}
		// The kernel escapes a line break, and leaves a backslash as it is.
		p.readMaps("00-10 r--p 00 08:01 5   /" + strings.ReplaceAll(name, "\n", `\012`) + "\n10-20 rw-p 00 00:00 0   [heap]\n")
		if !slices.Contains(p.Files, "/"+name) && !strings.Contains(name, `\012`) {
			t.Errorf("it maps %q", p.Files)
		}
	})
}
