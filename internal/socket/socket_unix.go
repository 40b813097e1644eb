//go:build unix

package socket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"backstay/internal/account"
)

// Public says that any account can take a free address, whatever it is. Here its folder decides who can.
const Public = false

const longestPath = 103

// For returns the address of this account's daemon for a folder. A deep folder is too long for a socket's path.
func For(dir string) string {
	if path := filepath.Join(dir, "daemon.sock"); len(path) <= longestPath {
		return path
	}
	return fmt.Sprintf("/tmp/backstay-%d-%.8x.sock", os.Getuid(), sha256.Sum256([]byte(dir)))
}

// Beside returns the path of a file that goes with a listener.
func Beside(address, _, extension string) string { return address + extension }

// Listen opens a Unix socket. It replaces one that is dead, and nothing else.
func Listen(path string, audience Audience) (net.Listener, error) {
	if len(path) > longestPath {
		return nil, fmt.Errorf("the socket's path is over the system's limit of %d bytes; choose a shorter one", longestPath)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if err := removeDead(path); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o600)
	if audience == AnyAccount {
		mode = 0o666
	}
	listener, err := net.Listen("unix", path)
	if err == nil {
		if err = os.Chmod(path, mode); err != nil {
			_ = listener.Close()
		}
	}
	return listener, err
}

func removeDead(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket; choose another path", path)
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
		return fmt.Errorf("%w on %s", ErrTaken, path)
	}
	if !errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return os.Remove(path)
}

// Dial connects to a Unix socket.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// Peer returns the account at the other end of a connection.
func Peer(conn net.Conn) (account.Account, error) {
	peer := account.Nobody()
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return peer, errNoPeer
	}
	raw, err := local.SyscallConn()
	if err != nil {
		return peer, err
	}
	controlErr := raw.Control(func(fd uintptr) { peer, err = credentials(int(fd)) })
	return peer, errors.Join(err, controlErr)
}

func owner(conn net.Conn) (account.Account, error) { return Peer(conn) }
