package recorder

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// An event is what the kernel tells of a name in a followed folder.
type event struct {
	watch        int32
	mask, cookie uint32
	name         string
}

// tellsOfLoss is true of the event that takes the place of those for which the kernel's queue had no room.
func (e event) tellsOfLoss() bool { return e.mask&unix.IN_Q_OVERFLOW != 0 }

// waiting returns the events in the queue, and a time by which all of them had happened.
func waiting(queue *os.File) (events []event, by time.Time) {
	size, _ := unix.IoctlGetInt(int(queue.Fd()), unix.TIOCINQ) // then none is read
	by, data := time.Now(), make([]byte, size)
	size, _ = queue.Read(data)
	for data = data[:size]; len(data) >= unix.SizeofInotifyEvent; {
		word := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
		end := unix.SizeofInotifyEvent + word(3)
		events = append(events, event{int32(word(0)), word(1), word(2), string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))})
		data = data[end:]
	}
	return events, by
}

// catchUp learns what has happened in the followed folders.
func (w *writers) catchUp() {
	if w.events == nil {
		return
	}
	if w.read(); w.miscounts {
		w.recount()
	}
}

// read takes the events that wait.
func (w *writers) read() {
	events, by := waiting(w.events)
	if slices.ContainsFunc(events, event.tellsOfLoss) {
		w.noteLoss()
	}
	w.heard, w.underWay, w.displaced = by, "", moving{}
	for _, e := range events {
		if f := w.watches[e.watch]; f != nil && e.mask&unix.IN_IGNORED != 0 {
			delete(w.watches, e.watch)
			delete(w.folders, f.id)
		} else if f != nil {
			w.take(f, e.name, e.mask, e.cookie)
		}
	}
	for _, s := range w.created {
		if o := s.in.open[s.name]; o.times > 0 {
			w.separateCloses(s.in.locate(s.name), o.times > 1)
		}
	}
	w.created = w.created[:0]
	clear(w.written)
}

// noteLoss is for events that have been lost since the last were heard. The command has made at most one call since then, as each has them read first.
// So whatever has changed meanwhile is somebody else's work, but for the files that it had open and that of this call.
func (w *writers) noteLoss() {
	w.miscounts = true
	w.unheard.extend(w.heard, time.Now())
	for _, f := range w.folders {
		for name, o := range f.open {
			if o.times > 0 {
				w.await(f.locate(name), true)
			}
		}
	}
	if w.underWay != "" {
		w.await(w.underWay, true)
		w.doubt(w.underWay)
	}
}

// recount asks which files the command still has open, since their closes may have been among the lost events.
// It counts too few rather than too many, which would hide somebody's write.
func (w *writers) recount() {
	held := holdings(descendants())
	w.miscounts = false
	w.read() // a file that is not held has been closed by now
	for _, f := range w.folders {
		for name, o := range f.open {
			if o.times == 0 {
				continue
			}
			path := f.locate(name)
			if _, is := held[path]; is {
				o.times = 1
			} else {
				o.times = 0
				w.doubt(path) // nothing tells whether the last write came before that close or after
			}
			f.open[name] = o
		}
	}
}

// inspectUnheard looks in the followed folders for what the lost events would have told.
func (w *writers) inspectUnheard() {
	if w.unheard.isEmpty() {
		return
	}
	for _, f := range w.folders {
		dir := f.locate("")
		entries, err := os.ReadDir(dir)
		if err != nil && dir != "" { // the files that the command has opened there are still known by name
			for name := range f.open {
				w.compareStamp(filepath.Join(dir, name))
			}
		}
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !entry.IsDir() {
				w.compareStamp(path)
			} else if f.own {
				w.adopt(path)
			}
		}
	}
}
