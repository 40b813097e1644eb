package daemon

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func ownProgram() (string, error) { return os.Executable() }

func limitPrivileges(changesUser bool) error {
	if changesUser && os.Geteuid() != 0 {
		return errors.New("a broker runs commands under another account, which only root can do here; or add --same-user for a trial")
	}
	return nil
}

func resistTracing() error { return unix.PtraceDenyAttach() }
