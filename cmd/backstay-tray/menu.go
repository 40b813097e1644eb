//go:build !darwin || cgo

package main

import (
	"context"
	"runtime"
	"sync"

	"fyne.io/systray"
)

// showMenu returns once Quit is chosen or the context ends, and all that it started has stopped.
func showMenu(ctx context.Context, b backstay) error {
	if err := prepareDesktop(); err != nil {
		return err
	}
	systray.Run(func() {
		m := newMenu()
		go func() { // no menu is shown until this callback returns
			m.run(ctx, b)
			systray.Quit() // last, as on macOS this ends the process
		}()
	}, nil)
	return nil
}

type menu struct{ waiting, disk, open, failure, quit *systray.MenuItem }

func newMenu() (m menu) {
	systray.SetIcon(status{}.icon(runtime.GOOS))
	m.waiting, m.disk = addLine("Looking…"), addLine("Disk")
	systray.AddSeparator()
	m.open, m.failure = systray.AddMenuItem("Open Backstay", ""), addLine("")
	m.failure.Hide()
	m.quit = systray.AddMenuItem("Quit", "")
	return m
}

func (m menu) run(ctx context.Context, b backstay) {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work.Go(func() { b.watch(ctx, m.showStatus) })
	work.Go(func() { b.servePages(ctx, m.open.ClickedCh, m.showFailure) })
	select {
	case <-m.quit.ClickedCh:
	case <-ctx.Done():
	}
}

func (m menu) showStatus(s status) {
	systray.SetIcon(s.icon(runtime.GOOS))
	systray.SetTooltip(s.summary())
	m.waiting.SetTitle(label(s.waitingLine, runtime.GOOS))
	m.disk.SetTitle(label(s.diskLine, runtime.GOOS))
}

func (m menu) showFailure(err error) {
	if err == nil {
		m.failure.Hide()
		return
	}
	m.failure.SetTitle(label("The page failed: "+err.Error(), runtime.GOOS))
	m.failure.Show()
}

func addLine(title string) *systray.MenuItem {
	item := systray.AddMenuItem(title, "")
	item.Disable()
	return item
}
