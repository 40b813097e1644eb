package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"backstay/internal/effect"
)

// putFiles takes the steps that put back anything but a folder. Removals are the steps that will follow.
func (s *Store) putFiles(files, removals []*Step) {
	apart, files := unrelated(files)
	inParallel(apart, func(step *Step) error { return s.putLinked(step, map[fileKey]string{}) })
	existing, rewritten := s.survivors(files), rewrites{}
	// The files that are still in place go first, so that their lost names can join them.
	var inPlace, others []*Step
	for _, step := range files {
		if step.isItself() {
			inPlace = append(inPlace, step)
		} else {
			others = append(others, step)
		}
	}
	each(append(inPlace, others...), func(step *Step) error {
		rewritten.follow(step)
		err := s.putLinked(step, existing)
		if !errors.Is(err, errChangedAgain) {
			rewritten.add(step)
		}
		return err
	})
	for _, step := range removals {
		rewritten.follow(step)
	}
}

// unrelated splits off the missing files that had no other name. The order in which they come back doesn't matter.
func unrelated(files []*Step) (apart, rest []*Step) {
	sharers := make(map[uint64]int32, len(files)) // a node of an early store doesn't count its names
	for _, s := range files {
		sharers[s.Before.inode]++
	}
	for _, s := range files {
		if s.Action == Restore && s.Now == nil && s.Before.names <= 1 && (sharers[s.Before.inode] == 1 || s.Before.inode == 0) {
			apart = append(apart, s)
		} else {
			rest = append(rest, s)
		}
	}
	return apart, rest
}

// inParallel is each with a worker for each core. One folder's steps go to one worker, as the kernel locks a folder to change it.
func inParallel(steps []*Step, do func(*Step) error) {
	folders := make(chan []*Step)
	var workers sync.WaitGroup
	for range min(coders(), len(steps)) {
		workers.Go(func() {
			for folder := range folders {
				each(folder, do)
			}
		})
	}
	for len(steps) > 0 {
		dir, n := effect.Parent(steps[0].Path), 1
		for n < len(steps) && effect.Parent(steps[n].Path) == dir {
			n++
		}
		folders <- steps[:n]
		steps = steps[n:]
	}
	close(folders)
	workers.Wait()
}

// rewrites holds a path of each file that we may have written in place, by its inode.
type rewrites map[uint64]string

func (r rewrites) add(s *Step) {
	if s.Action == Revert && s.isItself() {
		r[s.Now.inode] = s.Path
	}
}

// follow keeps our own writing of a file from passing for later work under another of its names.
func (r rewrites) follow(s *Step) {
	if !s.Now.IsFile() || r[s.Now.inode] == "" {
		return
	}
	ours, errOurs := lstat(r[s.Now.inode])
	if info, err := lstat(s.Path); err == nil && errOurs == nil && os.SameFile(info, ours) {
		s.Now = new(nodeOf(s.Now.Name, info))
	}
}

// putLinked puts a file back, as another name of one that exists if that is what it was.
func (s *Store) putLinked(step *Step, existing map[fileKey]string) error {
	want := step.Before
	if info, err := lstat(step.Path); err == nil && step.Now == nil && want.sameFile(new(nodeOf("", info))) {
		return setAttributes(step.Path, want) // it came with a folder that was moved back
	}
	linkable := step.Action != Reset && want.IsFile() && want.inode != 0
	if first, ok := existing[want.key()]; ok && linkable && !step.isItself() && step.link(first) == nil {
		return nil
	}
	err := s.putFile(step)
	if err == nil && (linkable || step.isItself()) {
		existing[want.key()] = step.Path
	}
	return err
}

func (s *Store) putFile(step *Step) error {
	want := step.Before
	var info fs.FileInfo
	if step.isItself() {
		info, _ = lstat(step.Path) // makeRoom reports a file that has gone
	}
	hasOtherNames := info != nil && names(info) > 1
	// Another name of the same file may have been restored just now, which is no one's work.
	if hasOtherNames && step.Action == Revert && hasContent(step.Path, want) {
		return setAttributes(step.Path, want)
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
	case want.isPipe():
		return replace(step.Path, func(temp string) error { return errors.Join(makePipe(temp), setAttributes(temp, want)) })
	case hasOtherNames && want.flags&immutable == 0:
		return reach(step.Path, func(name string) error { return s.writeInPlace(name, info.Mode(), want) })
	}
	// A reverted file gets a new time, or a build would take its old output for current.
	return s.writeFile(step.Path, want, step.Action == Restore)
}

func hasContent(path string, want *Node) bool {
	file, err := reached(path, os.Open)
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

// replace has write make a temporary file, then renames that to path.
func replace(path string, write func(temp string) error) error {
	return reach(path, func(path string) error {
		return beside(path, func(temp string) error {
			if err := write(temp); err != nil {
				return err
			}
			return os.Rename(temp, path)
		})
	})
}

// beside lends use a temporary name beside path. That depends only on path, so a rerun clears what a kill left.
func beside(path string, use func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%.8x", tempPrefix, sha256.Sum256([]byte(filepath.Base(path)))))
	unlink(temp)
	defer unlink(temp) // a rename leaves it too, if both are names of one file
	return use(temp)
}

// unlink removes what is most likely not there. One look costs less than the two tries of [os.Remove], which each lock the folder.
func unlink(path string) {
	if _, err := os.Lstat(path); err == nil {
		_ = os.Remove(path)
	}
}

// writeFile doesn't flush: the store keeps its copy, and both ends of an undo are checkpointed.
func (s *Store) writeFile(path string, n *Node, keepTime bool) error {
	return replace(path, func(temp string) error {
		if stored := s.path(fileDir, n.id.String()); n.flags&linked != 0 && n.flags&immutable != 0 {
			if info, err := os.Lstat(stored); err == nil && info.Size() == n.Size && os.Link(stored, temp) == nil {
				return nil
			}
		}
		file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600) // or package os spends four calls on that flag
		if err != nil {
			return err
		}
		if err := errors.Join(s.copyContent(writerFor(n, file), n), file.Close(), setAttributes(temp, n)); err != nil || !keepTime {
			return err
		}
		return os.Chtimes(temp, time.Time{}, time.Unix(0, n.mtime))
	})
}

// writeInPlace is for a file with other names, which the command changed with it.
func (s *Store) writeInPlace(path string, mode fs.FileMode, n *Node) error {
	if err := beside(path, func(temp string) error { return s.tryCopy(temp, n) }); err != nil {
		return err
	}
	_ = os.Chmod(path, permissions(mode)|0o200) // if this was needed and failed, so will the next
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(s.copyContent(writerFor(n, file), n), file.Close(), setAttributes(path, n))
}

// tryCopy shows that n is sound and has room, before a file is emptied for it.
func (s *Store) tryCopy(temp string, n *Node) error {
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrPermission) { // the folder is somebody else's
		return s.copyContent(io.Discard, n)
	} else if err != nil {
		return err
	}
	return errors.Join(s.copyContent(writerFor(n, file), n), file.Close())
}

// setAttributes gives a file the owner, extended attributes and mode of n. Each can undo a part of the next, hence the order.
func setAttributes(path string, n *Node) error {
	return reach(path, func(path string) error {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if uid, gid, _, _ := identity(info); uid != n.uid || gid != n.gid {
			_ = os.Lchown(path, int(n.uid), int(n.gid)) // only root can, and the content matters more
		}
		if err = setXattrs(path, info.Mode(), n); n.Link != "" {
			return err
		}
		return errors.Join(err, os.Chmod(path, permissions(n.Mode)))
	})
}
