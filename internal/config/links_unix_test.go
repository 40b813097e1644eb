//go:build unix

package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

func TestAProjectsFileIsARegularFileOfItsOwn(t *testing.T) {
	private := write(t, t.TempDir(), "private", "hunter2: x")
	for name, plant := range map[string]func(string) error{
		"a pipe":             func(path string) error { return unix.Mkfifo(path, 0o600) },
		"a folder":           func(path string) error { return os.Mkdir(path, 0o700) },
		"a link to a device": func(path string) error { return os.Symlink("/dev/zero", path) },
		"a link to a secret": func(path string) error { return os.Symlink(private, path) },
	} {
		workspace := t.TempDir()
		testbed.Check(t, plant(filepath.Join(workspace, ProjectFile)))
		if _, _, err := LoadProject(workspace, "/"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestPathsAreKnownThroughTheirLinks(t *testing.T) {
	dir, link := testbed.TempDir(t), filepath.Join(t.TempDir(), "link")
	testbed.Check(t, os.Symlink(dir, link))
	config, err := load(t, "rules:\n- deny: any\n  paths: "+link+"/*.key")
	if err != nil || hits(config.Rules, dir, "cat", "a.key") == nil || hits(config.Rules, link, "cat", "a.key") == nil {
		t.Errorf("a rule should match both spellings (%v)", err)
	}
	verbs, err := loadVerb(t, "cwd: "+link+"/")
	testbed.Check(t, err)
	testbed.Check(t, os.Chmod(dir, 0o777))
	if cwd, warnings := verbs.Find("v").Cwd, LintVerbs(verbs); cwd != dir || len(warnings) != 1 || !strings.Contains(warnings[0], "other accounts can write") {
		t.Errorf("the cwd is %s, with the warnings %q", cwd, warnings)
	}
}

func TestLiveFollowsASwappedLink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	testbed.Check(t, os.Symlink(write(t, dir, "a", "1"), link))
	live, err := Watch(link, loadNumber, nil)
	testbed.Check(t, err)
	testbed.Check(t, os.Remove(link))
	testbed.Check(t, os.Symlink(write(t, dir, "b", "2"), link))
	if got := live.Get(); got != 2 {
		t.Errorf("got %d", got)
	}
}
