package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"backstay/internal/effect"
)

// A Snapshot is a set of roots, each a path with all that was below it. Where
// roots nest, the inner one is the truth: it was saved with more care.
type Snapshot struct {
	ID    ID
	store *Store
	roots []Node // named by their absolute paths, and sorted
	// gitRefs keeps what has been read of each git folder.
	gitRefs map[string]refs
	// listings keeps what is in each folder that has been looked into, by its path, so that a lookup costs the same at any depth.
	listings sync.Map
}

// Snapshot loads a stored snapshot by the text of its ID. The empty name is that of a snapshot of nothing.
func (s *Store) Snapshot(name string) (*Snapshot, error) {
	if name == "" {
		return &Snapshot{store: s}, nil
	}
	snapshot, err := s.snapshot(name)
	if err != nil {
		if meant := s.meantBy(name); meant != (ID{}) {
			return s.snapshot(meant.String())
		}
	}
	return snapshot, err
}

func (s *Store) snapshot(name string) (*Snapshot, error) {
	id, err := ParseID(name)
	if err != nil {
		return nil, err
	}
	roots, err := s.tree(id)
	if errors.Is(err, ErrMissing) && s.load() == nil { // another process may have saved it since the store was opened
		roots, err = s.tree(id)
	}
	if err != nil {
		return nil, fmt.Errorf("read checkpoint %.12s: %w", name, err)
	}
	return &Snapshot{ID: id, store: s, roots: roots}, nil
}

// Roots returns the paths that the snapshot was asked to save.
func (s *Snapshot) Roots() []string {
	paths := make([]string, len(s.roots))
	for i := range s.roots {
		paths[i] = s.roots[i].Name
	}
	return paths
}

// HasRoot reports whether path is one of the roots.
func (s *Snapshot) HasRoot(path string) bool { return named(s.roots, path) != nil }

func search(nodes []Node, name string) (int, bool) {
	return slices.BinarySearchFunc(nodes, name, func(n Node, name string) int { return strings.Compare(n.Name, name) })
}

func named(nodes []Node, name string) *Node {
	if i, ok := search(nodes, name); ok {
		return &nodes[i]
	}
	return nil
}

func present(root *Node) *Node {
	if root == nil || root.flags&absent != 0 {
		return nil
	}
	return root
}

// Lookup returns what was at path, or nil if nothing was. If the snapshot
// can't tell, because it doesn't reach there, seen is false.
func (s *Snapshot) Lookup(path string) (n *Node, seen bool, err error) {
	if root := named(s.roots, path); root != nil {
		return present(root), true, nil
	}
	dir := effect.Parent(path)
	if dir == path {
		return nil, false, nil
	}
	if nodes, ok := s.listings.Load(dir); ok {
		return named(nodes.([]Node), filepath.Base(path)), true, nil
	}
	parent, seen, err := s.Lookup(dir)
	if !parent.listed() {
		return nil, seen && (!parent.incomplete() || parent.IsFile()), err
	}
	nodes, err := s.store.tree(parent.id)
	if err == nil {
		s.store.remember(parent.id, nodes) // its siblings are usually looked up next
		s.listings.Store(dir, nodes)
	}
	return named(nodes, filepath.Base(path)), true, err
}

// at is Lookup for callers to whom what can't be seen or read is not there.
func (s *Snapshot) at(path string) *Node {
	n, _, _ := s.Lookup(path)
	return n
}

// Shows reports whether the snapshot has the content of n at path.
func (s *Snapshot) Shows(path string, n *Node) bool { return sameContent(s.at(path), n) }

func (s *Snapshot) has(path string) bool { return s.at(path) != nil }

// text returns the content of the file at path, or "" if there is none.
func (s *Snapshot) text(path string) (string, error) {
	n, _, err := s.Lookup(path)
	if err != nil || n.IsDir() {
		return "", err
	}
	content, err := s.store.Content(n)
	return string(content), err
}

// Walk calls visit for path and for each node below it, parents first. It goes
// on past a listing that it can't read, and returns the first such error.
func (s *Snapshot) Walk(path string, visit func(path string, n *Node)) error {
	top, _, err := s.Lookup(path)
	err = cmp.Or(err, s.walk(path, top, visit))
	prefix := strings.TrimSuffix(path, separator) + separator
	for i, _ := search(s.roots, prefix); i < len(s.roots) && strings.HasPrefix(s.roots[i].Name, prefix); i++ {
		err = cmp.Or(err, s.walk(s.roots[i].Name, present(&s.roots[i]), visit))
	}
	return err
}

func (s *Snapshot) walk(path string, n *Node, visit func(string, *Node)) error {
	if n == nil {
		return nil
	}
	visit(path, n)
	nodes, err := s.store.children(n)
	for i := range nodes {
		if child := join(path, nodes[i].Name); !s.HasRoot(child) {
			err = cmp.Or(err, s.walk(child, &nodes[i], visit))
		}
	}
	return err
}

const separator = string(filepath.Separator)

// join is filepath.Join for a clean folder and a plain name.
func join(dir, name string) string { return strings.TrimSuffix(dir, separator) + separator + name }
