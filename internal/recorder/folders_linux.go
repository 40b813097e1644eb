package recorder

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"backstay/internal/checkpoint"
	"backstay/internal/checkpoint/tracker"
)

// A fileID is the same for each name of a file.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

func namesOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// mayBeWritten is false for a file whose time was only set, of which the kernel tells in the same way.
func mayBeWritten(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || info.ModTime().Equal(changedAt(info))
}

// A followed folder is one of whose events the kernel tells.
type followed struct {
	id fileID
	// shared is set if it can also change with no event.
	shared bool
	// paths are where it is, and where the command is moving it.
	paths []string
	// open holds, by name, the files that the command has opened, and arrivals holds what it is moving in.
	open     map[string]opened
	arrivals map[string][]fileID
	// alone holds the files that had no other name when the command opened them. Each says whether it was there before.
	alone map[string]bool
	// cutting holds the files that the command is truncating without having them open.
	cutting map[string]bool
	// own is set at and below a folder that the command has made or moved, and making holds the names at which it may be making one.
	own    bool
	making map[string]bool
}

func newFollowed(id fileID, shared bool) *followed {
	return &followed{
		id: id, shared: shared, open: map[string]opened{}, arrivals: map[string][]fileID{},
		alone: map[string]bool{}, cutting: map[string]bool{}, making: map[string]bool{},
	}
}

// isAt reports whether the command knows the folder by a path.
func (f *followed) isAt(path string) bool { return f != nil && slices.Contains(f.paths, path) }

func (f *followed) tellsOfAll() bool { return f != nil && !f.shared }

var mostFollowed = sync.OnceValue(tracker.Share)

const folderEvents = unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR

// follow returns nil for a folder that can't be followed.
func (w *writers) follow(dir string) *followed {
	info, err := os.Lstat(dir)
	if err != nil || checkpoint.HoldsGitState(dir) && !checkpoint.IsGitDir(dir) {
		return nil
	}
	f := w.folders[idOf(info)]
	if f == nil && len(w.folders) < mostFollowed() && w.start() {
		number, err := unix.InotifyAddWatch(int(w.events.Fd()), dir, folderEvents)
		if err == nil {
			f = newFollowed(idOf(info), !tracker.TellsOfAll(dir))
			w.folders[f.id], w.watches[int32(number)] = f, f
		}
	}
	if f != nil && !f.isAt(dir) {
		f.paths = append(f.paths[max(0, len(f.paths)-1):], dir)
	}
	w.claim(dir, f)
	return f
}

func (w *writers) start() bool {
	if w.events == nil {
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC); err == nil {
			w.events, w.folders, w.watches = os.NewFile(uintptr(fd), "inotify"), map[fileID]*followed{}, map[int32]*followed{}
			w.claimed, w.twins, w.written, w.heard = map[string]bool{}, map[string]fileID{}, map[spot]bool{}, time.Now()
		}
	}
	return w.events != nil
}

// stop gives the kernel's watches back, unless a close is still to be counted off.
func (w *writers) stop() {
	for _, f := range w.folders {
		if slices.ContainsFunc(slices.Collect(maps.Values(f.open)), func(o opened) bool { return o.times > 0 }) {
			return
		}
	}
	if events := w.events; events != nil {
		go events.Close() // the kernel takes milliseconds for that
	}
	clear(w.left)
	*w = writers{suspects: w.suspects}
}

// followTree follows each folder of a tree that is, or will be, at a new place, and reports whether they will tell of all changes.
// It shows found all its other things, but for git's state.
func (w *writers) followTree(top, newPlace string, found func(path string)) (whole bool) {
	whole = true
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error { // it returns none
		switch {
		case err != nil:
			whole = false
		case !d.IsDir():
			found(path)
		case checkpoint.HoldsGitState(path):
			return fs.SkipDir
		default:
			f, moved := w.follow(path), newPlace+path[len(top):]
			if w.claim(moved, f); f != nil {
				f.paths, f.own = []string{path, moved}, true
			}
			whole = whole && f.tellsOfAll()
		}
		return nil //nolint:nilerr // the rest can still be read
	})
	return whole
}

// claim notes whether the folder at a path is followed.
func (w *writers) claim(dir string, f *followed) {
	if f != nil {
		w.claimed[dir] = true
	} else {
		delete(w.claimed, dir)
	}
}

// adopt follows a folder that the command has made, or that somebody has made in one of its own.
// Whatever it holds already is others', if it can be followed: a call of the command's would have had that done.
func (w *writers) adopt(dir string) {
	if info, err := os.Lstat(dir); err == nil && w.folders[idOf(info)].isAt(dir) {
		w.folders[idOf(info)].own = true
	} else if err == nil && !w.skips(dir) && w.follow(dir) != nil {
		w.blameTree(dir)
	}
}

// blameTree is for a folder that somebody else has put where the command works.
func (w *writers) blameTree(dir string) { w.followTree(dir, dir, func(path string) { w.blame(path) }) }

// locate returns the path of a name in the folder, or "" if that has gone.
func (f *followed) locate(name string) string {
	for _, dir := range slices.Backward(f.paths) { // an earlier one may have become a symlink to it
		if info, err := os.Lstat(dir); err == nil && idOf(info) == f.id {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// isActive reports whether there is anything to keep up with.
func (w *writers) isActive() bool { return w.events != nil || len(w.busy) > 0 }
