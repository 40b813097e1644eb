package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// FreeSpace is the way out of a full disk.
const FreeSpace = "free some space, as `backstay disk free` or `backstay gc` can"

// Advise adds the way out to a failure to write in dir, where there is one.
func Advise(err error, dir string) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w; %s", err, FreeSpace)
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; make %s writable by this account", err, dir)
	}
	return err
}
