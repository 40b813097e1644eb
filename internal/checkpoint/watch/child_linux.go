package watch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Child puts this process under the filter, sends the listener to its parent,
// and becomes the command. Its arguments are the socket, the program and its argv.
// It returns nil if the parent does not want the command run.
func Child(args []string) error {
	if len(args) < 3 {
		return errors.New(ChildArg + " is for `backstay watch` to run")
	}
	socket, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	unix.CloseOnExec(socket)
	runtime.LockOSThread() // the filter is this thread's, and exec ends the others
	listener, err := install()
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		return unix.Sendmsg(socket, []byte{byte(errno)}, nil, nil, 0)
	}
	if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(listener), nil, 0); err != nil {
		return err
	}
	if n, err := unix.Read(socket, make([]byte, 1)); n != 1 {
		return err
	}
	return &os.PathError{Op: "run", Path: args[1], Err: syscall.Exec(args[1], args[2:], os.Environ())}
}

// spawn starts the child, and returns our end of its socket.
func spawn(c Command) (child *os.Process, socket int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	defer unix.Close(ends[1])
	// It is inherited where it lies, so as not to displace a descriptor that is meant for the command.
	if _, err = unix.FcntlInt(uintptr(ends[1]), unix.F_SETFD, 0); err == nil {
		argv := append([]string{"backstay", ChildArg, strconv.Itoa(ends[1]), c.Path}, c.Argv...)
		child, err = os.StartProcess("/proc/self/exe", argv, &os.ProcAttr{Env: c.Env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	}
	if err != nil {
		_ = unix.Close(ends[0])
	}
	return child, ends[0], err
}

// receiveListener returns what the child sends.
func receiveListener(socket int) (int, error) {
	status, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, status, control, unix.MSG_CMSG_CLOEXEC)
	switch errno := unix.Errno(status[0]); {
	case errno == unix.EBUSY:
		return 0, errors.New("they are being watched already")
	case errno != 0:
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size]) // then there are none
	if len(messages) == 0 {
		return 0, cmp.Or(err, errors.New("the filter was not installed"))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return fds[0], nil
}
