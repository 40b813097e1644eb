package checkpoint

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"backstay/internal/effect"
)

// edits says what should be at each of some paths, with nil for nothing. The edit of a folder leaves what is in it alone.
type edits map[string]*Node

// edited returns s with edits made. The result has no ID, and its new listings are only in memory.
func (s *Snapshot) edited(e edits) (*Snapshot, error) {
	ed := editor{store: s.store, edits: e, toward: map[string][]string{}}
	listed := map[string]bool{}
	for path := range e {
		for ; !listed[path] && path != effect.Parent(path); path = effect.Parent(path) {
			dir := effect.Parent(path)
			listed[path], ed.toward[dir] = true, append(ed.toward[dir], filepath.Base(path))
		}
	}
	result := &Snapshot{store: s.store}
	for i := range s.roots {
		path := s.roots[i].Name
		n, err := ed.edit(path, present(&s.roots[i]))
		if err != nil {
			return nil, err
		}
		root := Node{flags: absent}
		if n != nil {
			root = *n
		}
		root.Name = path
		result.roots = append(result.roots, root)
	}
	return result, nil
}

type editor struct {
	store *Store
	edits edits
	// toward holds, for each folder, the names in it that lead to an edit.
	toward map[string][]string
}

// edit returns what is at path once the edits at and below it are made to old.
func (ed editor) edit(path string, old *Node) (*Node, error) {
	n, changed := ed.edits[path]
	switch {
	case changed && n.isShallow() && !old.incomplete(): // a folder that was emptied before it went: each thing in it has an edit
		n = new(*n)
		n.flags &^= shallow
	case changed && !n.listed():
		return n, nil
	case changed:
	case ed.toward[path] == nil:
		return old, nil
	case old.listed():
		n = old
	default: // the way to an edit is gone
		n = &Node{Mode: fs.ModeDir | 0o755}
	}
	olds, err := ed.store.children(old)
	if err != nil {
		return nil, err
	}
	inside := map[string]*Node{}
	for i := range olds {
		inside[olds[i].Name] = &olds[i]
	}
	for _, name := range ed.toward[path] {
		if inside[name], err = ed.edit(join(path, name), inside[name]); err != nil {
			return nil, err
		}
	}
	var nodes []Node
	for _, name := range slices.Sorted(maps.Keys(inside)) {
		if child := inside[name]; child != nil {
			nodes = append(nodes, *child)
			nodes[len(nodes)-1].Name = name
		}
	}
	folder := *n
	folder.id = sha256.Sum256(encodeTree(nodes))
	ed.store.remember(folder.id, nodes)
	return &folder, nil
}
