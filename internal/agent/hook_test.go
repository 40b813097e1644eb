package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

// newHome returns an empty home, with no variable that leads out of it.
func newHome(t *testing.T) string {
	home := testbed.TempDir(t)
	for _, name := range strings.Fields("CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME COPILOT_HOME XDG_CONFIG_HOME XDG_STATE_HOME LOCALAPPDATA APPDATA") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("BACKSTAY_NOTIFICATIONS", "off")
	return home
}

func put(t *testing.T, path, text string) {
	testbed.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Check(t, os.WriteFile(path, []byte(text), 0o600))
}

func answerTo(t *testing.T, c Client, event io.Reader) string {
	t.Helper()
	var out strings.Builder
	testbed.Check(t, c.Hook(t.Context(), event, &out))
	return out.String()
}

const claudeDenial = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"WHY"}}`

// denials has each client's exact shape. Some run the command if a key is added.
var denials = map[string]string{
	"claude":   claudeDenial,
	"codex":    claudeDenial,
	"gemini":   `{"decision":"deny","reason":"WHY"}`,
	"copilot":  `{"permissionDecision":"deny","permissionDecisionReason":"WHY"}`,
	"cursor":   `{"agent_message":"WHY","permission":"deny","user_message":"WHY"}`,
	"opencode": `{"refusal":"WHY"}`,
}

func wantShape(t *testing.T, answer, shape, why string) {
	t.Helper()
	reason := gjson.Parse(answer[max(strings.Index(answer, `"Backstay `), 0):])
	if !strings.Contains(reason.Str, why) || strings.ReplaceAll(answer, reason.Raw, `"WHY"`) != shape+"\n" {
		t.Errorf("the answer is %s, want %s because of %q", answer, shape, why)
	}
}

func forEachClient(t *testing.T, test func(t *testing.T, c Client, home string)) {
	for _, c := range Clients() {
		t.Run(c.Name, func(t *testing.T) { test(t, c, newHome(t)) })
	}
}

func TestAnswers(t *testing.T) {
	forEachClient(t, func(t *testing.T, c Client, home string) {
		to := func(line string) string { return answerTo(t, c, strings.NewReader(c.sampleEvent(home, line))) }
		if answer := to("ls"); answer != "" {
			t.Errorf("it has an opinion on ls: %s", answer)
		}
		wantShape(t, to("backstay uninstall"), denials[c.Name], "Backstay denied this")
		if c.Name == "claude" {
			wantShape(t, to("terraform destroy"), strings.Replace(claudeDenial, "deny", "ask", 1), "Backstay held this")
		} else {
			wantShape(t, to("terraform destroy"), denials[c.Name], "backstay access approve h-")
			wantShape(t, to(`echo "never closed`), denials[c.Name], "closing quote")
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// refusalOf returns the shape of a client's answer to a failure: only Claude Code can be left to ask.
func refusalOf(c Client) string {
	if c.Name == "claude" {
		return strings.Replace(claudeDenial, `"deny"`, `"ask"`, 1)
	}
	return denials[c.Name]
}

func TestFailuresBlock(t *testing.T) {
	forEachClient(t, func(t *testing.T, c Client, _ string) {
		for cause, event := range map[string]io.Reader{
			"please report it: boom": readerFunc(func([]byte) (int, error) { panic("boom") }),
			"broken pipe":            iotest.ErrReader(errors.New("broken pipe")),
			"not one JSON object":    strings.NewReader(`{"cwd":`),
		} {
			wantShape(t, answerTo(t, c, event), refusalOf(c), cause)
		}
		wantShape(t, answerTo(t, c, strings.NewReader(`{"turn_id":"1"}`)), denials[c.Name], "is missing")
		synctest.Test(t, func(t *testing.T) {
			silent, client := io.Pipe()
			defer client.Close()
			wantShape(t, answerTo(t, c, silent), refusalOf(c), "it took more than")
		})
	})
}

func TestEndlessEventBlocks(t *testing.T) {
	wantShape(t, answerTo(t, claude(), readerFunc(func(p []byte) (int, error) { return len(p), nil })), refusalOf(claude()), "over the limit")
}

func TestPanicAfterTheEventIsReadBlocks(t *testing.T) {
	c := gemini()
	c.tools[0].read = func(fields) (*action, error) { panic("boom") }
	wantShape(t, answerTo(t, c, strings.NewReader(c.sampleEvent(newHome(t), "ls"))), denials["gemini"], "boom")
}

func TestBorrowersOfClaudesHookAreNeverAsked(t *testing.T) {
	home := newHome(t)
	const line = "terraform destroy"
	for event, shape := range map[string]string{
		codex().sampleEvent(home, line):                                                  claudeDenial,
		"\uFEFF" + cursor().sampleEvent(home, line):                                      claudeDenial,
		gemini().sampleEvent(home, line):                                                 denials["gemini"],
		copilot().sampleEvent(home, line):                                                denials["copilot"],
		strings.Replace(claude().sampleEvent(home, line), "tool_use_id", "timestamp", 1): claudeDenial,
	} {
		wantShape(t, answerTo(t, claude(), strings.NewReader(event)), shape, "backstay access approve")
	}
}
