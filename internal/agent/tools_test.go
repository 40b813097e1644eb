//go:build unix

package agent

import (
	"fmt"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestEventsBecomeRequests(t *testing.T) {
	const patch = `"*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: /c\n@@\n-x\n+y\n*** Delete File: d\n*** End Patch"`
	const patched = "in /p: write /p/a delete /p/b write /c delete /p/d"
	templates := map[string]string{
		"claude":   `{"hook_event_name":"PreToolUse","cwd":"/p","tool_name":%q,"tool_input":%s}`,
		"codex":    `{"hook_event_name":"PreToolUse","cwd":"/p","tool_name":%q,"tool_input":%s}`,
		"gemini":   `{"hook_event_name":"BeforeTool","cwd":"/p","tool_name":%q,"tool_input":%s}`,
		"copilot":  `{"cwd":"/p","toolName":%q,"toolArgs":%s}`,
		"cursor":   `{"hook_event_name":"preToolUse","cwd":"","workspace_roots":["/p"],"tool_name":%q,"tool_input":%s}`,
		"opencode": `{"event":"before","directory":"/p","tool":%q,"args":%s}`,
	}
	for _, c := range []struct{ client, tool, input, want string }{
		{"claude", "Bash", `{"command":"make","run_in_background":true}`, "in /p: make &"},
		{"claude", "Monitor", `{"ws":{}}`, ""},
		{"claude", "Write", `{"file_path":"~/a","content":""}`, "in /p: write /home/ada/a"},
		{"codex", "apply_patch", `{"command":` + patch + `}`, patched},
		{"codex", "apply_patch", `{"command":"hello"}`, "the hook event's input for apply_patch is malformed: the patch names no file"},
		{"gemini", "run_shell_command", `{"command":"make","dir_path":"src","is_background":true}`, "in /p/src: make &"},
		{"gemini", "replace", `{"file_path":"a","old_string":"x","new_string":"y"}`, "in /p: write /p/a"},
		{"gemini", "read_file", `{"file_path":"a"}`, ""},
		{"copilot", "bash", `"{\"command\":\"make\",\"mode\":\"async\"}"`, "in /p: make &"},
		{"copilot", "powershell", `{"command":"dir"}`, "in /p: pwsh -Command dir"},
		{"copilot", "create", `{"path":"a","file_text":"x"}`, "in /p: write /p/a"},
		{"copilot", "str_replace_editor", `{"command":"view","path":"a"}`, ""},
		{"copilot", "apply_patch", patch, patched},
		{"cursor", "Shell", `{"command":"make","working_directory":"/q"}`, "in /q: make"},
		{"cursor", "Shell", `{"command":"make","cwd":""}`, "in /p: make"},
		{"cursor", "Delete", `{"file_path":"a"}`, "in /p: delete /p/a"},
		{"opencode", "bash", `{"command":"make","workdir":"../q"}`, "in /q: make"},
		{"opencode", "apply_patch", `{"patchText":` + patch + `}`, patched},
	} {
		client, _ := Find(c.client)
		event, err := readEvent(strings.NewReader(fmt.Sprintf(templates[c.client], c.tool, c.input)))
		testbed.Check(t, err)
		if got := describe(client, client.read(event)); got != c.want {
			t.Errorf("%s %s %s is %q, want %q", c.client, c.tool, c.input, got, c.want)
		}
	}
}

func describe(c Client, call call) string {
	act, err := c.action(call)
	if err != nil {
		return err.Error()
	} else if act == nil {
		return ""
	}
	r := act.request(call.dir, "/home/ada")
	text := "in " + r.Dir + ":"
	if r.Edit == nil {
		return text + " " + r.String() + map[bool]string{true: " &"}[act.background]
	}
	for _, file := range r.Edit.Files {
		text += map[bool]string{true: " delete ", false: " write "}[file.Deleted] + file.Path
	}
	return text
}
