package disk

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// physical has no device to give, and needs none: a mounted volume is a reparse point, which is never entered.
func physical(info fs.FileInfo) file { return file{names: 1, allocated: info.Size()} }

func statDisk(dir string) (Space, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	return Space{Total: int64(total), Free: int64(free), volume: strings.ToUpper(filepath.VolumeName(dir))}, err
}

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
