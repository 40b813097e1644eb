//go:build unix

package checkpoint

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// There are few names, so that changes often collide.
var somePath = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "-c\n"}), 1, 3),
	func(names []string) string { return filepath.Join(names...) })

var someContent = rapid.Custom(func(t *rapid.T) []byte {
	size := rapid.SampledFrom([]int{0, 1, 1, 1, 1, 2, 2, 2, 5000, packLimit - 1, packLimit}).Draw(t, "size")
	return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size)
})

// scramble makes random changes. Many make no sense where they land, and those just fail.
func (f *fixture) scramble(t *rapid.T) {
	for range rapid.IntRange(3, 12).Draw(t, "changes") {
		path := f.path(somePath.Draw(t, "path"))
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch rapid.SampledFrom([]string{"write", "write", "mkdir", "remove", "rename", "symlink", "chmod"}).Draw(t, "change") {
		case "write":
			_ = os.WriteFile(path, someContent.Draw(t, "content"), 0o644)
		case "mkdir":
			_ = removeAll(path)
			_ = os.Mkdir(path, 0o755)
		case "remove":
			_ = removeAll(path)
		case "rename":
			_ = os.Rename(path, f.path(somePath.Draw(t, "to")))
		case "symlink":
			_ = removeAll(path)
			_ = os.Symlink(rapid.SampledFrom([]string{".", "a", "gone/away"}).Draw(t, "target"), path)
		case "chmod":
			_ = os.Chmod(path, rapid.SampledFrom([]fs.FileMode{0o555, 0o700, 0o775}).Draw(t, "mode"))
		}
	}
}

func TestUndoRestoresAndRedoRepeats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t)
		f.scramble(t)
		original, before := f.list(), f.save()
		f.scramble(t)
		changed, after := f.list(), f.save()

		f.undo(before, after)
		f.expect(original)
		if left := f.plan(before, after); len(left) > 0 {
			t.Fatalf("a second undo would still %s %q", left[0].Action, left[0].Path)
		}
		f.undo(after, f.save())
		f.expect(changed)
	})
}

func TestAnUndoThatWasCutShortCanBeFinished(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t)
		f.scramble(t)
		original, before := f.list(), f.save()
		f.scramble(t)
		after := f.save()

		steps := f.plan(before, after)
		f.store.Apply(steps[:rapid.IntRange(0, len(steps)).Draw(t, "taken")])
		f.undo(before, after)
		f.expect(original)
	})
}

func TestLaterWorkIsAlwaysMarked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t)
		f.scramble(t)
		before := f.save()
		f.scramble(t)
		changed, after := f.list(), f.save()
		f.scramble(t)
		later := f.list()

		f.store.Apply(slices.DeleteFunc(f.plan(before, after), func(s *Step) bool { return s.Later }))
		const modeWidth = len("-rwxrwxrwx")
		now := f.list()
		for path, work := range later {
			isNew := work[0] != 'd' && (changed[path] == "" || changed[path][modeWidth:] != work[modeWidth:])
			if isNew && (now[path] == "" || now[path][modeWidth:] != work[modeWidth:]) {
				t.Fatalf("%q was %q after later work, and is now %q", path, work, now[path])
			}
		}
	})
}

func TestCollectingNeverBreaksWhatIsKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t)
		var states []listing
		var ids []ID
		for range 4 {
			f.scramble(t)
			states, ids = append(states, f.list()), append(ids, f.save())
		}
		oldest := rapid.IntRange(0, 2).Draw(t, "oldest kept")
		collector := f.store.NewCollector()
		for i := oldest; i < 3; i++ {
			f.check(collector.Keep(f.load(ids[i]), f.load(ids[i+1])))
		}
		f.check(collector.KeepHeads(time.Now().Add(rapid.SampledFrom([]time.Duration{-time.Hour, time.Hour}).Draw(t, "heads"))))
		f.check(collector.Sweep(rapid.Bool().Draw(t, "thorough")))
		f.reopen()

		for i := 2; i >= oldest; i-- {
			f.undo(ids[i], ids[i+1])
			f.expect(states[i])
		}
	})
}

var someNode = rapid.Custom(func(t *rapid.T) Node {
	text := func(label string) string { return string(rapid.SliceOf(rapid.Byte()).Draw(t, label)) }
	return Node{
		Name: text("name"), Link: text("link"), Mode: fs.FileMode(rapid.Uint32().Draw(t, "mode")), Size: rapid.Int64().Draw(t, "size"),
		Gap: Gap(rapid.Byte().Draw(t, "gap")), flags: flags(rapid.Byte().Draw(t, "flags")) &^ hasID, id: ID{31: rapid.Byte().Draw(t, "id")},
		uid: rapid.Uint32().Draw(t, "uid"), gid: rapid.Uint32().Draw(t, "gid"), inode: rapid.Uint64().Draw(t, "inode"),
		mtime: rapid.Int64().Draw(t, "mtime"), ctime: rapid.Int64().Draw(t, "ctime"),
	}
})

func TestTreesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOf(someNode).Draw(t, "nodes")
		data := encodeTree(nodes)
		if got, err := decodeTree(data); err != nil || !slices.Equal(got, nodes) {
			t.Fatalf("decoded %v, %v", got, err)
		}
		for cut := range data {
			if _, err := decodeTree(data[:cut]); err == nil {
				t.Fatalf("the first %d of %d bytes passed for a whole tree", cut, len(data))
			}
		}
	})
}

func TestTheDecoderSurvivesAnyBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := encodeTree(rapid.SliceOfN(someNode, 1, 3).Draw(t, "nodes"))
		noise := rapid.SliceOfN(rapid.Byte(), 1, 12).Draw(t, "noise")
		for at := range data {
			nodes, err := decodeTree(slices.Concat(data[:at], noise, data[at+1:]))
			if again, _ := decodeTree(encodeTree(nodes)); err == nil && !slices.Equal(again, nodes) {
				t.Fatalf("noise at %d gave a tree that doesn't round-trip", at)
			}
		}
	})
}
