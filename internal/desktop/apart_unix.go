//go:build unix

package desktop

import "syscall"

// apart lets a program outlive the process group of the hook that started it.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
