//go:build !linux

package scan

import (
	"errors"
	"io"
	"os"
)

func listAndClose(dir *os.File, visit func(name string, isFolder bool)) error {
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(1024)
		for _, entry := range entries {
			visit(entry.Name(), entry.IsDir())
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// mountPoints is empty where every mount has a device of its own.
func mountPoints() map[string]bool { return nil }
