// Package agent is the door for coding agents' hooks. It only translates: an
// event into a request, and a verdict into the answer that the agent understands.
package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"backstay/internal/config"
	"backstay/internal/desk"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/text"
)

const (
	maxEvent = 64 << 20
	// deadline is when we answer at the latest. Clients run the command if they time out first.
	deadline      = 45 * time.Second
	clientTimeout = 60 * time.Second
)

// claudeEvent is what Claude Code writes to a hook.
type claudeEvent struct {
	Name    string          `json:"hook_event_name"`
	Session string          `json:"session_id"`
	Call    string          `json:"tool_use_id"`
	Dir     string          `json:"cwd"`
	Tool    string          `json:"tool_name"`
	Input   json.RawMessage `json:"tool_input"`
	Result  json.RawMessage `json:"tool_response"`

	// Other clients load Claude Code's settings too, and are known by these.
	Cursor    json.RawMessage `json:"cursor_version"`
	Timestamp json.RawMessage `json:"timestamp"`
}

type claudeInput struct {
	Command    *string         `json:"command"`
	Background bool            `json:"run_in_background"`
	Socket     json.RawMessage `json:"ws"`

	File     string  `json:"file_path"`
	Notebook string  `json:"notebook_path"`
	Content  *string `json:"content"`
	claudeEdit
	Edits []claudeEdit `json:"edits"`
}

type claudeEdit struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

// claudeAnswer never says "allow", which would widen the user's own permissions.
type claudeAnswer struct {
	Message  string `json:"systemMessage,omitempty"`
	Decision struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput,omitzero"`
}

// Claude answers one of Claude Code's hook events. Whatever goes wrong before
// a tool runs ends in "ask", with the cause. It fails only if it can't write.
func Claude(ctx context.Context, in io.Reader, out io.Writer) error {
	answered := make(chan claudeAnswer, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				answered <- refusal(policy.Failure(fmt.Errorf("internal error, please report it: %v", cause)), true)
			}
		}()
		answered <- answerClaude(ctx, in)
	}()
	var answer claudeAnswer
	select {
	case answer = <-answered:
	case <-time.After(deadline):
		answer = refusal(policy.Failure(fmt.Errorf("it took more than %v", deadline)), true)
	}
	if answer == (claudeAnswer{}) {
		return nil
	}
	return json.NewEncoder(out).Encode(answer)
}

func answerClaude(ctx context.Context, in io.Reader) claudeAnswer {
	event, err := readClaudeEvent(in)
	if err != nil {
		return refusal(policy.Failure(err), true)
	}
	g, err := NewGate()
	switch {
	case event.Name == "PreToolUse" && err != nil:
		return refusal(policy.Failure(err), event.canAsk())
	case event.Name == "PreToolUse":
		return event.before(ctx, g)
	case err == nil && (event.Name == "PostToolUse" || event.Name == "PostToolUseFailure"):
		return event.after(ctx, g)
	}
	return claudeAnswer{}
}

// NewGate returns the user's gate, which knows where the agents keep their hooks.
func NewGate() (*gate.Gate, error) {
	paths, err := config.Locate()
	return &gate.Gate{Paths: paths, HookFiles: func(workspace, line string) []string { return claudeHookFiles(paths.Home, workspace, line) }}, err
}

func readClaudeEvent(in io.Reader) (event claudeEvent, err error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	if len(data) > maxEvent {
		return event, fmt.Errorf("the hook event is over the limit of %d MiB", maxEvent>>20)
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &event)
	}
	if err == nil && (event.Name == "" || event.Name == "PreToolUse" && event.Tool == "") {
		err = errors.New("hook_event_name or tool_name is missing")
	}
	if err != nil {
		return event, fmt.Errorf("the hook event is malformed: %w", err)
	}
	return event, nil
}

// canAsk reports whether the caller is Claude Code itself. The others may run a command on "ask".
func (e claudeEvent) canAsk() bool { return e.Cursor == nil && (e.Timestamp == nil || e.Call != "") }

// key pairs the events before and after one call.
func (e claudeEvent) key() string {
	if e.Call == "" {
		return "claude " + e.Session + " " + string(e.Input)
	}
	return "claude " + e.Session + " " + e.Call
}

// request translates the event. It is nil for a tool that neither runs a shell nor writes a file.
func (e claudeEvent) request(home string) (_ *gate.Request, background bool, err error) {
	runs := e.Tool == "Bash" || e.Tool == "Monitor" || e.Tool == "PowerShell"
	if !runs && e.Tool != "Write" && e.Tool != "Edit" && e.Tool != "MultiEdit" && e.Tool != "NotebookEdit" {
		return nil, false, nil
	}
	var input claudeInput
	if err := json.Unmarshal(e.Input, &input); err != nil {
		return nil, false, fmt.Errorf("the hook event's tool_input is malformed: %w", err)
	}
	r := &gate.Request{Dir: e.Dir, Env: os.Environ(), Agent: "claude", Session: e.Session}
	switch path := input.File + input.Notebook; {
	case e.Tool == "Monitor" && input.Command == nil && input.Socket != nil:
		return nil, false, nil
	case runs && input.Command == nil, !runs && path == "":
		return nil, false, fmt.Errorf("the hook event has no command or path for %s", e.Tool)
	case e.Tool == "PowerShell":
		r.Argv = []string{"pwsh", "-Command", *input.Command}
	case runs:
		r.Line = *input.Command
	default:
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(e.Dir, path)
		}
		r.Edit = &gate.Edit{Tool: e.Tool, Path: path, RemovesHook: removesClaudeHook(home, path, input.apply)}
	}
	return r, input.Background || e.Tool == "Monitor", nil
}

// apply returns a file's text after the edit.
func (input claudeInput) apply(old string) string {
	if input.Content != nil {
		return *input.Content
	}
	for _, edit := range append(input.Edits, input.claudeEdit) {
		count := 1
		if edit.All {
			count = -1
		}
		old = strings.Replace(old, edit.Old, edit.New, count)
	}
	return old
}

func (e claudeEvent) before(ctx context.Context, g *gate.Gate) claudeAnswer {
	request, background, err := e.request(g.Paths.Home)
	if err != nil {
		return refusal(policy.Failure(err), e.canAsk())
	}
	if request == nil {
		return claudeAnswer{}
	}
	d := desk.New(desk.Options{Dir: g.Paths.State, Authority: desk.UserAuthority(g.Paths)})
	defer d.Close()
	verdict := d.For(desk.Self()).Clear(ctx, g, *request, e.canAsk())
	// The after-event of a background command comes before its work is done, so its entry stays open.
	if verdict.Entry != 0 && !background && !verdict.Background {
		if err := g.Expect(e.key(), verdict.Entry); err != nil {
			verdict.Decision, verdict.Approved = policy.Failure(err), false
		}
	}
	var answer claudeAnswer
	if !verdict.Approved {
		answer = refusal(verdict.Decision, e.canAsk())
	}
	if verdict.Handle != "" {
		answer.Decision.Reason += "\nStop, and tell the user. Once they have run `backstay access approve " + verdict.Handle + " --once`, the same command passes once."
	}
	answer.Message = message(strings.Join(verdict.Notices, " "))
	return answer
}

func (e claudeEvent) after(ctx context.Context, g *gate.Gate) claudeAnswer {
	var result struct {
		Task string `json:"backgroundTaskId"`
	}
	// The client moves a slow command to the background by itself. Other tools' results have other shapes.
	if json.Unmarshal(e.Result, &result) == nil && result.Task != "" {
		return claudeAnswer{}
	}
	told, err := g.SettleCall(ctx, e.key())
	if err != nil {
		told = strings.TrimSpace(told + " Could not finish the record of this command, whose checkpoint is kept: " + err.Error())
	}
	return claudeAnswer{Message: message(told)}
}

func message(s string) string {
	if s == "" {
		return ""
	}
	return "backstay: " + text.Visible(s)
}

func refusal(d policy.Decision, canAsk bool) (answer claudeAnswer) {
	answer.Decision.Event, answer.Decision.Decision = "PreToolUse", "deny"
	heading := "Backstay denied this: "
	if d.Route() == policy.Hold {
		if heading = "Backstay held this: "; canAsk {
			answer.Decision.Decision = "ask"
		}
	}
	answer.Decision.Reason = heading + strings.Join(gate.Grounds(d.Reasons()), "\n")
	return answer
}
