//go:build unix

package main

import (
	"os"
	"testing"
	"time"

	"backstay/internal/testbed"
)

const year = 365 * 24 * time.Hour

// moveClock moves all the times that Backstay has stored, as if the clock had jumped the other way.
func (s *site) moveClock(by time.Duration) {
	s.t.Helper()
	for _, statement := range []string{
		"UPDATE entries SET started = started - ?1, ended = iif(ended, ended - ?1, 0)",
		"UPDATE holds SET created = created - ?1, expires = iif(expires, expires - ?1, 0)",
		"UPDATE grants SET created = created - ?1, expires = iif(expires, expires - ?1, 0)",
		"UPDATE provisionals SET created = created - ?1, deadline = iif(deadline, deadline - ?1, 0)",
	} {
		s.tamper(statement, int64(by))
	}
	if info, err := os.Stat(s.state + "/collected"); err == nil {
		testbed.Check(s.t, os.Chtimes(s.state+"/collected", time.Time{}, info.ModTime().Add(-by)))
	}
}

func inBothDirections(t *testing.T, test func(*testing.T, time.Duration)) {
	t.Parallel()
	t.Run("forwards", func(t *testing.T) { t.Parallel(); test(t, year) })
	t.Run("back", func(t *testing.T) { t.Parallel(); test(t, -year) })
}

func TestAJumpOfTheClockExpiresNoCheckpoint(t *testing.T) {
	inBothDirections(t, func(t *testing.T, jump time.Duration) {
		s := newWork(t)
		original := s.work()
		s.exits(0, "run", "-c", havoc)
		s.moveClock(jump)
		s.exits(0, "run", "rm", "renamed")
		s.exits(0, "undo", "--yes")
		s.exits(0, "undo", "--yes")
		s.wantWork(original, "after two undos")
	})
}

func TestCheckpointsExpireADayAfterALongGap(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	s.exits(0, "run", "rm", "notes")
	for _, gap := range []time.Duration{year, 25 * time.Hour} {
		s.exits(0, "diff", "c-1")
		s.moveClock(gap)
		s.exits(0, "run", "-c", "echo more >>made")
	}
	s.exits(125, "diff", "c-1").says("not found")
}

func TestLaterWorkIsKnownByItsOrderAndNotItsTime(t *testing.T) {
	inBothDirections(t, func(t *testing.T, jump time.Duration) {
		s := newWork(t)
		s.exits(0, "run", "-c", "echo first >notes")
		s.tamper("UPDATE entries SET ended = 0, after = ''")
		s.moveClock(jump)
		s.exits(0, "run", "-c", "echo second >notes")
		s.exits(1, "undo", "--yes", "c-1").says("changed later by c-2")
	})
}

func TestAJumpOfTheClockStretchesNoConsentAndDelaysNoRollback(t *testing.T) {
	inBothDirections(t, func(t *testing.T, jump time.Duration) {
		s := newBroker(t)
		h, p := s.approve(s.hold(dropNamespace)), s.provisional(restartApp, stopApp)
		grant := s.request("to sweep", "--command", "docker system prune")
		s.operator().exits(0, "access", "approve", grant)
		s.moveClock(jump)
		s.exits(126, "approval", "resume", h).says("expired")
		s.exits(0, "access", "show", "--json", grant).has("state", "expired")
		s.settled(p).has("state", "reverted")
		s.moveClock(-jump)
		s.exits(126, "approval", "resume", h)
		s.wantCalls(dropNamespace, 0)
		s.wantCalls(stopApp, 1)
	})
}
