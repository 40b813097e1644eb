package regenerable

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"backstay/internal/testbed"
)

func FuzzPipsRecordVouchesOnlyForWhatItLists(f *testing.F) {
	const site = "lib/py/site-packages/"
	dir := filepath.Join(days{"pyproject.toml": 0, ".venv/pyvenv.cfg": 0, ".venv/" + site + "a-1.dist-info/RECORD": 0}.make(f), ".venv")
	f.Add("mine.py")
	f.Add("a/x\nmine.py,y")
	f.Add(`mine.py",`)
	f.Fuzz(func(t *testing.T, listed string) {
		var record strings.Builder
		testbed.Check(t, csv.NewWriter(&record).WriteAll([][]string{{listed, "sha256=a", "1"}}))
		testbed.Check(t, os.WriteFile(filepath.Join(dir, site, "a-1.dist-info/RECORD"), []byte(record.String()), 0o644))
		made := Prove(dir).Judge(File{site + "mine.py", 0o644, time.Now().Add(-time.Hour)}) == Made
		if made && path.Clean(site+listed) != site+"mine.py" || !made && listed == "mine.py" {
			t.Errorf("it takes mine.py for the installer's: %t", made)
		}
	})
}

func FuzzALockFileVouchesOnlyForItsOwnScripts(f *testing.F) {
	dir := filepath.Join(days{"package.json": 0, "node_modules/" + npmMarker: 0}.make(f), "node_modules")
	f.Add("node_modules/a", "1.0.0", true)
	f.Add("node_modules/a", `","hasInstallScript":true,"`, false)
	f.Fuzz(func(t *testing.T, name, version string, scripted bool) {
		lock, err := json.Marshal(map[string]any{"packages": map[string]any{name: map[string]any{"version": version, "hasInstallScript": scripted}}})
		testbed.Check(t, err)
		testbed.Check(t, os.WriteFile(filepath.Join(dir, npmMarker), lock, 0o644))
		if got, want := hasInstallScript(Prove(dir), "a"), scripted && filepath.Join(filepath.Dir(dir), name) == filepath.Join(dir, "a"); got != want {
			t.Errorf("by %s, it has a script: %t", lock, got)
		}
	})
}
