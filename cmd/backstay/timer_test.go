//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func (s *site) wantTimers(want int) {
	s.t.Helper()
	if got := s.timers(); len(got) != want {
		s.t.Fatalf("the timers were %v, want %d", got, want)
	}
}

func TestOneTimerRunsAndOnlyWhileItIsNeeded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.exits(0, "run", "cat", "/dev/null")
	s.approve(s.hold(dropNamespace))
	s.exits(0, "provisionals")
	s.wantTimers(0)

	var racers []*client
	for range 6 {
		racers = append(racers, s.start("run", "--revert", stopApp, "-c", restartApp))
	}
	var handles []string
	for _, racer := range racers {
		handles = append(handles, racer.ends(0).handle())
	}
	s.wantTimers(1)
	for _, p := range handles {
		s.exits(0, "confirm", p)
	}
	testbed.Until(t, "the timer exits", func() bool { return !s.timerRuns() })
	if s.Exists(s.state + "/daemon.sock") {
		t.Error("it left its socket behind")
	}
}

func TestAnotherVersionReplacesTheTimer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.provisional(restartApp, stopApp)
	upgrade := s.Path("~/upgrade")
	s.Must("sh", "-c", `cp "$0" "$1" && echo more >>"$1"`, testbed.Binary(t), upgrade)
	s.Must(upgrade, "provisionals")
	s.wantTimers(2)
	s.bringDeadlineForward()
	s.awaitCall(stopApp)
	s.settled(p).has("state", "reverted")
}

func TestATimerServesAHomeTooLongForASocket(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	home := s.Path("~/" + strings.Repeat("long", 30))
	testbed.Check(t, os.Mkdir(home, 0o700))
	s.Env, s.state = append(s.Env, "HOME="+home, "XDG_STATE_HOME="+home+"/state"), home+"/state/backstay"
	s.exits(0, "revert", s.provisional(restartApp, stopApp))
	s.wantCalls(stopApp, 1)
	testbed.Until(t, "the timer exits, and so takes its socket away", func() bool { return !s.timerRuns() })
}

func TestATimerKeepsSecretsOnlyInMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	holder := s.with("API_TOKEN=reviewed")
	s.on(stopApp, `[ "$API_TOKEN" = reviewed ]`)
	s.exits(0, "revert", holder.provisional(restartApp, stopApp))

	p := holder.provisional(restartApp, stopApp)
	s.stopTimer()
	s.with("API_TOKEN=swapped").exits(125, "revert", p).says("secret API_TOKEN")
	holder.exits(0, "revert", p)
	s.wantCalls(stopApp, 2)
}

func TestAnUpgradeKeepsARollbackAndItsSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	shell := s.with("DEPLOY_TOKEN=0123456789")
	former := shell.with()
	former.Binary = s.Path("~/former-backstay")
	s.Must("cp", testbed.Binary(t), former.Binary)
	s.on(stopApp, `echo "$DEPLOY_TOKEN" >~/used`)
	p := former.provisional(restartApp, stopApp+"; touch rolled-back", "--confirm-within", "1h")
	former.exits(0, "run", "touch", "made")
	daemons := len(s.timers())

	upgradeStore := func(by *site) {
		s.Write(s.state+"/store/format", "1\n")
		by.exits(0, "log")
	}
	upgradeStore(s)
	if s.show(p); len(s.timers()) != daemons {
		t.Fatal("a shell without the secret has replaced the daemon that had it")
	}
	if upgradeStore(shell); len(s.timers()) != daemons+1 {
		t.Fatal("the former daemon is left with a store that it can't open")
	}
	s.bringDeadlineForward()
	if s.settled(p).has("state", "reverted"); s.Read("~/used") != "0123456789\n" || !s.Exists("rolled-back") {
		t.Errorf("the rollback had %q", s.Read("~/used"))
	}
}
