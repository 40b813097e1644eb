package socket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"backstay/internal/account"
)

// Public says that any account can take a free address, whatever it is.
const Public = true

// For returns the address of this account's daemon for a folder.
func For(dir string) string {
	return fmt.Sprintf("%sbackstay-%s-%.8x", pipePrefix, account.Self().ID(), sha256.Sum256([]byte(strings.ToLower(dir))))
}

// Beside returns the path of a file that goes with a listener. A pipe is in no folder, so it is beside stateDir.
func Beside(_, stateDir, extension string) string { return filepath.Clean(stateDir) + extension }

// Listen opens a named pipe, for this machine only. It never joins one that exists.
func Listen(address string, audience Audience) (net.Listener, error) {
	if err := checkPipe(address); err != nil {
		return nil, err
	}
	if knock(address) {
		return nil, fmt.Errorf("%w on %s", ErrTaken, address)
	}
	const buffer = 64 << 10
	listener, err := winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: pipeSecurity(account.Self(), audience), InputBufferSize: buffer, OutputBufferSize: buffer,
	})
	if err == nil {
		knock(address) // Wine would give the instance that only reserves the name to the first caller, whom nobody would answer
	}
	return listener, err
}

// knock connects to a pipe and hangs up, and reports whether it is there.
func knock(address string) bool {
	name, err := windows.UTF16PtrFromString(address)
	if err != nil {
		return false
	}
	pipe, err := windows.CreateFile(name, clientAccess, 0, nil, windows.OPEN_EXISTING, windows.SECURITY_SQOS_PRESENT|windows.SECURITY_ANONYMOUS, 0)
	if err == nil {
		_ = windows.CloseHandle(pipe)
	}
	return !errors.Is(err, os.ErrNotExist)
}

// Dial connects to a named pipe. The listener may learn who we are, but can't act as us.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := checkPipe(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // a pipe that takes no callers is busy for ever
	defer cancel()
	return winio.DialPipeAccessImpLevel(ctx, address, clientAccess, winio.PipeImpLevelIdentification)
}

func handleOf(conn net.Conn) (windows.Handle, error) {
	pipe, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return 0, errNoPeer
	}
	return windows.Handle(pipe.Fd()), nil
}

// Peer returns the account that dialled a connection, which must have been read
// from. It asks for the client's token: a process ID could be another's by now.
func Peer(conn net.Conn) (peer account.Account, err error) {
	pipe, err := handleOf(conn)
	if err != nil {
		return account.Nobody(), err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		peer, err = impersonate(pipe)
		if windows.RevertToSelf() == nil { // otherwise the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return peer, err
}

// impersonate gives this thread the client's token, and returns its user.
func impersonate(pipe windows.Handle) (account.Account, error) {
	if ok, _, err := windows.NewLazySystemDLL("advapi32.dll").NewProc("ImpersonateNamedPipeClient").Call(uintptr(pipe)); uint32(ok) == 0 {
		return account.Nobody(), fmt.Errorf("ask who is at the other end of the pipe: %w", err)
	}
	var token windows.Token
	if err := windows.OpenThreadToken(windows.CurrentThread(), windows.TOKEN_QUERY, true, &token); err != nil {
		return account.Nobody(), fmt.Errorf("the pipe's client does not identify itself: %w", err)
	}
	defer token.Close()
	return account.OfToken(token)
}

// owner returns the account that listens. Only an administrator can give a pipe to another.
func owner(conn net.Conn) (account.Account, error) {
	pipe, err := handleOf(conn)
	if err != nil {
		return account.Nobody(), err
	}
	descriptor, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return account.Nobody(), err
	}
	sid, _, err := descriptor.Owner()
	if err != nil || sid == nil {
		return account.Nobody(), err
	}
	return account.Windows(sid.String()), nil
}
