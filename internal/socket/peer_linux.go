package socket

import (
	"golang.org/x/sys/unix"

	"backstay/internal/account"
)

func credentials(fd int) (account.Account, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return account.Nobody(), err
	}
	return account.Unix(int(peer.Uid), int(peer.Gid)), nil
}
