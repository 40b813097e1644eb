package daemon

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ownProgram names this very program, even after an upgrade has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// limitPrivileges leaves the daemon only the capabilities to change user, and
// sees to it that no child inherits those: a change between two ordinary
// accounts would not clear them. Root keeps its own, and its children lose them with the account.
func limitPrivileges(changesUser bool) error {
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets := new([2]unix.CapUserData)
	if err := unix.Capget(header, &sets[0]); err != nil {
		return err
	}
	if changesUser && sets[0].Permitted&needed != needed {
		return errors.New("a broker runs commands under another account, for which it needs CAP_SETUID and CAP_SETGID; grant those, or add --same-user for a trial")
	}
	before := *sets
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // the kernel clears the ambient set with it
	if os.Geteuid() != 0 {
		if *sets = ([2]unix.CapUserData{}); changesUser {
			sets[0].Permitted, sets[0].Effective = needed, needed
		}
	}
	if *sets == before {
		return nil
	}
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(sets)), 0); errno != 0 {
		return fmt.Errorf("drop capabilities, which needs a build with CGO_ENABLED=0: %w", errno)
	}
	return nil
}

// resistTracing keeps the commands that share a worker's account out of its memory and its pipes.
func resistTracing() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
