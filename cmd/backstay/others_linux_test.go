package main

import (
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// undoBeside runs an agent's script, during which a person runs theirs, and takes the agent's back.
func (s *session) undoBeside(agents, persons string) {
	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	person := s.Command("sh", "-c", "cat ~/ask; "+persons+"; echo > ~/done")
	testbed.Check(s.t, person.Start())
	s.job(agents + "; echo > ~/ask; cat ~/done")
	testbed.Check(s.t, person.Wait())
	s.exits(0, "undo", "--yes")
}

func TestUndoLeavesAPersonsFileInAWatchedCommandsFolder(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.undoBeside("mkdir -p out/a out/tmp; touch out/a/x out/tmp/y; mv out/tmp out/b", "echo mine > out/a/mine")
	if !s.Exists("out/a/mine") || s.Exists("out/a/x") || s.Exists("out/b") {
		t.Errorf("the log is:\n%s", s.try("log").Stdout)
	}
}

func TestUndoLeavesAPersonsCommitBesideAWatchedCommand(t *testing.T) {
	t.Parallel()
	const git = "git -c user.name=a -c user.email=a@b "
	for _, agents := range []string{"touch f; git status -s", "git branch agents"} {
		s := newSession(t)
		s.Must("sh", "-c", "git init -q; echo 1 > f; echo 1 > g; git add f g; "+git+"commit -qm first; git branch old; git pack-refs --all")
		s.undoBeside(agents+"; touch made", "echo 2 > g; "+git+"commit -qam second; git branch mine; git branch -qD old; echo 3 > g; "+git+"stash -q")
		got := testbed.Run(t, s.Command("sh", "-c", "git log --format=%s; git branch --list mine agents old; git stash list --format=%gd; git status -s f g made")).Stdout
		if strings.Join(strings.Fields(got), " ") != "second first mine stash@{0}" {
			t.Errorf("after %q was undone, git has:\n%s", agents, got)
		}
	}
}

func TestHistoryGoesBackWithAProjectOfWhichSomeStays(t *testing.T) {
	t.Parallel()
	for _, looked := range []string{"true", "cd moved && backstay log"} {
		s := newSession(t)
		s.Must("sh", "-c", "rm -rf .git; mkdir sub; echo first > a; echo first > b")
		s.Must("sh", "-ec", "backstay watch sh -c 'echo second > a'; backstay watch mv ~/project ~/moved")
		s.Project = s.Dir
		s.Must("sh", "-ec", "echo mine > moved/sub/mine; ("+looked+"); backstay undo c-2 --yes; (cd moved && backstay log --all); cd project; backstay undo c-1 --yes")
		if s.Read("~/project/a") != "first\n" || !s.Exists("~/moved/sub/mine") {
			t.Errorf("after %q, the log is:\n%s", looked, s.try("log", "--all").Stdout)
		}
	}
}

func TestAWatchedMoveOfALargeFileIsNotCalledALoss(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Write("big", strings.Repeat("x", 17<<20))
	if _, told := s.job("mv big moved"); strings.Contains(told, "did not cover") {
		t.Errorf("the user was told %q", told)
	}
	if s.exits(0, "undo", "--yes"); !s.Exists("big") {
		t.Error("it was not moved back")
	}
}

func TestAMovedLargeFileComesBackWhateverHasTakenItsPlace(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 17<<20)
	for _, script := range []string{
		"mv d/big d/big.bak; echo new > d/big",
		"mv d/big t; mv d/small d/big; mv t d/small",
		"mv d/big t; mkdir d/big; mv t d/big/in",
		"mv d/big t; rm -r d; mv t d",
		"chmod 400 d/big; mv d/big d/moved",
	} {
		s := newSession(t)
		s.Write("d/big", large)
		s.Write("d/small", "small")
		before := s.Must("stat", "-c", "%n %a", "d/big", "d/small")
		s.job(script)
		if s.exits(0, "undo", "--yes"); s.Read("d/big") != large || s.Read("d/small") != "small" || s.Must("sh", "-c", "stat -c '%n %a' d/*") != before {
			t.Errorf("after %q, the log is:\n%s", script, s.try("log").Stdout)
		}
	}
}

func TestAMovedLargeFileThatIsThenReplacedComesBackUnderItsFirstName(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 17<<20)
	for _, replacement := range []string{"echo new > moved", "rm moved; echo new > moved"} {
		for _, undos := range []string{"undo; undo", "undo --to c-1"} {
			s := newSession(t)
			s.Write("big", large)
			s.job("mv big moved")
			s.job(replacement)
			for undo := range strings.SplitSeq(undos, "; ") {
				s.exits(0, append(strings.Fields(undo), "--yes")...)
			}
			if s.Exists("moved") || s.Read("big") != large {
				t.Errorf("after %q and %q, the log is:\n%s", replacement, undos, s.try("log").Stdout)
			}
		}
	}
}

// Once a program has run that the watch can't see into, what others write may be its work. What they wrote before is not.
func TestUndoLeavesAPersonsEditThoughTheCommandRanAContainerEngine(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Must("sh", "-c", "echo first | tee notes built; cp /bin/true docker; mkfifo ~/ask ~/done")
	person := s.Command("sh", "-c", "cat ~/ask; echo mine >> notes; echo > ~/done; cat ~/ask; echo container >> built; echo > ~/done")
	testbed.Check(t, person.Start())
	s.job("echo second > notes; echo > ~/ask; cat ~/done; ./docker run -v .:/app image; echo > ~/ask; cat ~/done")
	testbed.Check(t, person.Wait())
	if plan := s.try("undo", "--yes"); s.Read("notes") != "second\nmine\n" || s.Read("built") != "first\n" {
		t.Errorf("the undo was: %+v", plan)
	}
}

func TestALockThatGitRemovesInTheBackgroundLeavesNoEntry(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Must("sh", "-c", "git init -q; mkfifo ~/ask")
	s.job("touch made .git/objects/maintenance.lock; { cat ~/ask; rm .git/objects/maintenance.lock; rm made; } > /dev/null 2>&1 &")
	s.Must("sh", "-c", "echo > ~/ask")
	testbed.Until(t, "the job has ended", func() bool { return strings.Contains(s.exits(0, "log").Stdout, "in the background: ") })
	testbed.Until(t, "its entry has ended", func() bool { return !s.Exists("made") && !strings.Contains(s.exits(0, "log").Stdout, "still running") })
	if log := s.exits(0, "log").Stdout; !strings.Contains(log, "in the background: 1 deleted (made)") {
		t.Errorf("the log is:\n%s", log)
	}
}
