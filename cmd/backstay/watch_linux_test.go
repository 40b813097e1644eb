package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"backstay/internal/testbed"
)

// newWatchedHome has files in ~/docs, which no checkpoint of the project covers.
func newWatchedHome(t *testing.T) *testbed.Home {
	t.Parallel()
	h := newProject(t)
	for name := range strings.FieldsSeq("a b c d e f g h sub/deep/file sub/other") {
		h.Write("~/docs/"+name, "only copy of "+name)
	}
	h.Must("sh", "-c", "cd ~/docs && chmod 750 sub/deep && mkdir -m 700 sub/empty && ln -s sub/deep link && ln -s a alias")
	return h
}

// describe lists the name, mode and content of all in a folder.
func describe(t *testing.T, dir string) (list []byte) {
	testbed.Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path) // empty unless it is a link
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		list = fmt.Appendf(list, "%s %v %q %s\n", path, info.Mode(), content, target)
		return err
	}))
	return list
}

// noteDocs returns a check that ~/docs is again as it is now.
func noteDocs(t *testing.T, h *testbed.Home) func(when string) {
	then := describe(t, h.Path("~/docs"))
	return func(when string) {
		t.Helper()
		if d := diff.Diff("want", then, "got", describe(t, h.Path("~/docs"))); d != nil {
			t.Fatalf("%s:\n%s", when, d)
		}
	}
}

func wantUndoAndRedo(t *testing.T, h *testbed.Home, argv ...string) {
	t.Helper()
	asBefore := noteDocs(t, h)
	h.Must("backstay", append([]string{"watch"}, argv...)...)
	asAfter := noteDocs(t, h)
	h.Must("backstay", "gc")
	h.Must("backstay", "undo", "--yes")
	asBefore("after the undo")
	h.Must("backstay", "redo", "--yes")
	asAfter("after the redo")
}

func TestWatchUndoes(t *testing.T) {
	for _, line := range []string{
		"rm -r ../docs/sub",
		"echo 1 > a; echo 2 >> a; echo 3 > new",
		"echo lost > alias; rm link/../other",
		"mv a b; mv sub moved; rm moved/other",
		"chmod -R go= .; rm sub/other",
		"chmod 700 sub/deep; mv sub moved; rm -r moved",
		"rm -r sub/empty; mkdir new; touch new/file; mv new sub/empty",
		"cp -r sub twin; rm -r sub; ln -s twin sub",
		"rm a; mkdir -p a/b; echo new > a/b/c",
		"rm -r sub; echo file > sub",
		"ln a second; echo lost > second",
	} {
		t.Run(line, func(t *testing.T) {
			wantUndoAndRedo(t, newWatchedHome(t), "sh", "-ec", "cd ~/docs; "+line)
		})
	}
}

func TestWatchUndoesTheRemovalOfManyFiles(t *testing.T) {
	h := newWatchedHome(t)
	for i := range 200 {
		h.Write(fmt.Sprintf("~/docs/%d/%d/%d", i%2, i%7, i), fmt.Sprint(i))
	}
	h.Write("~/docs/0/x.py", "")
	h.Write("~/docs/0/__pycache__/by-hand.txt", "mine")
	h.Write("~/docs/0/__pycache__/x.cpython-311.pyc", "")
	h.Must("backstay", "watch", "sh", "-ec", "cd ~/docs; echo lost > 0/0/0; echo new > 0/new; rm -r 0 1; mkdir 1; echo new > 1/1")
	h.Must("backstay", "undo", "--yes")
	for i := range 200 {
		if got := h.Read(fmt.Sprintf("~/docs/%d/%d/%d", i%2, i%7, i)); got != fmt.Sprint(i) {
			t.Fatalf("file %d came back as %q", i, got)
		}
	}
	if h.Read("~/docs/0/__pycache__/by-hand.txt") != "mine" || h.Exists("~/docs/0/new") {
		t.Error("want what a person made back, and what the command made gone")
	}
}

func TestWatchSeesRareCalls(t *testing.T) {
	for _, arch := range []string{runtime.GOARCH, map[string]string{"amd64": "386", "arm64": "arm"}[runtime.GOARCH]} {
		t.Run(arch, func(t *testing.T) {
			h := newWatchedHome(t)
			build := exec.Command("go", "build", "-buildvcs=false", "-o", h.Path("~/syscalls"), "./testdata/syscalls")
			build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
			if result := testbed.Run(t, build); result.Code != 0 {
				t.Fatal(result.Stderr)
			}
			if err := h.Command(h.Path("~/syscalls"), "missing").Run(); errors.Is(err, syscall.ENOEXEC) {
				t.Skip("this kernel does not run", arch)
			}
			wantUndoAndRedo(t, h, h.Path("~/syscalls"), h.Path("~/docs"))
		})
	}
}

func TestWatchUndoesGit(t *testing.T) {
	h := newWatchedHome(t)
	h.Must("sh", "-ec", "git branch side; echo stashed > notes.txt; git stash -q; echo staged > notes.txt; git add .")
	state := func() string {
		return h.Must("sh", "-ec", "git for-each-ref; git stash list; git diff HEAD; git status -s; git fsck")
	}
	before := state()
	for _, line := range []string{
		"git reset -q --hard; git stash clear; git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now",
		"git -c maintenance.auto=false commit -qm Staged; rm -rf .git",
	} {
		h.Must("backstay", "watch", "sh", "-ec", line)
		h.Must("backstay", "undo", "--yes")
		if now := state(); now != before || h.Exists(".git/index.lock") {
			t.Fatalf("after undoing %s:\n%s\nwant:\n%s", line, now, before)
		}
	}
}

func TestWatchRefusesWhatItCannotSave(t *testing.T) {
	h := newWatchedHome(t)
	h.Write("~/.config/backstay/config.yaml", "checkpoints: {max_size: 1MB}")
	h.Must("sh", "-c", "head -c 3M /dev/urandom > ~/docs/sub/disk")
	asBefore := noteDocs(t, h)
	result := h.Run("backstay", "watch", "sh", "-c", "cd ~/docs; rm sub/disk || true > sub/disk || truncate -s 1 sub/disk")
	if said := strings.Count(result.Stderr, "sub/disk can't be saved first (no room in the store)"); result.Code == 0 || said != 1 || !strings.Contains(result.Stderr, "backstay exclude "+h.Path("~/docs/sub/disk")) {
		t.Errorf("want a failure that is explained once, got %+v", result)
	}
	asBefore("after the refusal")

	h.Must("backstay", "watch", "sh", "-ec", "cd ~/docs; head -c 3M /dev/urandom > new; head -c 3M /dev/urandom >> sub/disk")
	h.Must("backstay", "exclude", h.Path("~/docs/sub/disk"))
	h.Must("backstay", "watch", "sh", "-ec", "echo small > ~/docs/sub/disk")
	h.Must("backstay", "exclude", "--remove", h.Path("~/docs/sub/disk"))
	wantUndoAndRedo(t, h, "rm", h.Path("~/docs/sub/disk"))
}

func TestWatchCopiesALargeFileOnlyToSaveItFromLoss(t *testing.T) {
	for line, copies := range map[string]bool{
		"mv sub moved":                           false,
		"rm sub/large":                           false,
		"mkdir new; mv sub/large new; rm -r new": false,
		"mv sub moved; : > moved/large":          true,
		"mv sub/large a; mv a b; echo lost > b":  true,
	} {
		t.Run(line, func(t *testing.T) {
			h := newWatchedHome(t)
			h.Must("sh", "-c", "head -c 101M /dev/urandom > ~/docs/sub/large")
			sum := func() string { return h.Must("sh", "-c", "cd ~/docs; find . -type f -exec cksum {} + | sort") }
			before := sum()
			h.Must("backstay", "watch", "sh", "-ec", "cd ~/docs; "+line)
			if own := h.Must("sh", "-c", "find ~/state -type f -links 1 -size +20M -name '*.pack'"); !copies && own != "" {
				t.Errorf("it was copied to %s", own)
			}
			if h.Must("backstay", "undo", "--yes"); sum() != before {
				t.Errorf("after the undo:\n%s\nwant:\n%s", sum(), before)
			}
		})
	}
}

func TestWatchSavesOnlyPeoplesWork(t *testing.T) {
	h := newWatchedHome(t)
	for _, name := range []string{"~/.cache/go-build/entry", "x.py", "__pycache__/x.cpython-311.pyc", "__pycache__/by-hand.txt"} {
		h.Write(name, "content")
	}
	h.Must("backstay", "watch", "sh", "-ec", "cat notes.txt > /dev/null; rm ~/.cache/go-build/entry; echo ls >> ~/.bash_history")
	if h.Exists("~/state") {
		t.Error("the store was opened with nothing to save")
	}
	h.Must("backstay", "watch", "rm", "-r", "__pycache__")
	h.Must("backstay", "undo", "--yes")
	if !h.Exists("__pycache__/by-hand.txt") || h.Exists("__pycache__/x.cpython-311.pyc") {
		t.Error("want only the file that a person made back")
	}
}

func TestWatchKeepsStreamsAndExitCode(t *testing.T) {
	h := newWatchedHome(t)
	result := h.Run("sh", "-c", "echo in | backstay watch sh -c 'cat; echo third >&3; exit 7' 3>&2")
	if want := (testbed.Result{Stdout: "in\n", Stderr: "third\n", Code: 7}); result != want {
		t.Errorf("got %+v, want %+v", result, want)
	}
	if result := h.Run("backstay", "watch", "no-such-program"); result.Code != 125 {
		t.Errorf("a missing program gave %+v", result)
	}
}

// startWatch returns once line has run. The command then waits until the test ends.
func startWatch(t *testing.T, h *testbed.Home, line string) *exec.Cmd {
	cmd := h.Command("backstay", "watch", "sh", "-ec", line+"; echo done; exec cat")
	_, err := cmd.StdinPipe()
	testbed.Check(t, err)
	stdout, err := cmd.StdoutPipe()
	testbed.Check(t, err)
	testbed.Check(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testbed.Check(t, err)
	return cmd
}

func TestWatchCanBeUndoneAfterASignal(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			h := newWatchedHome(t)
			h.Write("~/docs/large", strings.Repeat("x", 2<<20))
			asBefore := noteDocs(t, h)
			cmd := startWatch(t, h, "cd ~/docs; rm -r sub large; echo lost > a")
			testbed.Check(t, cmd.Process.Signal(signal))
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
				t.Errorf("it ended with %v, want %d", err, code)
			}
			h.Must("backstay", "gc")
			h.Must("backstay", "undo", "--yes")
			asBefore("after the undo")
		})
	}
}

func TestWatchLetsGCRun(t *testing.T) {
	h := newWatchedHome(t)
	wantUndoAndRedo(t, h, "sh", "-ec", "echo lost > ~/docs/a; backstay gc; echo again > ~/docs/a; rm ~/docs/b")
}

func TestWatchCoversAJobThatOutlivesTheCommand(t *testing.T) {
	h := newWatchedHome(t)
	asBefore := noteDocs(t, h)
	h.Must("mkfifo", h.Path("~/fifo"))
	h.Must("sh", "-ec", `{ backstay watch sh -c '(cat ~/fifo; rm ~/docs/a) &'; : > ~/fifo; } | cat`)
	if h.Exists("~/docs/a") {
		t.Fatal("the job could not remove the file")
	}
	h.Must("sh", "-c", "for try in $(seq 100); do backstay undo --yes && exit; sleep 0.1; done; exit 1")
	asBefore("after the undo")
}

func TestAnEntryStaysOpenIfAJobsFileCannotBeSavedAgain(t *testing.T) {
	h := newWatchedHome(t)
	h.Write("~/.config/backstay/config.yaml", "checkpoints: {max_size: 1MB}")
	h.Must("mkfifo", h.Path("~/fifo"))
	asBefore := noteDocs(t, h)
	said := h.Must("sh", "-ec", `{ backstay watch sh -c 'exec 3<> ~/docs/a; head -c 3M /dev/urandom >&3; (cat ~/fifo; echo more >&3) &' 2>&1; : > ~/fifo; } | cat`)
	if !strings.Contains(said, "its entry stays open") {
		t.Errorf("it said %q", said)
	}
	h.Write("~/.config/backstay/config.yaml", "")
	h.Must("sh", "-c", "for try in $(seq 100); do backstay undo --yes --force && exit; sleep 0.1; done; exit 1")
	asBefore("after the undo")
}

func TestEachCommandInAWatchHasItsEntry(t *testing.T) {
	h := newWatchedHome(t)
	h.Write("job", "#!/bin/sh\necho lost > ~/docs/$1\n")
	for _, moment := range []string{"before", "after"} {
		h.Write("~/"+moment, claudeEvent(moment, h.Project, "call", "Bash", "./job b"))
	}
	h.Must("backstay", "watch", "sh", "-ec", `./job a
		backstay hook claude < ~/before; ./job b; backstay hook claude < ~/after
		backstay run ./job c
		./job d
		./job e; backstay undo --yes; ./job d`)
	for _, name := range []string{"d", "c", "b", "a"} {
		if got := h.Read("~/docs/" + name); got != "lost\n" {
			t.Fatalf("%s was taken back with a later command", name)
		}
		h.Must("backstay", "undo", "--yes")
		if got := h.Read("~/docs/" + name); got != "only copy of "+name {
			t.Fatalf("after its undo, %s has %q", name, got)
		}
	}
}

func TestOneUndoServesAWatchInsideAHook(t *testing.T) {
	h := newWatchedHome(t)
	const line = "echo lost > notes.txt; rm ~/docs/a"
	asBefore := noteDocs(t, h)
	for _, moment := range []string{"before", "after"} {
		h.Write("~/"+moment, claudeEvent(moment, h.Project, "call", "Bash", line))
	}
	h.Must("sh", "-ec", `backstay hook claude < ~/before; backstay watch sh -c "$0"; backstay hook claude < ~/after`, line)
	h.Must("backstay", "undo", "--yes")
	if asBefore("after the undo"); h.Read("notes.txt") != "notes\n" {
		t.Error("the workspace was not restored")
	}
}

// The kernel allows one listener, so an inner watch is one that can't have seccomp.
func TestWatchFallsBackOnTheWorkspace(t *testing.T) {
	h := newWatchedHome(t)
	result := h.Run("backstay", "watch", "env", "XDG_STATE_HOME="+h.Path("~/inner"), "backstay", "watch", "rm", "notes.txt")
	if result.Code != 0 || !strings.Contains(result.Stderr, "only "+h.Project+" is checkpointed") {
		t.Fatalf("got %+v", result)
	}
	h.Must("env", "XDG_STATE_HOME="+h.Path("~/inner"), "backstay", "undo", "--yes")
	if h.Read("notes.txt") != "notes\n" {
		t.Error("the workspace was not restored")
	}
}

func TestARollbackWorksFromInsideAWatch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.exits(0, "watch", "backstay", "run", "--revert", stopApp, "--confirm-within", "1", "-c", restartApp)
	s.awaitCall(stopApp)
}

func TestACommandsOwnOutputIsNotItsWork(t *testing.T) {
	h := newWatchedHome(t)
	h.Must("sh", "-c", `backstay watch -- sh -c 'echo one > /dev/stderr; rm ~/docs/a' 2> ~/output`)
	if said := h.Must("backstay", "undo", "--yes"); strings.Contains(said, "output") || !h.Exists("~/docs/a") {
		t.Errorf("the undo said:\n%s", said)
	}

	h.Must("sh", "-c", `backstay watch -- sh -c 'echo one > /dev/stdout' >> ~/docs/b`)
	if h.Must("backstay", "undo", "--yes", "--force"); h.Read("~/docs/b") != "only copy of b" {
		t.Errorf("a file that had something in it came back as %q", h.Read("~/docs/b"))
	}
}
