package daemon

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"backstay/internal/desk"
)

// errNoDaemon stops every daemon here: a socket on Windows doesn't say who is at its other end.
var errNoDaemon = errors.New("the broker and provisionals are not available on Windows")

func peerAccount(uintptr) (desk.Caller, error) { return desk.Caller{}, errNoDaemon }
func ownProgram() (string, error)              { return "", errNoDaemon }
func limitPrivileges(bool) error               { return errNoDaemon }
func resistTracing() error                     { return errNoDaemon }
func signalGroup(int, os.Signal) error         { return errNoDaemon }
func detached(*account) *syscall.SysProcAttr   { return nil }
func isRefused(error) bool                     { return false }
func isShared(fs.FileInfo) bool                { return false }
