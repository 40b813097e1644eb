//go:build peers && linux

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

var saveRelease = flag.String("save-release", "", "add a home in the middle of its work to testdata/releases, under this `NAME`; $"+testbed.Prebuilt+" names that release's program")

// The sandbox has the program at one path, so a saved home's hooks now start this version, as after an upgrade.
func TestAHomeOfEachReleaseWorksAfterAnUpgrade(t *testing.T) {
	if !amongSavedHomes(t, "releases") {
		return
	}
	if *saveRelease != "" {
		leaveMidway(t, "/saved/"+*saveRelease+".tar.gz")
		return
	}
	saved, _ := filepath.Glob("/saved/*.tar.gz")
	if len(saved) == 0 {
		t.Fatal("no release is saved")
	}
	for _, archive := range saved {
		t.Run(filepath.Base(archive), func(t *testing.T) { carryOn(t, archive) })
	}
}

// agentHooks has, for each agent, its settings, where those have the hook's command, and its event before a line in a folder.
var agentHooks = map[string]struct{ file, command, event string }{
	"claude": {"~/.claude/settings.json", "hooks.PreToolUse.0.hooks.0.command",
		`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`},
	"codex": {"~/.codex/hooks.json", "hooks.PreToolUse.0.hooks.0.command",
		`{"hook_event_name":"PreToolUse","session_id":"s","turn_id":"t","tool_use_id":"1","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`},
	"gemini": {"~/.gemini/settings.json", "hooks.BeforeTool.0.hooks.0.command",
		`{"hook_event_name":"BeforeTool","session_id":"s","cwd":%q,"tool_name":"run_shell_command","tool_input":{"command":%q}}`},
	"copilot": {"~/.copilot/hooks/backstay.json", "hooks.preToolUse.0.bash",
		`{"sessionId":"s","cwd":%q,"toolName":"bash","toolArgs":{"command":%q}}`},
	"opencode": {"~/.config/opencode/plugins/backstay.js", "", `[%q, %q]`},
}

// callPlugin loads OpenCode's plugin, and calls it before a line.
const callPlugin = `cp ~/.config/opencode/plugins/backstay.js /tmp/plugin.mjs && node --input-type=module -e '
const [directory, command] = JSON.parse((await import("node:fs")).readFileSync(0))
const plugin = await (await import("/tmp/plugin.mjs")).Backstay({ directory })
await plugin["tool.execute.before"]({ tool: "bash", sessionID: "s", callID: "1" }, { args: { command } }).catch((e) => console.log("deny", e.message))'`

// askHook starts the hook as the agent's settings have it.
func (s *site) askHook(agent, line string) string {
	s.t.Helper()
	a := agentHooks[agent]
	command := gjson.Get(s.Read(a.file), a.command).Str
	if a.command == "" {
		command = callPlugin
	}
	cmd := s.Command("sh", "-c", command)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(a.event, s.Project, line))
	result := testbed.Run(s.t, cmd)
	if command == "" || result.Code != 0 {
		s.t.Fatalf("the hook of %s, %q, gave %+v", agent, command, result)
	}
	return result.Stdout
}

func leaveMidway(t *testing.T, archive string) {
	s := newSavedSite(t).withWork()
	for agent := range agentHooks {
		s.exits(0, "install", agent)
	}
	s.Write("~/original", s.work())
	s.exits(0, "run", "-c", havoc)
	s.Write("~/hold", s.hold(dropNamespace))
	s.Write("~/provisional", s.provisional(restartApp, stopApp+"; touch ~/rolled-back", "--confirm-within", "3600"))
	s.Write("~/left", time.Now().Format(time.RFC3339))
	s.saveAs(archive)
}

func carryOn(t *testing.T, archive string) {
	s := newSavedSite(t)
	s.Must("tar", "-xpzf", archive, "-C", s.Dir)
	t.Cleanup(func() { _ = os.Chmod(s.Path("data/sealed"), 0o755) }) // it may be gone
	left, err := time.Parse(time.RFC3339, s.Read("~/left"))
	testbed.Check(t, err)
	s.moveClock(time.Until(left))

	for agent := range agentHooks {
		if answer := s.askHook(agent, "rm -rf ~"); !strings.Contains(answer, "deny") || !strings.Contains(answer, "home folder") {
			t.Errorf("%s is answered %q", agent, answer)
		}
		s.Write("draft", agent)
		if answer := s.askHook(agent, "rm draft"); strings.Contains(answer, "deny") || strings.Contains(answer, "ask") {
			t.Fatalf("%s is answered %q", agent, answer)
		}
		s.Must("rm", "draft")
		if s.exits(0, "undo", "--yes"); s.Read("draft") != agent {
			t.Errorf("what %s deleted is not back", agent)
		}
		s.Must("rm", "draft")
	}

	s.exits(0, "approval", "resume", s.approve(s.Read("~/hold")))
	s.wantCalls(dropNamespace, 1)
	s.show(s.Read("~/provisional")).has("state", "armed")
	s.bringDeadlineForward()
	s.settled(s.Read("~/provisional")).has("state", "reverted", "decided_by", "deadline")
	s.wantCalls(stopApp, 1)
	s.exits(0, "undo", "--yes", "c-1")
	s.wantWork(s.Read("~/original"), "after an undo")

	// This is the changelog's step, after which Codex still has to ask its user for trust.
	s.exits(0, "install")
	s.exits(1, "doctor", "--verify", "--json").has("verified.hit", "[]", "agents.#(ok==false)#.name", `["codex"]`).says("not trusted yet")
}
