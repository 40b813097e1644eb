//go:build peers && linux

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// The oracle shares no code with the product: it reads every file, and asks git about git.

// A survey describes each file by its path, and each ref, index entry and object by its git folder and name.
type survey map[string]string

const objectMark, wreckMark = " object ", " wrecked"

// A difference is one name in two surveys. A side that lacks it is empty.
type difference struct{ name, was, is string }

type differences []difference

// changesTo leaves out the objects that git has gained: they are never taken out again.
func (s survey) changesTo(next survey) (all differences) {
	names := maps.Clone(s)
	maps.Copy(names, next)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if s[name] != next[name] && (s[name] != "" || !strings.Contains(name, objectMark)) {
			all = append(all, difference{name, s[name], next[name]})
		}
	}
	return all
}

func (d differences) without(excused func(difference) bool) differences {
	return slices.DeleteFunc(slices.Clone(d), excused)
}

// forbid returns an error if there are any.
func (d differences) forbid(promise string) error {
	if len(d) == 0 {
		return nil
	}
	const shown = 6
	var list strings.Builder
	for _, c := range d[:min(len(d), shown)] {
		fmt.Fprintf(&list, "\n  %q should be [%s] and is [%s]", c.name, c.was, c.is)
	}
	return fmt.Errorf("%s, yet %d things differ:%s", promise, len(d), &list)
}

func (w *world) survey(t *testing.T) survey {
	s := survey{}
	for _, root := range worldRoots {
		w.describe(t, s, root)
	}
	return s
}

func (w *world) describe(t *testing.T, s survey, path string) {
	info, err := os.Lstat(path)
	testbed.Check(t, err)
	if link, err := os.Readlink(path); err == nil {
		s[path] = "-> " + link
		return
	}
	needed := fs.FileMode(0o400)
	if info.IsDir() {
		needed = 0o500
	}
	if info.Mode()&needed != needed {
		testbed.Check(t, os.Chmod(path, info.Mode()|needed))
		defer func() { testbed.Check(t, os.Chmod(path, info.Mode())) }()
	}
	if s[path] = info.Mode().String(); !info.IsDir() {
		content, err := os.ReadFile(path)
		testbed.Check(t, err)
		s[path] += fmt.Sprintf(" %.24q %.6x", content, sha256.Sum256(content))
		return
	}
	entries, err := os.ReadDir(path)
	testbed.Check(t, err)
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); child != worldState {
			w.describe(t, s, child)
		}
	}
	if s[path+"/HEAD"] != "" && (s[path+"/objects"] != "" || s[path+"/commondir"] != "") {
		w.describeGit(t, s, path)
	}
}

// gitQuestions replace the files that git rewrites without changing what they say.
var gitQuestions = []struct{ mark, files, question string }{
	{" ref ", "refs packed-refs", "for-each-ref --format=%(refname)%09%(objectname)"},
	{" stash ", "logs", "log --walk-reflogs --format=%gd%09%H%gs refs/stash"},
	{" index ", "index", "ls-files --stage -v"},
	{objectMark, "objects", "cat-file --batch-all-objects --batch-check=%(objectname)%09%(objecttype)"},
}

// gitScratch is what git keeps only for its own convenience.
const gitScratch = "ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG AUTO_MERGE info/refs"

func (w *world) describeGit(t *testing.T, s survey, dir string) {
	take := func(files string) string {
		var taken []string
		for file := range strings.FieldsSeq(files) {
			top := dir + "/" + file
			for path, description := range s {
				if rest, ok := strings.CutPrefix(path, top); ok && (rest == "" || rest[0] == '/') {
					taken = append(taken, path+description)
					delete(s, path)
				}
			}
		}
		slices.Sort(taken)
		return strings.Join(taken, "\n")
	}
	take(gitScratch)
	for _, q := range gitQuestions {
		if q.mark != " index " && s[dir+"/commondir"] != "" { // a linked work tree has only its index to itself
			take(q.files)
			continue
		}
		// Most lines leave most of these files alone, and the same files give the same answer.
		key := q.mark + take(q.files)
		answer, ok := w.answers[key]
		if !ok {
			git := exec.Command("git", append([]string{"--git-dir", dir}, strings.Fields(q.question)...)...)
			git.Dir, git.Env = "/", worldEnv(t)
			result := testbed.Run(t, git)
			if answer = result.Stdout; result.Code == 0 {
				w.answers[key] = answer
			} else if q.mark == " ref " {
				s[dir+wreckMark] = "git can't read it"
			}
		}
		for line := range strings.Lines(answer) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if q.mark == " index " {
				name, value = value, name
			}
			s[dir+q.mark+name] += value
		}
	}
}
