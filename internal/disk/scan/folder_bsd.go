//go:build unix && !linux

package scan

import (
	"os"

	"golang.org/x/sys/unix"
)

// list calls visit for each entry.
func (f folder) list(visit func(name string, isFolder bool)) error {
	fd, err := unix.FcntlInt(uintptr(f), unix.F_DUPFD_CLOEXEC, 0) // an os.File closes what it is given
	if err != nil {
		return err
	}
	return listAndClose(os.NewFile(uintptr(fd), "."), visit)
}
