package checkpoint

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

func clone(src *os.File, path string) error {
	if err := unix.Fclonefileat(int(src.Fd()), unix.AT_FDCWD, path, 0); err != nil {
		return err
	}
	return os.Chmod(path, 0o600)
}

func startFlush(*os.File) {}
