package recorder

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"backstay/internal/evidence"
	"backstay/internal/testbed"
	"backstay/internal/watch"
)

// A stage is a folder in which the test plays both the command and a person.
type stage struct {
	*testing.T
	writers
	dir string
}

func newStage(t *testing.T) *stage {
	s := &stage{T: t, dir: evidence.Canonical(t.TempDir())}
	s.suspects = newSuspects(func(string) bool { return false })
	t.Cleanup(func() { s.events.Close() })
	return s
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

// announce does for a call of the command's what a watcher would.
func (s *stage) announce(t watch.Touch) {
	s.catchUp()
	info, _ := os.Lstat(t.Path)
	s.inspect(t.Path, info)
	s.expect(newCall(t, info))
}

// commandOpens overwrites a file, and leaves it open.
func (s *stage) commandOpens(name string) *os.File {
	s.announce(watch.Touch{Path: s.path(name), Op: watch.Create | watch.Write, Opens: true})
	file, err := os.Create(s.path(name))
	testbed.Check(s, err)
	_, err = file.WriteString("the command's")
	testbed.Check(s, err)
	return file
}

func (s *stage) commandWrites(name string) { testbed.Check(s, s.commandOpens(name).Close()) }

func (s *stage) personWrites(name string) {
	testbed.Check(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	testbed.Check(s, os.WriteFile(s.path(name), []byte("the person's"), 0o600))
}

// wants checks which files are suspected, and which of them surely.
func (s *stage) wants(want map[string]bool) {
	s.Helper()
	s.catchUp()
	s.inspectAll()
	got := map[string]bool{}
	for path, sure := range s.theirs {
		got[strings.TrimPrefix(path, s.dir+"/")] = sure
	}
	if !maps.Equal(got, want) {
		s.Errorf("the suspects are %v, not %v", got, want)
	}
}

func TestSettingAFilesTimeIsNoWrite(t *testing.T) {
	s := newStage(t)
	s.commandWrites("dated")
	s.commandWrites("edited")
	testbed.Check(t, os.Chtimes(s.path("dated"), time.Time{}, time.Unix(1, 0)))
	file, err := os.OpenFile(s.path("edited"), os.O_WRONLY|os.O_APPEND, 0)
	testbed.Check(t, err)
	defer file.Close()
	_, err = file.WriteString("more")
	testbed.Check(t, err)
	s.wants(map[string]bool{"edited": true})
}

func TestAWriteDeepInAFolderThatTheCommandHasMovedIsBlamed(t *testing.T) {
	s := newStage(t)
	s.personWrites("old/deep/edited")
	s.personWrites("old/deep/left alone")
	s.announce(watch.Touch{Path: s.path("new"), From: s.path("old"), Op: watch.Create | watch.Replace})
	testbed.Check(t, os.Rename(s.path("old"), s.path("new")))
	s.personWrites("new/deep/edited")
	s.wants(map[string]bool{"new/deep/edited": true})
}

func TestAFileThatCannotBeLookedAtIsBlamed(t *testing.T) {
	s := newStage(t)
	s.commandWrites("file")
	testbed.Check(t, os.Symlink("loop", s.path("loop")))
	for _, name := range []string{"missing", "file/below", "loop/below"} {
		s.blame(s.path(name))
	}
	s.wants(map[string]bool{"loop/below": true})
}
