package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"backstay/internal/examine"
	"backstay/internal/gate"
	"backstay/internal/queue"
)

const (
	notifyTimeout = 10 * time.Second
	notifyBacklog = 256
)

// A notifier tells the operator's command of events, one at a time and in
// order. Nothing waits for it, and nothing depends on how it goes.
type notifier struct {
	command string
	log     *slog.Logger
	queue   chan queue.Event
	done    chan struct{}

	mu      sync.Mutex
	closed  bool
	conduct conduct
}

func newNotifier(command string, log *slog.Logger) *notifier {
	n := &notifier{command: command, log: log, queue: make(chan queue.Event, notifyBacklog), done: make(chan struct{}), conduct: conduct{}}
	go func() {
		defer close(n.done)
		for e := range n.queue {
			if err := n.send(e); err != nil {
				log.Warn("the notify command failed", "event", e.Name, "error", err)
			}
		}
	}()
	return n
}

func (n *notifier) observe(e queue.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, e := range append([]queue.Event{e}, n.conduct.note(e)...) {
		n.enqueue(e)
	}
}

func (n *notifier) enqueue(e queue.Event) {
	// These are routine, or are followed at once by an event that says more.
	quiet := []string{"decision", gate.NotOperator, "hold.resumed", "provisional.started", "provisional.checking", "provisional.reverting"}
	if n.command == "" || n.closed || slices.Contains(quiet, e.Name) {
		return
	}
	select {
	case n.queue <- e:
	default:
		n.log.Warn("dropped a notification, as the notify command is too far behind", "event", e.Name, "handle", e.Handle)
	}
}

func (n *notifier) send(e queue.Event) error {
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	argv := examine.Request{Line: n.command, Env: os.Environ()}.Command()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = bytes.NewReader(append(text, '\n')), time.Second, detached(nil)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "BACKSTAY_") })
	cmd.Cancel = func() error { return signalGroup(cmd.Process.Pid, os.Kill) }
	return cmd.Run()
}

// close gives the events that are queued one timeout's chance to go out.
func (n *notifier) close() {
	n.mu.Lock()
	n.closed = true
	close(n.queue)
	n.mu.Unlock()
	select {
	case <-n.done:
	case <-time.After(notifyTimeout):
	}
}
