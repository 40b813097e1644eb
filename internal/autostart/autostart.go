// Package autostart has the user's service manager keep one program running.
package autostart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/durable"
	"backstay/internal/text"
)

// marker tells a file of ours from one that the user wrote under the same name.
const marker = "Written by `backstay service install`, which replaces any edit."

// stopTime is how long a program gets to stop, which is more than a daemon takes to finish its rollbacks.
const stopTime = 40 * time.Second

// A Program is what to keep running, and for whom.
type Program struct {
	Argv []string
	// Env has NAME=VALUE pairs.
	Env []string
	// Log is the file for its stderr, where the manager keeps no journal.
	Log string

	UID              int
	Home, ConfigHome string
}

// A Service is a manager's file for a program, with the commands that put it in force.
type Service struct {
	Manager string `json:"manager"`
	Path    string `json:"path"`
	Content string `json:"content,omitempty"`

	probe, stop []string
	start       [][]string
	// linger lets it outlast a logout, where that can be done.
	linger []string
}

// For returns the service of a program on an operating system. It touches nothing.
func For(goos string, p Program) (Service, error) {
	for _, value := range slices.Concat(p.Argv, p.Env, []string{p.Log}) {
		if text.Visible(value) != value {
			return Service{}, fmt.Errorf("a service's file can't hold %q, which has a control character or is not UTF-8; rename or unset it", value)
		}
	}
	switch goos {
	case "linux":
		return systemd(p)
	case "darwin":
		return launchd(p), nil
	}
	return Service{}, fmt.Errorf("a service of your own needs systemd or launchd, and %s has neither; the daemon still starts whenever it is needed", goos)
}

// Install writes the file and starts the service. One that is running as the file says is left alone.
func (s Service) Install(ctx context.Context) (changed bool, err error) {
	was, err := s.installed()
	if err != nil || was == s.Content && s.isRunning(ctx) {
		return false, err
	}
	if was != "" {
		if err := s.halt(ctx); err != nil {
			return false, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return false, err
	}
	if err := durable.WriteFile(s.Path, []byte(s.Content), 0o644); err != nil {
		return false, err
	}
	for _, command := range s.start {
		if err := run(ctx, command); err != nil {
			return true, fmt.Errorf("wrote %s, but %w; run this again from a login of your own", s.Path, err)
		}
	}
	return true, nil
}

// Linger asks that the service go on after a logout.
func (s Service) Linger(ctx context.Context) error {
	if s.linger == nil {
		return fmt.Errorf("%s runs it only while you are logged in", s.Manager)
	}
	return run(ctx, s.linger)
}

// Uninstall stops the service and removes its file.
func (s Service) Uninstall(ctx context.Context) (changed bool, err error) {
	was, err := s.installed()
	if err != nil || was == "" {
		return false, err
	}
	if err := s.halt(ctx); err != nil {
		return false, err
	}
	return true, os.Remove(s.Path)
}

// installed returns what the file holds now, or "" if there is none.
func (s Service) installed() (string, error) {
	if _, err := exec.LookPath(s.probe[0]); err != nil {
		return "", fmt.Errorf("a service needs %s, and %s is not on PATH; the daemon still starts whenever it is needed", s.Manager, s.probe[0])
	}
	content, err := os.ReadFile(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err == nil && !strings.Contains(string(content), marker):
		return "", fmt.Errorf("%s was not written by Backstay; move it away first", s.Path)
	}
	return string(content), err
}

func (s Service) isRunning(ctx context.Context) bool { return run(ctx, s.probe) == nil }

// halt goes by the outcome, as a manager may refuse to stop what is not running, or answer before it has stopped.
func (s Service) halt(ctx context.Context) error {
	refusal := run(ctx, s.stop)
	for deadline := time.Now().Add(stopTime); s.isRunning(ctx); time.Sleep(100 * time.Millisecond) {
		if refusal != nil {
			return refusal
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the service has not stopped in %v; try again", stopTime)
		}
	}
	return nil
}

func run(ctx context.Context, argv []string) error {
	if said, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("`%s` failed: %s", strings.Join(argv, " "), cmp.Or(strings.TrimSpace(string(said)), err.Error()))
	}
	return nil
}
