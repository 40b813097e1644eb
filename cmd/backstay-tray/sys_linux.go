package main

import (
	"fmt"
	"syscall"

	"fyne.io/systray"
	"github.com/godbus/dbus/v5"
)

// prepareDesktop makes the connection that the library will share. Without one, it would wait for ever and show nothing.
func prepareDesktop() error {
	if _, err := dbus.SessionBus(); err != nil {
		return fmt.Errorf("there is no desktop session to show an icon in (%w); start this from your desktop", err)
	}
	systray.SetTitle("Backstay") // by which a panel remembers the icon's place
	return nil
}

func windowless() *syscall.SysProcAttr { return nil }
