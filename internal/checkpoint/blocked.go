package checkpoint

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"backstay/internal/effect"
)

// FindBlocked sets the Problem of each step that is sure to fail, because something will stand in its way.
// That must be known beforehand, since another step may take away the only copy of what this one is to bring back.
func FindBlocked(steps []*Step) {
	o := outlook{at: map[string]*Step{}, leaving: map[string]bool{}, ways: map[string]string{}}
	for _, s := range steps {
		o.at[s.Path], o.leaving[s.movedTo] = s, true
	}
	for _, s := range steps {
		obstacle := ""
		switch {
		case s.GitDir != "" || s.Before == nil:
		case s.Action == Revert && s.Now.IsDir() && !s.Before.IsDir():
			obstacle = o.leftIn(s.Path)
		case s.Now == nil:
			obstacle = o.fileOnTheWay(effect.Parent(s.Path))
		}
		if obstacle != "" {
			s.Problem = fmt.Errorf("%s is in the way; move it, and undo again", obstacle)
		}
	}
}

// An outlook tells what will be on the disk once some steps have been taken.
type outlook struct {
	at map[string]*Step
	// leaving holds what they move away.
	leaving map[string]bool
	// ways remembers the answers of [outlook.fileOnTheWay].
	ways map[string]string
}

// fileOnTheWay returns what will stand where dir, or a folder above it, should be.
func (o outlook) fileOnTheWay(dir string) string {
	file, known := o.ways[dir]
	if known || dir == effect.Parent(dir) {
		return file
	}
	if file = o.fileOnTheWay(effect.Parent(dir)); file == "" && o.willBeFile(dir) {
		file = dir
	}
	o.ways[dir] = file
	return file
}

func (o outlook) willBeFile(path string) bool {
	if s := o.at[path]; s != nil {
		return s.Before != nil && !s.Before.IsDir()
	} else if o.leaving[path] || checkWay(effect.Parent(path)) != nil { // what lies past a symlink is not at this path
		return false
	}
	info, err := lstat(path)
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0) // a junction on Windows is neither
}

// leftIn returns something that will keep a folder from becoming empty.
func (o outlook) leftIn(dir string) (left string) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error { // it returns no error
		switch s := o.at[path]; {
		case o.leaving[path] && d != nil && d.IsDir():
			return fs.SkipDir
		case o.leaving[path]:
		case s == nil:
			left = path
		case err != nil: // the steps will open it, and the plan has seen into it
			left = s.occupant
		}
		if left != "" {
			return fs.SkipAll
		}
		return nil
	})
	return left
}
