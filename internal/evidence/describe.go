package evidence

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// maxDescribed bounds a description, so that a fingerprint of a huge tree is still quick.
const maxDescribed = 500_000

// Describe writes the name, type, size and time of path and of all below it.
// Two descriptions differ if anything there was added, removed or written.
func Describe(w io.Writer, path string) {
	count := 0
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error { // its errors are part of the description
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch count++; {
		case count > maxDescribed:
			return fs.SkipAll
		case err != nil:
			fmt.Fprintf(w, "%q %v\n", path, err)
		case info.IsDir():
			fmt.Fprintf(w, "%q %v\n", path, info.Mode())
		default:
			fmt.Fprintf(w, "%q %v %d %d\n", path, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
}
