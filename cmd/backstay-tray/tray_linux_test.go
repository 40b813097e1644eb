//go:build peers

package main

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"backstay/internal/testbed"
)

// privateBus starts nothing by itself, so it can't reach any service of this machine.
const privateBus = `<busconfig><listen>unix:path=%s</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

// newDesktop returns a home with a session bus of its own, and a connection to that.
func newDesktop(t *testing.T) (*testbed.Home, *dbus.Conn) {
	h := testbed.NewHome(t)
	daemon := h.Command("dbus-daemon", "--print-address", "--config-file", h.Write("~/bus.conf", fmt.Sprintf(privateBus, h.Path("~/bus"))))
	stdout, err := daemon.StdoutPipe()
	testbed.Check(t, err)
	testbed.Check(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() }) // it has been killed
	address, _, err := bufio.NewReader(stdout).ReadLine()
	testbed.Check(t, err)
	h.Env = append(h.Env, "DBUS_SESSION_BUS_ADDRESS="+string(address), "PATH="+filepath.Dir(testbed.Binary(t))+":"+h.Path("~/bin")+":/usr/bin:/bin")
	h.Write("~/bin/terraform", "#!/bin/sh\n")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute) // a call that is never answered would wait for ever
	t.Cleanup(cancel)
	bus, err := dbus.Connect(string(address), dbus.WithContext(ctx))
	testbed.Check(t, err)
	return h, bus
}

// A panel is what sees the tray's menu.
type panel struct {
	t *testing.T
	dbus.BusObject
}

// await returns the ID of the visible item that starts with prefix.
func (m panel) await(prefix string) (id int32) {
	m.t.Helper()
	testbed.Until(m.t, "the menu has "+prefix, func() bool {
		var revision uint32
		var root struct {
			ID         int32
			Properties map[string]dbus.Variant
			Items      []dbus.Variant
		}
		_ = m.Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{}).Store(&revision, &root) // it may not be up yet
		for _, item := range root.Items {
			fields := item.Value().([]any)
			properties := fields[1].(map[string]dbus.Variant)
			if label, _ := properties["label"].Value().(string); strings.HasPrefix(label, prefix) && properties["visible"].Value() != false {
				id = fields[0].(int32)
				return true
			}
		}
		return false
	})
	return id
}

func (m panel) click(prefix string) {
	m.t.Helper()
	testbed.Check(m.t, m.Call("com.canonical.dbusmenu.Event", 0, m.await(prefix), "clicked", dbus.MakeVariant(""), uint32(0)).Err)
}

// besideTheTray is the real backstay, but for a page that opens no browser.
const besideTheTray = `#!/bin/sh
[ "$1" = ui ] || exec backstay "$@"
[ -e ~/broken ] && { echo 'backstay: no port is free' >&2; exit 125; }
trap 'echo stopped >>~/pages; exit' INT
echo serving >>~/pages
while sleep 0.05; do :; done
`

func TestTheTrayCountsDecisionsAndOpensThePage(t *testing.T) {
	t.Parallel()
	h, bus := newDesktop(t)
	h.Write("~/bin/backstay", besideTheTray)
	h.Write("~/pages", "")
	testbed.Check(t, testbed.Build(".", h.Path("~/bin/backstay-tray")))
	if r := h.Run("backstay", "run", "--", "terraform", "destroy"); r.Code != 127 {
		t.Fatalf("it was not held: %+v", r)
	}

	tray := h.Command(h.Path("~/bin/backstay-tray"))
	tray.Cancel = func() error { return tray.Process.Signal(syscall.SIGTERM) }
	testbed.Check(t, tray.Start())
	m := panel{t, bus.Object(fmt.Sprintf("org.kde.StatusNotifierItem-%d-1", tray.Process.Pid), "/StatusNotifierItem/menu")}
	m.await("1 decision waiting")
	m.await("Disk: ")
	h.Run("backstay", "run", "--", "terraform", "apply")

	awaitPages := func(serving, stopped int) {
		testbed.Until(t, fmt.Sprintf("%d pages have begun, and %d ended", serving, stopped), func() bool {
			return strings.Count(h.Read("~/pages"), "serving") == serving && strings.Count(h.Read("~/pages"), "stopped") == stopped
		})
	}
	h.Write("~/broken", "")
	m.click("Open")
	m.await("The page failed: no port is free")
	h.Must("rm", h.Path("~/broken"))
	m.click("Open")
	awaitPages(1, 0)
	m.click("Open")
	awaitPages(2, 1)

	m.await("2 decisions waiting")
	m.Go("com.canonical.dbusmenu.Event", dbus.FlagNoReplyExpected, nil, m.await("Quit"), "clicked", dbus.MakeVariant(""), uint32(0))
	testbed.Check(t, tray.Wait())
	awaitPages(2, 2)

	h.Env = append(h.Env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+h.Path("~/none"))
	if r := h.Run(h.Path("~/bin/backstay-tray")); r.Code != 125 || !strings.Contains(r.Stderr, "no desktop session") {
		t.Errorf("with no bus: %+v", r)
	}
}

// A notifications is a desktop's server of them, which passes on each body.
type notifications chan string

func (notifications) GetServerInformation() (name, vendor, version, spec string, _ *dbus.Error) {
	return "test", "test", "1", "1.2", nil
}

//nolint:unparam // the library exports only methods of this shape
func (n notifications) Notify(_ string, _ uint32, _, _, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	n <- body
	return 1, nil
}

func TestTheRealNotifySendDeliversACommandAsText(t *testing.T) {
	t.Parallel()
	h, bus := newDesktop(t)
	h.Must("notify-send", "--version")
	bodies := make(notifications, 1)
	testbed.Check(t, bus.Export(bodies, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"))
	_, err := bus.RequestName("org.freedesktop.Notifications", 0)
	testbed.Check(t, err)
	h.Env = append(h.Env, "BACKSTAY_NOTIFICATIONS=")
	h.Run("backstay", "run", "-c", `terraform destroy '<b>é&\074'`)
	testbed.Until(t, "the desktop is told", func() bool { return len(bodies) > 0 })
	if body := <-bodies; !strings.HasPrefix(body, `terraform destroy '&lt;b&gt;é&amp;\074'`+"\n") {
		t.Errorf("the body is %q", body)
	}
}
