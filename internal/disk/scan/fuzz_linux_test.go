package scan

import (
	"strings"
	"testing"
)

func FuzzNoNameHidesAMount(f *testing.F) {
	f.Add("a b\\040\n\tc")
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	f.Fuzz(func(t *testing.T, name string) {
		if mounts := readMounts("36 35 98:0 / /" + escape.Replace(name) + " rw - ext4 /dev/root rw\n"); len(mounts) != 1 || !mounts["/"+name] {
			t.Errorf("the mounts are %v", mounts)
		}
	})
}
