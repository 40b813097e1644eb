//go:build unix

package scan

import (
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A folder is an open directory. Names are looked up from it, so nothing that is renamed above it can redirect them.
type folder int

var caller = sync.OnceValue(os.Geteuid)

func openRoot(path string) (folder, stat, error) { return folder(unix.AT_FDCWD).open(path) }

// open refuses a symlink.
func (f folder) open(name string) (folder, stat, error) {
	fd, err := unix.Openat(int(f), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, stat{}, err
	}
	var raw unix.Stat_t
	if err := unix.Fstat(fd, &raw); err != nil {
		folder(fd).close()
		return -1, stat{}, err
	}
	return folder(fd), convert(&raw), nil
}

func (f folder) close() { _ = unix.Close(int(f)) } // nothing was written

func (f folder) stat(name string) (stat, error) {
	var raw unix.Stat_t
	err := unix.Fstatat(int(f), name, &raw, unix.AT_SYMLINK_NOFOLLOW)
	return convert(&raw), err
}

//nolint:unconvert // the fields' widths differ from system to system
func convert(raw *unix.Stat_t) stat {
	mode := fs.FileMode(raw.Mode) & fs.ModePerm
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	default:
		mode |= fs.ModeIrregular
	}
	return stat{
		device: uint64(raw.Dev), inode: raw.Ino, links: uint64(raw.Nlink), mode: mode,
		size: raw.Size, allocated: raw.Blocks * 512, written: raw.Mtim.Nano(), changed: raw.Ctim.Nano(),
		mine: int(raw.Uid) == caller(),
	}
}
