package agent

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// A call that is read means the same as it does after a standard reader has been through it.
func FuzzAnEventIsReadAsItsClientMeansIt(f *testing.F) {
	for _, c := range Clients() {
		f.Add(c.sampleEvent("/home", "rm -r data"))
	}
	for _, tool := range []string{
		`"Edit", "tool_input": {"file_path": "a", "old_string": "b", "new_string": "c", "replace_all": true}`,
		`"apply_patch", "tool_input": "*** Update File: a\n*** Move to: b\n-c\n+d"`, `"Bash", "tool_input": {"command": ["ls", "\u00e9"], "run_in_background": true}`,
	} {
		f.Add(`{"hook_event_name": "PreToolUse", "cwd": "/home", "tool_name": ` + tool + `}`)
	}
	meaning := func(c Client, event fields) string {
		act, err := c.action(c.read(event))
		if act == nil || err != nil {
			return ""
		}
		request := act.request("/home", "/home")
		act.guard(request.Edit, "/nonexistent")
		return request.Dir + " " + request.String()
	}
	f.Fuzz(func(t *testing.T, text string) {
		event, err := readEvent(strings.NewReader(text))
		var value any
		if err != nil || json.Unmarshal([]byte(text), &value) != nil || text != strings.ToValidUTF8(text, "") {
			return
		}
		normal, _ := json.Marshal(value) // it came from JSON
		again, err := readEvent(strings.NewReader(string(normal)))
		for _, c := range Clients() {
			if ours, theirs := meaning(c, event), meaning(c, again); err != nil || ours != theirs {
				t.Errorf("%s means %q, which we read as %q (%v)", c.Name, theirs, ours, err)
			}
		}
	})
}

func FuzzInstallingKeepsTheUsersSettings(f *testing.F) {
	f.Add(`{"a": [1.0, "\u00e9"], "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "lint"}]}], "Stop": []}}`)
	f.Add("{\"version\": 1, /* a */ \"b\": \"//\"}")
	others := func(text string) (all map[string]any) {
		_ = json.Unmarshal([]byte(text), &all) // no text has no settings
		delete(all, "hooks")
		delete(all, "version")
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range []Client{claude(), gemini(), cursor()} {
			c.format.hooks(text)
			with, err := c.format.with(text, testProgram)
			if err != nil {
				continue
			}
			without, err := c.format.without(with)
			if err != nil || !c.current(c.format.hooks(with)) || len(c.format.hooks(without)) > 0 {
				t.Errorf("%s: installing gave %s, and uninstalling %s, %v", c.Name, with, without, err)
			}
			if was, now := others(strings.TrimSpace(text)), others(without); len(was)+len(now) > 0 && !reflect.DeepEqual(was, now) {
				t.Errorf("%s: %v became %v", c.Name, was, now)
			}
		}
	})
}
