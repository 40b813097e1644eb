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

// note adds a call, of whose path lstat said this. A removal leaves nothing that could be taken for others' work, and
// nor does a new name for a file that had several: a write to that, by any name, is noted for all.
func (l *trail) note(t watch.Touch, info fs.FileInfo) {
	if l.lost = l.lost || len(l.touched) >= longestTrail; l.lost {
		l.touched = nil
		return
	} else if l.touched == nil {
		l.touched = checkpoint.Touched{}
	}
	if _, has := l.touched[t.Path]; has && !strings.Contains(t.Path, ".git") && willGo(t, info) { // what is there next is not this
		delete(l.touched, t.Path)
	}
	removes := t.Op&^(watch.Unlink|watch.Rmdir) == 0
	if links := t.Op == watch.Write && t.To != ""; links && info != nil && namesOf(info) > 1 || removes && !strings.Contains(t.Path, ".git") {
		return
	}
	if l.touched[t.Path] = l.touched[t.Path] || t.Op&watch.Replace != 0 || t.Op == watch.Move && strings.Contains(t.Path, ".git"); t.Op == watch.Move && t.To != t.Path {
		l.touched[t.To] = true
	}
}

// willGo reports whether a call is a removal that will succeed.
func willGo(t watch.Touch, info fs.FileInfo) bool {
	if info == nil || t.Op != watch.Unlink && t.Op != watch.Rmdir || info.IsDir() != (t.Op == watch.Rmdir) {
		return false
	}
	if info.IsDir() {
		if entries, err := os.ReadDir(t.Path); err != nil || len(entries) > 0 {
			return false
		}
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
