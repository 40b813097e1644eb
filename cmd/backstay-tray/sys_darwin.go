package main

import "syscall"

func prepareDesktop() error            { return nil }
func windowless() *syscall.SysProcAttr { return nil }
