package watch

import (
	"errors"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where the filter finds things in the kernel's seccomp_data.
const (
	numberAt = 0
	archAt   = 4
	argsAt   = 16 // eight bytes each, the low half first
)

const (
	allow   = unix.SECCOMP_RET_ALLOW
	notify  = unix.SECCOMP_RET_USER_NOTIF
	missing = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

type program = []unix.SockFilter

// filter returns the program that picks the calls to be watched.
func filter() (p program) {
	p = append(p, load(archAt))
	for _, a := range abis {
		p = append(p, when(unix.BPF_JEQ, a.arch, filterFor(a)...)...)
	}
	return append(p, answer(missing))
}

func filterFor(a abi) program {
	p := program{load(numberAt), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^uint32(x32Bit)}}
	for _, c := range calls {
		verdict := program{answer(notify)}
		if c.only != nil {
			verdict = c.only.verdict()
		}
		if number := c.numbers[a.column]; number != 0 {
			p = append(p, when(unix.BPF_JEQ, number, verdict...)...)
		}
	}
	// A ring changes files with no call that we could see. Programs take ENOSYS
	// for an old kernel, and do without. These numbers are the same everywhere.
	for _, number := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER} {
		p = append(p, when(unix.BPF_JEQ, number, answer(missing))...)
	}
	return append(p, answer(allow))
}

// A condition holds if the low half of an argument passes a test against any of some values.
type condition struct {
	arg    uint32
	test   uint16
	values []uint32
	// unless may be nil. If that holds, this does not.
	unless *condition
}

func anyOf(arg, bits uint32) *condition {
	return &condition{arg: arg, test: unix.BPF_JSET, values: []uint32{bits}}
}

func oneOf(arg uint32, values ...uint32) *condition {
	return &condition{arg: arg, test: unix.BPF_JEQ, values: values}
}

func (c *condition) but(unless *condition) *condition {
	c.unless = unless
	return c
}

func (c *condition) holds(args [6]uint64) bool {
	return (c.unless == nil || !c.unless.holds(args)) && slices.ContainsFunc(c.values, func(value uint32) bool {
		return uint32(args[c.arg]) == value || c.test == unix.BPF_JSET && uint32(args[c.arg])&value != 0
	})
}

func (c *condition) verdict() program {
	return slices.Concat(c.unless.then(allow), c.then(notify), program{answer(allow)})
}

// then returns the program that gives a verdict if one of the values passes the test.
func (c *condition) then(verdict uint32) program {
	if c == nil {
		return nil
	}
	p := program{load(argsAt + 8*c.arg)}
	for _, value := range c.values {
		p = append(p, when(c.test, value, answer(verdict))...)
	}
	return p
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(verdict uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict}
}

// when runs body if the test holds, and otherwise jumps over it, which it can for 255 instructions.
func when(test uint16, value uint32, body ...unix.SockFilter) program {
	return append(program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

// install puts the calling thread under a filter for good, and returns the listener.
func install(p program) (int, error) {
	listener, err := installFilter(p)
	if errors.Is(err, unix.EACCES) { // only root may have a filter and still gain privileges
		if err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err == nil {
			listener, err = installFilter(p)
		}
	}
	if errors.Is(err, unix.EBUSY) {
		return 0, errors.New("they are being watched already")
	}
	return listener, os.NewSyscallError("seccomp", err)
}

func installFilter(p program) (int, error) {
	// Without SPEC_ALLOW, older kernels slow a filtered process down as they would a sandbox.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	// Since Linux 5.19, a signal need not interrupt a call while its file is being saved.
	listener, err := seccomp(p, flags|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return seccomp(p, flags)
	}
	return listener, err
}

func seccomp(p program, flags uintptr) (int, error) {
	header := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
