package desktop

import (
	"os"
	"path/filepath"
	"strings"
)

// A system knows whether it has a desktop, and how to hand it a notice as data.
type system struct {
	hasSession func(getenv func(string) string) bool
	show       func(notice) call
}

func systemOf(goos string) system {
	switch goos {
	case "darwin":
		return system{func(getenv func(string) string) bool { return getenv("SSH_CONNECTION") == "" }, osascript}
	case "windows":
		return system{func(getenv func(string) string) bool { return getenv("SESSIONNAME") != "" }, toast}
	}
	return system{hasSessionBus, notifySend}
}

// hasSessionBus does not ask for a display: a service that began before the login has none, and needs none.
func hasSessionBus(getenv func(string) string) bool {
	if getenv("DBUS_SESSION_BUS_ADDRESS") != "" {
		return true
	}
	bus := filepath.Join(getenv("XDG_RUNTIME_DIR"), "bus")
	_, err := os.Stat(bus)
	return err == nil && filepath.IsAbs(bus)
}

// notifySend escapes twice over: the program expands backslashes in a body, and the desktop then reads it as markup.
func notifySend(n notice) call {
	urgency := "normal"
	if n.urgent {
		urgency = "critical"
	}
	body := strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.body)
	return call{
		argv: []string{"notify-send", "--app-name=Backstay", "--urgency=" + urgency, "--", n.title, body},
		env:  []string{"CHARSET=UTF-8"}, // in the C locale, GLib would refuse all but ASCII
	}
}

func osascript(n notice) call {
	return call{argv: []string{
		"osascript", "-e", "on run argv", "-e", `display notification (item 2 of argv) with title "Backstay" subtitle (item 1 of argv)`, "-e", "end run",
		"--", n.title, n.body,
	}}
}

// toastScript speaks in PowerShell's name, as Windows shows a toast only for a program that is in the Start menu.
const toastScript = `$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]; ` +
	`$xml = $manager::GetTemplateContent('ToastText02'); $lines = $xml.GetElementsByTagName('text'); ` +
	`$lines.Item(0).InnerText = $env:BACKSTAY_TITLE; $lines.Item(1).InnerText = $env:BACKSTAY_BODY; ` +
	`$manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe').Show([Windows.UI.Notifications.ToastNotification]::new($xml))`

// toast passes the text in variables, as PowerShell would read any argument as more code.
func toast(n notice) call {
	return call{
		argv: []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", toastScript},
		env:  []string{"BACKSTAY_TITLE=Backstay: " + n.title, "BACKSTAY_BODY=" + n.body},
	}
}
