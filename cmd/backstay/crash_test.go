//go:build unix

package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"backstay/internal/testbed"
)

func (s *site) crash() {
	s.stop(os.Kill)
	s.restart()
}

func TestAHoldAndItsWaitersOutliveACrash(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	approved, first := s.waiter()
	denied, second := s.waiterOn(dropNamespace + " --now")
	s.crash()
	s.approve(first)
	s.operator().exits(0, "access", "deny", second)
	approved.ends(0)
	denied.ends(126)
	s.wantCalls(dropNamespace, 1)

	// This waiter sleeps through both its approval and the crash that follows.
	late, h := s.apart().waiter()
	testbed.Check(t, late.Process.Signal(syscall.SIGSTOP))
	s.crash()
	s.approve(h)
	s.crash()
	s.show(h).has("state", "armed")
	testbed.Check(t, late.Process.Signal(syscall.SIGCONT))
	late.ends(0)
	s.wantCalls(dropNamespace, 2)
}

func TestAHoldThatWasRunningInACrashNeverRunsAgain(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.block(dropNamespace)
		waiter, h := s.waiter()
		s.approve(h)
		waiter.awaitOutput("before")
		if s.broker == nil {
			waiter.kill()
		} else {
			s.crash()
			waiter.ends(125).says("approval show " + h)
		}
		s.exits(125, "approval", "show", h, "--wait=300").says("exec_failed", "is not known")
		s.exits(125, "approval", "resume", h)
		s.wantCalls(dropNamespace, 1)
	})
}

// killDaemon kills whichever daemon keeps time, and returns what brings it back. A timer comes back when it is needed.
func (s *site) killDaemon() (revive func()) {
	if s.broker == nil {
		s.stopTimer()
		return func() {}
	}
	s.stop(os.Kill)
	return s.restart
}

// wantOperator checks that nothing more happens to a provisional until a person rolls it back.
func (s *site) wantOperator(p, why string, rollbacks int) {
	s.t.Helper()
	s.settled(p).has("state", "needs_operator").says(why)
	s.wantCalls(stopApp, rollbacks)
	s.operator().exits(0, "revert", p)
	s.wantCalls(stopApp, rollbacks+1)
	s.wantCalls(restartApp, 1)
}

func TestACrashWhileStartingLeavesARow(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.block(restartApp)
		run := s.start("run", "--revert", stopApp, "-c", restartApp)
		run.awaitOutput("before")
		if s.broker == nil {
			run.kill()
		} else {
			s.crash()
			run.ends(125).says("no rollback timer is known to be armed")
		}
		s.wantOperator(s.exits(0, "provisionals").handle(), "while the command was running", 0)
	})
}

func TestACrashWhileArmedKeepsTheDeadline(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		p := s.provisional(restartApp, stopApp)
		deadline := s.show(p).get("deadline")
		s.killDaemon()()
		s.show(p).has("state", "armed", "deadline", deadline)
		s.bringDeadlineForward()
		s.settled(p).has("state", "reverted", "decided_by", "deadline")
		s.wantCalls(stopApp, 1)
	})
}

func TestARestartRunsNoOverdueRollback(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		p := s.provisional(restartApp, stopApp)
		revive := s.killDaemon()
		s.bringDeadlineForward()
		revive()
		s.wantOperator(p, "passed while Backstay was not running", 0)
	})
}

func TestACrashWhileCheckingGoesToAnOperator(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.block(checkApp)
		p := s.provisional(restartApp, stopApp, "--confirm-check", checkApp)
		s.bringDeadlineForward()
		s.awaitCall(checkApp)
		s.killDaemon()()
		s.wantOperator(p, "while the check was running", 0)
		s.wantCalls(checkApp, 1)
	})
}

func TestACrashWhileRevertingGoesToAnOperator(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		release := s.block(stopApp)
		p := s.provisional(restartApp, stopApp)
		s.bringDeadlineForward()
		s.awaitCall(stopApp)
		s.killDaemon()()
		release()
		s.wantOperator(p, "while the rollback was running", 1)
	})
}

// bringDeadlineForward makes every provisional due, so that no test has to race a short window.
func (s *site) bringDeadlineForward() {
	s.tamper("UPDATE provisionals SET deadline = ?", time.Now().UnixNano())
}

func TestAWaiterThatLeavesGainsNothingAndLosesNothing(t *testing.T) {
	inBothPostures(t, func(t *testing.T, s *site) {
		waiter := s.start("run", "--wait-approval", "-c", dropNamespace)
		h := waiter.awaitOutput("waiting for a decision").handle()
		// Input that nobody reads must not hide its leaving.
		for range 8 {
			_, err := io.WriteString(waiter.stdin, strings.Repeat("\n", 8<<10))
			testbed.Check(t, err)
		}
		s.show(h).has("state", "pending")
		waiter.kill()
		s.show(h).has("state", "pending")
		s.approve(h)
		s.exits(0, "approval", "resume", h)
		s.wantCalls(dropNamespace, 1)
	})
}

func TestABrokerFinishesAChangeWhoseClientHasLeft(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	leave := func(call string, args ...string) {
		defer s.block(call)()
		c := s.start(args...)
		c.awaitOutput("before")
		c.kill()
	}
	h := s.approve(s.hold(dropNamespace))
	leave(dropNamespace, "approval", "resume", h)
	s.settled(h).has("state", "executed", "exit_code", "0", "stdout", "before\nafter\n")

	leave(restartApp, "run", "--revert", stopApp, "--confirm-within", "1", "-c", restartApp)
	s.settled(s.exits(0, "provisionals", "--all").handle()).has("state", "reverted")
}

func TestShutdownLetsAChangeFinishAndAWaiterComeBack(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	waiter, h := s.waiter()
	release := s.block(restartApp)
	run := s.start("run", "--revert", stopApp, "-c", restartApp)
	run.awaitOutput("before")
	testbed.Check(t, s.broker.Process.Signal(syscall.SIGTERM))
	testbed.Until(t, "the socket is gone", func() bool { return !s.Exists(s.socket()) })
	release()
	p := run.ends(0).says("after", "PROVISIONAL").handle()
	testbed.Check(t, s.broker.Wait())

	s.exits(125, "run", "touch", "made").says("not answering")
	if s.Exists("made") {
		t.Error("a command ran without its broker")
	}
	s.restart()
	s.show(p).has("state", "armed")
	s.approve(h)
	waiter.ends(0)
}
