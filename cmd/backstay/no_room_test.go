//go:build peers && linux

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

// onSmallDisk is [testbed.Sandboxed], with every temporary folder on a disk that [site.fillDisk] can fill.
func onSmallDisk(t *testing.T) bool {
	return testbed.Sandboxed(t, "--size", "33554432", "--tmpfs", "/small", "--setenv", "TMPDIR", "/small")
}

// awaitRest waits for all that could give room back later.
func (s *site) awaitRest() {
	testbed.Until(s.t, "the daemon has left, and the ledger's log with it", func() bool {
		gone := !s.timerRuns()
		s.exits(0, "log") // the last to close the ledger removes its log
		_, err := os.Stat(s.state + "/ledger.db-wal")
		return gone && errors.Is(err, fs.ErrNotExist)
	})
}

// fillDisk leaves so many bytes free.
func (s *site) fillDisk(left int64) (free func()) {
	filler, err := os.CreateTemp(filepath.Dir(s.Dir), "filler")
	testbed.Check(s.t, err)
	defer filler.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		s.t.Fatal(err)
	}
	info, err := filler.Stat()
	testbed.Check(s.t, err)
	testbed.Check(s.t, filler.Truncate(info.Size()-left))
	return func() { testbed.Check(s.t, os.Remove(filler.Name())) }
}

func TestOnAFullDiskEachCommandWorksOrSaysWhatToDo(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newWork(t)
	original := s.work()
	s.Write("old", strings.Repeat("expired ", 500_000))
	s.exits(0, "run", "rm", "old")
	s.exits(0, "run", "-c", havoc)
	h := s.approve(s.hold(dropNamespace))
	s.exits(0, "gc")
	s.tamper("UPDATE entries SET started = 1, ended = 1 WHERE id = 1")

	s.awaitRest()
	defer s.fillDisk(0)()
	s.wantRefusals(h, "backstay gc")
	s.exits(0, "gc", "--json").has("expired", "1")
	s.exits(0, "undo", "--yes")
	s.wantWork(original, "after a gc and an undo")
	s.finishHold(h)
}

func TestAnUndoThatCannotFitDoesNotStart(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newWork(t)
	original := s.work()
	s.exits(0, "run", "-c", havoc)
	wrecked := s.work()

	s.awaitRest()
	free := s.fillDisk(500_000)
	s.exits(125, "undo", "--yes").says("needs 1.1 MB", "backstay gc")
	s.wantWork(wrecked, "after the refusal")
	s.exits(0, "undo", "--yes", "tracked")
	s.exits(1, "undo", "--yes", "--force").says("could not restore data/large: .*backstay gc")
	free()
	s.exits(0, "undo", "--yes")
	s.wantWork(original, "once there is room")
}

func TestAFullDiskLeavesAFileWithOtherNamesWhole(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newWork(t)
	s.Write("linked", strings.Repeat("two names ", 200_000))
	s.exits(0, "run", "-c", "echo short >linked")
	s.awaitRest()
	defer s.fillDisk(1_000_000)()
	s.exits(125, "undo", "--yes").says("needs 2.0 MB")
	s.exits(1, "undo", "--yes", "--force").says("could not revert linked")
	if twin := s.Read("twin"); twin != "short\n" {
		t.Errorf("it has %d bytes, which is neither version", len(twin))
	}
}

func TestACommandThatFillsTheDiskCanBeUndone(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newWork(t)
	s.exits(0, "run", "rm", "tracked")
	s.exits(1, "run", "-c", "rm notes; cat /dev/zero >junk")
	s.exits(0, "gc")
	s.exits(0, "undo", "--yes", "c-2", "notes")
	if notes := s.Read("notes"); notes != "precious notes" {
		t.Errorf("the notes are %q", notes)
	}
}

func TestOnAReadOnlyDiskEachCommandWorksOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"", "/store", "/store/tmp", "/ledger.db"} {
		s := newWork(t)
		original := s.work()
		s.exits(0, "run", "-c", havoc)
		h := s.approve(s.hold("rm renamed; " + dropNamespace))
		s.Write("made", "not saved yet")
		s.wrapper = []string{"bwrap", "--dev-bind", "/", "/", "--ro-bind", s.state + part, s.state + part}
		s.wantRefusals(h, "make .* writable")
		s.wrapper = nil
		s.takeBack("undo")
		s.wantWork(original, "once it can be written again")
	}
}

// wantRefusals checks that reading goes on, and that nothing is changed while no checkpoint can be made.
func (s *site) wantRefusals(armed, advice string) {
	s.t.Helper()
	before := s.work()
	s.exits(0, "run", "cat", "made")
	s.exits(127, "run", "rm", "made").says(advice)
	s.exits(125, "undo", "--yes").says(advice)
	s.exits(125, "approval", "resume", armed).says(advice)
	s.wantCalls(dropNamespace, 0)
	s.wantWork(before, "after the refusals")
}
