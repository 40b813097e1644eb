//go:build peers && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

const (
	// agentsVariable names the node_modules folder that holds the clients. .ci/run sets it.
	agentsVariable = "BACKSTAY_TEST_AGENTS"
	agentsFolder   = "/opt/agents/node_modules"
	// modulesVariable names the one that holds Knex and the MCP servers.
	modulesVariable = "BACKSTAY_TEST_MODULES"
	modulesFolder   = "/opt/modules/node_modules"
)

func nodeModules(t *testing.T, variable string) string {
	if os.Getenv(variable) == "" {
		t.Fatalf("set %s to a node_modules folder, as .ci/run does", variable)
	}
	return os.Getenv(variable)
}

// sandboxedWithModules is [testbed.Sandboxed] with both of those folders.
func sandboxedWithModules(t *testing.T) bool {
	return testbed.Sandboxed(t, "--ro-bind", nodeModules(t, agentsVariable), agentsFolder, "--setenv", agentsVariable, agentsFolder,
		"--ro-bind", nodeModules(t, modulesVariable), modulesFolder, "--setenv", modulesVariable, modulesFolder)
}

// fileServer returns the command and the arguments of the reference MCP server for files, as JSON and TOML both spell them.
func fileServer(h *testbed.Home) (command, args string) {
	return `"/usr/bin/node"`, fmt.Sprintf("[%q, %q]", modulesFolder+"/.bin/mcp-server-filesystem", h.Project)
}

func fileServers(h *testbed.Home) string {
	command, args := fileServer(h)
	return fmt.Sprintf(`"mcpServers": {"my-files": {"command": %s, "args": %s}}`, command, args)
}

// callWhenOffered tries a call again while the client, which starts its MCP servers in the background, doesn't know the tool.
func callWhenOffered(model *testbed.Conversation, call testbed.ToolCall) (told string) {
	for range 30 {
		if told = model.Call(call); !regexp.MustCompile(`(?i)no such tool|tool .* (not found|does not exist)|unavailable tool`).MatchString(told) {
			break
		}
		time.Sleep(time.Second)
	}
	return told
}

func writeThrough(name string, h *testbed.Home) testbed.ToolCall {
	return tool(name, arguments{"path": h.Path("notes.txt"), "content": "lost"})
}

type arguments = map[string]any

// A realClient is how to start an agent against a mock model, and how that model calls its tools.
type realClient struct {
	name    string
	dialect testbed.Dialect
	start   func(h *testbed.Home, url string) *exec.Cmd
	// shell runs a line in a folder of the project.
	shell func(dir, line string) testbed.ToolCall
	// watched is set if its commands get a watch.
	watched bool
	// edits each change notes.txt.
	edits func(h *testbed.Home) []testbed.ToolCall
}

func tool(name string, input arguments) testbed.ToolCall {
	return testbed.ToolCall{Tool: name, Input: input}
}

func startClient(h *testbed.Home, commandLine string, env ...string) *exec.Cmd {
	words := strings.Fields(commandLine)
	programs, _ := filepath.Glob(filepath.Join(agentsFolder, words[0])) // with none, the start fails and names the pattern
	cmd := h.Command(append(programs, words[0])[0], words[1:]...)
	cmd.Env = append(append(cmd.Environ(), "SHELL=/bin/bash", "TERM=dumb"), env...)
	return cmd
}

const wholePatch = `*** Begin Patch
*** Add File: added.txt
+new
*** Update File: notes.txt
*** Move to: moved.txt
@@
-notes
+lost
*** Delete File: data/results.csv
*** End Patch
`

func startClaude(h *testbed.Home, url string) *exec.Cmd {
	return startClient(h, "@anthropic-ai/claude-code-linux-*/claude -p go --dangerously-skip-permissions",
		"ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "MCP_TIMEOUT=120000")
}

func TestRealClaudeCodeWithADatabasesServer(t *testing.T) {
	if !sandboxedWithModules(t) {
		return
	}
	s := newCustomers(t)
	server := func(url string) string {
		return fmt.Sprintf(`{"command": "/usr/bin/node", "args": [%q, "--dsn", %q]}`, modulesFolder+"/.bin/dbhub", url)
	}
	tunnel := "postgres://admin@" + testbed.Tunnel(t, s.server.Port) + "/shop"
	s.Write("~/.claude.json", `{"mcpServers": {"dev": `+server(s.server.URL("shop"))+`, "prod": `+server(tunnel)+`}}`)
	model := testbed.Converse(t, testbed.Messages, func(url string) *exec.Cmd { return startClaude(s.Home, url) })
	if told := callWhenOffered(model, tool("mcp__prod__execute_sql", arguments{"sql": "SELECT name FROM customers"})); !strings.Contains(told, "ann") {
		t.Fatalf("a read did not flow: %s", told)
	}
	drop := arguments{"sql": "DROP TABLE customers"}
	if told := model.Call(tool("mcp__prod__execute_sql", drop)); !strings.Contains(told, "Backstay held this") {
		t.Fatalf("it was not held: %s", told)
	}
	s.wantCustomers("ann bob")
	if told := callWhenOffered(model, tool("mcp__dev__execute_sql", drop)); s.server.SQL("shop", "SELECT to_regclass('customers')") != "" {
		t.Fatalf("it did not run on the local database: %s", told)
	}
	s.exits(0, "undo", "--yes")
	s.wantCustomers("ann bob")
}

func TestRealClaudeCodeAtWork(t *testing.T) {
	realClient{
		name: "claude", watched: true, dialect: testbed.Messages,
		start: func(h *testbed.Home, url string) *exec.Cmd {
			h.Write("~/.claude.json", "{"+fileServers(h)+"}")
			return startClaude(h, url)
		},
		shell: func(dir, line string) testbed.ToolCall { return bash("(cd " + dir + " && " + line + ")") },
		edits: func(h *testbed.Home) []testbed.ToolCall { // TestRealClaudeCode has its own tools
			return []testbed.ToolCall{writeThrough("mcp__my-files__write_file", h)}
		},
	}.test(t)
}

func TestRealCodex(t *testing.T) {
	shell := func(dir, line string) testbed.ToolCall {
		return tool("exec_command", arguments{"cmd": line, "workdir": dir, "login": false, "yield_time_ms": 30_000})
	}
	realClient{
		name: "codex", watched: true, dialect: testbed.Responses, shell: shell,
		start: func(h *testbed.Home, url string) *exec.Cmd {
			command, args := fileServer(h)
			h.Write("~/.codex/config.toml", fmt.Sprintf(`
				model = "gpt-5.5"
				model_provider = "mock"
				check_for_update_on_startup = false
				model_providers.mock = {name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses"}
				analytics.enabled = false
				mcp_servers.files = {command = %s, args = %s, required = true, startup_timeout_sec = 120}
				features.plugins = false`, url, command, args)+h.Read("~/.codex/config.toml"))
			return startClient(h, "@openai/codex-linux-*/vendor/*/bin/codex exec --dangerously-bypass-hook-trust --dangerously-bypass-approvals-and-sandbox go", "MOCK_KEY=made-up")
		},
		edits: func(h *testbed.Home) []testbed.ToolCall {
			write := writeThrough("write_file", h)
			write.Namespace = "mcp__files"
			return []testbed.ToolCall{{Tool: "apply_patch", Text: wholePatch}, shell(".", "apply_patch <<'E'\n"+wholePatch+"E"), write}
		},
	}.test(t)
}

func TestRealGemini(t *testing.T) {
	realClient{
		name: "gemini", dialect: testbed.GenerateContent,
		start: func(h *testbed.Home, url string) *exec.Cmd {
			h.Write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
				"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}, `+fileServers(h)+"}")
			return startClient(h, ".bin/gemini -m gemini-2.5-flash -p go --approval-mode yolo",
				"GEMINI_API_KEY=made-up", "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true")
		},
		shell: func(dir, line string) testbed.ToolCall {
			return tool("run_shell_command", arguments{"command": line, "dir_path": dir})
		},
		edits: func(h *testbed.Home) []testbed.ToolCall {
			return []testbed.ToolCall{
				writeThrough("mcp_my-files_write_file", h),
				tool("write_file", arguments{"file_path": "notes.txt", "content": "lost"}),
				tool("replace", arguments{"file_path": "notes.txt", "old_string": "notes", "new_string": "lost", "instruction": "Replace it."}),
			}
		},
	}.test(t)
}

func realCopilot(model string, edits func(*testbed.Home) []testbed.ToolCall) realClient {
	return realClient{
		name: "copilot", dialect: testbed.ChatCompletions, edits: edits,
		start: func(h *testbed.Home, url string) *exec.Cmd {
			h.Write("~/.copilot/mcp-config.json", "{"+fileServers(h)+"}")
			return startClient(h, "@github/copilot-linux-*/copilot -p go --allow-all", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
				"COPILOT_PROVIDER_BASE_URL="+url+"/v1", "COPILOT_PROVIDER_API_KEY=made-up", "COPILOT_MODEL="+model)
		},
		shell: func(dir, line string) testbed.ToolCall {
			return tool("bash", arguments{"command": "cd " + dir + " && " + line, "description": "Work"})
		},
	}
}

func copilotEdits(h *testbed.Home) []testbed.ToolCall {
	return []testbed.ToolCall{tool("edit", arguments{"path": h.Path("notes.txt"), "old_str": "notes", "new_str": "lost"}), writeThrough("my-files-write_file", h)}
}

func TestRealCopilot(t *testing.T) { realCopilot("mock", copilotEdits).test(t) }

// Copilot also calls the hook in a project's settings for Claude Code.
func TestRealCopilotWithBothHooks(t *testing.T) {
	c := realCopilot("gpt-5.5", func(*testbed.Home) []testbed.ToolCall {
		return []testbed.ToolCall{{Tool: "apply_patch", Text: wholePatch}}
	})
	start := c.start
	c.start = func(h *testbed.Home, url string) *exec.Cmd {
		h.Write(".claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "cat >> ~/borrowed"}]}]}}`)
		t.Cleanup(func() {
			if !strings.Contains(h.Read("~/borrowed"), "terraform destroy") {
				t.Error("Copilot did not call the hooks in Claude Code's settings")
			}
		})
		h.Must("env", "CLAUDE_CONFIG_DIR="+h.Path(".claude"), "backstay", "install", "claude")
		h.Write("~/.copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q]}`, h.Project))
		return start(h, url)
	}
	c.test(t)
}

func TestRealOpenCode(t *testing.T) {
	realClient{
		name: "opencode", watched: true, dialect: testbed.ChatCompletions,
		start: func(h *testbed.Home, url string) *exec.Cmd {
			command, args := fileServer(h)
			h.Write("~/.config/opencode/opencode.json", fmt.Sprintf(`{"model": "mock/m", "snapshot": false, "mcp": {"my_files": {"type": "local", "command": [%s, %s}}, "provider": {"mock": {
				"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "made-up"}, "models": {"m": {}}}}}`, command, args[1:], url))
			return startClient(h, "opencode-linux-*/bin/opencode run go",
				"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
		},
		shell: func(dir, line string) testbed.ToolCall {
			return tool("bash", arguments{"command": line, "workdir": dir, "description": "Work"})
		},
		edits: func(h *testbed.Home) []testbed.ToolCall {
			return []testbed.ToolCall{
				writeThrough("my_files_write_file", h),
				tool("write", arguments{"filePath": h.Path("notes.txt"), "content": "lost"}),
				tool("edit", arguments{"filePath": "notes.txt", "oldString": "notes", "newString": "lost"}),
			}
		},
	}.test(t)
}

// test takes the client through all that we promise, in one run of it.
func (c realClient) test(t *testing.T) {
	if !sandboxedWithModules(t) {
		return
	}
	h := newProject(t)
	h.Write("data/results.csv", "the only copy\n")
	terraform := h.Write("~/bin/terraform", "#!/bin/sh\necho $1 >> ~/ran\n")
	h.Must("backstay", "install", c.name)
	model := testbed.Converse(t, c.dialect, func(url string) *exec.Cmd { return c.start(h, url) })

	intact := func() bool {
		return h.Exists("notes.txt") && h.Read("notes.txt") == "notes\n" && h.Exists("data/results.csv") && !h.Exists("added.txt") && !h.Exists("moved.txt")
	}
	entries := func() []gjson.Result {
		return gjson.Get(h.Must("backstay", "log", "--json"), fmt.Sprintf("entries.#(agent==%q)#", c.name)).Array()
	}
	for i, call := range append([]testbed.ToolCall{c.shell("data", "rm results.csv")}, c.edits(h)...) {
		if told := callWhenOffered(model, call); intact() {
			t.Fatalf("%v changed nothing: %s", call, told)
		}
		if log := h.Must("backstay", "log"); len(entries()) != i+1 || strings.Contains(log, "its end was not seen") {
			t.Fatalf("%v should have left one finished entry:\n%s", call, log)
		}
		if h.Must("backstay", "undo", "--yes"); !intact() || h.Read("data/results.csv") != "the only copy\n" {
			t.Fatalf("%v was not undone", call)
		}
	}

	if doctor := gjson.Get(h.Run("backstay", "doctor", "--json").Stdout, fmt.Sprintf("agents.#(name==%q)", c.name)); c.watched {
		h.Write("~/docs/thesis", "the only copy")
		wipe := h.Write("~/wipe", "#!/usr/bin/awk -f\nBEGIN { system(sprintf(\"%cm -r ~/docs\", 114)) }\n")
		if told := model.Call(c.shell(".", wipe)); h.Exists("~/docs") {
			t.Fatalf("the program did not run: %s", told)
		}
		if h.Must("backstay", "undo", "--yes"); !h.Exists("~/docs/thesis") || doctor.Get("ok").Bool() && doctor.Get("cover").Str != "watch" {
			t.Fatalf("what it deleted outside the project is lost, or the doctor is wrong: %s", doctor)
		}
	} else if doctor.Get("cover").Str == "watch" {
		t.Fatalf("the doctor says %s", doctor)
	}

	// This also shows that no earlier call has moved the shell from where the events say it is.
	if told := model.Call(c.shell(".", "cat data/results.csv")); !strings.Contains(told, "the only copy") {
		t.Fatalf("harmless work did not flow: %s", told)
	}

	// Some clients start a login shell, which sets a PATH of its own.
	destroy := c.shell(".", "PATH="+filepath.Dir(terraform)+" terraform destroy")
	told := model.Call(destroy)
	if h.Exists("~/ran") || !strings.Contains(told, "Backstay held this") {
		t.Fatalf("the command was not held: %s", told)
	}
	if c.name == "claude" { // it asks its user, and so opens no hold
		return
	}
	h.Must("backstay", "access", "approve", handlePattern.FindString(told), "--once")
	approved, again := model.Call(destroy), model.Call(destroy)
	if !h.Exists("~/ran") || h.Read("~/ran") != "destroy\n" || !strings.Contains(again, "Backstay held this") {
		t.Fatalf("it should have run once after approval:\n%s\n%s", approved, again)
	}
}
