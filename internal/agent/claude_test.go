package agent

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func wantAsk(t *testing.T, event io.Reader, cause string) {
	t.Helper()
	var out strings.Builder
	testbed.Check(t, Claude(t.Context(), event, &out))
	answer := gjson.Get(out.String(), "hookSpecificOutput")
	if answer.Get("permissionDecision").Str != "ask" || !strings.Contains(answer.Get("permissionDecisionReason").Str, cause) {
		t.Errorf("the answer is %q, want ask because of %q", &out, cause)
	}
}

func TestPanicAsks(t *testing.T) {
	wantAsk(t, readerFunc(func([]byte) (int, error) { panic("boom") }), "internal error, please report it: boom")
}

func TestUnreadableEventAsks(t *testing.T) {
	wantAsk(t, iotest.ErrReader(errors.New("broken pipe")), "broken pipe")
}

func TestEndlessEventAsks(t *testing.T) {
	wantAsk(t, readerFunc(func(p []byte) (int, error) { return len(p), nil }), "over the limit")
}

func TestOwnDeadlineAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, client := io.Pipe()
		defer client.Close()
		wantAsk(t, silent, "it took more than")
	})
}
