package secret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	maxValue    = 64 << 10
	readTimeout = 10 * time.Second
)

// A Source says where the value of a secret is kept. Exactly one field is set.
type Source struct {
	Env  string `yaml:"env"`
	File string `yaml:"file"`
	// Keyring is "service/user". Only the service may have slashes of its own.
	Keyring string `yaml:"keyring"`
	// Command is an argv that prints the value. It meets no shell.
	Command []string `yaml:"command"`
}

// Validate checks that s names exactly one place. It reads nothing.
func (s Source) Validate() error {
	places := 0
	for _, set := range []bool{s.Env != "", s.File != "", s.Keyring != "", len(s.Command) > 0} {
		if set {
			places++
		}
	}
	switch service, user := s.keyringItem(); {
	case places != 1:
		return errors.New("set exactly one of env, file, keyring and command")
	case strings.ContainsAny(s.Env, "=$ "):
		return errors.New("env takes the bare name of a variable, such as API_TOKEN")
	case s.Keyring != "" && (service == "" || user == ""):
		return errors.New("keyring takes service/user")
	case len(s.Command) > 0 && s.Command[0] == "":
		return errors.New("command must start with a program")
	}
	return nil
}

// Read returns the value as it is now, byte for byte: a final newline is part of it.
// A variable, file or keyring item that doesn't exist is not found, which is no error.
func (s Source) Read(ctx context.Context) (value string, found bool, err error) {
	if err := s.Validate(); err != nil {
		return "", false, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readTimeout, fmt.Errorf("no answer in %s", readTimeout))
	defer cancel()

	var place string
	switch {
	case s.Env != "":
		place = "the variable " + s.Env
		value, found = os.LookupEnv(s.Env)
	case s.File != "":
		place = "the file " + s.File
		value, found, err = s.readFile()
	case s.Keyring != "":
		place = "the keyring item " + s.Keyring
		value, found, err = s.readKeyring(ctx)
	default:
		place = "the output of " + s.Command[0] // its arguments may hold a token
		value, found, err = s.readCommand(ctx)
	}
	switch {
	case len(value) > maxValue:
		return "", false, fmt.Errorf("%s is over the limit of %d KiB", place, maxValue>>10)
	case err != nil:
		return "", false, fmt.Errorf("read %s: %w", place, err)
	case found && value == "":
		return "", false, fmt.Errorf("%s is empty", place)
	}
	return value, found, nil
}

func (s Source) readFile() (string, bool, error) {
	switch info, err := os.Stat(s.File); {
	case errors.Is(err, fs.ErrNotExist):
		return "", false, nil
	case err == nil && !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return "", false, errors.New("it is not a regular file")
	}
	file, err := os.Open(s.File)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	value, err := io.ReadAll(io.LimitReader(file, maxValue+1))
	return string(value), true, err
}

func (s Source) keyringItem() (service, user string) {
	slash := strings.LastIndexByte(s.Keyring, '/')
	return s.Keyring[:max(slash, 0)], s.Keyring[slash+1:]
}

// readKeyring stops waiting for a locked keyring. The library can't be
// cancelled, so its call lives on until the prompt to unlock is closed.
func (s Source) readKeyring(ctx context.Context) (string, bool, error) {
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = keyring.Get(s.keyringItem())
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", false, context.Cause(ctx)
	case err := <-done:
		if errors.Is(err, keyring.ErrNotFound) {
			return "", false, nil
		}
		return value, true, err
	}
}

// readCommand discards stderr, where a failing program may well print the value.
func (s Source) readCommand(ctx context.Context) (string, bool, error) {
	var stdout valueWriter
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	cmd.Stdout = &stdout
	cmd.WaitDelay = time.Second // a child of its own may keep the pipe open
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return string(stdout), true, err
}

// A valueWriter fails once it holds more than a value may, which breaks the pipe of an endless command.
type valueWriter []byte

func (w *valueWriter) Write(p []byte) (int, error) {
	if len(*w) > maxValue {
		return 0, io.ErrShortBuffer
	}
	*w = append(*w, p...)
	return len(p), nil
}
