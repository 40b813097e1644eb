package main

import (
	"fmt"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// newDesktop returns a workstation whose notify-send is a stand-in, and whose bus leads nowhere.
func newDesktop(t *testing.T) *site {
	s := newSite(t)
	s.Write("~/bin/notify-send", fmt.Sprintf(standIn, s.Dir))
	s.Env = append(s.Env, "BACKSTAY_NOTIFICATIONS=", "DBUS_SESSION_BUS_ADDRESS=unix:path="+s.Path("~/bus"))
	return s
}

func (s *site) awaitNotice(text string) {
	s.t.Helper()
	testbed.Until(s.t, "the desktop shows "+text, func() bool { return strings.Contains(s.Read("~/calls"), text) })
}

func (s *site) wantNotices(want int) {
	s.t.Helper()
	if calls := s.Read("~/calls"); strings.Count(calls, "notify-send ") != want {
		s.t.Fatalf("want %d notifications in:\n%s", want, calls)
	}
}

func TestHoldsAndRollbacksReachTheDesktop(t *testing.T) {
	t.Parallel()
	s := newDesktop(t)
	s.exits(0, "run", "touch", "file")
	s.exits(0, "confirm", s.provisional(restartApp, stopApp))

	h := s.with("API_TOKEN=hunter2-hunter2").hold(dropNamespace + " --token hunter2-hunter2 '<b>'")
	s.awaitNotice("backstay access show " + h)
	if calls := s.Read("~/calls"); strings.Contains(calls, "hunter2") || !strings.Contains(calls, "'&lt;b&gt;'") {
		t.Errorf("the hold is shown as:\n%s", calls)
	}

	s.provisional(restartApp, stopApp)
	s.bringDeadlineForward()
	s.awaitNotice("A change was rolled back " + restartApp + "\nnobody confirmed it in time")

	s.on(stopApp, "exit 3")
	s.exits(125, "revert", s.provisional(restartApp, stopApp))
	s.awaitNotice("--urgency=critical -- A rollback failed")
	s.wantNotices(3)
}

func TestOnlyAHoldThatNobodyIsAskedAboutIsNotified(t *testing.T) {
	t.Parallel()
	s := newDesktop(t)
	// A hook that waited for this, or lent it a stream, would never end.
	defer s.block("notify-send --app-name=Backstay")()
	s.fed(strings.NewReader(claudeEvent("before", s.Project, "1", "Bash", dropNamespace)), 0, "hook", "claude").says(`"ask"`)
	s.with("DBUS_SESSION_BUS_ADDRESS=").hold(dropNamespace + " headless")
	s.with("BACKSTAY_NOTIFICATIONS=off").hold(dropNamespace + " switched")
	s.Write("~/.config/backstay/config.yaml", "notifications: false\n")
	s.hold(dropNamespace + " configured")

	s.Write("~/.config/backstay/config.yaml", "")
	s.fed(strings.NewReader(claudeEvent("before", s.Project, "2", "Bash", dropNamespace+" codex")), 0, "hook", "codex").says(`"deny"`)
	s.awaitNotice(dropNamespace + " codex\nwould ")
	s.wantNotices(1)
}
