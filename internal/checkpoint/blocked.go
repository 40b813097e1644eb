package checkpoint

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"backstay/internal/effect"
)

// FindBlocked sets the Problem of each step that is sure to fail, because something which none of them clears stands in its way.
// That must be known beforehand, since another step may take away the only copy of what this one is to bring back.
func FindBlocked(steps []*Step) {
	handled, leaving := map[string]bool{}, map[string]bool{}
	for _, s := range steps {
		handled[s.Path], leaving[s.movedTo] = true, true
	}
	files := map[string]string{} // by a folder, the file that stands at or above its place
	for _, s := range steps {
		dir, obstacle := effect.Parent(s.Path), ""
		switch {
		case s.GitDir != "" || s.Before == nil:
		case s.Action == Revert && s.Now.IsDir() && !s.Before.IsDir():
			obstacle = leftIn(s.Path, handled, leaving)
		case s.Now == nil:
			if _, known := files[dir]; !known {
				files[dir] = fileOnTheWay(dir, handled, leaving)
			}
			obstacle = files[dir]
		}
		if obstacle != "" {
			s.Problem = fmt.Errorf("%s is in the way; move it, and undo again", obstacle)
		}
	}
}

// fileOnTheWay returns what stands where dir, or a folder above it, should be.
func fileOnTheWay(dir string, handled, leaving map[string]bool) string {
	for dir := range effect.Climb(dir) {
		if info, err := lstat(dir); handled[dir] || leaving[dir] || err == nil && info.IsDir() {
			break
		} else if err == nil {
			return dir
		}
	}
	return ""
}

// leftIn returns something that would keep a folder from becoming empty.
func leftIn(dir string, handled, leaving map[string]bool) (left string) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error { // the steps may open what can't be read now
		if err == nil && leaving[path] && d.IsDir() {
			return fs.SkipDir
		} else if err == nil && !leaving[path] && !handled[path] {
			left = path
			return fs.SkipAll
		}
		return nil
	})
	return left
}
