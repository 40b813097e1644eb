package evidence

import (
	"os"
	"path/filepath"
	"testing"

	"backstay/internal/effect"
)

func TestNamesAreSpelledAsOnTheDisk(t *testing.T) {
	dir := Canonical(t.TempDir())
	for _, name := range []string{"Notes", "cafe\u0301"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for asked, want := range map[string]string{"NOTES": "Notes", "Notes": "Notes", "CAF\u00c9": "cafe\u0301", "other": "other"} {
		if got := listedName(filepath.Join(dir, asked)); got != want {
			t.Errorf("%+q is listed as %+q; want %+q", asked, got, want)
		}
	}
	want := filepath.Join(dir, "NOTES", "New")
	if effect.FoldsNames {
		want = filepath.Join(dir, "Notes", "New")
	}
	if got := Canonical(filepath.Join(dir, "NOTES", "New")); got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestWindowsPlaces(t *testing.T) {
	for path, want := range map[string]effect.Zone{
		`C:\Windows`: effect.SystemPath, `d:\PROGRAM FILES (x86)`: effect.SystemPath, `C:\Windows\System32`: effect.SystemPath,
		`C:\Users`: effect.HomeFolder, `C:\users\Other`: effect.HomeFolder,
		`C:\Windows\System32\drivers`: effect.SystemFiles, `C:\Program Files\Git`: effect.SystemFiles,
		`C:\Windows\Temp\job`: effect.Elsewhere, `C:\Users\me\Windows`: effect.Elsewhere, `C:\windows.old`: effect.Elsewhere, `/Windows`: effect.Elsewhere,
	} {
		if got := windowsZone(path); got != want {
			t.Errorf("%s is in %q; want %q", path, got, want)
		}
	}
}
