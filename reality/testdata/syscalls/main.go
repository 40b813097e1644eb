// Syscalls makes the system calls that its arguments name, and goes on past those that fail.
// The word "thread" begins a list that runs at the same time as the others.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A caller is one thread. Its calls act on the descriptor that it opened last.
type caller struct {
	args            []string
	dir, fd, socket int
	memory          []byte
}

const (
	turns     = 9 // the descriptor on which the test says when to go on
	attribute = "user.colour"
)

var text = []byte("by a system call\n")

var openFlags = map[string]int{
	"w": unix.O_WRONLY, "rw": unix.O_RDWR, "trunc": unix.O_TRUNC, "append": unix.O_APPEND, "create": unix.O_CREAT,
	"excl": unix.O_EXCL, "nofollow": unix.O_NOFOLLOW, "path": unix.O_PATH, "tmpfile": unix.O_TMPFILE | unix.O_RDWR,
}

func main() {
	runtime.GOMAXPROCS(4)
	start, _ := unix.Open(".", unix.O_PATH, 0)
	var threads sync.WaitGroup
	for list := range strings.SplitSeq(strings.Join(os.Args[1:], "\x00"), "\x00thread\x00") {
		threads.Go(func() {
			runtime.LockOSThread()
			for c := (caller{args: strings.Split(list, "\x00"), dir: unix.AT_FDCWD, fd: -1}); len(c.args) > 0; {
				if name := c.next(); name == "home" {
					c.dir, _ = unix.AT_FDCWD, unix.Fchdir(start)
				} else if err := c.call(name); err != nil {
					fmt.Fprintln(os.Stderr, name+":", err)
				}
			}
		})
	}
	threads.Wait()
}

func (c *caller) next() (arg string) {
	if len(c.args) > 0 {
		arg, c.args = c.args[0], c.args[1:]
	}
	return arg
}

func (c *caller) flags() (flags int) {
	for name := range strings.SplitSeq(c.next(), ",") {
		flags |= openFlags[name]
	}
	return flags
}

func (c *caller) ownPath() string { return fmt.Sprint("/proc/self/fd/", c.fd) }

func (c *caller) call(name string) (err error) {
	switch name {
	case "turn":
		_, _ = unix.Write(turns, []byte{'\n'})
		_, err = unix.Read(turns, []byte{0})
	case "at":
		c.dir, err = unix.Open(c.next(), unix.O_PATH, 0)
	case "chdir":
		err = unix.Chdir(c.next())

	case "open":
		flags := c.flags()
		c.fd, err = unix.Openat(c.dir, c.next(), flags, 0o644)
	case "openat2":
		how := unix.OpenHow{Flags: uint64(c.flags())}
		if how.Flags&unix.O_CREAT != 0 {
			how.Mode = 0o644
		}
		c.fd, err = unix.Openat2(c.dir, c.next(), &how)
	case "reopen":
		c.fd, err = unix.Open(c.ownPath(), unix.O_RDWR, 0)
	case "dup":
		c.fd, err = unix.Dup(c.fd)
	case "close":
		err, c.fd = unix.Close(c.fd), -1
	case "unappend":
		_, err = unix.FcntlInt(uintptr(c.fd), unix.F_SETFL, 0)

	case "write":
		_, err = unix.Write(c.fd, text)
	case "pwrite":
		_, err = unix.Pwrite(c.fd, text[:4], 2)
	case "ftruncate":
		err = unix.Ftruncate(c.fd, 3)
	case "punch":
		err = unix.Fallocate(c.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 1, 5)
	case "map":
		c.memory, err = unix.Mmap(c.fd, 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	case "poke":
		defer func() { _ = recover() }() // the file may be empty
		debug.SetPanicOnFault(true)
		copy(c.memory, text)
	case "copy", "sendfile":
		err = c.copyFrom(c.next(), name == "copy")
	case "inherit", "pass":
		err = c.share(name == "pass")
	case "send":
		c.socket, err = c.send()
	case "receive":
		err = c.receive()
	case "third":
		c.fd, c.socket = 3, 3

	case "fchmod":
		err = unix.Fchmod(c.fd, 0o604)
	case "fsetxattr":
		err = unix.Fsetxattr(c.fd, attribute, []byte("green"), 0)
	case "truncate":
		err = unix.Truncate(c.next(), 2)
	case "chmod":
		err = unix.Fchmodat(c.dir, c.next(), 0o750, 0)
	case "lchown":
		err = unix.Fchownat(c.dir, c.next(), os.Getuid(), os.Getgid(), unix.AT_SYMLINK_NOFOLLOW)
	case "setxattr":
		err = unix.Setxattr(c.next(), attribute, fmt.Append(nil, len(os.Args)), 0)
	case "removexattr":
		err = unix.Removexattr(c.next(), attribute)

	case "rename", "noreplace", "exchange":
		flags := map[string]uint{"noreplace": unix.RENAME_NOREPLACE, "exchange": unix.RENAME_EXCHANGE}
		err = unix.Renameat2(c.dir, c.next(), c.dir, c.next(), flags[name])
	case "link":
		err = unix.Linkat(c.dir, c.next(), c.dir, c.next(), 0)
	case "linkfollow":
		err = unix.Linkat(c.dir, c.next(), c.dir, c.next(), unix.AT_SYMLINK_FOLLOW)
	case "flink":
		err = unix.Linkat(c.dir, c.ownPath(), c.dir, c.next(), unix.AT_SYMLINK_FOLLOW)
	case "symlink":
		err = unix.Symlinkat(c.next(), c.dir, c.next())
	case "unlink":
		err = unix.Unlinkat(c.dir, c.next(), 0)
	case "rmdir":
		err = unix.Unlinkat(c.dir, c.next(), unix.AT_REMOVEDIR)
	case "mkdir":
		err = unix.Mkdirat(c.dir, c.next(), 0o755)
	case "mkfifo":
		err = unix.Mkfifoat(c.dir, c.next(), 0o644)
	default:
		err = errors.New("there is no such call") // as when a pattern has matched several files
	}
	return err
}

func (c *caller) copyFrom(path string, byRange bool) error {
	from, err := unix.Openat(c.dir, path, unix.O_RDONLY, 0)
	if err == nil && byRange {
		_, err = unix.CopyFileRange(from, nil, c.fd, nil, 9, 0)
	} else if err == nil {
		_, err = unix.Sendfile(c.fd, from, nil, 9)
	}
	return err
}

// share has another process write to the descriptor, which that inherits or is sent.
func (c *caller) share(bySocket bool) error {
	fd, err := unix.Dup(c.fd)
	args := []string{"third", "write"}
	if err == nil && bySocket {
		_ = unix.Close(fd)
		fd, err = c.send()
		args = slices.Insert(args, 1, "receive")
	}
	if err != nil {
		return err
	}
	other := exec.Command("/proc/self/exe", args...)
	other.ExtraFiles = []*os.File{os.NewFile(uintptr(fd), "shared")}
	return other.Run()
}

// send returns a socket in which the descriptor waits to be received.
func (c *caller) send() (int, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	return ends[1], errors.Join(err, unix.Sendmsg(ends[0], []byte{0}, unix.UnixRights(c.fd), nil, 0))
}

func (c *caller) receive() error {
	control := make([]byte, unix.CmsgSpace(4))
	if _, _, _, _, err := unix.Recvmsg(c.socket, []byte{0}, control, unix.MSG_DONTWAIT); err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil {
		return err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err == nil {
		c.fd = fds[0]
	}
	return err
}
