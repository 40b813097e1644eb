//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"backstay/internal/account"
)

// ownVariables are those without which a process under this account can't find its files.
const ownVariables = "XDG_STATE_HOME XDG_CONFIG_HOME"

// detached returns the attributes of a process in a session of its own, under another account if one is given.
func detached(a *account.Login) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if a != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.GID), Groups: a.Groups}
	}
	return attributes
}

// logOn returns what starts a process under another account, and the variables that it needs there.
func (c Children) logOn(a account.Login) (*syscall.SysProcAttr, []string, error) {
	if c.PasswordFile != "" {
		return nil, nil, errors.New("--run-as-password-file is for Windows; here the broker needs no password")
	}
	return detached(&a), nil, nil
}

func signalGroup(pid int, signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok || pid <= 1 {
		return fs.ErrInvalid
	}
	return syscall.Kill(-pid, number)
}

// makePrivate makes a folder that only this account can enter, or checks one that exists.
func makePrivate(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.Mode()&0o077 != 0 {
		return fmt.Errorf("other accounts can enter %s, which holds the ledger; chmod it to 700", dir)
	}
	return os.MkdirAll(dir, 0o700)
}

func (Broker) serveAsService(context.Context) error {
	return errors.New("--service is for Windows; here, have systemd or launchd start the broker without it")
}
