package recorder

import (
	"io/fs"
	"os"
	"path/filepath"
)

// expectTwins is for names of one file. A write by one of them is to all, even if they have parted by the time that we hear of it.
func (w *writers) expectTwins(file fs.FileInfo, paths ...string) {
	for _, path := range paths {
		if w.follow(filepath.Dir(path)) != nil && len(w.twins) < longestTrail {
			w.twins[path] = idOf(file)
		}
	}
}

// blameTwins goes by where a folder was, since it may have been moved since.
func (w *writers) blameTwins(f *followed, name string) {
	for _, dir := range f.paths {
		if file, has := w.twins[filepath.Join(dir, name)]; has {
			for twin, id := range w.twins {
				if id == file {
					w.blame(twin)
				}
			}
		}
	}
}

// checkAlone blames a file to which somebody else has given a second name, since a write by that is not told.
func (w *writers) checkAlone(f *followed, name string) {
	if _, was := f.alone[name]; !was {
		return
	}
	path := f.locate(name)
	if info, err := os.Lstat(path); err == nil && namesOf(info) > 1 {
		delete(f.alone, name)
		w.blame(path)
	}
}
