package checkpoint

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// SearchTime bounds a search for a file's other names. No system says where they are, and a
// link of our own in the store would show: gzip, for one, refuses a file that has another name.
const SearchTime = 3 * time.Second

// searchNear shows found the files on the filesystem of path, the nearest first, until it returns true.
func (s *Store) searchNear(path string, until time.Time, found func(path string, n Node) (done bool)) {
	top := filepath.Dir(path)
	start, err := os.Lstat(top)
	if err != nil && top != path {
		s.searchNear(top, until, found)
	}
	if err != nil {
		return
	}
	own, _ := os.Stat(s.dir) // a store that doesn't exist yet has nothing to skip
	for searched := ""; top != searched; searched, top = top, filepath.Dir(top) {
		for queue := []string{top}; len(queue) > 0 && time.Now().Before(until); queue = queue[1:] {
			dir := queue[0]
			if info, err := os.Lstat(dir); err != nil || dir == searched || device(info) != device(start) || os.SameFile(info, own) {
				continue
			}
			entries, _ := os.ReadDir(dir) // what can't be listed is passed over
			for _, entry := range entries {
				if child := join(dir, entry.Name()); entry.IsDir() {
					queue = append(queue, child)
				} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && found(child, nodeOf("", info)) {
					return
				}
			}
		}
	}
}

// namesOf returns those of a file that a search finds in time, beginning near a path.
func (s *Store) namesOf(file fs.FileInfo, near string, until time.Time) (found []string) {
	inode := nodeOf("", file).inode
	s.searchNear(near, until, func(path string, n Node) bool {
		if n.inode == inode {
			found = append(found, path)
		}
		return len(found) == names(file)
	})
	return found
}

// OtherNames returns the hard links to the files at paths, as far as a search finds them.
func (s *Store) OtherNames(paths []string) (others []string) {
	until := time.Now().Add(SearchTime)
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && names(info) > 1 {
			others = append(others, slices.DeleteFunc(s.namesOf(info, path, until), func(name string) bool { return name == path })...)
		}
	}
	return others
}

// A fileKey is the same for each name of one saved file.
type fileKey struct {
	id    ID
	inode uint64
	mode  fs.FileMode
	mtime int64
}

func (n *Node) key() fileKey { return fileKey{n.id, n.inode, n.Mode, n.mtime} }

// isItself reports whether the step finds at its path the very file that it is to put back.
// Inodes change when a home folder is copied to another disk, so a linked file that was written in place is also known by its time.
func (s *Step) isItself() bool {
	if !s.Now.IsFile() || !s.Before.IsFile() {
		return false
	}
	writtenInPlace := s.After.IsFile() && s.After.inode == s.Before.inode && s.After.names > 1
	return s.Now.inode == s.Before.inode || writtenInPlace && s.Now.names == s.After.names && s.Now.mtime == s.After.mtime && s.Now.Size == s.After.Size
}

// survivors returns a name that is left of each hard-linked file that steps put back. One whose
// content or attributes have changed is no longer that file, and may be somebody's later work.
func (s *Store) survivors(steps []*Step) map[fileKey]string {
	paths, counts, inPlace := map[string]bool{}, map[fileKey]uint32{}, map[fileKey]bool{}
	for _, step := range steps {
		key := step.Before.key()
		paths[step.Path], counts[key], inPlace[key] = true, counts[key]+1, inPlace[key] || step.isItself()
	}
	wanted := map[uint64]*Step{}
	for _, step := range steps {
		if key := step.Before.key(); step.Problem == nil && step.Before.names > counts[key] && !inPlace[key] {
			wanted[key.inode] = step
		}
	}
	found, until := map[fileKey]string{}, time.Now().Add(SearchTime)
	for inode, from := range wanted {
		s.searchNear(from.Path, until, func(path string, n Node) bool {
			if step := wanted[n.inode]; step != nil && !paths[path] {
				if n = n.withXattrs(path); sameAttributes(&n, step.Before) && hasContent(path, step.Before) {
					found[step.Before.key()] = path
				}
				delete(wanted, n.inode)
			}
			return wanted[inode] == nil
		})
		delete(wanted, inode)
	}
	return found
}

// link puts a file back as another name of the one at existing.
func (s *Step) link(existing string) error {
	if err := s.makeRoom(); err != nil {
		return err
	}
	return replace(s.Path, func(temp string) error {
		return reach(existing, func(existing string) error { return os.Link(existing, temp) })
	})
}

// twin returns how the file at path was, if the recording has saved it under another name, through which it may since have changed.
func (r *Recording) twin(path string, n *Node) (Node, bool) {
	twin, ok := r.shared[n.inode]
	if !ok || !n.IsFile() || twin.Name == path {
		return Node{}, false
	}
	here, errHere := os.Lstat(filepath.Dir(path))
	there, errThere := os.Lstat(filepath.Dir(twin.Name))
	twin.Name = path
	// An inode's number means nothing on another filesystem.
	return twin, twin.sameFile(n) || errHere == nil && errThere == nil && device(here) == device(there)
}

// SaveOtherNames is for a file that is about to be changed in place, by any name or descriptor. If it had several names
// when it was saved, they all change, so each is saved for itself. If the search for them runs out of time, the snapshot says so.
// IsNew tells the names that the command has made, where the snapshot may not know that.
func (r *Recording) SaveOtherNames(file fs.FileInfo, until time.Time, isNew func(path string) bool) (others []string, err error) {
	saved, ok := r.shared[nodeOf("", file).inode]
	if !ok {
		return nil, nil
	}
	others = r.walk.store.namesOf(file, saved.Name, until)
	if len(others) < names(file) && time.Now().After(until) {
		r.mark(saved.Name, strayNames)
		r.walk.failIf(r.journal.flush())
	}
	for _, path := range others {
		if !isNew(path) {
			err = cmp.Or(err, r.Save(path, Whole))
		}
	}
	return others, cmp.Or(err, r.walk.err)
}

// LeavesAName reports whether the file has another name that the step can't reach, and that keeps the change.
func (s *Step) LeavesAName() bool {
	return s.Before != nil && s.Before.flags&strayNames != 0 && !s.isItself()
}
