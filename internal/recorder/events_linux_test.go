package recorder

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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

// flood has the command fill the kernel's queue, and then runs what is to go untold. It closes its own files last.
func (s *stage) flood(untold func()) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	testbed.Check(s, err)
	room, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	testbed.Check(s, err)
	logs := []*os.File{s.commandOpens("out"), s.commandOpens("err")}
	for i := range room + 1 {
		_, err := logs[i%2].WriteString(".")
		testbed.Check(s, err)
	}
	time.Sleep(20 * time.Millisecond) // files' times move in ticks
	untold()
	for _, log := range logs {
		testbed.Check(s, log.Close())
	}
	s.catchUp()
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

func TestAWriteWhoseEventsAreLostIsStillBlamed(t *testing.T) {
	s := newStage(t)
	s.commandWrites("edited")
	s.commandWrites("replaced")
	s.commandWrites("left alone")
	s.flood(func() {
		s.personWrites("edited")
		s.personWrites("saved")
		testbed.Check(t, os.Rename(s.path("saved"), s.path("replaced")))
	})
	s.wants(map[string]bool{"edited": true, "replaced": true, "out": false, "err": false})
}

func TestAWriteWhoseEventsAreLostIsBlamedBeforeTheCommandOverwritesIt(t *testing.T) {
	s := newStage(t)
	s.commandWrites("edited")
	s.flood(func() { s.personWrites("edited") })
	s.commandWrites("edited")
	s.wants(map[string]bool{"edited": true, "out": false, "err": false})
}

func TestAFolderThatIsMadeUntoldInOneOfTheCommandsIsBlamed(t *testing.T) {
	s := newStage(t)
	s.announce(watch.Touch{Path: s.path("build"), Op: watch.Create})
	testbed.Check(t, os.Mkdir(s.path("build"), 0o700))
	s.flood(func() { s.personWrites("build/notes/today") })
	s.wants(map[string]bool{"build/notes/today": true, "out": false, "err": false})
}

func TestAWriteRightAfterALostCloseIsBlamed(t *testing.T) {
	s := newStage(t)
	s.flood(func() {})
	s.personWrites("out")
	s.wants(map[string]bool{"out": true, "err": false})
}

func TestTheCommandsOwnWorkAroundAFloodIsNotBlamed(t *testing.T) {
	s := newStage(t)
	held := s.commandOpens("held")
	job := exec.CommandContext(t.Context(), "sh", "-c", "read line; echo more")
	input, err := job.StdinPipe()
	job.Stdout = held
	testbed.Check(t, err)
	testbed.Check(t, job.Start())
	s.flood(func() {
		_, err := held.WriteString("untold")
		testbed.Check(t, err)
		testbed.Check(t, held.Close())
	})
	s.commandWrites("between")
	s.flood(func() {})
	testbed.Check(t, input.Close())
	testbed.Check(t, job.Wait())
	s.commandWrites("after")
	s.wants(map[string]bool{"out": false, "err": false})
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
