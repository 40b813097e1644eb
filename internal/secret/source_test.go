//go:build unix

package secret

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"
)

func TestSourceValidate(t *testing.T) {
	for _, s := range []Source{
		{}, {Command: []string{}}, {Env: "A", File: "a"}, {Env: "$A"}, {Env: "A=b"},
		{Keyring: "service"}, {Keyring: "service/"}, {Keyring: "/user"}, {Command: []string{"", "show"}},
	} {
		if _, _, err := s.Read(t.Context()); err == nil || s.Validate() == nil {
			t.Errorf("%+v is accepted", s)
		}
	}
}

func TestSourceRead(t *testing.T) {
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	t.Setenv("FULL", "hunter2")
	t.Setenv("EMPTY", "")
	keyring.MockInit()
	if err := keyring.Set("https://example.com/api", "ann", "hunter2"); err != nil {
		t.Fatal(err)
	}
	largest := strings.Repeat("x", maxValue)

	for name, c := range map[string]struct {
		source         Source
		value, problem string
	}{
		"variable":        {source: Source{Env: "FULL"}, value: "hunter2"},
		"unset variable":  {source: Source{Env: "BACKSTAY_NEVER_SET"}},
		"empty variable":  {source: Source{Env: "EMPTY"}, problem: "is empty"},
		"file":            {source: Source{File: file(" a\xff\r\n")}, value: " a\xff\r\n"},
		"largest file":    {source: Source{File: file(largest)}, value: largest},
		"too large file":  {source: Source{File: file(largest + "x")}, problem: "64 KiB"},
		"missing file":    {source: Source{File: filepath.Join(t.TempDir(), "none")}},
		"empty file":      {source: Source{File: file("")}, problem: "is empty"},
		"folder":          {source: Source{File: t.TempDir()}, problem: "not a regular file"},
		"keyring":         {source: Source{Keyring: "https://example.com/api/ann"}, value: "hunter2"},
		"missing item":    {source: Source{Keyring: "service/bob"}},
		"command":         {source: Source{Command: []string{"echo", "$FULL; *"}}, value: "$FULL; *\n"},
		"failing command": {source: Source{Command: []string{"sh", "-c", "echo hunter2; echo hunter2 >&2; exit 3"}}, problem: "exit status 3"},
		"silent command":  {source: Source{Command: []string{"true"}}, problem: "is empty"},
		"endless command": {source: Source{Command: []string{"yes", "hunter2"}}, problem: "64 KiB"},
		"missing program": {source: Source{Command: []string{"backstay-no-such-program"}}, problem: "not found"},
	} {
		value, found, err := c.source.Read(t.Context())
		if value != c.value || found != (c.value != "") || (err != nil) != (c.problem != "") {
			t.Errorf("%s: got %.20q, %t, %v", name, value, found, err)
		} else if err != nil && (!strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %q, want %q and no value", name, err, c.problem)
		}
	}
}

func TestBrokenKeyringIsNotAMissingItem(t *testing.T) {
	keyring.MockInitWithError(os.ErrPermission)
	if _, found, err := (Source{Keyring: "service/ann"}).Read(t.Context()); found || !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %t, %v", found, err)
	}
}

func TestCommandEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, found, err := (Source{Command: []string{"sleep", "3600"}}).Read(ctx); found || !errors.Is(err, context.Canceled) {
		t.Errorf("got %t, %v", found, err)
	}
}
