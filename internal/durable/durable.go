// Package durable replaces files so that a crash or a full disk leaves either
// the old content or the new, never a part.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces the file at path.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".backstay-*")
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Chmod(perm)
	}
	if err != nil {
		Discard(file)
		return err
	}
	if err := Publish(file, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Publish flushes and closes a temporary file, then renames it to path. On
// failure it removes the file. The name itself is durable after [SyncDir].
func Publish(temp *os.File, path string) error {
	err := errors.Join(temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		Discard(temp)
	}
	return err
}

// Discard closes and removes a temporary file.
func Discard(temp *os.File) {
	_ = temp.Close()
	_ = os.Remove(temp.Name())
}

// SyncDir flushes a folder's names to the disk.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" { // it has no such call
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
