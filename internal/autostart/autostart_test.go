package autostart

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func TestAUnitKeepsOddPathsWhole(t *testing.T) {
	s, err := For("linux", Program{Argv: []string{"/my apps/100%/$HOME/backstay", "server"}, Env: []string{`PATH=/a "b":/c\n:%h`, "HOME=/é"}})
	testbed.Check(t, err)
	for _, want := range []string{`ExecStart=:"/my apps/100%%/$HOME/backstay" "server"`, `Environment="PATH=/a \"b\":/c\\n:%%h" "HOME=/é"`} {
		if !strings.Contains(s.Content, "\n"+want+"\n") {
			t.Errorf("there is no line %s in:\n%s", want, s.Content)
		}
	}
}

func TestAPlistGivesBackWhatWentIn(t *testing.T) {
	testbed.Seed(t)
	word := rapid.StringMatching(`[a<>&"'%=;\]é -]{0,12}`)
	rapid.Check(t, func(t *rapid.T) {
		argv, path, log := rapid.SliceOfN(word, 1, 4).Draw(t, "argv"), word.Draw(t, "path"), word.Draw(t, "log")
		s, err := For("darwin", Program{Argv: argv, Env: []string{"PATH=" + path}, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		var got struct {
			Strings []string `xml:"dict>string"`
			Argv    []string `xml:"dict>array>string"`
			Path    string   `xml:"dict>dict>string"`
		}
		if err := xml.Unmarshal([]byte(s.Content), &got); err != nil || !slices.Equal(got.Argv, argv) || got.Path != path || !slices.Equal(got.Strings, []string{label, log}) {
			t.Fatalf("read %q (%v) from:\n%s", got, err, s.Content)
		}
	})
}

func TestWhatNoFileCanHoldIsRefused(t *testing.T) {
	for _, c := range []struct{ goos, program, variable, want string }{
		{"linux", "/bin/backstay", "PATH=/bin\nExecStartPre=/bin/false", "control character"},
		{"darwin", "/\xff/backstay", "PATH=/bin", "not UTF-8"},
		{"linux", "/ada's/backstay", "PATH=/bin", "has a quote"},
		{"windows", `C:\backstay.exe`, `PATH=C:\`, "windows has neither"},
	} {
		if _, err := For(c.goos, Program{Argv: []string{c.program}, Env: []string{c.variable}}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

// launchctl stands in for the real one, which refuses to load a job twice or to unload none.
const launchctl = `#!/bin/sh
state=${0%/*}/loaded
read -r loaded <"$state"
case $1:$loaded in
bootstrap:no) echo yes >"$state" ;;
bootout:yes) echo no >"$state" ;;
print:yes) exit 0 ;;
enable:*) ;;
*) exit 5 ;;
esac
echo "$1 $2" >>"${0%/*}/calls"
`

func TestALaunchdAgentIsReloadedOnlyWhenItChanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	home := t.TempDir()
	t.Setenv("PATH", home)
	testbed.Check(t, os.WriteFile(filepath.Join(home, "launchctl"), []byte(launchctl), 0o755))
	testbed.Check(t, os.WriteFile(filepath.Join(home, "loaded"), []byte("no\n"), 0o644))
	const load, unload = "enable gui/501/backstay.daemon\nbootstrap gui/501\n", "bootout gui/501/backstay.daemon\n"
	for i, step := range []struct{ program, calls string }{{"/old", load}, {"/old", ""}, {"/new", unload + load}, {"", unload}, {"", ""}} {
		testbed.Check(t, os.WriteFile(filepath.Join(home, "calls"), nil, 0o644))
		s, err := For("darwin", Program{Argv: []string{step.program}, UID: 501, Home: home})
		testbed.Check(t, err)
		act, want := s.Install, s.Content
		if step.program == "" {
			act, want = s.Uninstall, ""
		}
		changed, err := act(t.Context())
		calls, _ := os.ReadFile(filepath.Join(home, "calls"))
		content, _ := os.ReadFile(filepath.Join(home, "Library", "LaunchAgents", "backstay.daemon.plist"))
		if err != nil || changed != (step.calls != "") || string(calls) != step.calls || string(content) != want {
			t.Fatalf("step %d: changed is %v, the error %v, the calls %q, and the file:\n%s", i, changed, err, calls, content)
		}
	}
}
