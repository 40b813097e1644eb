package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/evidence"
)

var (
	errChangedAgain  = errors.New("it changed while the plan was being read; run the undo again")
	errMayBeOnlyCopy = errors.New("it may have the only copy of what could not be brought back")
)

// Apply takes steps, which are in the order of [Plan], and sets the Problem of
// each that fails. Each looks at its file again first. A file is replaced by a
// rename, so a kill leaves it either as it was or as it should be. What a change
// added goes last, and only if all that it took away is back.
func (s *Store) Apply(steps []*Step) {
	var folders, moves, files, removals, gitPuts, gitRemovals []*Step
	for _, step := range steps {
		switch {
		case step.git != nil && (step.Action == Remove || step.Kind == GitStash && step.Action == Revert):
			gitRemovals = append(gitRemovals, step)
		case step.git != nil:
			gitPuts = append(gitPuts, step)
		case step.Action == Remove:
			removals = append(removals, step)
		case step.Action == MoveBack:
			moves = append(moves, step)
		case step.Before.IsDir():
			folders = append(folders, step)
		default:
			files = append(files, step)
		}
	}
	slices.Reverse(removals)
	puts := slices.Concat(folders, moves, files)
	obstacles, removals := inTheWay(removals, puts)
	gitObstacles, gitRemovals := inTheWay(gitRemovals, gitPuts)

	modes := openFolders(steps)
	each(steps, (*Step).prepareRepository)
	each(obstacles, (*Step).clear)
	each(folders, (*Step).putFolder)
	each(moves, (*Step).moveBack)
	restored, rewritten := map[Node]string{}, rewrites{}
	each(files, func(step *Step) error {
		rewritten.follow(step)
		defer rewritten.add(step)
		return s.putLinked(step, restored)
	})
	for _, step := range removals {
		rewritten.follow(step)
	}
	each(slices.Concat(gitObstacles, gitPuts), func(step *Step) error { return step.git() })
	if slices.ContainsFunc(puts, (*Step).strands) {
		each(slices.Concat(gitRemovals, removals), func(*Step) error { return errMayBeOnlyCopy })
	}
	each(gitRemovals, func(step *Step) error { return step.git() })
	each(removals, (*Step).clear)
	closeFolders(modes, folders)
}

func each(steps []*Step, do func(*Step) error) {
	for _, step := range steps {
		if step.Problem == nil {
			step.Problem = do(step)
		}
	}
}

// rewrites holds a path of each file that we may have written in place, by its inode.
type rewrites map[uint64]string

func (r rewrites) add(s *Step) {
	if s.Action == Revert && s.Now.IsFile() && s.Before.IsFile() && s.Now.inode == s.Before.inode {
		r[s.Now.inode] = s.Path
	}
}

// follow keeps our own writing of a file from passing for later work under another of its names.
func (r rewrites) follow(s *Step) {
	if !s.Now.IsFile() || r[s.Now.inode] == "" {
		return
	}
	ours, errOurs := os.Lstat(r[s.Now.inode])
	if info, err := os.Lstat(s.Path); err == nil && errOurs == nil && os.SameFile(info, ours) {
		s.Now = new(nodeOf(s.Now.Name, info))
	}
}

// strands reports whether the step failed to bring content back.
func (s *Step) strands() bool { return s.Problem != nil && s.Action != Reset }

// inTheWay splits off the removals that stand where something must be put, or
// above or below it. Names are folded, as some filesystems do.
func inTheWay(removals, puts []*Step) (obstacles, rest []*Step) {
	taken, above := map[string]bool{}, map[string]bool{}
	for _, s := range puts {
		path := effect.Fold(s.Path)
		if !s.Before.IsDir() {
			taken[path] = true
		}
		for ; !above[path]; path = filepath.Dir(path) {
			above[path] = true
		}
	}
	for _, s := range removals {
		if path := effect.Fold(s.Path); above[path] || below(path, taken) {
			obstacles = append(obstacles, s)
		} else {
			rest = append(rest, s)
		}
	}
	return obstacles, rest
}

func (s *Step) prepareRepository() error {
	if s.repo == nil || s.Action == Reset || s.Kind == GitScratch {
		return nil
	}
	return s.repo.restoreObjects()
}

// openFolders lets us write in the read-only folders that steps work in, and returns the modes that they had.
func openFolders(steps []*Step) map[string]fs.FileMode {
	modes, seen := map[string]fs.FileMode{}, map[string]bool{}
	open := func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() || info.Mode()&ownerBits == ownerBits || evidence.Canonical(dir) != dir {
			return
		}
		if os.Chmod(dir, info.Mode()|ownerBits) == nil {
			modes[dir] = info.Mode()
		}
	}
	for _, s := range steps {
		if s.Action != Reset {
			open(filepath.Dir(s.Path))
		}
		if s.Action == MoveBack {
			open(filepath.Dir(s.movedTo))
		}
		if s.Action == Reset && s.Now.IsDir() {
			open(s.Path)
		}
	}
	return modes
}

// closeFolders gives folders their modes, the deepest first, since a mode may bar the way down.
func closeFolders(modes map[string]fs.FileMode, folders []*Step) {
	steps := map[string]*Step{}
	for _, s := range folders {
		if s.Problem == nil {
			steps[s.Path], modes[s.Path] = s, s.Before.Mode
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		if s := steps[dir]; s != nil {
			s.Problem = setAttributes(dir, s.Before)
		} else if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Chmod(dir, modes[dir]) // we could a moment ago
		}
	}
}

// stillAsPlanned checks that the file is the one that the plan saw, and that
// no symlink has come to stand on the way to it.
func (s *Step) stillAsPlanned() error {
	dir := filepath.Dir(s.Path)
	for {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil && resolved != dir {
			return fmt.Errorf("%s now leads to %s", dir, resolved)
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	info, err := os.Lstat(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.Now == nil:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil || s.Now == nil:
		return errChangedAgain
	}
	if now := nodeOf("", info); now.IsDir() && s.Now.IsDir() || now.sameFile(s.Now) {
		return nil
	}
	return errChangedAgain
}

// clear removes what stands at the path. A folder goes only if it is empty.
func (s *Step) clear() error {
	if err := s.stillAsPlanned(); err != nil {
		return err
	}
	if err := os.Remove(s.Path); err != nil {
		return err
	}
	s.Now = nil
	return nil
}

// makeRoom checks the path, and clears it if a rename could not replace what is there.
func (s *Step) makeRoom() error {
	if err := s.stillAsPlanned(); err != nil {
		return err
	}
	if s.Now != nil && s.Now.IsDir() != s.Before.IsDir() {
		return s.clear()
	}
	return os.MkdirAll(filepath.Dir(s.Path), 0o777)
}

func (s *Step) putFolder() error {
	if err := s.makeRoom(); err != nil || s.Action == Reset {
		return err
	}
	open := *s.Before
	open.Mode |= ownerBits
	return replace(s.Path, func(temp string) error { return cmp.Or(os.Mkdir(temp, ownerBits), setAttributes(temp, &open)) })
}

func (s *Step) moveBack() error {
	if err := s.makeRoom(); err != nil {
		return err
	}
	if info, err := os.Lstat(s.movedTo); err != nil || nodeOf("", info).inode != s.Before.inode {
		return errChangedAgain
	}
	return os.Rename(s.movedTo, s.Path)
}

// putLinked puts a file back, as another name of one in restored if that is what it was.
func (s *Store) putLinked(step *Step, restored map[Node]string) error {
	want := step.Before
	if info, err := os.Lstat(step.Path); err == nil && step.Now == nil && want.sameFile(new(nodeOf("", info))) {
		return setAttributes(step.Path, want) // it came with a folder that was moved back
	}
	key := Node{id: want.id, inode: want.inode, Mode: want.Mode, mtime: want.mtime, ctime: want.ctime}
	linkable := step.Action == Restore && want.IsFile() && want.inode != 0
	if first, ok := restored[key]; ok && linkable && step.makeRoom() == nil && os.Link(first, step.Path) == nil {
		return nil
	}
	err := s.putFile(step)
	if err == nil && linkable {
		restored[key] = step.Path
	}
	return err
}

func (s *Store) putFile(step *Step) error {
	want := step.Before
	info, err := os.Lstat(step.Path)
	hasOtherNames := err == nil && step.Now.IsFile() && want.IsFile() && step.Now.inode == want.inode && names(info) > 1
	// Another name of the same file may have been restored just now, which is no one's work.
	if hasOtherNames && step.Action == Revert && hasContent(step.Path, want) {
		return nil
	}
	switch err := step.makeRoom(); {
	case err != nil:
		return err
	case step.Action == Reset:
		return setAttributes(step.Path, want)
	case want.Link != "":
		return replace(step.Path, func(temp string) error {
			return errors.Join(os.Symlink(want.Link, temp), setAttributes(temp, want))
		})
	case hasOtherNames && want.flags&immutable == 0:
		return s.writeInPlace(step.Path, want)
	}
	// A reverted file gets a new time, or a build would take its old output for current.
	return s.writeFile(step.Path, want, step.Action == Restore)
}

func hasContent(path string, want *Node) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return err == nil && size == want.Size && (size == 0 || ID(hash.Sum(nil)) == want.id) // an empty file has no object
}

const tempPrefix = ".backstay-undo-"

func isOurTemp(path string) bool { return strings.HasPrefix(filepath.Base(path), tempPrefix) }

// replace has write make a temporary file, then renames that to path. The
// temporary name depends only on path, so a rerun clears what a kill left.
func replace(path string, write func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%.8x", tempPrefix, sha256.Sum256([]byte(filepath.Base(path)))))
	_ = os.Remove(temp)
	err := write(temp)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// writeFile doesn't flush: the store keeps its copy, and both ends of an undo are checkpointed.
func (s *Store) writeFile(path string, n *Node, keepTime bool) error {
	return replace(path, func(temp string) error {
		if stored := s.path(fileDir, n.id.String()); n.flags&linked != 0 && n.flags&immutable != 0 {
			if info, err := os.Lstat(stored); err == nil && info.Size() == n.Size && os.Link(stored, temp) == nil {
				return nil
			}
		}
		file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(s.copyContent(file, n), file.Close(), setAttributes(temp, n)); err != nil || !keepTime {
			return err
		}
		return os.Chtimes(temp, time.Time{}, time.Unix(0, n.mtime))
	})
}

// writeInPlace is for a file with other names, which the command changed with it.
func (s *Store) writeInPlace(path string, n *Node) error {
	if err := s.copyContent(io.Discard, n); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(s.copyContent(file, n), file.Close(), setAttributes(path, n))
}

func setAttributes(path string, n *Node) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if uid, gid, _, _ := identity(info); uid != n.uid || gid != n.gid {
		_ = os.Lchown(path, int(n.uid), int(n.gid)) // only root can, and the content matters more
	}
	if n.Link != "" {
		return nil
	}
	return os.Chmod(path, permissions(n.Mode))
}
