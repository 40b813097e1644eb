package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// harm applies do to each file of the store that holds text, and returns how many do.
func (f *fixture) harm(text string, do func(path string, data []byte) error) (count int) {
	f.t.Helper()
	f.check(filepath.WalkDir(f.store.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) { // a folder holds no text
			count++
			return do(path, data)
		}
		return err
	}))
	f.reopen()
	return count
}

func (f *fixture) corrupt(text string) {
	f.t.Helper()
	if f.harm(text, func(path string, data []byte) error {
		return os.WriteFile(path, bytes.Replace(data, []byte(text), []byte(strings.ToUpper(text)), 1), 0o600)
	}) == 0 {
		f.t.Fatalf("%q is not in the store", text)
	}
}

func TestABadCopyIsNeverRestoredNorTheGoodOneRemoved(t *testing.T) {
	large := "precious" + strings.Repeat(".", packLimit)
	remove := func(f *fixture, text string) {
		f.harm(text, func(path string, _ []byte) error { return os.Remove(path) })
	}
	for name, c := range map[string]struct {
		content string
		harm    func(*fixture, string)
		want    error
	}{
		"small and damaged": {"precious", (*fixture).corrupt, ErrDamaged},
		"large and damaged": {large, (*fixture).corrupt, ErrDamaged},
		"large and missing": {large, remove, ErrMissing},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("old", c.content)
			before := f.save()
			f.check(os.Rename(f.path("old"), f.path("new")))
			moved := f.list()
			steps := f.plan(before, f.save())
			c.harm(f, "precious")

			f.store.Apply(steps)
			f.expect(moved)
			if restore := steps[1]; !errors.Is(restore.Problem, c.want) {
				t.Errorf("the problem is %v, want %v", restore.Problem, c.want)
			}
		})
	}
}

func TestDamageDoesNotSpreadToLaterCheckpoints(t *testing.T) {
	for name, harm := range map[string]func(*fixture, ID){
		"a listing": func(f *fixture, _ ID) {
			f.corrupt("leaf")
		},
		"content, after a gc": func(f *fixture, id ID) {
			f.corrupt("precious")
			collector := f.store.NewCollector()
			f.check(errors.Join(collector.Keep(f.load(id), nil), collector.Sweep(true)))
		},
		"a whole pack": func(f *fixture, _ ID) {
			f.harm("precious", func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("dir/leaf", "precious")
			original := f.list()
			harm(f, f.save())

			before := f.save()
			f.check(os.RemoveAll(f.path("dir")))
			f.undo(before, f.save())
			f.expect(original)
		})
	}
}

func TestPurgeReachesPastDamage(t *testing.T) {
	f := newFixture(t)
	f.write("secret", "hunter1")
	f.save()
	f.harm("hunter1", func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-1)) })
	f.write("a/leaf", "")
	f.write("secret", "hunter2")
	id := f.save()
	f.corrupt("leaf")

	collector := f.store.NewCollector()
	f.check(collector.Keep(f.load(id), nil))
	_, err := collector.Purge(f.work, []*Snapshot{f.load(id)})
	f.check(errors.Join(err, collector.Sweep(true)))
	if left := f.harm("hunter", func(string, []byte) error { return nil }); left > 0 {
		t.Errorf("%d files of the store still hold the secret", left)
	}
}

func TestMergingKeepsEverything(t *testing.T) {
	f := newFixture(t)
	f.write("file", "first")
	original, first := f.list(), f.save()
	for i := 0; !f.store.Crowded(); i++ {
		f.write("file", fmt.Sprint(i))
		f.save()
	}
	f.check(f.store.Merge())
	if f.reopen(); len(f.store.objects.packs) != 1 {
		t.Errorf("%d small packs are left", len(f.store.objects.packs))
	}
	f.undo(first, f.save())
	f.expect(original)
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	for name, until := range map[string]time.Time{"with time to read it": time.Now().Add(time.Hour), "with none": {}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			stamp := func(content string) {
				f.write("file", content)
				f.check(os.Chtimes(f.path("file"), time.Time{}, time.Unix(1e9, 0)))
			}
			stamp("one")
			before := f.save()
			old, _, err := f.load(before).Lookup(f.path("file"))
			f.check(err)
			for ctime := old.ctime; ctime == old.ctime; { // the filesystem's clock moves in ticks
				stamp("two")
				info, err := os.Lstat(f.path("file"))
				f.check(err)
				ctime = nodeOf("", info).ctime
			}
			f.effort.Until = until
			after := f.save()
			if changes, err := Changes(f.load(before), f.load(after)); err != nil || len(changes) != 1 {
				t.Errorf("the changes are %v, %v", changes, err)
			}
		})
	}
}

func TestRefsThatWereNotSavedDoNotPassForNew(t *testing.T) {
	f := newFixture(t)
	commit := strings.Repeat("a", 40)
	for _, name := range []string{"HEAD", "objects/info/packs", "refs/heads/main", "refs/tags/v1"} {
		f.write(".git/"+name, commit)
	}
	f.budget.Exclude = func(path string) bool { return filepath.Base(path) == "heads" }
	before := f.save()
	f.budget.Exclude = nil
	f.check(os.Remove(f.path(".git/refs/tags/v1")))

	if steps := f.plan(before, f.save()); len(steps) != 1 || steps[0].Problem == nil {
		t.Errorf("the plan is %+v, want one step that can't be taken", steps)
	}
}

func TestAStepLooksAgainBeforeItActs(t *testing.T) {
	f := newFixture(t)
	f.write("changed", "old")
	f.write("dir/deleted", "old")
	before := f.save()
	f.write("changed", "agent's")
	f.write("created", "agent's")
	f.check(os.Remove(f.path("dir/deleted")))
	steps := f.plan(before, f.save())

	f.write("changed", "typed while the plan was on the screen")
	f.write("created", "typed while the plan was on the screen")
	f.check(errors.Join(os.Rename(f.path("dir"), f.path("elsewhere")), os.Symlink("elsewhere", f.path("dir"))))
	later := f.list()
	f.store.Apply(steps)
	f.expect(later)
}

func TestNoModeIsChangedThroughASymlink(t *testing.T) {
	f := newFixture(t)
	f.write("dir/locked/file", "")
	f.check(os.Mkdir(f.path("locked"), 0o555))
	original, before := f.list(), f.save()
	f.check(errors.Join(os.RemoveAll(f.path("dir")), os.Symlink(".", f.path("dir"))))
	f.undo(before, f.save())
	f.expect(original)
}
