package recorder

import (
	"os"
	"path/filepath"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/watch"
)

// A trail is the paths that one entry has touched, by which others' work in the same folders is told from its own.
type trail struct {
	touched checkpoint.Touched
	// lost is set if the entry may have touched more.
	lost bool
}

// longestTrail bounds the memory that a trail takes.
const longestTrail = 100_000

func (l *trail) note(c call) {
	if l.lost || len(l.touched) >= longestTrail {
		*l = trail{lost: true}
		return
	} else if l.touched == nil {
		l.touched = checkpoint.Touched{}
	}
	inGit := c.isBelowGit()
	switch {
	case c.Op.OnlyRemoves() && !inGit:
		if _, has := l.touched[c.Path]; has && c.willRemove() { // what is there next is not this
			delete(l.touched, c.Path)
		}
	case c.Op == watch.Write && c.To != "" && c.found != nil && namesOf(c.found) > 1:
		// It only gets one more name. A write to it, by any of them, is noted for all.
	default:
		l.touched[c.Path] = max(l.touched[c.Path], c.scope(inGit))
	}
}

func (c call) scope(inGit bool) checkpoint.Scope {
	switch {
	case c.bringsFolder() || inGit && (c.Op == watch.Move || c.Op == watch.Unlink && filepath.Base(c.Path) == "index"):
		return checkpoint.AllBelow
	case c.found != nil && c.To == "" && c.From == "" && c.Op&^(watch.Create|watch.Write|watch.Append) == 0:
		return checkpoint.ItsContent
	}
	return checkpoint.Itself
}

// bringsFolder reports whether a call is a rename that will put a folder at its path.
func (c call) bringsFolder() bool {
	if c.arriving == nil || !c.arriving.IsDir() {
		return false
	}
	into, err := os.Lstat(filepath.Dir(c.Path))
	hasRoom := c.found == nil || c.Op == watch.Move || c.found.IsDir() && isEmpty(c.Path)
	return err == nil && idOf(into).device == idOf(c.arriving).device && hasRoom
}

// isBelowGit reports whether a call may be in a git folder. That is saved whole, so what is missing there means something too.
func (c call) isBelowGit() bool { return strings.Contains(c.Path+"/", ".git/") }

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// willRemove reports whether a call is a removal that will succeed.
func (c call) willRemove() bool {
	if c.found == nil || c.Op != watch.Unlink && c.Op != watch.Rmdir || c.found.IsDir() != (c.Op == watch.Rmdir) || c.found.IsDir() && !isEmpty(c.Path) {
		return false
	}
	dir, err := os.Lstat(filepath.Dir(c.Path))
	return err == nil && dir.Mode()&0o200 != 0
}

// take returns the paths, if they are all known, and begins anew.
func (l *trail) take() checkpoint.Touched {
	touched := l.touched
	*l = trail{}
	return touched
}
