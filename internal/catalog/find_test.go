package catalog

import (
	"fmt"
	"os"
	"testing"

	"backstay/internal/testbed"
)

func TestFind(t *testing.T) {
	newHome(t).check([]check{
		{"find . -name '*.js' -exec grep -l x {} + | head", ""},
		{"find . -name '*.pyc' -delete", ""},
		{"find . -iname 'A.*' -delete", "delete src/a.js"},
		{"find src -type f ! -mtime +3 ! -name 'b*' -delete", "delete src/a.js"},
		{"find . -type d -delete", ""},
		{"find data -delete", "delete data, delete data/rows.csv"},
		{`find . -path ./src -prune -o \( -name '*.js' -o -name '*.csv' \) -exec rm {} \;`, "delete data/rows.csv"},
		{"find . -maxdepth 1 -mindepth 1 -type d -exec rm -r {} +", "delete src, delete data"},
		{`find src -name a.js -execdir touch new \;`, "create src/new"},
		{`find . -name none -exec rm -r {} data \;`, "delete data"},
		{`find data -type f -exec cp {} {}.bak \;`, "overwrite data/rows.csv.bak, overwrite data/rows.csv.bak.bak"},
		{"find src -fprint list", "overwrite list"},
		{"find src -type f -print0 | xargs -0 rm", "delete src/a.js, delete src/b.js"},
		{`find src -type f -print0 | while IFS= read -r -d '' f; do rm "$f"; done`, "delete src/a.js, delete src/b.js"},
		{`find "$WHERE" -delete`, "delete unresolved"},
		{"fd -e csv -x rm", "delete data/rows.csv"},
		{"fd a.js src -x cp {} {.}.ts", "overwrite src/a.ts"},
		{"printf 'README.md' | find -files0-from - -delete", "delete README.md"},
	})
}

func TestFindSumsUpManyMatches(t *testing.T) {
	h := newHome(t)
	for i := range manyNames + 1 {
		h.put(fmt.Sprintf("logs/%d.log", i), "")
	}
	h.check([]check{
		{"find . -name src -prune -o -name '*.log' -exec rm {} +", "delete within . (*.log)"},
		{"find logs ! -name '*.gz' -delete", "delete within logs"},
	})
}

func TestXargs(t *testing.T) {
	newHome(t).check([]check{
		{"find . | xargs wc -l", ""},
		{`echo "a 'b c'" | xargs rm`, "delete a, delete b c"},
		{"ls src | xargs -I % cp src/% data/%", "overwrite data/a.js, overwrite data/b.js"},
		{"echo a b c d | xargs -n2 cp", "overwrite b, overwrite d"},
		{"printf a,b | xargs -d, rm", "delete a, delete b"},
		{"find src -name 'a*' | xargs grep -l x | xargs sed -i d", "overwrite src/a.js"},
		{"ps | xargs rm", "delete unresolved"},
		{"parallel -j2 'rm -r {}' ::: src data", "delete src, delete data"},
	})
}

func TestFindFollowsTheSymlinksThatItIsToldTo(t *testing.T) {
	h := newHome(t)
	testbed.Check(t, os.Symlink("../data", h.dir+"/app/src/link"))
	h.check([]check{
		{"find -H src -type l -delete", "delete src/link"},
		{"find -L -P src -type l -delete", "delete src/link"},
		{"find -L src -type l -delete", ""},
		{"find -H src -name rows.csv -delete", ""},
		{"find -H src/link -name rows.csv -delete", "delete data/rows.csv"},
	})
}
