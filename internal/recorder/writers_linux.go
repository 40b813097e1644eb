package recorder

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"backstay/internal/checkpoint"
	"backstay/internal/checkpoint/tracker"
	"backstay/internal/watch"
)

// A fileID is the same for each name of a file.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

func namesOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// writers finds the files that somebody else writes to in the folders where a command works. The kernel tells of each
// file that is closed after writing, or is moved in, but not by whom. So the command's own calls are counted off.
// Where it can't follow a folder, or the kernel's queue overflows, it misses a writer. It does not make one up.
type writers struct {
	// events is nil until the first folder is followed.
	events  *os.File
	folders map[fileID]*followed
	watches map[int32]*followed
	// theirs holds the files that others have written to, since the command last touched them. Each says whether that is sure.
	theirs map[string]bool
	// unsure is set once the entry has started a program whose calls are not seen.
	unsure bool
	// skips reports whether the command's calls at a path pass uncounted.
	skips func(path string) bool
	// departed is the file of the rename that is being told, and displaced is the one whose name it took, which an exchange moves next.
	departed, displaced moving
}

type moving struct {
	opened
	from   *followed
	name   string
	cookie uint32
}

// opened is how often the command has a file open for writing.
type opened struct {
	times int
	// overwrites is set if it has opened it other than to append, since [writers.unclosed] was last asked.
	overwrites bool
}

type followed struct {
	id fileID
	// paths are where it is, and where the command is moving it.
	paths []string
	// open holds, by name, the files that the command has opened, and arrivals holds the files that it is moving in.
	open     map[string]opened
	arrivals map[string][]fileID
	// own is set at and below a folder that the command has made or moved, and making holds the names at which it may be making one.
	own    bool
	making map[string]bool
}

var mostFollowed = sync.OnceValue(tracker.Share)

// A change between two closes keeps the kernel from telling them as one.
const folderEvents = unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR

// follow returns nil for a folder that can't be followed.
func (w *writers) follow(dir string) *followed {
	info, err := os.Lstat(dir)
	if err != nil || strings.Contains(dir+"/", ".git/") { // git's state is told apart by its meaning
		return nil
	}
	f := w.folders[idOf(info)]
	if f == nil && len(w.folders) < mostFollowed() && w.start() {
		number, err := unix.InotifyAddWatch(int(w.events.Fd()), dir, folderEvents)
		if err == nil {
			f = &followed{id: idOf(info), open: map[string]opened{}, arrivals: map[string][]fileID{}, making: map[string]bool{}}
			w.folders[f.id], w.watches[int32(number)] = f, f
		}
	}
	if f != nil && !slices.Contains(f.paths, dir) {
		f.paths = append(f.paths[max(0, len(f.paths)-1):], dir)
	}
	return f
}

func (w *writers) start() bool {
	if w.events == nil {
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC); err == nil {
			w.events, w.folders, w.watches, w.theirs = os.NewFile(uintptr(fd), "inotify"), map[fileID]*followed{}, map[int32]*followed{}, map[string]bool{}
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
	*w = writers{skips: w.skips}
}

// expect counts what a call of the command's will cause. Info is that of its path, or nil.
func (w *writers) expect(t watch.Touch, info fs.FileInfo) {
	if t.Op.OnlyRemoves() {
		return
	}
	dir, name := filepath.Dir(t.Path), filepath.Base(t.Path)
	f := w.follow(dir)
	if f != nil && t.Opens && (info == nil && unix.Access(dir, unix.W_OK) == nil || unix.Access(t.Path, unix.W_OK) == nil) {
		w.separateCloses(t.Path, info)
		f.open[name] = opened{f.open[name].times + 1, f.open[name].overwrites || t.Op&watch.Append == 0}
	}
	if t.From == "" {
		if f != nil && t.Op == watch.Create && !t.Opens {
			f.making[name] = true
		}
		return
	}
	if arriving, err := os.Lstat(t.From); err == nil && arriving.IsDir() {
		w.followTree(t.From, t.Path, func(string) {})
	} else if err == nil && f != nil {
		f.arrivals[name] = append(f.arrivals[name], idOf(arriving))
	}
}

// followTree follows each folder of a tree that is, or will be, at a new place, and shows found its other things.
func (w *writers) followTree(top, newPlace string, found func(path string)) {
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error { // what can't be read is not followed
		if err != nil {
			return nil //nolint:nilerr // the rest can still be read
		} else if !d.IsDir() {
			found(path)
			return nil
		}
		f := w.follow(path)
		if f == nil {
			return fs.SkipDir
		}
		f.paths, f.own = []string{path, newPlace + path[len(top):]}, true
		return nil
	})
}

// adopt follows a folder that the command has made, or that has appeared in one of its own.
// Whatever it holds already is others': a call of the command's would have had it followed.
func (w *writers) adopt(dir string) {
	if info, err := os.Lstat(dir); err == nil && w.folders[idOf(info)] != nil {
		w.folders[idOf(info)].own = true
	} else if err == nil && !w.skips(dir) {
		w.followTree(dir, dir, func(path string) { w.blame(path, nil) })
	}
}

// separateCloses keeps the kernel from telling two closes of a file as one, by having it tell the first twice.
func (w *writers) separateCloses(path string, info fs.FileInfo) {
	if info != nil && info.Mode().IsRegular() {
		_, _ = unix.InotifyAddWatch(int(w.events.Fd()), path, unix.IN_CLOSE_WRITE|unix.IN_ONESHOT|unix.IN_DONT_FOLLOW|unix.IN_MASK_CREATE)
	}
}

// unclosed returns the files that the command has lately opened to overwrite, and has not closed.
func (w *writers) unclosed() (paths []string) {
	w.catchUp()
	for _, f := range w.folders {
		for name, o := range f.open {
			if f.open[name] = (opened{times: o.times}); o.overwrites && o.times > 0 {
				paths = append(paths, f.locate(name))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// locate returns the path of a name in the folder, or "" if that has gone.
func (f *followed) locate(name string) string {
	for _, dir := range f.paths {
		if info, err := os.Lstat(dir); err == nil && idOf(info) == f.id {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// isOpen is for a file that the command still has open. If a close has been counted off, that was somebody else's.
func (w *writers) isOpen(path string) {
	if info, err := os.Lstat(filepath.Dir(path)); err == nil {
		if f, name := w.folders[idOf(info)], filepath.Base(path); f != nil {
			if o, counted := f.open[name]; counted && o.times == 0 {
				f.open[name] = opened{times: 1}
				w.blame(f.locate(name), nil)
			}
		}
	}
}

// catchUp reads the events that wait.
func (w *writers) catchUp() {
	if w.events == nil {
		return
	}
	size, _ := unix.IoctlGetInt(int(w.events.Fd()), unix.TIOCINQ) // then none is read
	data := make([]byte, size)
	size, _ = w.events.Read(data)
	w.displaced = moving{}
	for data = data[:size]; len(data) >= unix.SizeofInotifyEvent; {
		word := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
		number, mask, cookie, end := int32(word(0)), word(1), word(2), unix.SizeofInotifyEvent+word(3)
		if f := w.watches[number]; f != nil && mask&unix.IN_IGNORED != 0 {
			delete(w.watches, number)
			delete(w.folders, f.id)
		} else if f != nil {
			w.take(f, string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00")), mask, cookie)
		}
		data = data[end:]
	}
}

// take handles an event. A file's close is told under the name that it has by then, if it has one, so its count goes with it.
func (w *writers) take(f *followed, name string, mask, cookie uint32) {
	switch o := f.open[name]; {
	case mask&unix.IN_ISDIR != 0:
		if (f.own || f.making[name]) && mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			w.adopt(f.locate(name))
		}
		delete(f.making, name)
	case mask&unix.IN_CREATE != 0:
		delete(f.making, name)
	case mask&unix.IN_CLOSE_WRITE != 0 && o.times > 0:
		f.open[name] = opened{o.times - 1, o.overwrites}
	case mask&unix.IN_CLOSE_WRITE != 0:
		w.blame(f.locate(name), nil)
	case mask&unix.IN_MOVED_FROM != 0 && w.displaced.from == f && w.displaced.name == name:
		w.departed = moving{opened: w.displaced.opened, cookie: cookie}
	case mask&(unix.IN_MOVED_FROM|unix.IN_DELETE) != 0:
		w.departed = moving{opened: o, cookie: cookie}
		delete(f.open, name)
	case mask&unix.IN_MOVED_TO != 0:
		w.displaced = moving{opened: o, from: f, name: name}
		if delete(f.open, name); w.departed.cookie == cookie && w.departed.times > 0 {
			f.open[name] = w.departed.opened
		}
		w.blame(f.locate(name), f.arrivals[name])
		f.arrivals[name] = f.arrivals[name][min(1, len(f.arrivals[name])):]
	}
}

// blame notes a file as somebody else's, unless it is one of the command's own. A database has its own way to tell whose a change is.
func (w *writers) blame(path string, own []fileID) {
	if file, err := os.Lstat(path); err == nil && file.Mode().IsRegular() && file.Size() > 0 && !slices.Contains(own, idOf(file)) && !w.skips(path) && !checkpoint.IsOfDatabase(path) {
		w.theirs[path] = w.theirs[path] || !w.unsure
	}
}
