package testbed

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// KeepBusy has a database's client run a statement again and again. Stop fails the test if the client has failed.
func KeepBusy(t testing.TB, client *exec.Cmd, statement string) (stop func()) {
	var complaint strings.Builder
	client.Stderr = &complaint
	input, err := client.StdinPipe()
	Check(t, err)
	Check(t, client.Start())
	go func() {
		for _, err := io.WriteString(input, statement); err == nil; _, err = io.WriteString(input, statement) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return func() {
		t.Helper()
		_ = input.Close() // which ends both
		if err := client.Wait(); err != nil || complaint.Len() > 0 {
			t.Errorf("the busy client failed: %v: %s", err, &complaint)
		}
	}
}
