package checkpoint

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TestMain fixes the properties' seed. The flags -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// A fixture is a workspace and an open store.
type fixture struct {
	t      tester
	work   string
	store  *Store
	budget Budget
	effort Effort
}

func newFixture(t tester) *fixture {
	f := &fixture{t: t, budget: Budget{MaxSize: 1 << 40}, effort: Effort{MaxFile: 1 << 30, Until: time.Now().Add(time.Hour)}}
	dir, err := os.MkdirTemp("", "checkpoint")
	f.check(err)
	dir, err = filepath.EvalSymlinks(dir)
	f.check(err)
	t.Cleanup(func() {
		f.store.Close()
		f.check(removeAll(dir))
	})
	f.work = filepath.Join(dir, "work")
	f.check(os.Mkdir(f.work, 0o755))
	f.store, err = OpenAlone(context.Background(), filepath.Join(dir, "store"))
	f.check(err)
	return f
}

// removeAll removes read-only folders too.
func removeAll(path string) error {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		return err
	})
	return os.RemoveAll(path)
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.work, name) }

func (f *fixture) write(name, content string) {
	f.t.Helper()
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.check(os.WriteFile(f.path(name), []byte(content), 0o644))
}

// reopen drops all that the store has in memory, as the next process would.
func (f *fixture) reopen() {
	f.t.Helper()
	f.store.Close()
	store, err := OpenAlone(context.Background(), f.store.dir)
	f.check(err)
	f.store = store
}

func (f *fixture) save() ID {
	f.t.Helper()
	saver := f.store.NewSaver(f.budget)
	f.check(saver.Add(context.Background(), f.work, f.effort))
	snapshot, err := saver.Commit()
	f.check(err)
	f.reopen()
	return snapshot.ID
}

func (f *fixture) load(id ID) *Snapshot {
	f.t.Helper()
	snapshot, err := f.store.Snapshot(id.String())
	f.check(err)
	return snapshot
}

func (f *fixture) plan(before, after ID) []*Step {
	f.t.Helper()
	now := f.save()
	steps, err := Plan(f.load(before), f.load(after), f.load(now))
	f.check(err)
	return steps
}

// undo takes a change back, which must go without a hitch.
func (f *fixture) undo(before, after ID) {
	f.t.Helper()
	steps := f.plan(before, after)
	f.store.Apply(steps)
	for _, s := range steps {
		if s.Later || s.Problem != nil {
			f.t.Fatalf("%s %q: later work is %v, and the problem is %v", s.Action, s.Path, s.Later, s.Problem)
		}
	}
}

// A listing has the mode and content of each path in the workspace. It shares no code with the store.
type listing map[string]string

func (f *fixture) list() listing {
	f.t.Helper()
	all := listing{}
	f.check(filepath.Walk(f.work, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path) // empty unless it is a link
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = fmt.Sprintf("%.4x", sha256.Sum256(data))
		}
		all[path[len(f.work):]] = info.Mode().String() + " " + content
		return err
	}))
	return all
}

func (f *fixture) expect(want listing) {
	f.t.Helper()
	if got := f.list(); !maps.Equal(got, want) {
		f.t.Fatalf("the workspace is\n%q, want\n%q", got, want)
	}
}
