package scan

import (
	"errors"
	"os"
	"path/filepath"
)

// A folder is a directory's path. Junctions and mounted volumes are links here, and so are never entered.
type folder string

func openRoot(path string) (folder, stat, error) { return folder(path).open("") }

func (f folder) open(name string) (folder, stat, error) {
	info, err := f.stat(name)
	if err == nil && !info.mode.IsDir() {
		err = errors.New("not a folder")
	}
	return folder(filepath.Join(string(f), name)), info, err
}

func (folder) close() {}

func (f folder) list(visit func(name string, isFolder bool)) error {
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return listAndClose(dir, visit)
}

// stat knows neither blocks nor hard links, so a file counts by its length.
func (f folder) stat(name string) (stat, error) {
	info, err := os.Lstat(filepath.Join(string(f), name))
	if err != nil {
		return stat{}, err
	}
	return stat{mode: info.Mode(), size: info.Size(), allocated: info.Size(), written: info.ModTime().UnixNano()}, nil
}
