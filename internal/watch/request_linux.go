package watch

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// A request is one waiting call, as it is being decoded.
type request struct {
	thread int
	args   [6]uint64
	// wordSize is that of the caller's pointers.
	wordSize int
	// rearranged is set if the caller's root and mounts may differ from ours.
	rearranged bool

	intent  intent
	touches []Touch
	// redirects is set if the call changes what other paths mean.
	redirects bool
	exec      *execution
	// opened is set by an open of any kind.
	opened *name
	// socket and address are set by a connect.
	socket  int
	address string
	// err is set if we could not look into the caller, and so can't tell what it would change.
	err    error
	buffer [unix.PathMax]byte
}

// reset makes r ready for another call.
func (r *request) reset(thread int, arch uint32, args [6]uint64, rearranged bool) {
	r.thread, r.args, r.wordSize, r.rearranged = thread, args, 8, rearranged
	r.intent, r.touches, r.exec, r.opened, r.address, r.err = touching, r.touches[:0], nil, nil, "", nil
	r.redirects = false
	if arch != abis[0].arch { // a 32-bit call ignores the upper half of each register
		r.wordSize = 4
		for i := range r.args {
			r.args[i] = uint64(uint32(r.args[i]))
		}
	}
}

// A name is a path as a call gives it.
type name struct {
	dir  int32 // the descriptor that it starts from
	path string
	// follow says that a symlink at its end is followed.
	follow bool
	// mayBeEmpty says that an empty path means the descriptor itself.
	mayBeEmpty bool
	// inRoot says that the descriptor stands for the root too.
	inRoot bool
}

func (n name) followed() name {
	n.follow = true
	return n
}

// mustBeFolder reports whether a call fails if it finds a file by this name.
func (n name) mustBeFolder() bool {
	return strings.HasSuffix(n.path, "/") || strings.HasSuffix(n.path, "/.")
}

// name reads a name from the arguments at these positions.
func (r *request) name(dirArg, pathArg int) name {
	n := name{dir: unix.AT_FDCWD, mayBeEmpty: pathArg == noPath}
	if dirArg != cwd {
		n.dir = int32(r.args[dirArg])
	}
	if pathArg != noPath {
		n.path = r.text(r.args[pathArg])
	}
	return n
}

// text returns a string from the caller's memory, or "" if the kernel will refuse it too.
func (r *request) text(address uint64) string {
	const usual = 256
	for _, size := range [...]int{usual, len(r.buffer)} {
		data := r.buffer[:r.read(address, r.buffer[:size])]
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return string(data[:end])
		}
	}
	return ""
}

// read copies the caller's memory as far as it is mapped.
func (r *request) read(address uint64, into []byte) int {
	local := []unix.Iovec{{Base: &into[0]}}
	local[0].SetLen(len(into))
	n, err := unix.ProcessVMReadv(r.thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err != nil && !errors.Is(err, unix.EFAULT) {
		r.err = err
	}
	return max(n, 0)
}

func (r *request) touch(op Op, n name) {
	if op == Unlink && n.mustBeFolder() {
		return
	}
	n.follow = n.follow || op == Alter && strings.HasSuffix(n.path, "/") // as the kernel does
	path := r.resolve(n)
	if path != "" {
		r.touches = append(r.touches, Touch{Path: path, Op: op})
	}
	r.redirects = path == "" || op == Unlink && leadsElsewhere(path)
}

func (r *request) proc() string { return procOf(r.thread) }
