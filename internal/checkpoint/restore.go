package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var errChangedAgain = errors.New("it changed while the plan was being read; run the undo again")

// Apply takes steps, which are in the order of [Plan], and sets the Problem of
// each that fails. Each looks at its file again first. A file is replaced by a
// rename, so a kill leaves it either as it was or as it should be.
func (s *Store) Apply(steps []*Step) {
	phase := func(order []*Step, applies func(*Step) bool, do func(*Step) error) {
		for _, step := range order {
			if step.Problem == nil && applies(step) {
				step.Problem = do(step)
			}
		}
	}
	files := slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.git != nil })
	deepestFirst := slices.Clone(files)
	slices.Reverse(deepestFirst)
	removesDir := func(s *Step) bool { return s.Action == Remove && s.Now.IsDir() }
	putsDir := func(s *Step) bool { return s.Action != Remove && s.Before.IsDir() }

	phase(files, func(s *Step) bool { return s.Now.IsDir() && (s.Action == Reset || s.Action == Remove) }, (*Step).unlock)
	phase(deepestFirst, func(s *Step) bool { return s.Action == Remove && !s.Now.IsDir() }, (*Step).clear)
	phase(deepestFirst, func(s *Step) bool { return removesDir(s) && s.isEmpty() || s.changesType() }, (*Step).clear)
	phase(files, func(s *Step) bool { return s.Action != Remove }, s.put)
	phase(deepestFirst, removesDir, (*Step).clear) // those that a file was moved back out of
	phase(deepestFirst, putsDir, func(s *Step) error { return setAttributes(s.Path, s.Before) })
	// A ref may stand where another's folder must go, so removals come first.
	phase(steps, func(s *Step) bool { return s.git != nil && s.Action == Remove }, func(s *Step) error { return s.git() })
	phase(steps, func(s *Step) bool { return s.git != nil && s.Action != Remove }, func(s *Step) error { return s.git() })
}

func (s *Step) changesType() bool { return s.Action == Revert && s.Now.IsDir() != s.Before.IsDir() }

func (s *Step) isEmpty() bool {
	entries, err := os.ReadDir(s.Path)
	return err == nil && len(entries) == 0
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

// unlock lets us into a folder whose mode is about to be set, or that is about to go.
func (s *Step) unlock() error {
	if err := s.stillAsPlanned(); err != nil || s.Now.Mode&0o700 == 0o700 {
		return err
	}
	return os.Chmod(s.Path, permissions(s.Now.Mode)|0o700)
}

// clear removes what stands at the path. A folder goes only if it is empty.
func (s *Step) clear() error {
	if s.Now == nil {
		return nil
	}
	if err := s.stillAsPlanned(); err != nil {
		return err
	}
	if s.Action == Remove && s.Now.IsDir() && !s.isEmpty() {
		return os.Chmod(s.Path, permissions(s.Now.Mode)) // what is in it stays, and has been reported
	}
	if err := os.Remove(s.Path); err != nil {
		return err
	}
	s.Now = nil
	return nil
}

func (s *Store) put(step *Step) error {
	want := step.Before
	if step.Action == Reset && step.Now.IsDir() {
		return nil
	}
	// Another name of the same file may have been restored just now, which is no one's work.
	if step.Action == Revert && step.Now != nil && want.inode == step.Now.inode && s.isAlready(step.Path, want) {
		return nil
	}
	if err := step.stillAsPlanned(); err != nil {
		return err
	}
	if step.Action == Reset {
		return setAttributes(step.Path, want)
	}
	if err := os.MkdirAll(filepath.Dir(step.Path), 0o777); err != nil {
		return err
	}
	switch {
	case step.Action == MoveBack:
		return os.Rename(step.movedTo, step.Path)
	case want.IsDir():
		if err := os.Mkdir(step.Path, 0o700); err != nil {
			return err
		}
		return os.Chmod(step.Path, permissions(want.Mode)|0o700)
	case want.Link != "":
		return replace(step.Path, func(temp string) error {
			return errors.Join(os.Symlink(want.Link, temp), setAttributes(temp, want))
		})
	}
	if info, err := os.Lstat(step.Path); err == nil && step.Now.IsFile() && step.Now.inode == want.inode && sharesInode(info) {
		return s.writeInPlace(step.Path, want)
	}
	// A reverted file gets a new time, or a build would take its old output for current.
	return s.writeFile(step.Path, want, step.Action == Restore)
}

func (s *Store) isAlready(path string, want *Node) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !sharesInode(info) || info.Size() != want.Size {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && ID(hash.Sum(nil)) == want.id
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
