package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"backstay/internal/policy"
)

// Stdio is a command's standard streams.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

// Execute runs an approved request to its end, and returns its exit status as a shell would.
func Execute(approval policy.Approval, request Request, stdio Stdio) (int, error) {
	if !approval.Valid() {
		return 0, policy.ErrNotApproved
	}
	argv := request.Argv
	if argv == nil {
		argv = []string{shellProgram(), "-c", request.Line}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = request.Dir, request.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio.In, stdio.Out, stdio.Err

	// We outlive the command, to record what it did. A terminal sends it ^C and ^\ by itself.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("start the command: %w", err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGTERM || sig == syscall.SIGHUP || !inForeground() {
				_ = cmd.Process.Signal(sig) // it may have just ended
			}
		case err := <-done:
			return exitStatus(err)
		}
	}
}

// shellProgram returns bash, as which lines are judged, or sh where there is none.
func shellProgram() string {
	if _, err := exec.LookPath("bash"); err == nil {
		return "bash"
	}
	return "sh"
}

func exitStatus(err error) (int, error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
