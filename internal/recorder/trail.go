package recorder

import (
	"io/fs"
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

// note adds a call, of whose path lstat said this.
func (l *trail) note(t watch.Touch, info fs.FileInfo) {
	if l.lost || len(l.touched) >= longestTrail {
		*l = trail{lost: true}
		return
	} else if l.touched == nil {
		l.touched = checkpoint.Touched{}
	}
	// In a git folder, what is missing means something too.
	inGit := strings.Contains(t.Path, ".git")
	switch {
	case t.Op.OnlyRemoves() && !inGit:
		if _, has := l.touched[t.Path]; has && willGo(t, info) { // what is there next is not this
			delete(l.touched, t.Path)
		}
	case t.Op == watch.Write && t.To != "" && info != nil && namesOf(info) > 1:
		// It only gets one more name. A write to it, by any of them, is noted for all.
	default:
		l.touched[t.Path] = max(l.touched[t.Path], scopeOf(t, info, inGit))
	}
}

func scopeOf(t watch.Touch, info fs.FileInfo, inGit bool) checkpoint.Scope {
	switch {
	case bringsFolder(t, info) || t.Op == watch.Move && inGit:
		return checkpoint.AllBelow
	case info != nil && t.To == "" && t.From == "" && t.Op&^(watch.Create|watch.Write|watch.Append) == 0:
		return checkpoint.ItsContent
	}
	return checkpoint.Itself
}

// bringsFolder reports whether a call is a rename that will put a folder at its path.
func bringsFolder(t watch.Touch, info fs.FileInfo) bool {
	if t.From == "" {
		return false
	}
	folder, err := os.Lstat(t.From)
	if err != nil || !folder.IsDir() {
		return false
	}
	into, err := os.Lstat(filepath.Dir(t.Path))
	hasRoom := info == nil || t.Op == watch.Move || info.IsDir() && isEmpty(t.Path)
	return err == nil && idOf(into).device == idOf(folder).device && hasRoom
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// willGo reports whether a call is a removal that will succeed.
func willGo(t watch.Touch, info fs.FileInfo) bool {
	if info == nil || t.Op != watch.Unlink && t.Op != watch.Rmdir || info.IsDir() != (t.Op == watch.Rmdir) || info.IsDir() && !isEmpty(t.Path) {
		return false
	}
	dir, err := os.Lstat(filepath.Dir(t.Path))
	return err == nil && dir.Mode()&0o200 != 0
}

// take returns the paths, if they are all known, and begins anew.
func (l *trail) take() checkpoint.Touched {
	touched := l.touched
	*l = trail{}
	return touched
}
