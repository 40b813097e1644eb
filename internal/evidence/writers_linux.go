package evidence

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Writers returns, for each of paths that another process holds open for writing, the name of that process.
func Writers(ctx context.Context, paths []string) (map[string]string, error) {
	writers := map[string]string{}
	for path, pids := range WriterIDs(paths) {
		if writers[path] = "another program"; len(pids) > 0 {
			p, _ := inspect(pids[0]) // it has the name by the time that it can fail
			writers[path] = p.String()
		}
	}
	return writers, ctx.Err()
}

// WriterIDs returns, for each of paths that is open for writing, the processes that can be seen to have it so.
func WriterIDs(paths []string) map[string][]int {
	writers, suspects := map[string][]int{}, map[string]bool{}
	for _, path := range paths {
		switch err := lease(path); {
		case errors.Is(err, unix.EAGAIN):
			writers[path], suspects[path] = nil, true
		case err != nil && !errors.Is(err, unix.ENOENT):
			suspects[path] = true
		}
	}
	if len(suspects) == 0 {
		return writers
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // only a bad pattern fails
	for _, descriptor := range descriptors {
		path, _ := os.Readlink(descriptor) // it may be closed by now
		if !suspects[path] {
			continue
		}
		// The link has the mode in which its file was opened.
		if info, err := os.Lstat(descriptor); err == nil && info.Mode()&0o200 != 0 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(descriptor)))) // the pattern matched it
			writers[path] = append(writers[path], pid)
		}
	}
	return writers
}

// HasWriter reports whether the kernel says that a file is open for writing. It is quick, but can't always tell.
func HasWriter(path string) bool { return errors.Is(lease(path), unix.EAGAIN) }

// lease takes a read lease and gives it up. The kernel refuses one while anyone can write to the file, even
// through a mapping or from a container. Only a file's owner may ask, and not on every filesystem.
func lease(path string) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return err
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC: // these refuse whatever their server has not granted
		return errors.ErrUnsupported
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err
}
