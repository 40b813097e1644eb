package checkpoint

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }

// clone makes path a copy-on-write copy of src, on the filesystems that can.
func clone(src *os.File, path string) error {
	dst, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer dst.Close()
	if err = unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// startFlush begins to write a file's pages out, so that a later Sync has less to wait for.
func startFlush(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // only a hint
}
