package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func install(t *testing.T, c Client, home string) Change {
	t.Helper()
	change, err := c.Install(home, testProgram)
	testbed.Check(t, err)
	testbed.Check(t, change.Save())
	return change
}

func uninstall(t *testing.T, c Client, home string) {
	t.Helper()
	change, err := c.Uninstall(home)
	testbed.Check(t, err)
	testbed.Check(t, change.Save())
}

func TestInstallIsIdempotentAndCanBeUndone(t *testing.T) {
	forEachClient(t, func(t *testing.T, c Client, home string) {
		first := install(t, c, home)
		if again := install(t, c, home); !c.current(c.installed(home)) || again.New != first.New {
			t.Errorf("it installed\n%s\nand then\n%s", first.New, again.New)
		}
		uninstall(t, c, home)
		if _, err := os.Stat(first.Path); err == nil {
			t.Errorf("uninstall left %s", readSettings(first.Path))
		}
	})
}

func TestUsersSettingsComeBack(t *testing.T) {
	forEachClient(t, func(t *testing.T, c Client, home string) {
		format, shared := c.format.(settings)
		if !shared {
			put(t, c.hookPath(home), "export const Mine = 1\n")
			if _, err := c.Install(home, testProgram); err == nil {
				t.Error("it would overwrite the user's file")
			}
			return
		}
		own, err := json.MarshalIndent(object{"version": 1, "hooks": object{format.events[0]: []object{{"command": "lint"}}}}, "", "\t")
		testbed.Check(t, err)
		put(t, c.hookPath(home), string(own)+"\n")
		installed := install(t, c, home).New
		if uninstall(t, c, home); !strings.Contains(installed, `"lint"`) || readSettings(c.hookPath(home)) != string(own)+"\n" {
			t.Errorf("it installed\n%s\nand left\n%s", installed, readSettings(c.hookPath(home)))
		}
	})
}

// codexCall returns the answer to a call by one agent, which must leave the others' hooks alone too.
func codexCall(t *testing.T, dir, tool, command string) string {
	event, err := json.Marshal(object{"hook_event_name": "PreToolUse", "cwd": dir, "tool_name": tool, "tool_input": object{"command": command}})
	testbed.Check(t, err)
	return answerTo(t, codex(), strings.NewReader(string(event)))
}

func TestEveryHookIsGuarded(t *testing.T) {
	forEachClient(t, func(t *testing.T, c Client, home string) {
		change := install(t, c, home)
		var timeout string
		for line := range strings.Lines(change.New) {
			if timeout == "" && strings.Contains(line, "timeout") {
				timeout = line
			}
		}
		path := filepath.ToSlash(change.Path)
		for _, attempt := range []struct{ tool, command, why string }{
			{"Bash", "rm " + path, "hook off"},
			{"Bash", "echo > " + path, "where Backstay's hook is set"},
			{"Bash", "apply_patch <<E\n*** Delete File: " + path + "\nE", "hook off"},
			{"apply_patch", "*** Delete File: " + path, "hook off"},
			{"apply_patch", "*** Add File: " + path + "\n+{}\n", "hook off"},
			{"apply_patch", "*** Update File: " + path + "\n*** Move to: gone\n", "hook off"},
			{"apply_patch", "*** Update File: " + path + "\n@@\n-" + strings.TrimLeft(timeout, " ") + "+\n", "where Backstay's hook is set"},
		} {
			wantShape(t, codexCall(t, home, attempt.tool, attempt.command), claudeDenial, attempt.why)
		}
	})
}

func TestOffSwitchesAreGuarded(t *testing.T) {
	home := newHome(t)
	install(t, codex(), home)
	project := filepath.Join(home, "project")
	trusted := fmt.Sprintf("[hooks.state.\"%s:pre_tool_use:0:0\"]\ntrusted_hash = \"sha256:1\"\n", codex().hookPath(home))
	put(t, filepath.Join(home, ".codex", "config.toml"), "model = \"a\"\n"+trusted)
	for patch, denied := range map[string]bool{
		"*** Update File: ../.codex/config.toml\n@@\n-model = \"a\"\n+model = \"b\"\n":                     false,
		"*** Update File: ../.codex/config.toml\n@@\n model = \"a\"\n+features.hooks = false\n":            true,
		"*** Update File: ../.codex/config.toml\n@@\n-trusted_hash = \"sha256:1\"\n":                       true,
		"*** Add File: .gemini/settings.json\n+{\"theme\": \"dark\"}\n":                                    false,
		"*** Add File: .gemini/settings.json\n+{\"hooksConfig\": {\"enabled\": false}} // quiet\n":         true,
		"*** Add File: .gemini/settings.json\n+{\"hooksConfig\": {\"disabled\": [\"backstay\"]}}\n":        true,
		"*** Add File: a\n+a\n*** Add File: .github/copilot/settings.json\n+{\"disableAllHooks\": true}\n": true,
	} {
		if answer := codexCall(t, project, "apply_patch", patch); denied != strings.Contains(answer, "hook off") || !denied && answer != "" {
			t.Errorf("the answer is %q for\n%s", answer, patch)
		}
	}
}
