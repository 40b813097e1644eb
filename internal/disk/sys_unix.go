//go:build unix

package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

//nolint:unconvert // the fields' widths differ from system to system
func physical(info fs.FileInfo) file {
	stat := info.Sys().(*syscall.Stat_t)
	return file{device: uint64(stat.Dev), inode: stat.Ino, names: uint64(stat.Nlink), allocated: stat.Blocks * 512}
}

//nolint:unconvert // as above
func statDisk(dir string) (Space, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return Space{}, err
	}
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	block := int64(stat.Bsize)
	return Space{
		Total: int64(stat.Blocks-stat.Bfree+stat.Bavail) * block, Free: int64(stat.Bavail) * block, volume: fmt.Sprint(physical(info).device),
	}, err
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
