package socket

import (
	"golang.org/x/sys/unix"

	"backstay/internal/account"
)

func credentials(fd int) (account.Account, error) {
	peer, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return account.Nobody(), err
	}
	return account.Unix(int(peer.Uid), int(peer.Groups[0])), nil
}
