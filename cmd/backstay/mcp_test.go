//go:build unix

package main

import (
	"maps"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"backstay/internal/testbed"
)

// An mcpClient is the SDK's own client, connected to `backstay mcp`.
type mcpClient struct {
	*sdk.ClientSession
	t testing.TB
}

// mcp starts a server that has the admin bearer in its environment, as it would in an operator's shell.
func (s *site) mcp() mcpClient {
	cmd := s.operator().command("mcp")
	cmd.Cancel = nil // it must end because its client hangs up
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(s.t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	testbed.Check(s.t, err)
	s.t.Cleanup(func() { testbed.Check(s.t, session.Close()) })
	return mcpClient{session, s.t}
}

type toolArgs = map[string]any

// call returns a tool's text, with the code 1 if it is an error.
func (c mcpClient) call(tool string, args toolArgs) reply {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	testbed.Check(c.t, err)
	r := reply{t: c.t, args: []string{"mcp", tool}}
	if r.Stdout = result.Content[0].(*sdk.TextContent).Text; result.IsError {
		r.Code = 1
	}
	return r
}

func TestMCPOffersOnlyAnAgentsTools(t *testing.T) {
	t.Parallel()
	listed, err := newSite(t).mcp().ListTools(t.Context(), nil)
	testbed.Check(t, err)
	got := map[string]string{}
	for _, tool := range listed.Tools {
		switch hints := tool.Annotations; {
		case *hints.DestructiveHint:
			got[tool.Name] = "destroys"
		case hints.ReadOnlyHint:
			got[tool.Name] = "reads"
		default:
			got[tool.Name] = "adds"
		}
	}
	want := map[string]string{
		"run": "destroys", "run_verb": "destroys", "resume": "destroys", "request_access": "adds",
		"explain": "reads", "list_verbs": "reads", "hold_status": "reads", "log": "reads", "disk_scan": "reads",
	}
	if !maps.Equal(got, want) {
		t.Errorf("the tools are %v, want %v", got, want)
	}
}

func TestMCPRunsCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("sub/notes", "keep me")
	c := s.mcp()

	c.call("run", toolArgs{"line": "cat; echo out; echo err >&2; exit 3"}).exited(1).has("stdout", "out\n", "stderr", "err\n", "exit_code", "3")
	if env := c.call("run", toolArgs{"argv": []string{"env"}}).exited(0).says("HOME="); strings.Contains(env.Stdout, adminBearer) {
		env.fail("the command has the admin bearer")
	}
	if long := c.call("run", toolArgs{"line": "seq 100000"}).says("truncated"); len(long.get("stdout")) > 33<<10 {
		long.fail("its output is not bounded")
	}

	remove := toolArgs{"argv": []string{"rm", "notes"}, "dir": "sub"}
	c.call("explain", remove).exited(0).has("route", "checkpoint")
	s.Write("sub/tool.py", "")
	s.Write("sub/__pycache__/tool.cpython-311.pyc", "compiled")
	c.call("disk_scan", toolArgs{"dir": "sub"}).has("resources.#", "1", "resources.0.path", s.Path("sub/__pycache__"))
	c.call("log", toolArgs{"dir": "sub"}).has("entries.#", "0")
	id := c.call("run", remove).exited(0).get("checkpoint")
	c.call("log", toolArgs{"dir": "sub"}).has("entries.0.id", id, "entries.0.summary.deleted", "1")

	c.call("run", toolArgs{"line": restartApp, "revert": stopApp, "confirm_within": 900}).exited(0).has("status", "provisional", "confirm_within", "900")
	c.call("run", toolArgs{}).exited(1).says("either line or argv")
	c.call("run", toolArgs{"line": "ls", "dir": "nowhere"}).exited(1).says("not a directory")
}

func TestMCPResumesAHoldOnce(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		c := s.mcp()
		handle := c.call("run", toolArgs{"line": dropNamespace}).exited(1).has("status", "held").says("hold_status").handle()
		hold := toolArgs{"handle": handle}
		c.call("run", toolArgs{"line": "backstay access approve --once " + handle}).exited(1).has("status", "denied")
		c.call("resume", hold).exited(1).has("status", "held")
		c.call("hold_status", hold).has("state", "pending")

		s.approve(handle)
		c.call("hold_status", toolArgs{"handle": handle, "wait": 60}).has("state", "armed")
		s.wantCalls(dropNamespace, 0)
		c.call("resume", hold).exited(0).has("status", "executed")
		c.call("resume", hold).exited(1).says("only once")
		s.wantCalls(dropNamespace, 1)
	})
}

func TestMCPRunsVerbsAndAsksForAccess(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const verbs = `verbs:
  - {name: status, description: Show a unit., binary: systemctl, args: [is-active, "{unit}"], consequence: reversible, trusted: true,
     params: {unit: {pattern: "[a-z]+", required: true}}}
`
	s.serve("--same-user", "--verbs", s.Write("~/verbs.yaml", verbs))
	c := s.mcp()
	c.call("list_verbs", toolArgs{}).has("verbs.#.name", `["status"]`)
	c.call("run_verb", toolArgs{"verb": "status", "params": toolArgs{"unit": "app"}}).exited(0)
	s.wantCalls(checkApp, 1)

	handle := c.call("request_access", toolArgs{"intent": "restart the app", "commands": []string{restartApp}}).exited(0).get("handle")
	c.call("hold_status", toolArgs{"handle": handle}).has("state", "pending", "consequence", "grant")
}
