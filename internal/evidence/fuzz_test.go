package evidence

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzLsofHidesNoOpenFile(f *testing.F) {
	f.Add("p1\x00R0\x00cinit\x00\nfcwd\x00n/a\\n\x00", "a \"b\" \\ é\n")
	f.Fuzz(func(t *testing.T, earlier, name string) {
		var spelled strings.Builder
		for _, b := range []byte(name) {
			if b < ' ' || b > '~' || b == '\\' {
				fmt.Fprintf(&spelled, `\x%02x`, b)
			} else {
				spelled.WriteByte(b)
			}
		}
		all := parseLsof(earlier + "\x00\np7\x00\nf3\x00n/" + spelled.String() + "\x00\n")
		if last := all[len(all)-1]; last.PID != 7 || !slices.Equal(last.Files, []string{"/" + name}) {
			t.Errorf("the process is %+v", last)
		}
	})
}
