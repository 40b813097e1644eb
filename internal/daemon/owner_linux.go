package daemon

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID and the two messages are the kernel's inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	socketQuery struct {
		unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		socketID
	}
	socketAnswer struct {
		unix.NlMsghdr
		_, State, _, _ uint8
		socketID
		_, _, _, UID, Inode uint32
	}
)

// socketOwner returns the account that opened the TCP connection from one address on this machine to another.
func socketOwner(from, to netip.AddrPort) (uid int, err error) {
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), socketID: socketID{Cookie: ^uint64(0)}}
	query.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if from.Addr().Unmap().Is4() {
		query.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(query.SourcePort[:], from.Port())
	binary.BigEndian.PutUint16(query.DestinationPort[:], to.Port())
	copy(query.Source[:], from.Addr().Unmap().AsSlice())
	copy(query.Destination[:], to.Addr().Unmap().AsSlice())

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, errors.New("sock_diag: " + err.Error()) // not wrapped, or it could pass for a system that never says
	}
	defer unix.Close(fd)
	message, _ := binary.Append(nil, binary.NativeEndian, query) // it has a fixed size
	_, err = unix.Write(fd, message)
	message = make([]byte, 1024)
	if err == nil {
		_, err = unix.Read(fd, message)
	}
	var answer socketAnswer
	_, _ = binary.Decode(message, binary.NativeEndian, &answer) // as above
	// A socket that has been closed has no inode, and would seem to be root's.
	if err != nil || answer.Type != unix.SOCK_DIAG_BY_FAMILY || answer.Inode == 0 || answer.DestinationPort != query.DestinationPort {
		return 0, errors.New("sock_diag knows of no such socket")
	}
	return int(answer.UID), nil
}
