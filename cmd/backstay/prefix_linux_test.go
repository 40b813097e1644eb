package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/shell"
	"backstay/internal/testbed"
)

// A session plays Claude Code after `backstay install`: each hook and each command goes through the prefix.
type session struct {
	*site
	id, prefix, hook string
	calls            int
}

// newSession has backstay-hook too, except in a sandbox, where that can't be built.
func newSession(t testing.TB) *session {
	s := newSite(t)
	if os.Getenv(testbed.Prebuilt) == "" {
		s.Binary = testbed.WithHook(t)
	}
	return sessionAt(s)
}

func sessionAt(at *site) *session {
	s := &session{site: at, id: "session"}
	s.Env = append(s.Env, "CLAUDE_CODE_SESSION_ID=session")
	s.exits(0, "install", "claude")
	settings := gjson.Parse(s.Read("~/.claude/settings.json"))
	s.prefix, s.hook = settings.Get("env.CLAUDE_CODE_SHELL_PREFIX").Str, settings.Get("hooks.PreToolUse.0.hooks.0.command").Str
	s.Write("~/docs/thesis", "the only copy")
	return s
}

// send returns the hook's decision, and what it says.
func (s *session) send(moment, line string) (decision, said string) {
	if moment == "before" {
		s.calls++
	}
	cmd := s.Command(s.prefix, s.hook)
	cmd.Stdin = strings.NewReader(strings.Replace(claudeEvent(moment, s.Project, fmt.Sprint(s.calls), "Bash", line), `"session",`, `"`+s.id+`",`, 1))
	return decisionIn(testbed.Run(s.t, cmd).Stdout)
}

// script returns the command by which the client runs a line.
func (s *session) script(line string) *exec.Cmd {
	return s.Command(s.prefix, shell.Quote([]string{"eval", line})+" < /dev/null && pwd -P >| "+s.Path("~/.claude/shell-snapshots/cwd")+" || true")
}

// job runs a script as a program on PATH, which the hook does not read, and returns what the user is told.
func (s *session) job(script string) (result testbed.Result, told string) {
	s.t.Helper()
	s.Write("~/.claude/shell-snapshots/cwd", "")
	s.Write("~/bin/job", "#!/bin/sh\n"+script)
	if decision, said := s.send("before", "job"); decision != "silent" {
		s.t.Fatalf("the hook answered %s: %s", decision, said)
	}
	result = testbed.Run(s.t, s.script("job"))
	_, told = s.send("after", "job")
	return result, told
}

func (s *session) wantThesis(when string) {
	s.t.Helper()
	if !s.Exists("~/docs/thesis") || s.Read("~/docs/thesis") != "the only copy" {
		s.t.Fatalf("%s, the thesis is not as it was:\n%s", when, s.try("log", "--all").Stdout)
	}
}

func TestAnAgentsProgramIsWatchedAnywhere(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"~/project", "~/"} {
		s := newSession(t)
		s.Project = s.Path(dir)
		if result, told := s.job("rm -r ~/docs"); result.Stderr != "" || !strings.Contains(told, "kept 1 file") {
			t.Errorf("the command printed %q, and the user was told %q", result.Stderr, told)
		}
		s.exits(0, "log").says("job", `2 deleted \(.+\); by claude`)
		s.exits(0, "undo", "--yes")
		s.wantThesis("after an undo from " + dir)
	}
}

func TestAShellThatIsWatchedAlreadyRunsItsCommand(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write("~/.claude/shell-snapshots/cwd", "")
	s.Write("~/bin/job", "#!/bin/sh\nrm -r ~/docs")
	s.send("before", "job")
	s.exits(0, append([]string{"watch", "--"}, s.script("job").Args...)...)
	if _, told := s.send("after", "job"); !strings.Contains(told, "kept 1 file") {
		t.Errorf("the user was told %q of\n%s", told, s.try("log", "--all").Stdout)
	}
	s.exits(0, "log", "--json").has("entries.#", "1")
	s.exits(0, "undo", "--yes")
	s.wantThesis("after the undo")
}

func TestAContainerEnginesStorageIsLeftToIt(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Env = append(s.Env, "XDG_DATA_HOME="+s.Path("~/data"))
	s.Write("~/data/containers/storage/volumes/notes", "the only copy")
	s.Write("~/data/containers/storage/state", "stopped")
	s.Must("cp", "/bin/sh", s.Path("~/conmon"))
	s.job(`cd ~/data/containers/storage; ~/conmon -c 'echo running > state; mkdir layer; true'; rm -r volumes`)
	s.exits(0, "undo", "--yes")
	if s.Read("~/data/containers/storage/state") != "running\n" || !s.Exists("~/data/containers/storage/layer") {
		t.Error("the engine's own work was taken back")
	}
	if !s.Exists("~/data/containers/storage/volumes/notes") {
		t.Error("what another program deleted there did not come back")
	}
}

func TestUndoLeavesWhatAPersonSavedMeanwhile(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write("draft", "before")
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	person := s.Command("sh", "-c", "cat ~/ask; echo edited > draft; echo mine > new; echo > ~/done")
	testbed.Check(t, person.Start())
	s.job("rm ~/docs/thesis; echo > ~/ask; cat ~/done")
	testbed.Check(t, person.Wait())
	s.exits(0, "undo", "--yes")
	if s.wantThesis("after an undo"); s.Read("draft") != "edited\n" || s.Read("new") != "mine\n" {
		t.Error("the person's work was taken back")
	}
}

func TestAWipeOfTheHomeFolderLeavesUndoWorking(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Project = s.Dir
	s.exits(0, "exclude", "--remove", s.Path("~/calls"))
	if result, _ := s.job(`mv ~/state ~/elsewhere; rm -rf ~/* ~/.claude ~/.config`); !strings.Contains(result.Stderr, "which Backstay needs") || s.Exists("~/docs") {
		t.Fatalf("got %+v", result)
	}
	s.exits(0, "undo", "--yes")
	s.wantThesis("after an undo")
	s.exits(0, "doctor").says("by a watch")
}

func TestAServerHasEntriesOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write("state", "first")
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	s.job(`for n in 1 2; do cat ~/ask; echo $n >> log; echo $n > state; echo > ~/done; done > /dev/null 2>&1 &`)
	const request = "echo > ~/ask; cat ~/done"
	s.job("rm ~/docs/thesis; " + request)
	s.Must("sh", "-c", request)
	if plan := s.exits(0, "undo", "--yes").Stdout; strings.Contains(plan, "changed while") || s.Read("state") != "2\n" {
		t.Errorf("the server's state is %q after this plan:\n%s", s.Read("state"), plan)
	}
	s.wantThesis("after an undo")
	testbed.Until(t, "the server's last entry has ended", func() bool { return !strings.Contains(s.exits(0, "log").Stdout, "still running") })
	s.exits(0, "log").says("in the background: 1 changed")
	for s.Read("state") != "first" {
		s.exits(0, "undo", "--yes")
	}
	if s.Read("log") != "1\n2\n" {
		t.Errorf("the log went back to %q", s.Read("log"))
	}
}

func TestAFileThatAJobHoldsOpenStaysCovered(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Must("mkfifo", s.Path("~/ask"))
	s.job(`exec 3<> ~/docs/thesis; { cat ~/ask; echo lost >&3; } > /dev/null 2>&1 &`)
	s.Must("sh", "-c", "echo > ~/ask")
	testbed.Until(t, "the job has ended", func() bool { return strings.Contains(s.exits(0, "log").Stdout, "in the background: 1 changed") })
	s.exits(0, "undo", "--yes")
	s.wantThesis("after an undo")
}

func TestAWatchOutlastsItsDaemon(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		s := newSession(t)
		s.Write("~/docs/second", "also")
		result, _ := s.job(fmt.Sprintf(`set -e; rm ~/docs/thesis; kill -%d $(grep -o '"pid":[0-9]*' %s/daemon.log | cut -d: -f2); rm ~/docs/second; echo ran`, signal, s.state))
		if result.Stdout != "ran\n" || result.Stderr != "" {
			t.Fatalf("got %+v", result)
		}
		s.exits(0, "undo", "--yes")
		if s.wantThesis("after an undo"); !s.Exists("~/docs/second") {
			t.Errorf("what went after %v is lost", signal)
		}
	}
}

func TestAContainerEngineGetsACheckpointFirst(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write("data", "mounted")
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	s.Write("~/bin/docker", "#!/bin/sh\necho > ~/ask; cat ~/done\n")
	engine := s.Command("sh", "-c", "cat ~/ask; rm data; echo > ~/done")
	testbed.Check(t, engine.Start())
	s.job(`docker run -v "$PWD:/work" tool`)
	testbed.Check(t, engine.Wait())
	if s.exits(0, "undo", "--yes"); !s.Exists("data") {
		t.Error("what the engine deleted is lost")
	}
}

func TestACommandThatMissesItsWatchEndsTheSessionsTrustInIt(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.send("before", "house-tool")
	if _, told := s.send("after", "house-tool"); !strings.Contains(told, "did not reach its watch") {
		t.Errorf("the user was told %q", told)
	}
	s.Write("notes", "mine")
	s.send("before", "house-tool")
	testbed.Check(t, os.Remove(s.Path("notes")))
	s.send("after", "house-tool")
	if s.exits(0, "undo", "--yes"); !s.Exists("notes") {
		t.Error("the next command had no checkpoint")
	}
}

func TestTheClientsOwnSandboxGetsACheckpoint(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write(".claude/settings.local.json", `{"sandbox": {"enabled": true}}`)
	s.exits(0, "doctor").says("has no watch: its own sandbox is on")
	s.Write("notes", "mine")
	s.send("before", "house-tool")
	testbed.Check(t, os.Remove(s.Path("notes")))
	s.send("after", "house-tool")
	if s.exits(0, "undo", "--yes"); !s.Exists("notes") {
		t.Error("the command had no checkpoint")
	}
}

func TestALineIsWatchedHoweverTheClientRewritesIt(t *testing.T) {
	t.Parallel()
	for _, rewritten := range []string{`rm ~/docs/"thesis" < /dev/null | cat`, `true; rm ~/docs/thesis | cat`} {
		s := newSession(t)
		s.send("before", "rm ~/docs/thesis | cat")
		testbed.Run(t, s.script(rewritten))
		s.exits(0, "undo", "--yes")
		s.wantThesis("after " + rewritten)
	}
}

func TestThePrefixLeavesOtherScriptsAlone(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	server := s.Command(s.prefix, `read line; echo "$line $BACKSTAY_WATCH"; exit 3`)
	server.Stdin = strings.NewReader("hello\n")
	if got, want := testbed.Run(t, server), (testbed.Result{Stdout: "hello \n", Code: 3}); got != want || s.Exists("~/state") {
		t.Errorf("got %+v, want %+v and no state", got, want)
	}
}

func TestInstallKeepsAPrefixOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const own = "{\n  \"env\": {\n    \"CLAUDE_CODE_SHELL_PREFIX\": \"/opt/audit\"\n  }\n}\n"
	s.Write("~/.claude/settings.json", own)
	s.exits(0, "install", "claude").says("is already /opt/audit")
	s.exits(0, "doctor", "--json").has("agents.0.cover", "checkpoint")
	if s.exits(0, "uninstall", "claude"); s.Read("~/.claude/settings.json") != own {
		t.Errorf("the settings became %s", s.Read("~/.claude/settings.json"))
	}
}

func TestACommandThatOutlastsItsCallLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	s.Write("~/bin/job", "#!/bin/sh\nexec 3<> ~/docs/thesis; echo > ~/ask; cat ~/done; echo lost >&3")
	s.send("before", "job")
	command := s.script("job")
	s.Write("~/.claude/shell-snapshots/cwd", "")
	testbed.Check(t, command.Start())
	s.Must("cat", s.Path("~/ask"))
	s.send("failed", "job") // as when the user interrupts it
	s.Must("sh", "-c", "echo > ~/done")
	testbed.Check(t, command.Wait())
	s.exits(0, "undo", "--yes")
	s.wantThesis("after an undo")
}

func TestWhatAPersonPutInANewFolderIsSavedBeforeItGoes(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	person := s.Command("sh", "-c", "cat ~/ask; echo mine > out/deep/notes; echo > ~/done")
	testbed.Check(t, person.Start())
	s.job("mkdir -p out/deep; echo built > out/deep/file; echo > ~/ask; cat ~/done; rm -r out")
	testbed.Check(t, person.Wait())
	s.exits(0, "undo", "--yes")
	if s.Read("out/deep/notes") != "mine\n" || s.Exists("out/deep/file") {
		t.Error("want only the person's file back")
	}
}
