package checkpoint

import (
	"os"
	"testing"
)

func TestAStashMadeWhileItsRefGoesBackStaysListed(t *testing.T) {
	const old, ours, theirs = "0 1 a\tWIP: old\n", "1 2 a\t" + reflogMessage + "\n", "2 3 a\tWIP: new\n"
	for left, want := range map[string]string{"": old, old + ours: old, old + ours + theirs: old + theirs, theirs: old + theirs} {
		f := newFixture(t)
		f.write(stashLog, old)
		f.check((&repository{dir: f.work}).keepingStashes(func() error { return os.WriteFile(f.path(stashLog), []byte(left), 0o600) }))
		if got, _ := os.ReadFile(f.path(stashLog)); string(got) != want {
			t.Errorf("git left %q, and the list is %q, not %q", left, got, want)
		}
	}
}

func TestAStashMadeAfterAnUnendedLineGetsItsOwn(t *testing.T) {
	const old, theirs = "0 1 a\tWIP: old", "2 3 a\tWIP: new\n"
	f := newFixture(t)
	f.write(stashLog, old)
	f.check((&repository{dir: f.work}).keepingStashes(func() error { return os.WriteFile(f.path(stashLog), []byte(theirs), 0o600) }))
	if got, _ := os.ReadFile(f.path(stashLog)); string(got) != old+"\n"+theirs {
		t.Errorf("the list is %q", got)
	}
}

func TestTheStashesRefStaysIfTheirListCannotBeRead(t *testing.T) {
	f := newFixture(t)
	f.check(os.MkdirAll(f.path(stashLog), 0o700))
	changed := false
	err := (&repository{dir: f.work}).keepingStashes(func() error { changed = true; return nil })
	if err == nil || changed {
		t.Errorf("the ref was changed: %v, and the error is %v", changed, err)
	}
}

func TestAListOfStashesThatCannotBeReadAgainIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.write(stashLog, "0 1 a\tWIP: old\n")
	err := (&repository{dir: f.work}).keepingStashes(func() error {
		f.check(os.Remove(f.path(stashLog)))
		return os.Symlink("stash", f.path(stashLog))
	})
	if target, _ := os.Readlink(f.path(stashLog)); err == nil || target != "stash" {
		t.Errorf("the list leads to %q, and the error is %v", target, err)
	}
}
