package watch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// A Process is a command that is being watched.
type Process struct {
	child    *os.Process
	listener *listener
	linger   time.Duration
	// exit is nil until the command has ended.
	exit *Exit
}

// Start runs a command under the filter. Until Wait returns, this process
// adopts orphans, and may start no children except within [Handler.Before].
func Start(c Command, handler Handler) (*Process, error) {
	child, socket, err := spawn(c)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer unix.Close(socket)
	l, err := attach(child, socket, handler)
	if err != nil {
		_ = child.Kill() // it may have exited by itself
		_, _ = child.Wait()
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	// An orphan must stay our descendant, or Yama would keep us from reading its memory.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // any kernel that got this far has it
	_, _ = unix.Write(socket, []byte{1})                    // if the child has died, Wait says how
	return &Process{child: child, listener: l, linger: c.Linger}, nil
}

func attach(child *os.Process, socket int, handler Handler) (l *listener, err error) {
	fd, err := receiveListener(socket)
	if err != nil {
		return nil, err
	}
	probe := request{thread: child.Pid}
	if probe.text(0); probe.place("root") == "" || probe.err != nil {
		err = fmt.Errorf("we may not look into our own children: %w", cmp.Or(probe.err, os.ErrNotExist))
	} else {
		l, err = listen(fd, handler)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return l, err
}

// Signal signals the command, if it still runs.
func (p *Process) Signal(sig os.Signal) { _ = p.child.Signal(sig) }

// Wait waits for the command, then for its descendants as long as they may linger.
func (p *Process) Wait() Exit {
	defer p.listener.close()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	defer signal.Stop(ended)
	var deadline <-chan time.Time
	for {
		var retry <-chan time.Time
		switch alone, looked := p.reap(); {
		case alone && p.exit != nil:
			return *p.exit
		case !looked:
			retry = time.After(patience)
		}
		if p.exit != nil && deadline == nil {
			deadline = time.After(p.linger)
		}
		select {
		case <-ended:
		case <-retry:
		case <-deadline:
			return Exit{Code: p.exit.Code, Abandoned: true}
		}
	}
}

// reap collects the children that have ended, and reports whether none is left.
// While the handler runs it looks only at the command, so as not to take one of the handler's.
func (p *Process) reap() (alone, looked bool) {
	which := p.child.Pid
	if looked = p.listener.handling.TryLock(); looked {
		defer p.listener.handling.Unlock()
		which = -1
	}
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(which, &status, unix.WNOHANG, nil); {
		case pid <= 0:
			return looked && errors.Is(err, unix.ECHILD), looked
		case pid != p.child.Pid || p.exit != nil:
		case status.Signaled():
			p.exit = &Exit{Code: 128 + int(status.Signal())}
		default:
			p.exit = &Exit{Code: status.ExitStatus()}
		}
	}
}
