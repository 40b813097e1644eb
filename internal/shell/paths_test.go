package shell

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"backstay/internal/effect"
)

func TestWindowsPath(t *testing.T) {
	for word, want := range map[string]string{
		`src\a.js`: "src/a.js", `c:\Users\me`: "C:/Users/me", `\\?\c:\Users`: "C:/Users", `\\host\share\x`: "//host/share/x",
		"/c/Users/me": "C:/Users/me", "/e": "E:/", `\notes`: "D:/notes", "/": "D:/", "/tmp/x": "T:/temp/x", "/dev/null": "/dev/null",
		"/usr/bin": "", "/cache": "", "c:notes": "", "c:": "", "/dev/sda": "",
	} {
		if got, placed := windowsPath(word, `D:\app`, "T:/temp"); placed != (want != "") || placed && got != want {
			t.Errorf("%s = %s, %t; want %q", word, got, placed, want)
		}
	}
}

// foldingDisk has some paths, and finds each under any spelling.
type foldingDisk struct {
	View
	paths []string
}

func (foldingDisk) Readlink(string) (string, error) { return "", fs.ErrInvalid }

func (d foldingDisk) Spelling(path string) (string, bool) {
	if i := slices.IndexFunc(d.paths, func(own string) bool { return effect.Fold(own) == effect.Fold(path) }); i >= 0 {
		return d.paths[i], true
	}
	return path, false
}

func TestTargetsAreSpelledAsOnTheDisk(t *testing.T) {
	root := filepath.VolumeName(t.TempDir()) + string(filepath.Separator)
	in := func(path string) string { return filepath.Join(root, path) }
	disk := foldingDisk{paths: []string{in("Users"), in("Users/Rene\u0301"), in("Users/Rene\u0301/Notes")}}
	for line, want := range map[string][]string{
		"rm users/ren\u00e9":                {in("Users/Rene\u0301")},
		"rm USERS/REN\u00c9/notes/../NOTES": {in("Users/Rene\u0301/Notes")},
		"rm users/New; rm users/new":        {in("Users/New")},
	} {
		result, err := Line(Context{View: disk, Dir: root, Programs: func(c *Command) { c.Do(effect.Delete, c.Arg(1)) }}, line)
		var got []string
		for _, e := range result.Effects {
			got = append(got, e.Target.Path)
		}
		if err != nil || !slices.Equal(slices.Compact(got), want) {
			t.Errorf("%s deletes %+q, %v; want %+q", line, got, err, want)
		}
	}
}
