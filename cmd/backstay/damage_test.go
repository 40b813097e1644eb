//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// rot changes one byte of each stored copy of text and, as a failing disk does, leaves its time alone.
func (s *site) rot(text string) {
	s.t.Helper()
	paths := s.stored(text)
	if len(paths) == 0 {
		s.t.Fatalf("the store has no %q", text)
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		testbed.Check(s.t, err)
		s.Write(path, strings.ReplaceAll(s.Read(path), text, "X"+text[1:]))
		testbed.Check(s.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
}

func TestVerifySaysWhatDamageHasHit(t *testing.T) {
	t.Parallel()
	each := func(text string, harm func(string) error) func(*site) {
		return func(s *site) {
			for _, path := range s.stored(text) {
				testbed.Check(s.t, harm(path))
			}
		}
	}
	cut := func(path string) error { return os.Truncate(path, 100) }
	for name, c := range map[string]struct {
		harm func(*site)
		file string // the one that is lost, or none if all are
	}{
		"a small file":          {func(s *site) { s.rot("precious rows") }, "data/sealed/rows"},
		"a large file":          {func(s *site) { s.rot("precious bulk") }, "data/large"},
		"a large file, cut":     {each("precious bulk", cut), "data/large"},
		"a large file, removed": {each("precious bulk", os.Remove), "data/large"},
		"a listing":             {func(s *site) { s.rot("sealed") }, ""},
		"a pack, cut":           {each("precious rows", cut), ""},
		"a pack, removed":       {each("precious rows", os.Remove), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newWork(t)
			s.exits(0, "run", "-c", "chmod u+w data/sealed; rm -r data")
			s.exits(0, "doctor", "--verify", "--json").has("verified.hit", "[]", "verified.damaged", "[]")
			c.harm(s)

			found := s.exits(1, "doctor", "--verify", "--json").has("verified.hit.#", "1", "verified.hit.0.entry", "c-1")
			told := s.exits(1, "doctor", "--verify").says("FAIL +objects", "fix: run `backstay gc`", "c-1 +chmod")
			if c.file == "" {
				found.has("verified.hit.0.whole", "true")
				s.exits(125, "undo", "--yes").says("doctor --verify")
			} else {
				found.has("verified.hit.0.files", fmt.Sprintf("[%q]", s.Path(c.file)))
				told.says("no good copy of " + c.file)
				s.exits(1, "undo", "--yes").says("doctor --verify")
				if s.Exists(c.file) || !s.Exists("data/link") {
					t.Error("the undo did not bring back exactly what is sound")
				}
			}
			s.exits(0, "gc")
			s.exits(0, "doctor", "--verify").says("c-1 .*lost before the last gc")
			s.wantHealth()
		})
	}
}

func TestAPurgeIsNoDamage(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	s.exits(0, "run", "rm", "notes", "data/large")
	s.exits(0, "gc", "--purge", "notes")
	s.exits(0, "doctor", "--verify").says("purged", "no good copy of notes")
	testbed.Check(t, os.Remove(s.stored("precious bulk")[0]))
	s.exits(1, "doctor", "--verify").says("no good copy of data/large")
}

func TestWhatStillExistsIsNotLostToADamagedCopy(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][][]string{
		"when it is about to be destroyed": {{"run", "-c", "chmod u+w data/sealed; rm -r data"}},
		"when git is about to destroy it":  {{"run", "git", "clean", "-fdq", "-e", "sealed"}},
		"after a gc":                       {{"gc"}, {"run", "git", "clean", "-fdq", "-e", "sealed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newWork(t)
			original := s.work()
			s.during(func() {})
			s.rot("precious")
			for _, args := range steps {
				s.exits(0, args...)
			}
			s.exits(0, "undo", "--yes")
			s.wantWork(original, "after an undo")
		})
	}
}

func TestAStoreThatLacksAPartWorksOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	original := s.work()
	s.exits(0, "run", "rm", "notes")
	s.Write(s.state+"/store/format", "\x00\x00")
	s.exits(125, "undo", "--yes").says("format is damaged; remove that file")
	for _, part := range []string{"format", "tmp", "heads", "lock", "files"} {
		testbed.Check(t, os.RemoveAll(s.state+"/store/"+part))
		s.exits(0, "undo", "--dry-run")
		s.exits(0, "run", "-c", "touch made && rm made")
	}
	s.exits(0, "undo", "--yes")
	s.wantWork(original, "after an undo")
}

// Each command either works, or names the damage and the way out. None lets a file go, or a hold run twice.
func TestADamagedLedgerLosesNothing(t *testing.T) {
	t.Parallel()
	const page, advice = 4096, "doctor --repair|upgrade it|only a backup"
	s := newWork(t)
	s.exits(0, "run", "rm", "notes")
	h := s.approve(s.hold(dropNamespace))
	s.exits(0, "approval", "resume", h)
	testbed.Until(t, "the daemon has left the ledger", func() bool { return !s.timerRuns() })
	s.exits(0, "log") // the last to close it moves its journal in
	path := s.state + "/ledger.db"
	sound, random := s.Read(path), rand.New(rand.NewPCG(1, 1))
	harmed := map[string]string{
		"cut":      sound[:len(sound)/2],
		"no index": strings.ReplaceAll(sound, "entry_places_by_entry ON", "entry_places_by_entry NO"),
		"a column": strings.Replace(sound, "workspace TEXT", "workspice TEXT", 1),
		"a row":    strings.ReplaceAll(sound, `{"deleted"`, `["deleted"`),
		"a folder": regexp.MustCompile(`\}\d(\d*@)`).ReplaceAllString(sound, "}:$1"),
		"an event": strings.ReplaceAll(sound, "hold.approved", "hold.improved"),
	}
	for _, i := range append(random.Perm(len(sound) / page)[:4], 0, 1) {
		harmed[fmt.Sprint("page ", i)] = sound[:i*page] + strings.Repeat("\xff", page) + sound[(i+1)*page:]
	}
	for name, content := range harmed {
		t.Run(name, func(t *testing.T) {
			s := s.with()
			s.t = t
			leftovers, _ := filepath.Glob(path + "-*")
			s.Must("rm", append([]string{"-f"}, leftovers...)...)
			s.Write(path, content)
			s.exits(1, "doctor", "--verify").says("FAIL +ledger", advice)
			s.exits(0, "run", "cat", "tracked")
			for _, args := range [][]string{{"log"}, {"gc"}, {"undo", "--dry-run", "c-1"}, {"access", "list"}, {"run", "touch", "tracked"}} {
				if r := s.try(args...); r.Code != 0 {
					r.says(advice)
				}
			}
			s.try("approval", "resume", h)
			if s.wantCalls(dropNamespace, 1); len(s.stored("precious notes")) == 0 {
				t.Fatal("gc has freed what an entry needs")
			}
		})
	}
	testbed.Check(t, os.Rename(path, path+".damaged"))
	s.wantHealth()
}

func TestAnEmptiedLedgerIsNotTakenForANewOne(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	s.exits(0, "run", "rm", "notes")
	s.stopTimer()
	s.exits(0, "log") // which moves all from the ledger's log into it
	ledger := s.state + "/ledger.db"
	backup := s.Read(ledger)
	testbed.Check(t, os.Truncate(ledger, 0))
	s.exits(125, "gc").says("has been emptied")
	s.exits(1, "doctor", "--verify").says("has been emptied")
	testbed.Check(t, os.WriteFile(ledger, []byte(backup), 0o600))
	s.exits(0, "undo", "--yes").says("restore +notes")
}

func TestARepairedLedgerCanUndoAndKeepsItsHolds(t *testing.T) {
	t.Parallel()
	s := newWork(t)
	original := s.work()
	s.exits(0, "doctor", "--repair").says("none yet")
	s.exits(0, "run", "rm", "notes")
	h := s.hold(dropNamespace)
	s.stopTimer()
	s.exits(0, "log") // the last to close it moves its journal in
	path := s.state + "/ledger.db"
	s.Write(path, strings.NewReplacer(`{"deleted"`, `["deleted"`, `"kind":"delete"`, `"kind":"delete;`, "entries_by_end ON", "entries_by_end NO").Replace(s.Read(path)))

	s.exits(125, "undo", "--yes").says("doctor --repair")
	s.exits(1, "doctor", "--repair").says("ok +ledger", "FAIL +repair", "the effects in row c-1", "the summary in row c-1")
	s.exits(0, "doctor", "--repair")
	s.exits(0, "log", "notes").says("rm notes", "1 deleted")
	s.exits(0, "undo", "--yes")
	s.wantWork(original, "after a repair and an undo")
	s.exits(0, "approval", "resume", s.approve(h))
	s.wantCalls(dropNamespace, 1)
}
