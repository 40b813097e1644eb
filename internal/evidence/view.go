// Package evidence holds the probes: read-only looks at files and at git.
package evidence

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// View looks at this machine and changes nothing. It is the window that the
// shell analysis is handed.
type View struct{}

// Lstat describes path without following a symlink at its end.
func (View) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Readlink returns the target of a symlink.
func (View) Readlink(path string) (string, error) { return os.Readlink(path) }

// ReadDir lists a folder.
func (View) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// ReadFile reads a regular file of at most limit bytes. It never opens a pipe
// or a device, which could block or have an effect.
func (View) ReadFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of at most %d bytes", path, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Git asks git a question in dir.
func (View) Git(dir string, args ...string) (string, error) { return Git{Dir: dir}.Run(args...) }
