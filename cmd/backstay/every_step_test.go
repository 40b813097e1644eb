//go:build peers && linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// An operation sets a site up, has one command in it interrupted, and checks what the user can then get back.
type operation func(*trial)

var operations = map[string]operation{
	"checkpoint": func(s *trial) {
		original := s.work()
		s.interrupted("run", "-c", havoc)
		s.takeBack("undo")
		s.wantWork(original, "after an undo")
	},
	"daemon": func(s *trial) {
		original := s.work()
		s.serveInterrupted(s.state+"/daemon.sock", []string{"server", "timer", "--resident"}, func() {
			// A kill only makes the command wait. A full disk makes it fail, and damage may.
			if r := s.try("run", "-c", "set -e; "+havoc); r.Code != 0 && !strings.Contains(r.Stderr, "space") && !strings.Contains(r.Stderr, "room") && s.mishap.name != aDamagedByte.name {
				s.t.Errorf("the command failed: %s", r.Stderr)
			}
		})
		s.wantBack(s.work, original, "undo")
	},
	"undo": func(s *trial) {
		original := s.work()
		s.exits(0, "run", "-c", havoc)
		changed := s.work()
		s.interrupted("undo", "--yes")
		s.takeBack("undo")
		s.wantWork(original, "after a second undo")
		s.redoAll()
		s.wantWork(changed, "after redoing both")
	},
	"rewind": func(s *trial) {
		original := s.work()
		s.exits(0, "run", "-c", "echo more >>notes; rm data/large")
		s.exits(0, "run", "-c", "mv notes moved; echo new >made")
		changed := s.work()
		s.interrupted("undo", "--yes", "--to", "c-1")
		s.takeBack("undo", "--to", "c-1")
		s.wantWork(original, "after a second undo")
		s.redoAll()
		s.wantWork(changed, "after redoing both")
	},
	"gc": func(s *trial) {
		original := s.work()
		s.Write(".env", "hunter2")
		s.Write("old", strings.Repeat("expired ", 200_000))
		s.exits(0, "run", "rm", "old")
		s.tamper("UPDATE entries SET started = 1, ended = 1")
		s.exits(0, "run", "-c", havoc)
		testbed.Check(s.t, os.Remove(s.Path(".env")))
		s.interrupted("gc", "--purge", ".env")
		s.exits(0, "undo", "--yes", "c-2")
		s.wantWork(original, "after an undo")
		s.exits(0, "gc", "--purge", ".env")
		if left := s.stored("hunter2"); len(left) > 0 {
			s.t.Errorf("after a second purge, the secret is in %v", left)
		}
	},
	"repair": func(s *trial) {
		original := s.work()
		s.exits(0, "run", "-c", havoc)
		s.tamper("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'workspace TEXT', 'workspice TEXT')")
		s.interrupted("doctor", "--repair")
		s.exits(0, "doctor", "--repair")
		s.exits(0, "undo", "--yes")
		s.wantWork(original, "after a second repair and an undo")
	},
	"cleanup": func(s *trial) {
		target := builtCrate(s.Home, "~/crate", 2020)
		s.interrupted("disk", "execute", target)
		if s.Exists(target+"/CACHEDIR.TAG") && !s.Exists(target+"/debug/tool") {
			s.t.Error("half a build is left, which passes for a whole one")
		}
		s.exits(1, "disk", "free", "--target", "100%", s.Dir)
		if left, _ := filepath.Glob(s.Path("~/crate/.backstay-*")); len(left) > 0 || s.Exists(target) {
			s.t.Errorf("a later run has left the build, or %v", left)
		}
		if changes := s.Must("git", "-C", filepath.Dir(target), "status", "--porcelain"); changes != "" {
			s.t.Errorf("the sources have changed:\n%s", changes)
		}
	},
	"hold": func(s *trial) {
		s.interrupted("run", "-c", dropNamespace)
		s.wantCalls(dropNamespace, 0)
		s.finishHold(s.hold(dropNamespace))
	},
	"approve": func(s *trial) {
		h := s.hold(dropNamespace)
		s.interrupted("access", "approve", h, "--once")
		s.wantCalls(dropNamespace, 0)
		s.finishHold(h)
	},
	"resume": func(s *trial) {
		h := s.approve(s.hold(dropNamespace))
		s.interrupted("approval", "resume", h)
		s.finishHold(h)
	},
	"provisional": func(s *trial) {
		s.interrupted("run", "--revert", stopApp, "-c", restartApp)
		s.finishProvisional()
	},
	"rollback": func(s *trial) {
		p := s.provisional(restartApp, stopApp)
		s.stopTimer()
		s.serveInterrupted(s.state+"/daemon.sock", []string{"server", "timer"}, func() { s.try("revert", p) })
		s.finishProvisional()
	},
	"broker": func(s *trial) {
		s.serve("--same-user")
		s.stop(os.Interrupt)
		var h string
		s.serveInterrupted(s.socket(), s.broker.Args[1:], func() {
			h = s.try("run", "--json", "-c", dropNamespace).get("handle")
			s.operator().try("access", "approve", h, "--once")
			s.try("approval", "resume", h)
			p := s.try("run", "--json", "--revert", stopApp, "--confirm-within", "1", "-c", restartApp).get("handle")
			testbed.Until(s.t, "it is rolled back, or the mishap has come", func() bool {
				return s.struck() || s.try("provisionals", "--json", p).get("state") == "reverted"
			})
		})
		s.restart()
		if h == "" {
			s.wantCalls(dropNamespace, 0)
		} else {
			s.finishHold(h)
		}
		s.finishProvisional()
		s.operator().exits(0, "audit", "verify")
	},
}

func (s *site) redoAll() {
	s.t.Helper()
	for tries := 0; s.takeBack("redo"); tries++ {
		if tries > 3 {
			s.t.Fatal("there is no end to the redos")
		}
	}
}

// finishHold takes a hold on from wherever it stands. It must run once, or at most once if its row says that nobody knows.
func (s *site) finishHold(h string) {
	s.t.Helper()
	if s.show(h).get("state") == "pending" {
		s.approve(h)
	}
	s.try("approval", "resume", h)
	s.try("approval", "resume", h)
	if row := s.show(h); row.get("state") != "exec_failed" {
		row.has("state", "executed")
		s.wantCalls(dropNamespace, 1)
	} else if s.calls(dropNamespace) > 0 {
		row.says("is not known")
		s.wantCalls(dropNamespace, 1)
	}
}

// finishProvisional checks that a change which ran has a row, and is rolled back once.
// Only an operator who is told that a rollback was cut short may run it again.
func (s *site) finishProvisional() {
	s.t.Helper()
	all := s.exits(0, "provisionals", "--all", "--json")
	p := all.get("provisionals.0.handle")
	if p == "" || all.get("provisionals.0.state") == "not_started" {
		s.wantCalls(restartApp, 0)
		return
	}
	s.bringDeadlineForward()
	row, ran := s.settled(p), s.calls(stopApp)
	if row.get("state") == "reverted" {
		s.wantCalls(stopApp, 1)
	} else if ran > 0 {
		row.has("state", "needs_operator").says("may be done in part")
		s.wantCalls(stopApp, 1)
		ran++
	}
	s.operator().exits(0, "revert", p)
	s.show(p).has("state", "reverted")
	s.wantCalls(stopApp, max(ran, 1))
	if s.calls(restartApp) > 1 {
		s.wantCalls(restartApp, 1)
	}
}

func TestAKillAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	for name, op := range operations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op.atEachStep(t, newWork, aKill)
		})
	}
}

func TestADiskThatFillsAtAnyStepLosesNothing(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	for name, op := range operations {
		t.Run(name, func(t *testing.T) {
			op.atEachStep(t, newWork, aFullDisk)
		})
	}
}
