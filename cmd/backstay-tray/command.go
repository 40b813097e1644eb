package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"
)

// output runs a command, and fails with its own last words. If the context
// ends, the command is asked to stop, and has time to finish what it is changing.
func (b backstay) output(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, string(b), args...)
	cmd.SysProcAttr, cmd.WaitDelay = windowless(), 40*time.Second
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
			return cmd.Process.Kill()
		}
		return nil
	}
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if _, said, ok := strings.Cut(lastLine(string(exit.Stderr)), "backstay: "); ok {
			err = errors.New(said)
		}
	}
	return stdout, err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
