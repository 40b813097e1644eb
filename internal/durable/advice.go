package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
)

// FreeSpace is the way out of a full disk.
const FreeSpace = "free some space, as `backstay disk free` or `backstay gc` can"

// Advise adds the way out to a failure to write in dir, where there is one.
func Advise(err error, dir string) error {
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; make %s writable by this account", err, dir)
	}
	return AdviseOnSpace(err)
}

// AdviseOnSpace adds the way out of a full disk to a failure that comes of one, unless it is there.
func AdviseOnSpace(err error) error {
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && !strings.Contains(err.Error(), FreeSpace) {
		return fmt.Errorf("%w; %s", err, FreeSpace)
	}
	return err
}
