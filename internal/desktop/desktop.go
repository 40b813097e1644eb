// Package desktop tells the person at a workstation of the few events that
// they would not want to miss, through their system's own notifications.
package desktop

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"backstay/internal/config"
	"backstay/internal/policy"
	"backstay/internal/queue"
	"backstay/internal/secret"
	"backstay/internal/text"
)

// Switch is the variable that turns notifications off, when it is "off".
const Switch = "BACKSTAY_NOTIFICATIONS"

// Variables lists what a process must inherit to reach the desktop, or to know that it should not.
func Variables() []string {
	return []string{Switch, "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "SSH_CONNECTION", "SESSIONNAME"}
}

// Notifier returns an observer of events. It waits for nothing, and nothing depends on how it goes.
func Notifier(paths config.Paths) func(queue.Event) {
	return func(e queue.Event) {
		n, worthIt := noticeOf(e, os.Environ())
		if !worthIt || os.Getenv(Switch) == "off" {
			return
		}
		settings, _ := config.Load(paths) // a broken file gives the defaults, and is reported where it matters
		if s := systemOf(runtime.GOOS); settings.Notifications && s.hasSession(os.Getenv) {
			s.show(n).start()
		}
	}
}

// A notice has a title of ours, and a body that is other people's text.
type notice struct {
	title, body string
	// urgent asks that it stay until it is dismissed.
	urgent bool
}

// noticeOf words an event, if it is worth an interruption. The secrets in env are masked.
func noticeOf(e queue.Event, env []string) (n notice, worthIt bool) {
	var next string
	switch e.Name {
	case "hold.opened":
		n.title, next = "A command is held for you", "backstay access show "+e.Handle
	case "decision":
		if e.Route != policy.Deny || e.Agent == "" || e.Source != policy.BuiltIn { // you know of your own rules and answers
			return n, false
		}
		n.title, next = "An agent was denied something protected", "backstay audit"
	case "provisional.reverted":
		n.title = "A change was rolled back"
	case "provisional.revert_failed":
		n.title, n.urgent, next = "A rollback failed", true, "backstay provisionals "+e.Handle
	case "provisional.recovered":
		n.title, n.urgent, next = "A change will not roll back by itself", true, "backstay provisionals "+e.Handle
	case "disk.pressure":
		n.title, next = "The disk is filling", "backstay disk scan"
	default:
		return n, false
	}
	var lines []string
	why := strings.TrimPrefix(e.Detail, e.Command+" ") // a reason often starts with the command
	for _, line := range []string{e.Command, why, next} {
		if line != "" { // masking comes first, as a secret that is cut short would not be recognised
			lines = append(lines, text.Visible(text.FirstLine(secret.Mask(secret.Scrub(line, env)))))
		}
	}
	n.body = strings.Join(lines, "\n")
	return n, true
}

// A call is a program to run, with the variables that it gets beyond ours.
type call struct{ argv, env []string }

// start leaves the program with none of our streams, so that it keeps no client of a hook waiting.
func (c call) start() {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	cmd := exec.CommandContext(ctx, c.argv[0], c.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = string(os.PathSeparator), append(os.Environ(), c.env...), apart()
	if cmd.Start() != nil {
		cancel()
		return
	}
	go func() {
		defer cancel()
		_ = cmd.Wait()
	}()
}
