//go:build unix

package daemon

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// detached returns the attributes of a process in a session of its own, under another account if one is given.
func detached(a *account) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if a != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid), Groups: a.groups}
	}
	return attributes
}

func signalGroup(pid int, signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok || pid <= 1 {
		return fs.ErrInvalid
	}
	return syscall.Kill(-pid, number)
}

func isRefused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

func isShared(info fs.FileInfo) bool { return info.Mode()&0o077 != 0 }
