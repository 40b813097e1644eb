package watch

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id           uint64
		thread, _    uint32
		number, arch uint32
		_            uint64
		args         [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// A listener answers the calls that the filter picks.
type listener struct {
	fd      int
	wake    int // an eventfd that ends the serving
	handler Handler
	serving sync.WaitGroup
	// handling is read-locked while the handler runs, which may have children of its own.
	handling sync.RWMutex
}

func listen(fd int, handler Handler) (*listener, error) {
	l := &listener{fd: fd, handler: handler}
	// A kernel that knows the flag gets as far as finding that there is no such call.
	if err := l.respond(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}); !errors.Is(err, unix.ENOENT) {
		return nil, errors.New("that needs Linux 5.5")
	}
	// Since Linux 6.6 the caller can hand its processor straight to us, which is only faster.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	var err error
	if l.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, err
	}
	l.serving.Go(l.serve)
	return l, nil
}

// close waits for the calls in hand. All later ones fail.
func (l *listener) close() {
	_, _ = unix.Write(l.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // the counter has room
	l.serving.Wait()
	_ = unix.Close(l.wake)
	_ = unix.Close(l.fd)
}

// patience is how long one call may keep the others waiting.
const patience = 20 * time.Millisecond

// serve answers each call itself, as handing it on would cost more than most take.
// If one is slow, another goroutine takes over: the handler may be waiting for a
// lock whose holder is next in line.
func (l *listener) serve() {
	r := new(request)
	for {
		n, ok := l.receive()
		if !ok {
			return
		}
		l.serving.Add(1)
		relief := time.AfterFunc(patience, func() {
			defer l.serving.Done()
			l.serve()
		})
		l.answer(n, r)
		if !relief.Stop() {
			return
		}
		l.serving.Done()
	}
}

// receive waits for a call. It fails once there can be no more, or we are to stop.
func (l *listener) receive() (notification, bool) {
	for {
		fds := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}, {Fd: int32(l.wake), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		var n notification
		if fds[1].Revents != 0 || fds[0].Revents&unix.POLLHUP != 0 {
			return n, false
		}
		// It fails if a signal has taken the call back.
		if fds[0].Revents&unix.POLLIN != 0 && l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) == nil {
			return n, true
		}
	}
}

func (l *listener) answer(n notification, r *request) {
	r.thread, r.args, r.touches, r.err = int(n.thread), n.args, r.touches[:0], nil
	if n.arch != abis()[0].arch { // a 32-bit call ignores the upper half of each register
		for i := range r.args {
			r.args[i] = uint64(uint32(r.args[i]))
		}
	}
	c := findCall(n.arch, n.number)
	c.decode(r)
	// If the caller has died, what we read may be another process's.
	if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) != nil {
		return
	}
	verdict := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if err := l.handle(c, r); err != nil {
		l.handler.Refused(err)
		verdict = response{id: n.id, errno: -int32(unix.EPERM)}
	}
	_ = l.respond(verdict) // it fails only if the caller has gone
}

func (l *listener) handle(c *call, r *request) error {
	if r.err != nil {
		program, _ := os.ReadFile(r.proc() + "/comm") // the message can do without
		return fmt.Errorf("we can't see which file %s means by its %s: %w", strings.TrimSpace(string(program)), c.name, r.err)
	}
	l.handling.RLock()
	defer l.handling.RUnlock()
	for _, touch := range r.touches {
		if err := l.handler.Before(touch); err != nil {
			return err
		}
	}
	return nil
}

func (l *listener) respond(r response) error {
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
}

func (l *listener) ioctl(op uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), op, uintptr(arg)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
