package main

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func prepareDesktop() error { return nil }

// windowless keeps each command from flashing a console.
func windowless() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
