package desktop

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// apart keeps a program out of our console, and from flashing one of its own.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
