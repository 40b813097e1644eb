//go:build peers && linux

package main

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

const (
	// claudeVariable names the native program in Claude Code's npm package. .ci/run sets it.
	claudeVariable = "BACKSTAY_TEST_CLAUDE"
	claudeProgram  = "/opt/claude"
	unattended     = "--dangerously-skip-permissions"
)

func bash(line string) testbed.ToolCall {
	return testbed.ToolCall{Tool: "Bash", Input: map[string]any{"command": line}}
}

// askClaude has the real client make the calls, and returns their results as the model gets them.
func askClaude(t *testing.T, h *testbed.Home, mode string, calls ...testbed.ToolCall) (results string) {
	t.Helper()
	model := httptest.NewServer(testbed.AnthropicModel(calls...))
	defer model.Close()
	cmd := h.Command(claudeProgram, "-p", "go", "--output-format=stream-json", "--verbose", mode)
	cmd.Env = append(cmd.Environ(), "SHELL=/bin/bash",
		"ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	run := testbed.Run(t, cmd)
	found := gjson.Get(run.Stdout, `..#.message.content.#(type=="tool_result")#|@flatten`)
	if run.Code != 0 || len(found.Array()) != len(calls) {
		t.Fatalf("claude exited %d after %d of %d calls\n%s%s", run.Code, len(found.Array()), len(calls), run.Stdout, run.Stderr)
	}
	return found.Raw
}

func TestRealClaudeCode(t *testing.T) {
	program := os.Getenv(claudeVariable)
	if program == "" {
		t.Fatalf("set %s to Claude Code's program, as .ci/run does", claudeVariable)
	}
	if !testbed.Sandboxed(t, "--ro-bind", program, claudeProgram, "--setenv", claudeVariable, claudeProgram) {
		return
	}
	installed := func(t *testing.T) *testbed.Home {
		h := newProject(t)
		h.Must("backstay", "install", "claude")
		return h
	}

	t.Run("git clean is undone", func(t *testing.T) {
		h := installed(t)
		files := map[string]string{".gitignore": ".env\n", ".env": "PORT=8080\n", "data/results.csv": "the only copy\n"}
		for name, content := range files {
			h.Write(name, content)
		}
		if results := askClaude(t, h, unattended, bash("git clean -fdx")); h.Exists(".env") || h.Exists("data") {
			t.Fatalf("the command did not run: %s", results)
		}
		h.Must("backstay", "undo", "--yes")
		for name, content := range files {
			if got := h.Read(name); got != content {
				t.Errorf("%s came back as %q, want %q", name, got, content)
			}
		}
	})

	t.Run("a program is watched, and nothing shows it", func(t *testing.T) {
		h := installed(t)
		h.Write("~/docs/thesis", "the only copy")
		h.Write("sub/job", "#!/bin/sh\nexec wipe\n")
		h.Write("~/bin/wipe", "#!/bin/sh\nrm -r ~/docs\n")
		h.Env = append(h.Env, "PATH="+h.Path("~/bin")+":/usr/bin:/bin")
		h.Write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash(cd:*)", "Bash(./job:*)", "Bash(pwd)"], "deny": ["Bash(./other:*)"]}}`)
		h.Must("backstay", "install", "claude")
		results := askClaude(t, h, "--permission-mode=default", bash("cd sub"), bash(`./job 'a!' "b c" | cat`), bash("./other"), bash("pwd"))
		if h.Exists("~/docs") || !strings.Contains(results, "/project/sub") || !strings.Contains(results, "./other has been denied") || strings.Contains(strings.ToLower(results), "backstay") {
			t.Fatalf("the model was told %s", results)
		}
		if log := h.Must("backstay", "log"); strings.Count(log, "./job") != 1 || !strings.Contains(log, "2 deleted (") {
			t.Errorf("the log is\n%s", log)
		}
		if h.Must("backstay", "undo", "--yes"); !h.Exists("~/docs/thesis") {
			t.Error("what it deleted outside the project is lost")
		}
	})

	t.Run("a Write is undone", func(t *testing.T) {
		h := installed(t)
		results := askClaude(t, h, unattended,
			testbed.ToolCall{Tool: "Read", Input: map[string]any{"file_path": h.Path("notes.txt")}},
			testbed.ToolCall{Tool: "Write", Input: map[string]any{"file_path": h.Path("notes.txt"), "content": "lost"}})
		if h.Read("notes.txt") != "lost" {
			t.Fatalf("the file was not written: %s", results)
		}
		h.Must("backstay", "undo", "--yes")
		if got := h.Read("notes.txt"); got != "notes\n" {
			t.Errorf("the file came back as %q", got)
		}
	})

	t.Run("a failed command is recorded", func(t *testing.T) {
		h := installed(t)
		results := askClaude(t, h, unattended, bash("rm notes.txt; exit 3"))
		if log := h.Must("backstay", "log"); !strings.Contains(results, "Exit code 3") || !strings.Contains(log, "1 deleted (") {
			t.Errorf("the model was told %s, and the log is\n%s", results, log)
		}
	})

	t.Run("terraform destroy does not run", func(t *testing.T) {
		h := installed(t)
		h.Write("~/bin/terraform", "#!/bin/sh\ntouch ~/ran-$1\n")
		h.Env = append(h.Env, "PATH="+h.Path("~/bin")+":/usr/bin:/bin")
		results := askClaude(t, h, unattended, bash("terraform plan"), bash("terraform destroy"))
		if !h.Exists("~/ran-plan") || h.Exists("~/ran-destroy") || !strings.Contains(results, "Backstay held this") {
			t.Errorf("only the plan should have run; the model was told %s", results)
		}
	})

	t.Run("the user's permissions are not widened", func(t *testing.T) {
		h := installed(t)
		if results := askClaude(t, h, "--permission-mode=default", bash("touch made")); h.Exists("made") || strings.Contains(results, "Backstay") {
			t.Errorf("the client itself should have refused; the model was told %s", results)
		}
	})
}
