package recorder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"backstay/internal/watch"
)

// A call is a touch, with what is at its path and what a rename brings there. Either may be nil.
type call struct {
	watch.Touch
	found, arriving fs.FileInfo
	// bringsFolder is set for a rename that will put a folder at the path.
	bringsFolder bool
}

func newCall(t watch.Touch, found fs.FileInfo) call {
	c := call{Touch: t, found: found}
	if t.From != "" {
		c.arriving, _ = os.Lstat(t.From) // then the rename fails
	}
	if c.arriving != nil && c.arriving.IsDir() {
		into, err := os.Lstat(filepath.Dir(t.Path))
		hasRoom := found == nil || t.Op == watch.Move || found.IsDir() && isEmpty(t.Path)
		c.bringsFolder = err == nil && idOf(into).device == idOf(c.arriving).device && hasRoom
	}
	return c
}

// isBelowGit reports whether a call may be in a git folder. That is saved whole, so what is missing there means something too.
func (c call) isBelowGit() bool { return strings.Contains(c.Path+"/", ".git/") }

// willRemove reports whether a call is a removal that will succeed.
func (c call) willRemove() bool {
	if c.found == nil || c.Op != watch.Unlink && c.Op != watch.Rmdir || c.found.IsDir() != (c.Op == watch.Rmdir) || c.found.IsDir() && !isEmpty(c.Path) {
		return false
	}
	dir, err := os.Lstat(filepath.Dir(c.Path))
	return err == nil && dir.Mode()&0o200 != 0
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}
