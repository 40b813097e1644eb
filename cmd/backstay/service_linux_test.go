package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

const userUnit = "~/.config/systemd/user/backstay.service"

// newManagedSite returns a site whose stand-in for systemd remembers whether the unit is active.
func newManagedSite(t *testing.T) *site {
	s := newSite(t)
	s.Write("~/bin/loginctl", fmt.Sprintf(standIn, s.Dir))
	s.on("systemctl --user", `case $2 in enable) : >~/active ;; disable) rm -f ~/active ;; is-active) [ -e ~/active ] ;; esac`)
	return s
}

// startUnit runs the unit's command with the unit's variables and no others, as systemd would.
func (s *site) startUnit() *exec.Cmd {
	words := func(key string) []string {
		_, rest, _ := strings.Cut(s.Read(userUnit), "\n"+key+`"`)
		line, _, _ := strings.Cut(rest, "\"\n")
		return strings.Split(line, `" "`)
	}
	log, err := os.OpenFile(s.state+"/daemon.log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testbed.Check(s.t, err)
	defer log.Close()
	argv := words("ExecStart=:")
	cmd := &exec.Cmd{Path: argv[0], Args: argv, Env: words("Environment="), Stderr: log}
	testbed.Check(s.t, cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // the test may have stopped it
	return cmd
}

func TestInstallingTheServiceTwiceIsInstallingItOnce(t *testing.T) {
	t.Parallel()
	s := newManagedSite(t)
	printed := s.exits(0, "service", "install", "--print").Stdout
	if s.Exists(userUnit) || s.Exists(s.state) || s.Read("~/calls") != "" {
		t.Fatal("--print did something")
	}
	s.exits(0, "service", "install", "--json").has("changed", "true", "manager", "systemd", "path", s.Path(userUnit), "content", printed, "warning", "")
	s.on("loginctl --no-ask-password", "echo Access denied; exit 1")
	s.exits(0, "service", "install").says("already running", "will stop when you log out: .*Access denied")
	s.wantCalls("systemctl --user enable --now backstay.service", 1)

	s.with("CLAUDE_CONFIG_DIR=/moved").exits(0, "service", "install").says("Started")
	s.wantCalls("systemctl --user disable --now backstay.service", 1)
	s.exits(0, "service", "uninstall", "--json").has("changed", "true")
	s.exits(0, "service", "uninstall", "--json").has("changed", "false")
	if s.Exists(userUnit) || s.Exists("~/active") {
		t.Error("it is still there")
	}
}

func TestTheServiceSaysWhyItCantBeInstalled(t *testing.T) {
	t.Parallel()
	s := newManagedSite(t)
	s.with("PATH=/nonexistent").exits(125, "service", "install").says("systemctl is not on PATH")
	s.on("systemctl --user", "echo Failed to connect to bus; exit 1")
	s.exits(125, "service", "install").says("daemon-reload` failed: Failed to connect to bus")

	s.Write(userUnit, "mine")
	s.exits(125, "service", "install").says("not written by Backstay")
	s.exits(125, "service", "uninstall").says("not written by Backstay")
	if s.Read(userUnit) != "mine" {
		t.Error("the user's own unit was changed")
	}
}

func TestTheServiceTakesOverADeadlineAndHandsItBack(t *testing.T) {
	t.Parallel()
	s := newManagedSite(t)
	s.provisional(restartApp, stopApp)
	s.exits(0, "service", "install")
	unit := s.startUnit()
	testbed.Check(t, syscall.Kill(s.timers()[0], syscall.SIGKILL)) // as a logout may
	testbed.Until(t, "the service takes over", func() bool { return len(s.timers()) == 2 })
	s.bringDeadlineForward()
	s.awaitCall(stopApp)

	s.provisional(restartApp, "systemctl start app")
	s.wantTimers(2)
	testbed.Check(t, unit.Process.Signal(syscall.SIGTERM))
	testbed.Check(t, unit.Wait())
	s.exits(0, "service", "uninstall")
	s.bringDeadlineForward()
	s.awaitCall("systemctl start app")
}
