package daemon

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"backstay/internal/desk"
)

func peerAccount(fd uintptr) (desk.Caller, error) {
	credentials, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return desk.Caller{}, err
	}
	return desk.Account(int(credentials.Uid), int(credentials.Groups[0])), nil
}

func ownProgram() (string, error) { return os.Executable() }

func limitPrivileges(changesUser bool) error {
	if changesUser && os.Geteuid() != 0 {
		return errors.New("a broker runs commands under another account, which only root can do here; or add --same-user for a trial")
	}
	return nil
}

func resistTracing() error { return unix.PtraceDenyAttach() }
