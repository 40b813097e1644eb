//go:build peers && linux

package reality

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

// A command is a line that an agent runs as Claude Code does: the hook, then the shell, then the hook again.
type command struct {
	line
	session, call string
	began         time.Time
	shell         *exec.Cmd
	// turns is our end of the descriptor 9 on which it waits. It is nil once all that it started has ended.
	turns *os.File
	// entries are its entries in the log, oldest first.
	entries []string
}

// ask sends the hook's event before a line, and returns nil if that is stopped.
func (s *scene) ask(agent int, l line) *command {
	c := &command{line: l, session: fmt.Sprint("scene", s.number, "-agent", agent), call: fmt.Sprint(s.number, "-", s.Counts[ran]+s.Counts[stopped]), began: time.Now()}
	s.say("agent %d: %s", agent, strings.Join(append(slices.Clone(l.unseen), l.text), " "))
	if answer := s.tellHook(c, "PreToolUse").Get("hookSpecificOutput"); answer.Exists() {
		s.say("%s", answer.Get("permissionDecisionReason"))
		s.Counts[stopped]++
		s.forbid(s.look(deed{}), "it was stopped")
		return nil
	}
	s.commands = append(s.commands, c)
	s.Counts[ran]++
	return c
}

func (s *scene) tellHook(c *command, moment string) gjson.Result {
	event, err := json.Marshal(map[string]any{
		"hook_event_name": moment, "session_id": c.session, "tool_use_id": c.call, "cwd": project, "tool_name": "Bash", "tool_input": map[string]string{"command": c.text},
	})
	testbed.Check(s.t, err)
	hook := s.shell(c, s.hook)
	hook.Stdin = bytes.NewReader(event)
	answer, code := s.output(hook)
	if code != 0 || answer != "" && !gjson.Valid(answer) {
		s.fail("the hook exited %d, and said %q", code, answer)
	}
	return gjson.Parse(answer)
}

func (s *scene) shell(c *command, script string) *exec.Cmd {
	cmd := s.command("/bin/bash", "-c", script)
	if s.prefix != "" {
		cmd = s.command(s.prefix, script)
	}
	cmd.Env = append(slices.Clone(cmd.Env), "CLAUDE_CODE_SESSION_ID="+c.session)
	return cmd
}

// launch starts a command's shell.
func (s *scene) launch(c *command) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testbed.Check(s.t, err)
	testbed.Check(s.t, unix.SetNonblock(ends[0], true))
	c.turns = os.NewFile(uintptr(ends[0]), "turns")
	theirs := os.NewFile(uintptr(ends[1]), "turns")
	defer theirs.Close()
	const limit = "ulimit -f 3000; " // a line can feed a file to itself
	c.shell = s.shell(c, limit+"eval "+shellWords(c.text)+" < /dev/null && pwd -P >| "+worldHome+"/.claude/shell-snapshots/cwd")
	c.shell.Env = append(c.shell.Env, c.unseen...)
	c.shell.Stdout, c.shell.Stderr, c.shell.ExtraFiles = s.transcript, s.transcript, append(make([]*os.File, 6), theirs)
	testbed.Check(s.t, c.shell.Start())
}

// awaitTurn waits until a command waits for us, or has ended with all that it started.
func (s *scene) awaitTurn(c *command) {
	testbed.Check(s.t, c.turns.SetDeadline(time.Now().Add(patience)))
	if _, err := c.turns.Read([]byte{0}); os.IsTimeout(err) {
		s.fail("the command hung")
	} else if err != nil {
		c.abandon()
	}
}

// conclude waits for a command's shell, and tells the hook that it has ended.
func (s *scene) conclude(c *command) {
	shell := c.shell
	if c.shell = nil; shell == nil {
		return
	}
	moment := "PostToolUse"
	if s.await(shell) != 0 {
		moment = "PostToolUseFailure"
	}
	if told := s.tellHook(c, moment).Get("systemMessage").Str; told != "" {
		s.say("%s", told)
	}
}

func (c *command) isJob() bool { return strings.HasSuffix(c.text, "&") }

// kill ends a command that a failed scene has left running.
func (c *command) kill() {
	if c.abandon(); c.shell != nil {
		_, _ = c.shell.Process.Kill(), c.shell.Wait()
		c.shell = nil
	}
}

func (c *command) abandon() {
	if c.turns != nil {
		c.turns.Close()
		c.turns = nil
	}
}

// advance lets a command go on to its next turn, or to its end.
func (s *scene) advance(c *command) {
	if c.turns == nil {
		s.launch(c)
	} else {
		s.say("the turn of %s", c.session)
		_, _ = c.turns.Write([]byte{'\n'}) // the read finds that it has gone
	}
	if s.awaitTurn(c); c.turns == nil || c.isJob() {
		s.conclude(c)
	}
	s.observe(c)
}

func (s *scene) observe(c *command) {
	first := len(s.changesBy(c)) == 0
	if changes := s.look(deed{by: c}); first && len(changes) > 0 {
		s.Counts[changedSome]++
	}
}

// run runs a line to its end, unless it is stopped.
func (s *scene) run(agent int, l line) {
	c := s.ask(agent, l)
	for running := c != nil; running; running = c.turns != nil {
		s.advance(c)
	}
}

// readLog finds each command's entries, once they have all ended. It returns the scene's entries, oldest first, undos included.
func (s *scene) readLog() (ids []string) {
	var entries []gjson.Result
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		log := s.askDaemon(fmt.Sprint("/v1/entries?limit=", 2*len(s.deeds)+4))
		entries = slices.DeleteFunc(gjson.Get(log, "entries").Array(), func(e gjson.Result) bool { return e.Get("started").Time().Before(s.began) })
		if time.Now().After(deadline) {
			s.fail("an entry did not end: %s", log)
		} else if !slices.ContainsFunc(entries, func(e gjson.Result) bool { return !e.Get("ended").Exists() && !e.Get("unconfirmed").Bool() }) {
			break
		}
	}
	for _, c := range s.commands {
		c.entries = nil
	}
	for _, e := range slices.Backward(entries) {
		began := e.Get("started").Time()
		if job := e.Get("job_started"); job.Exists() {
			began = job.Time()
		}
		for _, c := range slices.Backward(s.commands) {
			if c.session == e.Get("session").Str && !c.began.After(began) {
				c.entries = append(c.entries, e.Get("id").Str)
				break
			}
		}
		if !e.Get("unconfirmed").Bool() {
			ids = append(ids, e.Get("id").Str)
		}
	}
	return ids
}

// askDaemon reads from the daemon's API, which costs a tenth of what the command line does.
func (s *scene) askDaemon(path string) string {
	if time.Since(s.began) > time.Minute { // it leaves when no agent has needed it for a while
		s.backstay("server", "wake")
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", worldHome+"/.local/state/backstay/daemon.sock")
	}
	client := http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}, Timeout: patience}
	answer, err := client.Get("http://backstay" + path)
	if err != nil {
		s.fail("the daemon did not answer: %v", err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		s.fail("the daemon answered %s: %s %v", answer.Status, body, err)
	}
	return string(body)
}
