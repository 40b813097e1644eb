package checkpoint

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// Touched holds every path that a command made or changed.
type Touched map[string]Scope

// A Scope is how much of a path a command may have changed. Each includes those before it.
type Scope uint8

// The scopes.
const (
	ItsContent  Scope = iota + 1
	Itself            // its attributes too, or which file has the name
	ItsPresence       // it may have been removed
	AllBelow          // as after a move
)

// Has reports whether the command may have changed what is at path.
func (t Touched) Has(path string) bool { return t.scope(path) > 0 }

func (t Touched) scope(path string) Scope {
	for dir := range effect.Climb(path) {
		if t[dir] == AllBelow {
			return AllBelow
		}
	}
	return t[path]
}

func (t Touched) reachesInto(dir string) bool {
	for path := range t {
		if effect.Inside(path, dir) {
			return true
		}
	}
	return false
}

// Disown takes what others did meanwhile for how things were before, so that undo leaves it. A folder that the
// command made and a git folder are each saved as one root, which would otherwise make all that happens there the command's.
// If again is set, the next recording may find more: a file can't be read by the one that saved it.
// A file that the entry has saved, and that others have written to, is marked as disputed. Some of those are known already.
func (r *Recording) Disown(touched Touched, contested []string) (again bool, err error) {
	var theirs []string
	for path, root := range r.walk.roots {
		switch {
		case root.flags&watched == 0:
		case root.flags&absent != 0:
			theirs = append(theirs, r.addedByOthers(path, touched)...)
		case root.listed() && strings.HasSuffix(path, ".git"):
			theirs = append(theirs, r.gitStateOfOthers(path, touched)...)
		default:
			r.disownAttributes(path, root, touched)
			contested = append(contested, r.writtenByOthers(path, root, touched)...)
		}
	}
	for _, path := range theirs {
		if saved := r.walk.roots[path]; r.isRoot(path) && saved.flags&absent == 0 && !HoldsGitState(effect.Parent(path)) && !IsRef(path) {
			contested = append(contested, path) // that may be an earlier version of theirs, which the command has destroyed
		} else if n, err := r.look(path, Precaution); err == nil { // or else the plan shows it, and a redo has it
			r.walk.roots[path], r.grown = n, true
			r.journal.noteRoot(n)
		}
	}
	err = r.Dispute(contested)
	return r.unread, err
}

// Dispute marks the files that somebody else has written to, under all their names, as far as the snapshot has them.
func (r *Recording) Dispute(paths []string) error {
	for _, path := range slices.Concat(paths, r.walk.store.OtherNames(paths)) {
		if r.isOvertaken(path) {
			r.mark(path, disputed)
		}
	}
	r.walk.failIf(r.journal.flush())
	return r.walk.err
}

// disownAttributes gives a saved file those that it has now, if the command did nothing but write in it.
func (r *Recording) disownAttributes(path string, root Node, touched Touched) {
	clearedByWrites := root.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 || strings.Contains(string(root.xattrs), "security.capability")
	if !root.IsFile() || root.names > 1 || clearedByWrites || touched.scope(path) != ItsContent {
		return
	}
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	if now := nodeOf(path, info).withXattrs(path); now.inode == root.inode && now.names <= 1 && !sameAttributes(&root, &now) {
		root.Mode, root.uid, root.gid = now.Mode, now.uid, now.gid
		root.takeXattrs(&now)
		r.walk.roots[path], r.grown = root, true
		r.journal.noteRoot(root)
	}
}

// writtenByOthers returns the files at and below a root that have been written, though not by the command.
func (r *Recording) writtenByOthers(root string, n Node, touched Touched) (theirs []string) {
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error { // most roots have gone
		if err == nil && d.IsDir() && (n.IsDir() && !n.listed() || touched[path] == AllBelow) {
			return fs.SkipDir
		} else if err == nil && !touched.Has(path) && r.isOvertaken(path) {
			theirs = append(theirs, path)
		}
		return nil
	})
	return theirs
}

// isOvertaken reports whether a file is no longer as the snapshot has it. Git's state and databases have their own ways to tell whose work that is.
func (r *Recording) isOvertaken(path string) bool {
	was, known := r.lookup(path)
	if !known {
		return false
	}
	info, err := os.Lstat(path)
	if err != nil {
		return os.IsPermission(err) // the command may have locked a folder above it
	}
	return info.Mode().IsRegular() && (was == nil || !was.sameFile(new(nodeOf(path, info)))) && !IsGitsBookkeeping(path) && !IsOfDatabase(path)
}

// SingleOut makes a root of each path that the snapshot has below one.
func (r *Recording) SingleOut(paths []string) error {
	for _, path := range paths {
		if _, known := r.lookup(path); known && !r.isRoot(path) {
			r.mark(path, 0)
		}
	}
	return cmp.Or(r.journal.flush(), r.walk.err)
}

func (r *Recording) isRoot(path string) bool {
	_, is := r.walk.roots[path]
	return is
}

// mark makes a root, with a flag, of what the snapshot has at path.
func (r *Recording) mark(path string, flag flags) {
	root := Node{flags: absent}
	if was, _ := r.lookup(path); was != nil {
		root = *was
	}
	root.Name, root.flags = path, root.flags|watched|flag
	r.walk.roots[path], r.grown = root, true
	r.journal.noteRoot(root)
}

// isDisputed reports whether the change at path, of which this is the snapshot from before, has somebody else's work in it.
func (s *Snapshot) isDisputed(path string) bool {
	root := named(s.roots, path)
	return root != nil && root.flags&disputed != 0
}

// SaveTheirs is for a file that may be somebody else's work, and is about to be destroyed. If the snapshot says that there
// was none, it is saved as if it had been there. If the snapshot has an earlier version, or no room for its folder, it can't be, and is overtaken.
// So is a ref, which means little without its log.
func (r *Recording) SaveTheirs(path string) (overtaken bool, err error) {
	if !r.WasMissing(path) || r.wasBlocked(path) || IsRef(path) {
		return r.isOvertaken(path), nil
	}
	n, err := r.add(path, nil, Whole)
	if r.walk.failIf(r.journal.flush()); err == nil && n != nil && !Whole.allows(n.Gap) {
		err = &GapError{path, n.Gap}
	}
	return false, cmp.Or(r.walk.err, err)
}

// wasBlocked reports whether a file or a symlink stood where one of a path's folders is now.
func (r *Recording) wasBlocked(path string) bool {
	for dir := range effect.Climb(effect.Parent(path)) {
		if n, known := r.lookup(dir); n != nil || !known {
			return n != nil && !n.IsDir()
		}
	}
	return false
}

// addedByOthers returns what lies in a new folder without the command having put it there.
func (r *Recording) addedByOthers(dir string, touched Touched) (theirs []string) {
	if _, made := touched[dir]; !made {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error { // what can't be read stays the command's
		switch {
		case err != nil || d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil //nolint:nilerr // the rest can still be read
		case !touched.Has(path):
			theirs = append(theirs, path)
		case touched[path] != AllBelow && d.Name() != ".git": // half of a repository is of no use
			return nil
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return theirs
}

// gitStateOfOthers returns what has changed in a git folder without the command, apart from objects.
func (r *Recording) gitStateOfOthers(gitDir string, touched Touched) []string {
	if _, whole := touched[gitDir]; whole {
		return nil
	}
	theirs := r.changedByOthers(gitDir, touched)
	// Git status writes the index too. If that was all, the index goes with the others' commit.
	var indexes []string
	for path := range touched {
		switch {
		case !effect.Inside(path, gitDir) || strings.HasSuffix(path, ".lock"):
		case filepath.Base(path) != "index" || touched[path] >= ItsPresence: // git never removes it
			return theirs
		case slices.Contains(theirs, filepath.Join(filepath.Dir(path), "logs", "HEAD")):
			indexes = append(indexes, path)
		}
	}
	return append(theirs, indexes...)
}

func (r *Recording) changedByOthers(dir string, touched Touched) (theirs []string) {
	was, _ := r.lookup(dir)
	olds, errOld := r.walk.store.children(was)
	news, errNew := os.ReadDir(dir)
	if errOld != nil || errNew != nil || r.mixesRefs(dir, touched) {
		return nil
	}
	isDir := map[string]bool{}
	for _, n := range olds {
		isDir[n.Name] = false
	}
	for _, d := range news {
		isDir[d.Name()] = d.IsDir()
	}
	for name, isDir := range isDir {
		path := join(dir, name)
		switch was, _ := r.lookup(path); {
		case name == "objects" || strings.HasSuffix(name, ".lock"):
		case isDir && was.listed():
			theirs = append(theirs, r.changedByOthers(path, touched)...)
		case isDir && was != nil, touched.Has(path), (isDir || was.IsDir()) && touched.reachesInto(path):
		case r.differs(path):
			theirs = append(theirs, path)
		}
	}
	return theirs
}

// mixesRefs reports whether a file that holds many refs has changed, and may hold both the command's changes and others'.
func (r *Recording) mixesRefs(gitDir string, touched Touched) bool {
	packed := join(gitDir, "packed-refs")
	if !r.differs(packed) {
		return r.differs(filepath.Join(gitDir, tableList))
	}
	if touched.Has(packed) {
		return true
	}
	was, _ := r.lookup(packed)
	old, errOld := r.walk.store.Content(was)
	now, errNow := os.ReadFile(packed)
	if r.unread = r.unread || errOld != nil; errOld != nil || errNow != nil {
		return true
	}
	// A ref of the command's must be packed as it was, since that may be the value to put back.
	own := func(text []byte) (lines []string) {
		for line := range strings.Lines(string(text)) {
			if ref, _, ok := packedRef(line); ok && touched.Has(filepath.Join(gitDir, ref)) {
				lines = append(lines, line)
			}
		}
		return lines
	}
	return !slices.Equal(own(old), own(now))
}

// differs reports whether a file has come, gone or been written since it was saved.
func (r *Recording) differs(path string) bool {
	was, known := r.lookup(path)
	info, err := os.Lstat(path)
	if err != nil || was == nil {
		return known && (err == nil && was == nil || os.IsNotExist(err) && was != nil)
	}
	now := nodeOf(path, info)
	return now.inode != was.inode || now.Size != was.Size || !now.Changed().Equal(was.Changed())
}
