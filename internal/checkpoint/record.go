package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"backstay/internal/durable"
	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// A Depth is how much of a path must be saved.
type Depth uint8

// The depths.
const (
	// Attributes is its kind, mode, owner and extended attributes. A file's content is saved too, if that is easy.
	Attributes Depth = iota
	// Precaution is all at and below it, as far as that is easy.
	Precaution
	// Moved is all at and below it but for large files, which a move does not destroy. [Recording.Follow] saves those if need be.
	Moved
	// Unlinked is as Whole, for a path that is only losing its name, so that a hard link is as good as a copy.
	Unlinked
	// Whole is all at and below it, without fail.
	Whole
)

// allows reports whether a path with a gap is saved to this depth.
func (d Depth) allows(gap Gap) bool {
	return gap == Saved || gap == Excluded || d < Moved || d == Moved && gap == TooBig
}

// A Recording extends a snapshot one path at a time, each as it is when first
// asked for. What it has saved outlives a kill: see [Store.Journals]. It is not safe for concurrent use.
type Recording struct {
	walk    walk
	journal *journal
	grown   bool
	// unread is set if [Recording.Disown] needed a saved file that it could not read.
	unread bool
	// shared holds the files that are hard links, each under its whole path, by inode.
	shared map[uint64]Node
	// uncopied holds the files that were too large to copy, each under its whole path, by inode.
	uncopied map[uint64]Node
}

// Record begins to extend base, which may be nil. The
// name is that of its journal, and it ends with Close.
func (s *Store) Record(ctx context.Context, name string, base *Snapshot, budget Budget) (*Recording, error) {
	v := s.extend(base, budget)
	journal, err := v.startJournal(name)
	if err != nil {
		v.Abandon()
		return nil, fmt.Errorf("write to the store: %w", durable.Advise(err, s.dir))
	}
	r := &Recording{walk: v.newWalk(ctx, Effort{Needed: true}), journal: journal, shared: map[uint64]Node{}, uncopied: map[uint64]Node{}}
	for _, root := range v.roots {
		if root.flags&watched != 0 {
			r.note(root.Name, root)
		}
	}
	return r, nil
}

func (s *Store) extend(base *Snapshot, budget Budget) *Saver {
	v := s.NewSaver(budget)
	if base != nil {
		for _, root := range base.roots {
			v.roots[root.Name], v.heads[root.Name] = root, root
		}
	}
	return v
}

// easyFile is the largest file that is easy to save.
const easyFile = 16 << 20

// A GapError says that a path could not be saved.
type GapError struct {
	Path string
	Gap  Gap
}

func (e *GapError) Error() string { return fmt.Sprintf("%s can't be saved first (%s)", e.Path, e.Gap) }

// Cover saves all at and below path, as a checkpoint would, for a program whose changes are not seen one
// by one. They are not taken to be watched, then. It fails if there is no room for something.
func (r *Recording) Cover(path string) error {
	if n, known := r.lookup(path); known && !n.incomplete() {
		return nil
	}
	clear(r.walk.omissions)
	n, err := r.look(path, Whole)
	if err != nil {
		return err
	}
	for _, o := range r.walk.Omissions() {
		if o.Gap == NoRoom {
			return &GapError{o.Path, o.Gap}
		}
	}
	r.walk.roots[path], r.grown = n, true
	r.journal.noteRoot(n)
	r.walk.failIf(r.journal.flush())
	return r.walk.err
}

// SaveFolder saves a folder whose files are about to be unlinked. It returns the paths at and below it that the snapshot
// may not have as they are now: it lacks their content, or it had them already, and others may have added to them since.
func (r *Recording) SaveFolder(dir string) (except map[string]bool, err error) {
	if n, known := r.lookup(dir); known && !n.isShallow() {
		return map[string]bool{dir: true}, nil
	}
	except = map[string]bool{}
	for path, root := range r.walk.roots {
		if effect.Inside(path, dir) && !root.isShallow() {
			except[path] = true
		}
	}
	if err := r.Save(dir, Unlinked); err != nil {
		return nil, err
	}
	return except, r.noteGaps(dir, except)
}

func (r *Recording) noteGaps(dir string, gaps map[string]bool) error {
	n, _ := r.lookup(dir)
	nodes, err := r.walk.store.children(n)
	for i := 0; err == nil && i < len(nodes); i++ {
		if child := join(dir, nodes[i].Name); nodes[i].Gap != Saved {
			gaps[child] = true
		} else if nodes[i].IsDir() {
			err = r.noteGaps(child, gaps)
		}
	}
	return err
}

// HasCopy reports whether the snapshot has a file at path that nothing done to the file can change.
func (r *Recording) HasCopy(path string) bool {
	n, _ := r.lookup(path)
	return n.IsFile() && n.Gap == Saved && n.flags&linked == 0 && n.names <= 1
}

// WasMissing reports whether the snapshot says that nothing was at path.
func (r *Recording) WasMissing(path string) bool {
	n, known := r.lookup(path)
	return known && n == nil
}

// Len returns the number of roots.
func (r *Recording) Len() int { return len(r.walk.roots) }

// Save makes sure that the snapshot has path to the given depth. It does
// nothing for a path that it has already, or knows not to have existed.
func (r *Recording) Save(path string, depth Depth) error {
	err := r.save(path, depth)
	r.walk.failIf(r.journal.flush())
	return cmp.Or(r.walk.err, err)
}

func (r *Recording) save(path string, depth Depth) error {
	n, known := r.lookup(path)
	if !known || depth > Attributes && (n.incomplete() || r.hasDecayed(n)) || depth == Whole && n.isOwnLink() {
		var err error
		if n, err = r.add(path, n, depth); err != nil {
			return err
		}
	}
	switch {
	case n == nil || depth == Attributes:
		return nil
	case !depth.allows(n.Gap):
		return &GapError{path, n.Gap}
	}
	// A folder may hold gaps, and roots that were saved to a lesser depth.
	nodes, err := r.walk.store.children(n)
	for i := 0; err == nil && i < len(nodes); i++ {
		if child := &nodes[i]; child.Gap > Regenerable || child.listed() || r.hasDecayed(child) {
			err = r.save(join(path, child.Name), depth)
		} else if root, ok := r.walk.roots[join(path, child.Name)]; ok && root.incomplete() {
			err = r.save(root.Name, depth)
		}
	}
	return err
}

// hasDecayed reports whether n is a file from the first checkpoint whose saved copy is bad.
func (r *Recording) hasDecayed(n *Node) bool {
	return n.IsFile() && n.Size > 0 && n.Gap == Saved && n.flags&watched == 0 && !r.walk.trusts(n)
}

// isOwnLink reports whether n was saved as a hard link by a watch. If the call then failed, a write would reach both names.
func (n *Node) isOwnLink() bool {
	return n != nil && n.flags&(watched|linked|immutable) == watched|linked
}

func (n *Node) incomplete() bool { return n != nil && n.Gap != Saved || n.isShallow() }
func (n *Node) isShallow() bool  { return n != nil && n.flags&shallow != 0 }

// lookup is [Snapshot.Lookup] for roots that are not sorted yet.
func (r *Recording) lookup(path string) (n *Node, known bool) {
	if root, ok := r.walk.roots[path]; ok {
		return present(&root), true
	}
	dir := effect.Parent(path)
	if dir == path {
		return nil, false
	}
	parent, known := r.lookup(dir)
	if !parent.listed() {
		return nil, known && !parent.IsDir()
	}
	nodes, err := r.walk.store.tree(parent.id)
	if err != nil { // then the path is saved for itself
		return nil, false
	}
	r.walk.store.remember(parent.id, nodes)
	return named(nodes, filepath.Base(path)), true
}

// add makes path a root. If there was an earlier, lesser look at it, that still has its true attributes.
func (r *Recording) add(path string, earlier *Node, depth Depth) (*Node, error) {
	n, err := r.look(path, depth)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s can't be saved first (%w)", path, errors.Unwrap(err))
	case earlier == nil:
	case earlier.flags&shallow != 0 && !n.IsDir(): // it has been emptied, and each thing in it is a root
		n = *earlier
		n.id, n.flags = r.walk.putTree(nil), n.flags&^shallow
	case n.flags&absent != 0 || n.Mode.Type() != earlier.Mode.Type() || n.IsFile() && n.inode != earlier.inode && (earlier.Gap == TooBig || earlier.isOwnLink()): // it is too late
		return nil, nil
	default:
		n.Mode, n.uid, n.gid = earlier.Mode, earlier.uid, earlier.gid
		n.takeXattrs(earlier)
	}
	if depth.allows(n.Gap) {
		n.flags |= watched
		r.walk.roots[path], r.grown = n, true
		r.note(path, n)
		r.journal.noteRoot(n)
	}
	return present(&n), nil
}

// note remembers the files at and below a root that can be reached by another path later on.
func (r *Recording) note(path string, n Node) {
	n.Name = path
	if _, ok := r.shared[n.inode]; !ok && n.names > 1 && n.Gap == Saved {
		r.shared[n.inode] = n
	}
	if root, isRoot := r.walk.roots[path]; n.Gap == TooBig && n.IsFile() && (!isRoot || root.Gap == TooBig) {
		r.uncopied[n.inode] = n
	}
	nodes, _ := r.walk.store.children(&n) // they have just been written, or else their loss shows when they are needed
	for _, child := range nodes {
		r.note(join(path, child.Name), child)
	}
}

func (r *Recording) look(path string, depth Depth) (Node, error) {
	info, err := os.Lstat(path)
	if evidence.IsAbsent(err) {
		return Node{Name: path, flags: absent}, nil
	} else if err != nil {
		return Node{}, err
	}
	n := nodeOf(path, info)
	if n.IsDir() && depth == Attributes {
		return n.withXattrs(path).withoutListing(), nil
	}
	if twin, ok := r.twin(path, &n); ok {
		return twin, nil
	}
	w := &r.walk
	w.effort.MaxFile, w.effort.Until = easyFile, time.Now().Add(time.Hour)
	if w.effort.Unlinking = depth == Unlinked; depth >= Unlinked {
		w.effort.MaxFile = math.MaxInt64
	}
	var prior *Node
	if n.worthAHead() {
		prior = w.prior(path)
	}
	return w.node(anywhere{}, "", n, prior, zoneOf(path)), nil
}

func (n Node) withoutListing() Node {
	n.flags |= shallow
	return n
}

// Close makes the snapshot durable, if it has grown, and hands it to publish.
// Unless both succeed, the journal stays.
func (r *Recording) Close(publish func(*Snapshot) error) error {
	defer r.walk.Abandon()
	defer r.journal.release()
	if r.grown {
		snapshot, err := r.walk.Commit()
		if err != nil {
			return err
		}
		if err := publish(snapshot); err != nil {
			return err
		}
	}
	return r.journal.remove()
}

// Watched reports whether path was saved by a [Recording], and so just before the command changed it.
func (s *Snapshot) Watched(path string) bool {
	if root := named(s.roots, path); root != nil {
		return root.flags&watched != 0
	}
	return path != effect.Parent(path) && s.Watched(effect.Parent(path))
}
