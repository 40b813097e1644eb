package recorder

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// inspect looks for what no event tells of a file, of which lstat said this.
func (w *writers) inspect(path string, info fs.FileInfo) {
	w.compareStamp(path)
	for dir := range effect.Climb(effect.Parent(path)) {
		if w.claimed[dir] {
			w.checkFolder(dir)
			break
		}
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	if info == nil || !info.Mode().IsRegular() || !w.claimed[dir] && namesOf(info) == 1 {
		return
	}
	if f := w.follow(dir); f != nil {
		// To find who holds a file takes too long for each call, so it is only done if somebody does, and that is news.
		if f.open[name].times == 0 && !w.theirs[path] && evidence.HasWriter(path) && !checkpoint.IsOfDatabase(path) {
			w.checkHolders([]string{path})
		}
		if namesOf(info) > 1 {
			w.checkAlone(f, name)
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
	for dir := range w.moved {
		w.inspectBelow(dir)
	}
	for dir := range w.claimed {
		w.checkFolder(dir)
	}
	w.inspectUnheard()
	var opened []string
	for _, f := range w.folders {
		for name := range f.open {
			opened = append(opened, f.locate(name))
		}
		for name, isOld := range f.alone {
			if isOld { // undo takes only one name from a new file
				w.checkAlone(f, name)
			}
		}
	}
	w.checkHolders(opened)
}

// checkHolders blames the files that somebody else has open for writing. What they wrote while the command had them open too was taken for its own.
func (w *writers) checkHolders(paths []string) {
	for path, pids := range evidence.WriterIDs(paths) {
		if slices.ContainsFunc(pids, isOutside) || len(pids) == 0 && w.hasHiddenHolder(path) {
			w.blame(path)
		}
	}
}

// hasHiddenHolder is for a file that no process can be seen to hold by that name. Its writer may have mapped it, or be another account's.
func (w *writers) hasHiddenHolder(path string) bool {
	w.catchUp()
	f := w.follow(filepath.Dir(path))
	if f == nil || f.open[filepath.Base(path)].times > 0 {
		return false
	}
	file, err := os.Lstat(path)
	return err != nil || !slices.ContainsFunc(descendants(), func(pid int) bool { return holds(pid, file) }) && evidence.HasWriter(path)
}

// holds reports whether a process has a file open or mapped, under any name or none.
func holds(pid int, file fs.FileInfo) bool {
	descriptors, _ := filepath.Glob(procPath(pid, "fd/*")) // it may have ended
	table, _ := os.ReadFile(procPath(pid, "maps"))
	return strings.Contains(string(table), fmt.Sprintf(" %d ", idOf(file).inode)) || slices.ContainsFunc(descriptors, func(link string) bool {
		held, err := os.Stat(link)
		return err == nil && os.SameFile(held, file)
	})
}

// checkFolder blames the files of a folder that somebody else has put in the place of one that was followed.
func (w *writers) checkFolder(dir string) {
	if !w.claimed[dir] {
		return
	}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return
	} else if w.folders[idOf(info)].isAt(dir) || evidence.Canonical(dir) != dir {
		return
	}
	w.blameTree(dir)
}
