//go:build peers && linux

package main

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

// byTurns runs a watched script. Each time that this calls turn, the person runs a line outside the watch.
func byTurns(h *testbed.Home, person, script string, wrapper ...string) {
	h.Must("mkfifo", h.Path("~/asks"), h.Path("~/done"))
	h.Write("~/script", "turn() { echo $1 >&8; read -r _ <&9; }\n"+script)
	h.Must("sh", append([]string{"-ec", `
		while read -r turn; do ` + person + `; echo; done < ~/asks > ~/done &
		"$@" backstay watch sh -e ~/script 8> ~/asks 9< ~/done`, "sh"}, wrapper...)...)
}

func wantAfterUndo(t *testing.T, h *testbed.Home, name, want string) {
	t.Helper()
	said := h.Run("backstay", "undo", "--yes")
	if got := h.Read(name); got != want {
		t.Fatalf("after the undo, %s has %q, want %q\n%+v", name, got, want, said)
	}
}

func TestAnEditIsSavedBesideTwoProgramsThatTakeTurns(t *testing.T) {
	h := newWatchedHome(t)
	byTurns(h, "echo mine > ~/docs/$turn", "for i in $(seq 110); do echo $i > ~/docs/a; turn a; done; echo one > ~/docs/b; turn b; echo two > ~/docs/b")
	wantAfterUndo(t, h, "~/docs/b", "mine\n")
}

func TestAnEditIsSavedInTheEntryOfAHookInsideAWatch(t *testing.T) {
	h := newWatchedHome(t)
	h.Write("draft", "first\n")
	for _, moment := range []string{"before", "after"} {
		h.Write("~/"+moment, claudeEvent(moment, h.Project, "call", "Bash", "./job"))
	}
	byTurns(h, "echo mine > draft", `backstay hook claude < ~/before; echo lost > ~/docs/a; turn; echo lost > draft; backstay hook claude < ~/after`)
	if log := h.Must("backstay", "log"); strings.Count(log, "./job") != 2 {
		t.Errorf("the command should have two entries:\n%s", log)
	}
	wantAfterUndo(t, h, "draft", "mine\n")
	wantAfterUndo(t, h, "~/docs/a", "only copy of a")
	if got := h.Read("draft"); got != "mine\n" {
		t.Errorf("the second undo left %q", got)
	}
}

func TestAnEditIsNoticedWithoutTheKernelsEvents(t *testing.T) {
	for _, limit := range []string{"instances", "watches"} {
		wrapper := []string{"unshare", "-Uc", "--keep-caps", "sh", "-ec", fmt.Sprintf(`echo 0 > /proc/sys/user/max_inotify_%s; exec "$@"`, limit), "sh"}
		for name, c := range map[string]struct{ script, file, want string }{
			"overwritten":       {"echo one > a; sleep 2; turn a; echo two > a", "a", "mine\n"},
			"moved":             {"echo one > a; mv a b; mkdir new; mv b new/a; mv new old; sleep 2; turn old/a; mv old/a a; echo two > a", "old/a", "mine\n"},
			"in a moved folder": {"mv sub new; sleep 0.1; turn new/other; rm -r new", "new/other", "mine\n"},
			"added there":       {"mv sub new; sleep 0.1; turn new/deep/added; rm -r new", "new/deep/added", "mine\n"},
			"its own there":     {"mv sub new; echo one > new/other; sleep 1; echo two > new/other; rm -r new", "sub/other", "only copy of sub/other"},
			"left":              {"echo one > a; sleep 2; turn a", "a", "mine\n"},
			"its own":           {"exec 3> a; sleep 1; echo one >&3; exec 3>&-; sleep 1; echo two > a; sleep 1; echo three >> a", "a", "only copy of a"},
		} {
			t.Run(limit+"/"+name, func(t *testing.T) {
				h := newWatchedHome(t)
				byTurns(h, "echo mine > ~/docs/$turn", "cd ~/docs; "+c.script, wrapper...)
				wantAfterUndo(t, h, "~/docs/"+c.file, c.want)
			})
		}
	}
}

func TestAnEditIsNoticedInAFolderThatReplacesTheLastOneFollowed(t *testing.T) {
	h := newWatchedHome(t)
	h.Write("~/docs/sub/a", "first\n")
	byTurns(h, "mv ~/docs/sub ~/docs/old; mkdir ~/docs/sub; echo mine > ~/docs/sub/a", "echo one > ~/docs/sub/a; turn; echo two > ~/docs/sub/a",
		"unshare", "-Uc", "--keep-caps", "sh", "-ec", `echo 1 > /proc/sys/user/max_inotify_watches; exec "$@"`, "sh")
	wantAfterUndo(t, h, "~/docs/sub/a", "mine\n")
}

func TestAnEditIsNoticedOnADiskThatAnotherMachineWritesTo(t *testing.T) {
	h := newWatchedHome(t)
	h.Must("mkdir", h.Path("~/mounted"))
	h.Must("bindfs", "-o", "attr_timeout=0,entry_timeout=0", h.Path("~/docs"), h.Path("~/mounted"))
	t.Cleanup(func() { testbed.Check(t, syscall.Unmount(h.Path("~/mounted"), syscall.MNT_DETACH)) })
	byTurns(h, "echo mine > ~/$turn", "cd ~/mounted; echo one > a; sleep 2; turn docs/a; echo two > a; echo one > b; turn mounted/b; echo two > b")
	wantAfterUndo(t, h, "~/docs/b", "mine\n")
	wantAfterUndo(t, h, "~/docs/a", "mine\n")
}

func TestWorkIsSavedInAFolderOfWhichTheEntryHasAnEarlierCopy(t *testing.T) {
	const fill = "mkdir -p ~/top/box; for i in $(seq 60); do echo $i > ~/top/box/%[1]s$i; echo $i > ~/top/%[1]s$i; done"
	for _, again := range []string{"top/box", "top"} {
		t.Run(again, func(t *testing.T) {
			h := newWatchedHome(t)
			h.Must("sh", "-c", fmt.Sprintf(fill, "old"))
			byTurns(h, fmt.Sprintf(fill, "mine")+"; sleep 0.1", "rm -r ~/top/box; turn; rm -r ~/"+again)
			h.Must("backstay", "undo", "--yes")
			if back := strings.Count(h.Must("ls", h.Path("~/top/box")), "mine"); back != 60 {
				t.Errorf("%d of the person's 60 files came back", back)
			}
		})
	}
}

func TestCommitsMadeBesideACommandOutlastItsUndo(t *testing.T) {
	const (
		commits = "for i in $(seq 15); do echo $i > mine; git add mine; git commit -qm mine; done"
		stashes = "echo mine >> work; git stash push -qm mine"
		commit  = "echo more >> work; git commit -qam agent; "
		forget  = "git reset -q --hard HEAD~15; git reflog expire --expire=now --all; git gc -q --prune=now"
	)
	for name, c := range map[string]struct{ script, person string }{
		"it has committed":              {commit + "turn", commits},
		"it commits again":              {commit + "turn; " + commit, commits},
		"it has committed, and forgets": {commit + "turn; " + forget, commits},
		"it has staged, and forgets":    {"echo more >> work; git add work; turn; " + forget, commits},
		"it removes the repository":     {"git branch spare; turn; rm -rf .git", commits},
		"it has made the branch":        {"git checkout -qb new; turn", commits},
		"it has detached HEAD":          {"git checkout -q --detach; turn", commits},
		"it deletes their branch":       {"git branch spare; turn; git branch -qD theirs", "git checkout -qb theirs; " + commits + "; git checkout -q -"},
		"it has stashed":                {"echo more >> work; git stash -q; turn", stashes},
		"it clears the stashes":         {"echo more >> work; git stash -q; turn; git stash clear", stashes},
	} {
		t.Run(name, func(t *testing.T) {
			h := newWatchedHome(t)
			h.Must("sh", "-ec", "echo one > work; git add work; git commit -qm work")
			const theirs = "(git log HEAD --branches --format='%H %s'; git stash list --format='%H %s') | grep mine | sort"
			byTurns(h, c.person+"; "+theirs+" > ~/theirs", c.script)
			var said []testbed.Result
			for range regexp.MustCompile(`(?m)^c-`).FindAllString(h.Must("backstay", "log"), -1) {
				said = append(said, h.Run("backstay", "undo", "--yes"))
			}
			h.Must("git", "fsck", "--no-dangling")
			if got, want := h.Must("sh", "-c", theirs), h.Read("~/theirs"); got != want || want == "" {
				t.Errorf("their commits are\n%s\nand should be\n%s\n%+v", got, want, said)
			}
		})
	}
}

func TestASymlinkIsSavedThatSomebodyAddsToACommandsFolder(t *testing.T) {
	h := newWatchedHome(t)
	byTurns(h, "ln -s ../a ~/docs/new/link", "mkdir ~/docs/new; turn; rm -r ~/docs/new")
	wantAfterUndo(t, h, "~/docs/new/link", "only copy of a")
}

func TestASettingOfGitsMadeBesideACommandOutlastsItsUndo(t *testing.T) {
	for _, script := range []string{"git config agent.one 1; turn", "git config agent.one 1; turn; git config --remove-section person"} {
		t.Run(script, func(t *testing.T) {
			h := newWatchedHome(t)
			byTurns(h, "git config person.setting mine", script)
			if said := h.Run("backstay", "undo", "--yes"); h.Run("git", "config", "person.setting").Stdout != "mine\n" {
				t.Errorf("it has gone: %+v", said)
			}
		})
	}
}
