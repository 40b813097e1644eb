//go:build unix

package evidence

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"backstay/internal/effect"
)

// repoAfter returns a new repository in which script has run.
func repoAfter(t *testing.T, script string) *Repo {
	t.Helper()
	home := Canonical(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	cmd := exec.Command("sh", "-ec", "git init -q repo; cd repo; "+script)
	cmd.Dir, cmd.Env = home, slices.DeleteFunc(os.Environ(), redirectsGit)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return NewRepo(filepath.Join(home, "repo"))
}

func (r *Repo) paths(names ...string) []string {
	for i := range names {
		names[i] = filepath.Join(r.Root, names[i])
	}
	return names
}

func TestTracksInReadsEveryKindOfIndex(t *testing.T) {
	for _, option := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		r := repoAfter(t, "mkdir -p a/lib a/libs b/lib; touch a/li a/lib/x a/libs/x b/lib/x; git add a/li a/lib; git update-index "+option)
		for name, want := range map[string]bool{"a/lib": true, "a/libs": false, "b/lib": false} {
			if got := r.TracksIn(r.paths(name)[0]); got != want {
				t.Errorf("with %s, TracksIn(%s) is %v", option, name, got)
			}
		}
	}
}

func TestClassify(t *testing.T) {
	r := repoAfter(t, "mkdir out src; touch out/forced out/x src/a new; echo out > .gitignore; git add -f src out/forced")
	got := r.Classify(r.paths("src/a", "new", "out/x", "out", "src", ".git/index"))
	want := []effect.GitSet{
		effect.Tracked, effect.Untracked, effect.Ignored, effect.Ignored | effect.Tracked,
		effect.Tracked | effect.Untracked | effect.Ignored, effect.GitDir,
	}
	if !slices.Equal(got, want) {
		t.Errorf("the classes are %v, want %v", got, want)
	}
}

func TestStoredTakesAnyName(t *testing.T) {
	r := repoAfter(t, `echo 1 > 'two
lines'; git add .; echo 2 > '"q\'`)
	if got := r.Stored(r.paths("two\nlines", `"q\`)); !slices.Equal(got, []bool{true, false}) {
		t.Errorf("stored: %v, want only the first", got)
	}
}

func TestGitStartsNoneOfARepositorysPrograms(t *testing.T) {
	r := repoAfter(t, `printf '#!/bin/sh\ntouch ran\n' > monitor; chmod +x monitor; git add monitor; git config core.fsmonitor ./monitor`)
	if !r.Tracks(r.paths("monitor")[0]) || exists(r.paths("ran")[0]) {
		t.Error("git gave no answer, or ran the repository's monitor")
	}
}
