package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"backstay/internal/policy"
)

// A file is what the system knows of one beyond [fs.FileInfo].
type file struct {
	device, inode, names uint64
	allocated            int64
}

// An anchor holds on to a folder's parent, so that nothing renamed above it can redirect a deletion.
type anchor struct {
	parent *os.Root
	name   string
	info   fs.FileInfo
}

var errReplaced = &policy.Abort{Code: policy.ResourceIdentityChanged, Message: "it has been moved or replaced since it was approved"}

// dropAnchor notes what is at path now. A symlink is seen as one.
func dropAnchor(path string) (*anchor, error) {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	a := &anchor{parent: parent, name: filepath.Base(path)}
	if a.info, err = parent.Lstat(a.name); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *anchor) close() { _ = a.parent.Close() }

func (a *anchor) is(info fs.FileInfo, err error) bool {
	return err == nil && info.IsDir() && os.SameFile(info, a.info)
}

// holds reports whether the path still leads to the anchored folder, and that is the one that evidence is about.
func (a *anchor) holds(inode uint64) bool {
	return physical(a.info).inode == inode && a.is(a.parent.Lstat(a.name)) && a.is(os.Lstat(a.path()))
}

func asideName(handle string) string { return ".backstay-removing-" + handle }

func (a *anchor) path() string { return filepath.Join(a.parent.Name(), a.name) }

// rename gives the anchored folder another name, and no other folder that has taken its place.
func (a *anchor) rename(name string) error {
	if err := a.parent.Rename(a.name, name); err != nil {
		return err
	}
	if !a.is(a.parent.Lstat(name)) {
		return errors.Join(errReplaced, a.parent.Rename(name, a.name))
	}
	a.name = name
	return nil
}

// erase deletes the anchored folder, starting with the names in first.
func (a *anchor) erase(first []string, lastWritten time.Time) (int64, error) {
	e := &eraser{device: physical(a.info).device, lastWritten: lastWritten, helpers: make(chan struct{}, min(2*runtime.NumCPU(), 16))}
	for _, name := range first {
		e.follow(a.parent, a.name, a.info, name)
	}
	if e.folder(a.parent, a.name, a.info); e.problem != nil {
		return e.freed.Load(), fmt.Errorf("some of it is left in %s: %w", a.path(), e.problem)
	}
	return e.freed.Load(), nil
}

// An eraser deletes a tree through the handles of its folders. It follows no
// symlink, enters no mount, and spares any file written since the evidence was taken.
type eraser struct {
	device      uint64
	lastWritten time.Time
	helpers     chan struct{}
	freed       atomic.Int64

	// linking makes the names of a file go one at a time, so that the last is known to be the last.
	linking sync.Mutex
	mu      sync.Mutex
	problem error
}

var (
	errMounted = errors.New("another filesystem is mounted there")
	errWritten = errors.New("it was written after the last check, so it was kept")
	errSwapped = errors.New("it was replaced during the deletion")
)

// note keeps the first problem, and reports whether there was none.
func (e *eraser) note(parent *os.Root, name string, err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.problem = cmp.Or(e.problem, fmt.Errorf("%s: %w", filepath.Join(filepath.Base(parent.Name()), name), err))
	}
	return err == nil
}

// enter opens a folder that has something in it. It returns nil for one that is now gone, or must be left.
func (e *eraser) enter(parent *os.Root, name string, info fs.FileInfo) (*os.Root, error) {
	if physical(info).device != e.device {
		return nil, errMounted
	}
	// A bind mount can have the device of what is around it, but is "busy" where any other folder is "not empty".
	switch err := e.unlink(parent, name, info); {
	case errors.Is(err, syscall.EBUSY):
		return nil, errMounted
	case !errors.Is(err, fs.ErrExist):
		return nil, err
	}
	if info.Mode().Perm()&0o700 != 0o700 {
		_ = parent.Chmod(name, info.Mode().Perm()|0o700) // if it matters, what follows fails
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	// A Root follows a symlink that stays inside it.
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(opened, info) {
		_ = dir.Close()
		return nil, cmp.Or(err, errSwapped)
	}
	return dir, nil
}

func (e *eraser) folder(parent *os.Root, name string, info fs.FileInfo) {
	dir, err := e.enter(parent, name, info)
	if e.note(parent, name, err); dir == nil {
		return
	}
	names, err := namesIn(dir)
	e.note(parent, name, err)
	var helping sync.WaitGroup
	for _, name := range names {
		e.entry(dir, name, &helping)
	}
	helping.Wait()
	_ = dir.Close()
	e.note(parent, name, e.unlink(parent, name, info))
}

func namesIn(dir *os.Root) ([]string, error) {
	listing, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	return listing.Readdirnames(0)
}

// entry hands a folder to a helper if one is idle. Files are not worth it: the kernel unlinks one at a time in each folder.
func (e *eraser) entry(dir *os.Root, name string, helping *sync.WaitGroup) {
	info, err := dir.Lstat(name)
	switch {
	case !e.note(dir, name, err):
	case !info.IsDir():
		e.note(dir, name, e.file(dir, name, info))
	default:
		select {
		case e.helpers <- struct{}{}:
			helping.Go(func() { e.folder(dir, name, info); <-e.helpers })
		default:
			e.folder(dir, name, info)
		}
	}
}

func (e *eraser) file(dir *os.Root, name string, info fs.FileInfo) (err error) {
	if physical(info).names > 1 {
		e.linking.Lock()
		defer e.linking.Unlock()
		if info, err = dir.Lstat(name); err != nil {
			return err
		}
	}
	if info.ModTime().After(e.lastWritten) {
		return errWritten
	}
	return e.unlink(dir, name, info)
}

func (e *eraser) unlink(dir *os.Root, name string, info fs.FileInfo) error {
	err := dir.Remove(name)
	if f := physical(info); err == nil && (f.names <= 1 || info.IsDir()) {
		e.freed.Add(f.allocated)
	}
	return err
}

// follow deletes only what is at rel, a path with slashes inside a folder.
func (e *eraser) follow(parent *os.Root, name string, info fs.FileInfo, rel string) {
	dir, _ := e.enter(parent, name, info) // the deletion of the whole meets any problem again
	if dir == nil {
		return
	}
	defer dir.Close()
	if next, rest, deeper := strings.Cut(rel, "/"); !deeper {
		var helping sync.WaitGroup
		e.entry(dir, next, &helping)
		helping.Wait()
	} else if info, err := dir.Lstat(next); err == nil && info.IsDir() {
		e.follow(dir, next, info, rest)
	}
}
