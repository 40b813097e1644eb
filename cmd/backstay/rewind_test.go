//go:build unix

package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

// workTree describes the project: its files, and what git's own files mean.
func (s *site) workTree() string {
	var list strings.Builder
	testbed.Check(s.t, filepath.Walk(s.Project, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == ".git" {
			return cmp.Or(err, filepath.SkipDir)
		}
		content, _ := os.Readlink(path) // empty unless it is a link
		if info.Mode().IsRegular() {
			content = s.Read(path)
		}
		fmt.Fprintf(&list, "%s %v %q\n", path[len(s.Project):], info.Mode(), content)
		return nil
	}))
	return list.String() + s.Must("sh", "-c", "git symbolic-ref HEAD && git for-each-ref && git ls-files --stage")
}

func (s *site) wantTree(when, want string) {
	s.t.Helper()
	if got := s.workTree(); got != want {
		s.t.Fatalf("%s, the project is\n%s\nwant\n%s", when, got, want)
	}
}

func TestRewindReachesAnyPoint(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "d", "d/a", "d/e"}
	// X and Y stand for names, and N for a number. Some of these fail, as commands do.
	lines := []string{
		"echo N > X", "echo N >> X", "rm -rf X", "rm -rf X; mkdir -p X/e", "mv X Y", "chmod 700 X", "rm -rf X; ln -s nowhere X",
		"git add -A", "git add -A; git commit -qm N", "git checkout -qb bN", "git reset -q --hard", "undo", "redo", "rewind",
	}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			s.Write("a", "a")
			s.Write("d/a", "d/a")
			s.Must("sh", "-c", commitAll)

			var ids []string
			before, end := map[string]string{}, s.workTree()
			for n := 0; len(ids) < 8; n++ {
				line := strings.NewReplacer("X", pick(names), "Y", pick(names), "N", fmt.Sprint(n)).Replace(pick(lines))
				args := []string{"run", "--json", "-c", line}
				if line == "undo" || line == "redo" {
					args = []string{line, "--json", "--yes"}
				} else if line == "rewind" && ids != nil {
					args = []string{"undo", "--json", "--yes", "--to", pick(ids)}
				}
				id := gjson.Get(s.Run("backstay", args...).Stdout, "handle").String()
				if t.Log(id, args); strings.HasPrefix(id, "c-") {
					ids, before[id], end = append(ids, id), end, s.workTree()
				}
			}
			for range 2 {
				id := pick(ids)
				undone := s.exits(0, "undo", "--json", "--yes", "--to", id)
				s.wantTree("back before "+id, before[id])
				if undone.get("handle") != "" {
					s.exits(0, "redo", "--yes")
				}
				s.wantTree("after the redo of --to "+id, end)
			}
		})
	}
}

func TestRewindFinishesAfterAKill(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("a", "a")
	s.Must("sh", "-c", commitAll)
	start := s.workTree()
	s.exits(0, "run", "-c", "rm a; echo b > b")
	s.exits(0, "run", "-c", "git add -A; git commit -qm More")

	// Refs are moved after files are put back and before any is removed.
	git := strings.TrimSpace(s.Must("sh", "-c", "command -v git"))
	fatal := s.Write("~/first/git", "#!/bin/sh\ncase \"$*\" in *update-ref*) kill -9 $PPID; exit 1;; esac\nexec "+git+" \"$@\"\n")
	s.exits(-1, "undo", "--yes", "--to", "c-1")
	testbed.Check(t, os.Remove(fatal))
	if !s.Exists("a") || !s.Exists("b") {
		t.Fatal("the undo was not killed halfway")
	}
	s.exits(0, "log", "--json").has("entries.#(undone==true)#.id", "[]")

	s.exits(0, "undo", "--yes", "--to", "c-1")
	s.wantTree("after the second try", start)
	s.exits(0, "log", "--json").has("entries.#(undone==true)#.id", `["c-2","c-1"]`)
}
