package recorder

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
	"backstay/internal/watch"
)

// flood has the command fill the kernel's queue, and then runs what is to go untold. It closes its own files last.
func (s *stage) flood(untold func()) {
	s.floodThrough(untold, s.commandOpens("out"), s.commandOpens("err"))
}

func (s *stage) floodThrough(untold func(), logs ...*os.File) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	testbed.Check(s, err)
	room, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	testbed.Check(s, err)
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

func TestTheLastCallBeforeAFloodIsOnlyDoubted(t *testing.T) {
	s := newStage(t)
	s.commandWrites("script")
	logs := []*os.File{s.commandOpens("out"), s.commandOpens("err")}
	s.announce(watch.Touch{Path: s.path("script"), Op: watch.Alter})
	s.floodThrough(func() { testbed.Check(t, os.Chmod(s.path("script"), 0o700)) }, logs...)
	s.wants(map[string]bool{"script": false, "out": false, "err": false})
}

func TestAFileWithTwoNamesThatChangesUntoldIsDoubted(t *testing.T) {
	s := newStage(t)
	s.personWrites("linked")
	testbed.Check(t, os.Link(s.path("linked"), s.path("twin")))
	s.commandWrites("linked")
	s.flood(func() { s.personWrites("linked") })
	s.wants(map[string]bool{"linked": false, "twin": false, "out": false, "err": false})
}

func TestAWriteWhoseEventsAreLostIsBlamedInAFolderThatCannotBeRead(t *testing.T) {
	if os.Geteuid() == 0 { // root can read any folder
		runtime.LockOSThread() // so the thread ends with the test
		testbed.Check(t, unix.Setfsuid(65534))
	}
	for _, mode := range []os.FileMode{0o300, 0o600} {
		s := newStage(t)
		testbed.Check(t, os.Mkdir(s.path("shut"), 0o700))
		s.commandWrites("shut/edited")
		s.flood(func() { s.personWrites("shut/edited") })
		testbed.Check(t, os.Chmod(s.path("shut"), mode))
		s.wants(map[string]bool{"shut/edited": true, "out": false, "err": false})
		testbed.Check(t, os.Chmod(s.path("shut"), 0o700))
	}
}
