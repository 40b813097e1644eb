package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"backstay/internal/effect"
)

// A tree can be deeper than a path may be long. These are the calls of package os, for a path of any length.

func lstat(path string) (fs.FileInfo, error) { return reached(path, os.Lstat) }
func remove(path string) error               { return reach(path, os.Remove) }

func chmod(path string, mode fs.FileMode) error {
	return reach(path, func(name string) error { return os.Chmod(name, mode) })
}

func rename(from, to string) error {
	return reach(from, func(from string) error { return reach(to, func(to string) error { return os.Rename(from, to) }) })
}

func mkdirAll(dir string) error {
	if info, err := lstat(dir); err == nil && info.IsDir() || dir == filepath.Dir(dir) {
		return nil
	}
	return cmp.Or(mkdirAll(filepath.Dir(dir)), reach(dir, func(name string) error { return os.MkdirAll(name, 0o777) }))
}

// reached is reach for a call that has a result.
func reached[T any](path string, do func(name string) (T, error)) (result T, err error) {
	err = reach(path, func(name string) error {
		result, err = do(name)
		return err
	})
	return result, err
}

// checkWay returns an error if a symlink stands at dir or above it. Folders that are missing are no obstacle.
func checkWay(dir string) error {
	for dir := range effect.Climb(dir) {
		if err := isDirect(dir); err == nil {
			return nil
		} else if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if info, err := lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			target, _ := reached(dir, os.Readlink) // it is only for the message
			return fmt.Errorf("%s now leads to %s", dir, target)
		}
	}
	return nil
}
