package checkpoint

import (
	"cmp"
	"os"
)

// Follows reports whether some file has been left uncopied, so that even a change below a new folder may destroy something.
func (r *Recording) Follows() bool { return len(r.uncopied) > 0 }

// Follow saves the file at path, under the name that it had, if it is one that was left uncopied when it was moved.
func (r *Recording) Follow(path string, depth Depth) error {
	if !r.Follows() {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // then nothing there can be destroyed
	}
	was, found := r.uncopied[nodeOf(path, info).inode]
	if !found || !info.Mode().IsRegular() {
		return nil
	}
	n, err := r.look(path, depth)
	if err != nil {
		return err
	} else if !depth.allows(n.Gap) {
		return &GapError{path, n.Gap}
	}
	n.Name, n.Mode, n.uid, n.gid, n.flags = was.Name, was.Mode, was.uid, was.gid, n.flags|watched
	n.takeXattrs(&was)
	r.walk.roots[n.Name], r.grown = n, true
	delete(r.uncopied, was.inode)
	r.journal.noteRoot(n)
	return cmp.Or(r.journal.flush(), r.walk.err)
}
