package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"backstay/internal/checkpoint"
	"backstay/internal/watch"
)

// writers finds the files that somebody else writes to in the folders where a command works. The kernel tells of each
// file that is written, closed after that, or moved in, but not by whom. So the command's own calls are counted off.
// Where that is not enough, because a folder can't be followed, another machine can write to it, or events were lost, it goes by [stamps].
type writers struct {
	suspects
	// events is nil until the first folder is followed.
	events  *os.File
	folders map[fileID]*followed
	watches map[int32]*followed
	// heard is the time up to which the events have been read, and underWay is the path of the call that has been let through since.
	heard    time.Time
	underWay string
	// miscounts is set if events have been lost since the open files were counted.
	miscounts bool
	// claimed holds the paths at which a folder has been followed.
	claimed map[string]bool
	// twins holds the names that the command has given to one file, or has found it under.
	twins map[string]fileID
	// created holds the new files among the events that are being read.
	created []spot
	// written holds the files that have been looked at for one of those events. To do that for each write of a flood would keep the next events waiting.
	written map[spot]bool
	// departed is the file of the rename that is being told, and displaced is the one whose name it took, which an exchange moves next.
	departed, displaced moving
}

type spot struct {
	in   *followed
	name string
}

type moving struct {
	opened
	from   spot
	cookie uint32
}

// opened is how often the command has a file open for writing.
type opened struct {
	times int
	// overwrites is set if it has opened it other than to append, since [writers.unclosed] was last asked.
	overwrites bool
}

// expect counts what a call of the command's will cause.
func (w *writers) expect(c call) {
	if c.Op.OnlyRemoves() && !c.isBelowGit() { // then the trail tells
		return
	}
	dir, name := filepath.Dir(c.Path), filepath.Base(c.Path)
	f := w.follow(dir)
	if w.underWay = c.Path; w.goesByTime(c.Path) || !f.tellsOfAll() && !checkpoint.IsGitsBookkeeping(c.Path) {
		w.await(c.Path, f != nil)
	}
	switch {
	case c.bringsFolder:
		if c.Op == watch.Move { // or the folder that it is exchanged for would pass for somebody else's
			w.followTree(c.Path, c.From, func(string) {})
		}
		if f != nil {
			f.arrivals[name] = append(f.arrivals[name], idOf(c.arriving))
		}
		w.carry(c.From, c.Path)
		if !w.followTree(c.From, c.Path, func(string) {}) {
			w.moved[c.Path] = time.Now()
		}
	case f == nil:
	case c.Links() && c.found != nil:
		delete(f.alone, name)
		if _, err := os.Lstat(c.To); err != nil { // or else the link fails
			w.expectTwins(c.found, c.Path, c.To)
		}
	case c.arriving != nil && !c.arriving.IsDir():
		f.arrivals[name] = append(f.arrivals[name], idOf(c.arriving))
	case c.Op == watch.Create && !c.Opens:
		f.making[name] = true
	case c.Op&watch.Write != 0 && !c.Opens && f.open[name].times == 0:
		f.cutting[name], f.open[name] = true, opened{} // another's write may be told as one with it, so who holds the file is checked
	case c.Opens && (c.found == nil && unix.Access(dir, unix.W_OK) == nil || unix.Access(c.Path, unix.W_OK) == nil):
		f.open[name] = opened{f.open[name].times + 1, f.open[name].overwrites || c.Op&watch.Append == 0}
		if c.found == nil || namesOf(c.found) == 1 {
			f.alone[name] = c.found != nil
		}
		if c.found != nil && c.found.Mode().IsRegular() {
			w.separateCloses(c.Path, f.open[name].times > 1 || namesOf(c.found) > 1)
		}
	}
}

// separateCloses keeps the kernel from telling two closes of a file as one, by having it tell the first twice.
// If the command may close it several times, that goes for them all.
func (w *writers) separateCloses(path string, several bool) {
	mask := uint32(unix.IN_CLOSE_WRITE | unix.IN_DONT_FOLLOW)
	if !several {
		mask |= unix.IN_ONESHOT | unix.IN_MASK_CREATE
	}
	_, _ = unix.InotifyAddWatch(int(w.events.Fd()), path, mask)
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

// isOpen is for a file that the command still has open. If a close has been counted off, that was somebody else's.
func (w *writers) isOpen(path string) {
	f, name := w.follow(filepath.Dir(path)), filepath.Base(path)
	if f == nil {
		return
	}
	if o, counted := f.open[name]; counted && o.times == 0 {
		f.open[name] = opened{times: 1}
		w.blame(path)
		w.separateCloses(path, true)
	}
}

// take handles an event. A file's close is told under the name that it has by then, if it has one, so its count goes with it.
func (w *writers) take(f *followed, name string, mask, cookie uint32) {
	if mask&(unix.IN_MOVE|unix.IN_DELETE) != 0 {
		delete(f.alone, name)
		for _, dir := range f.paths {
			delete(w.twins, dir+"/"+name)
		}
	}
	switch o := f.open[name]; {
	case mask&unix.IN_ISDIR != 0:
		w.takeFolder(f, name, mask)
	case mask&unix.IN_CREATE != 0 && o.times == 0 && !f.making[name]: // a hard link is not followed by a close
		w.blame(f.locate(name))
	case mask&unix.IN_CREATE != 0:
		delete(f.making, name)
		w.created = append(w.created, spot{f, name})
	case mask&unix.IN_CLOSE_WRITE != 0 && o.times > 0:
		f.open[name] = opened{o.times - 1, o.overwrites}
	case mask&unix.IN_MODIFY != 0 && (o.times > 0 || f.cutting[name]):
		delete(f.cutting, name)
	case mask&unix.IN_MODIFY != 0 && w.written[spot{f, name}]:
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MODIFY) != 0: // they may keep it open for longer than the command runs
		w.written[spot{f, name}] = true
		if path := f.locate(name); mask&unix.IN_CLOSE_WRITE != 0 || mayBeWritten(path) {
			w.blame(path)
			w.blameTwins(f, name)
		}
	case mask&unix.IN_MOVED_FROM != 0 && w.displaced.from == spot{f, name}:
		w.departed = moving{opened: w.displaced.opened, cookie: cookie}
	case mask&(unix.IN_MOVED_FROM|unix.IN_DELETE) != 0:
		w.departed = moving{opened: o, cookie: cookie}
		delete(f.open, name)
	case mask&unix.IN_MOVED_TO != 0:
		w.displaced = moving{opened: o, from: spot{f, name}}
		if delete(f.open, name); w.departed.cookie == cookie && w.departed.times > 0 {
			f.open[name] = w.departed.opened
		}
		w.blame(f.locate(name), f.arrivals[name]...)
		f.arrivals[name] = f.arrivals[name][min(1, len(f.arrivals[name])):]
	}
}

// takeFolder handles an event about a folder in another.
func (w *writers) takeFolder(f *followed, name string, mask uint32) {
	isOwn := f.own || f.making[name]
	delete(f.making, name)
	switch path := f.locate(name); {
	case mask&unix.IN_CREATE != 0 && isOwn:
		w.adopt(path)
	case mask&unix.IN_MOVED_TO == 0:
	case len(f.arrivals[name]) > 0:
		f.arrivals[name] = f.arrivals[name][1:]
	case (isOwn || w.claimed[path]) && !w.skips(path):
		w.blameTree(path)
	}
}
