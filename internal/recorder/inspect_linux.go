package recorder

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// inspect looks for what no event tells of a file, of which lstat said this.
func (w *writers) inspect(path string, info fs.FileInfo) {
	if w.compareStamp(path); info != nil && info.Mode().IsRegular() && namesOf(info) > 1 {
		w.checkAlone(w.follow(filepath.Dir(path)), filepath.Base(path))
	}
	for dir := range effect.Climb(effect.Parent(path)) {
		if w.claimed[dir] {
			w.checkFolder(dir)
			return
		}
	}
}

// inspectBelow is [writers.inspect] for all that is in a folder.
func (w *writers) inspectBelow(top string) {
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error { // what can't be read is not blamed
		if w.compareStamp(path); err == nil && d.IsDir() {
			w.checkFolder(path)
		}
		return nil
	})
}

// inspectAll is [writers.inspect] for all that the command has touched.
func (w *writers) inspectAll() {
	for path := range w.left {
		w.compareStamp(path)
	}
	for dir := range w.claimed {
		w.checkFolder(dir)
	}
	for _, f := range w.folders {
		for name, isOld := range f.alone {
			if isOld { // undo takes only one name from a new file
				w.checkAlone(f, name)
			}
		}
	}
}

// checkFolder blames the files of a folder that somebody else has put in the place of one that was followed.
func (w *writers) checkFolder(dir string) {
	if !w.claimed[dir] {
		return
	}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return
	} else if f := w.folders[idOf(info)]; f != nil && slices.Contains(f.paths, dir) || evidence.Canonical(dir) != dir {
		return
	}
	w.followTree(dir, dir, func(path string) { w.blame(path) })
}
