package checkpoint

import (
	"slices"
	"strings"
)

// A Change is one difference between two snapshots.
type Change struct {
	Kind Kind
	// Path is the file. For a change in git's state it is the file where git would keep that.
	Path string
	// Before and After are nil where the file didn't exist.
	Before, After *Node
	// GitDir is set for anything inside a git folder that outlived the change.
	GitDir string
	// Ref names the ref of a GitRef, and Old and New are its values, empty where it didn't exist.
	Ref, Old, New string
	// Unseen is set for a folder of which one side could not be read, so that more may have changed in it.
	Unseen bool
	// MovedTo is where Before went, and MovedFrom is where After came from, if they were moved.
	MovedTo, MovedFrom string
	// Database is set for each file of a SQLite database that is taken back, to the path of the main one.
	Database string
	// Merged is set if Before is not the file as it was, but as it is now with the change taken out.
	Merged bool
	// InConflict is set if that could not be done, because a later edit is in the same lines.
	InConflict bool
	// Disputed is set if somebody else wrote to the file while the command ran, so that After has their work in it too.
	Disputed bool

	from, to *Snapshot
}

// Kind says what changed.
type Kind uint8

// The kinds of change. Git's state is compared by meaning, because git
// rewrites these files all the time without changing what they say.
const (
	File       Kind = iota
	GitRef          // a branch, a tag or another ref
	GitIndex        // what is staged
	GitStash        // the list of stashes
	GitObjects      // objects were removed
	GitShallow      // the commits at which history is cut off
	GitScratch      // a file that git keeps for its own convenience
	output          // a regenerable folder came or went, which matters only if it was moved
)

// byMeaning reports whether changes of this kind are to what git's files say, and not to the files.
func (k Kind) byMeaning() bool { return GitRef <= k && k <= GitShallow }

// Destroys reports whether the change lost something that was there before.
func (c Change) Destroys() bool {
	return c.Kind != GitScratch && (c.Before != nil || c.Old != "" || c.Kind == GitObjects || c.Kind == GitStash || c.Kind == GitRef && c.Unseen)
}

// Changes returns what differs between the roots that both snapshots have, sorted by path.
func Changes(before, after *Snapshot) ([]Change, error) {
	changes, err := allChanges(before, after)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Kind == output })
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Kind != GitScratch }) {
		return nil, err
	}
	return changes, err
}

func allChanges(before, after *Snapshot) ([]Change, error) {
	changes, err := fileChanges(before, after)
	if err != nil {
		return nil, err
	}
	changes = withGitState(changes, before, after)
	slices.SortStableFunc(changes, byPath)
	markMoves(changes)
	return changes, nil
}

func byPath(a, b Change) int { return strings.Compare(a.Path, b.Path) }

type differ struct {
	before, after *Snapshot
	isRoot        func(path string) bool
	changes       []Change
}

func fileChanges(before, after *Snapshot) ([]Change, error) {
	d := differ{before: before, after: after, isRoot: before.HasRoot}
	for i := range before.roots {
		root := &before.roots[i]
		now, seen, err := after.Lookup(root.Name)
		if err == nil && seen {
			err = d.compare(root.Name, present(root), now)
		}
		if err != nil {
			return nil, err
		}
	}
	return d.changes, nil
}

func (d *differ) compare(path string, a, b *Node) error {
	if !worthKeeping(a) && !worthKeeping(b) {
		if a.IsDir() != b.IsDir() {
			d.changes = append(d.changes, Change{Kind: output, Path: path, Before: a, After: b, from: d.before, to: d.after})
		}
		return nil
	}
	unseen := b.IsDir() && b.Gap > Regenerable && (a.listed() || !a.IsDir())
	if unseen || !same(a, b) {
		d.changes = append(d.changes, Change{Path: path, Before: a, After: b, Unseen: unseen, Disputed: d.before.isDisputed(path), from: d.before, to: d.after})
	}
	// Nothing can be said of the inside of a folder that one side didn't list.
	if a.IsDir() && b.IsDir() && (a.id == b.id || !a.listed() || !b.listed()) {
		return nil
	}
	olds, err := d.before.store.children(a)
	if err != nil {
		return err
	}
	news, err := d.after.store.children(b)
	for err == nil && len(olds)+len(news) > 0 {
		var x, y *Node
		if len(news) == 0 || len(olds) > 0 && olds[0].Name <= news[0].Name {
			x, olds = &olds[0], olds[1:]
		}
		if x == nil || len(news) > 0 && news[0].Name == x.Name {
			y, news = &news[0], news[1:]
		}
		if x != nil && y != nil && *x == *y {
			continue
		}
		if child := join(path, either(x, y).Name); !d.isRoot(child) && !isOurTemp(child) {
			err = d.compare(child, x, y)
		}
	}
	return err
}

func either(a, b *Node) *Node {
	if a != nil {
		return a
	}
	return b
}
