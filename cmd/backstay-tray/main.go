// Backstay-tray shows disk pressure and the count of waiting decisions in the
// menu bar, and opens Backstay's page. It knows only what the backstay command
// tells it, and is a program of its own because a menu on macOS needs cgo.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

const help = `Usage: backstay-tray

Show disk pressure and the count of waiting decisions in the menu bar, and open
Backstay's page from there. It runs until you choose Quit.
`

func main() {
	if slices.Contains(os.Args[1:], "--help") || slices.Contains(os.Args[1:], "-h") {
		fmt.Print(help)
	} else if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "backstay-tray:", err)
		os.Exit(125)
	}
}

func run(args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; see `backstay-tray --help`", args[0])
	}
	b, err := findBackstay()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return showMenu(ctx, b)
}

// backstay is the path of that program.
type backstay string

// findBackstay looks beside this program first, as what starts at login has a short PATH.
func findBackstay() (backstay, error) {
	candidates := []string{"backstay"}
	if self, err := os.Executable(); err == nil {
		candidates = slices.Insert(candidates, 0, filepath.Join(filepath.Dir(self), "backstay"))
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil {
			return backstay(path), nil
		}
	}
	return "", errors.New("backstay is neither beside this program nor on PATH; install it first")
}
