//go:build unix

package main

import (
	"os"
	"os/exec"
	"testing"

	"backstay/internal/testbed"
)

// undoUntil runs an undo, which gets a signal once it has put its files back and comes to move a branch.
func (s *site) undoUntil(signal string) reply {
	git, err := exec.LookPath("git")
	testbed.Check(s.t, err)
	s.Write("~/bin/git", "#!/bin/sh\ncase $* in *update-ref*) rm $0; kill -"+signal+" $PPID; [ "+signal+" != KILL ] || exit; esac\nexec "+git+` "$@"`)
	testbed.Check(s.t, os.Chmod(s.Path("~/bin/git"), 0o755))
	return s.try("undo", "--yes")
}

func TestAnInterruptLetsAnUndoFinish(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	original := s.work()
	s.exits(0, "run", "-c", havoc)
	s.undoUntil("TERM").exited(0).says("finishing the undo first")
	s.wantWork(original, "after an undo that was told to stop")
}

func TestTheRedoOfAKilledUndoLeavesLaterEdits(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	s.exits(0, "run", "-c", "echo changed >tracked; echo changed >notes; git branch -q -D topic")
	s.undoUntil("KILL")
	s.Write("notes", "written since")
	s.exits(1, "redo", "--yes").says("leave +notes", "revert +tracked", "To change your mind: backstay undo c-3")
	if notes, tracked := s.Read("notes"), s.Read("tracked"); notes != "written since" || tracked != "changed\n" {
		t.Errorf("the later edit is now %q, and the undo's own file %q", notes, tracked)
	}
}
