// Package testbed drives the real binary from tests, in homes that they can ruin.
package testbed

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// binDir holds the binary. Main makes it.
var binDir string

// Prebuilt is the variable that names the binary where it can't be built, as in a sandbox.
const Prebuilt = "BACKSTAY_TEST_BINARY"

// Main runs a package's tests, and then removes the binary. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "testbed"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	// Children would inherit a signal that nohup has had ignored. One that is caught and dropped, they get as usual.
	for _, sig := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	m.Run()
}

// Binary returns the path of backstay, built once as it ships. Any account can execute it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	Check(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(Prebuilt); path != "" {
		return path, nil
	}
	if binDir == "" {
		return "", errors.New("TestMain must call testbed.Main")
	}
	// go test caches a result until something that the test itself has read changes.
	if err := filepath.WalkDir(filepath.Join(moduleRoot(), "internal"), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		return "", err
	}
	path := filepath.Join(binDir, "backstay")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := Build(filepath.Join(moduleRoot(), "cmd", "backstay"), path); err != nil {
		return "", err
	}
	return path, errors.Join(os.Chmod(binDir, 0o755), os.Chmod(path, 0o755))
})

// WithHook returns the path of a backstay that has backstay-hook beside it.
func WithHook(t testing.TB) string {
	t.Helper()
	path, err := buildPair()
	Check(t, err)
	return path
}

// Hook returns the path of backstay-hook.
func Hook(t testing.TB) string { return filepath.Join(filepath.Dir(WithHook(t)), "backstay-hook") }

var buildPair = sync.OnceValues(func() (string, error) {
	alone, err := build()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(binDir, "pair")
	path := filepath.Join(dir, "backstay")
	return path, errors.Join(Build(filepath.Join(moduleRoot(), "cmd", "backstay-hook"), filepath.Join(dir, "backstay-hook")), os.Link(alone, path))
})

// Build compiles the main package in dir to output, without cgo.
func Build(dir, output string, flags ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", output}, flags, []string{"."})...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", dir, err, out)
	}
	return nil
}

var moduleRoot = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOMOD").Output() // the build that follows says what is wrong
	return filepath.Dir(strings.TrimSpace(string(out)))
})

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Until waits for done to report true. The limit only ends a test that would hang.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	const limit = time.Minute
	for deadline := time.Now().Add(limit); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %v of waiting until %s", limit, what)
		}
	}
}

// TempDir returns a folder that other accounts can enter, and whose path is
// short enough for a socket. That of [testing.T.TempDir] is neither.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "bed")
	Check(t, err)
	t.Cleanup(func() { Check(t, removeAll(dir)) })
	Check(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	Check(t, err)
	return dir
}

// Seed makes rapid's property tests draw the same cases in every run, unless -rapid.seed asks for others.
func Seed(t testing.TB) {
	Check(t, flag.Set("rapid.nofailfile", "true")) // the seed is enough to see a failure again
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Check(t, seed.Set("1"))
	}
}

// removeAll tries again, since a daemon that a test has left behind may still be writing its last record.
func removeAll(dir string) (err error) {
	for range 50 {
		if err = os.RemoveAll(dir); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
