package desktop

import (
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/policy"
	"backstay/internal/queue"
	"backstay/internal/testbed"
)

func TestANoticeIsShortVisibleAndMasked(t *testing.T) {
	const password = "correct-horse-battery-staple"
	for command, want := range map[string]string{
		"dropdb shop":                          "dropdb shop",
		"rm \x1b[2J\u202etxt":                  `rm \x1b[2J\u202etxt`,
		"dropdb shop\nbackstay access approve": "dropdb shop…",
		strings.Repeat("x", 200):               strings.Repeat("x", 80) + "…",
	} {
		n, _ := noticeOf(queue.Event{Name: "hold.opened", Handle: "h-1", Command: command, Detail: "why"}, nil)
		if want += "\nwhy\nbackstay access show h-1"; n.body != want {
			t.Errorf("the body is %q, want %q", n.body, want)
		}
	}
	for padding := range 90 {
		line := strings.Repeat("x", padding) + " " + password
		n, _ := noticeOf(queue.Event{Name: "provisional.reverted", Command: line, Detail: line}, []string{"DB_PASSWORD=" + password})
		if strings.Contains(n.body, password[:4]) {
			t.Fatalf("the body has some of the secret: %q", n.body)
		}
	}
}

func TestOnlyADesktopSessionIsNotified(t *testing.T) {
	withBus := t.TempDir()
	testbed.Check(t, os.WriteFile(filepath.Join(withBus, "bus"), nil, 0o600))
	t.Chdir(withBus)
	for _, c := range []struct {
		goos, name, value string
		want              bool
	}{
		{"linux", "", "", false},
		{"linux", "DISPLAY", ":0", false},
		{"linux", "DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/bus", true},
		{"linux", "XDG_RUNTIME_DIR", withBus, true},
		{"linux", "XDG_RUNTIME_DIR", t.TempDir(), false},
		{"darwin", "", "", true},
		{"darwin", "SSH_CONNECTION", "192.0.2.1 50000 192.0.2.2 22", false},
		{"windows", "", "", false},
		{"windows", "SESSIONNAME", "Console", true},
	} {
		getenv := func(name string) string {
			if !slices.Contains(Variables(), name) {
				t.Errorf("a daemon would not inherit %s", name)
			}
			return map[string]string{c.name: c.value}[name]
		}
		if got := systemOf(c.goos).hasSession(getenv); got != c.want {
			t.Errorf("on %s with %s=%s, a session is %v", c.goos, c.name, c.value, got)
		}
	}
}

func TestABodyIsOnlyEverData(t *testing.T) {
	testbed.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{`\`, "074", "<b>", "&amp;", `"`, "'", "$(id)", "-e", "\n", "é", " "})
		body := strings.Join(rapid.SliceOf(pieces).Draw(t, "body"), "")
		for goos, received := range map[string]func(call) string{
			"linux": func(c call) string {
				markup := strings.NewReplacer(`\\`, `\`, `\`, "<escape>").Replace(c.argv[len(c.argv)-1])
				if strings.ContainsAny(markup, "<>") {
					t.Fatalf("%q has markup", markup)
				}
				return html.UnescapeString(markup)
			},
			"darwin":  func(c call) string { return c.argv[len(c.argv)-1] },
			"windows": func(c call) string { return strings.TrimPrefix(c.env[1], "BACKSTAY_BODY=") },
		} {
			c := systemOf(goos).show(notice{title: "Title", body: body})
			if code := codeOf(c); !slices.Equal(code, codeOf(systemOf(goos).show(notice{}))) {
				t.Fatalf("on %s the notice changed the code to %q", goos, code)
			}
			if got := received(c); got != body {
				t.Fatalf("%s shows %q", goos, got)
			}
		}
	})
}

// codeOf returns the arguments that a program may read as options or as a script.
func codeOf(c call) []string {
	if i := slices.Index(c.argv, "--"); i >= 0 {
		return c.argv[:i]
	}
	return c.argv
}

func TestOnlyAnAgentsAttemptAtWhatIsProtectedIsADecisionWorthANotice(t *testing.T) {
	for e, want := range map[queue.Event]bool{
		{Agent: "claude", Route: policy.Deny, Source: policy.BuiltIn}:       true,
		{Agent: "claude", Route: policy.Deny, Source: policy.StaticPolicy}:  false,
		{Agent: "claude", Route: policy.Checkpoint, Source: policy.BuiltIn}: false,
		{Route: policy.Deny, Source: policy.BuiltIn}:                        false,
	} {
		e.Name = "decision"
		if _, got := noticeOf(e, nil); got != want {
			t.Errorf("%+v is worth it: %t", e, got)
		}
	}
}
