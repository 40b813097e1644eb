//go:build peers && linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A tracer stops a program before each of its durable steps: the system calls, on any of its
// threads, that change what is on a disk or in a database. The programs that it starts are not traced.
type tracer struct {
	cmd *exec.Cmd
	// before is called while the step waits.
	before func(step string)
}

// run runs the program until it, and all that share its output, have ended. It returns that output.
func (tr tracer) run() (output string, status unix.WaitStatus, err error) {
	runtime.LockOSThread() // only the thread that started a tracee can steer it
	defer runtime.UnlockOSThread()
	r, w, err := os.Pipe()
	if err != nil {
		return "", 0, err
	}
	defer r.Close()
	printed := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(r) // the test sees what is missing
		printed <- text
	}()
	tr.cmd.Stdout, tr.cmd.Stderr, tr.cmd.SysProcAttr = w, w, &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := errors.Join(tr.cmd.Start(), w.Close()); err != nil {
		return "", 0, err
	}
	defer tr.cmd.Process.Release() //nolint:errcheck // it has ended
	if status, err = tr.follow(tr.cmd.Process.Pid); err != nil {
		return "", 0, err
	}
	return string(<-printed), status, nil
}

func (tr tracer) follow(pid int) (status unix.WaitStatus, err error) {
	const atCall = unix.SIGTRAP | 0x80
	last := ""
	for first := true; ; first = false {
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		for errors.Is(err, unix.EINTR) {
			thread, err = unix.Wait4(-pid, &status, unix.WALL, nil)
		}
		if err == nil && first {
			err = unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL)
		}
		if err != nil || thread == pid && !status.Stopped() {
			return status, err
		}
		signal := status.StopSignal()
		if signal == atCall {
			if step := stepOf(thread); step != "" {
				if step != last || !sqliteWrite.MatchString(step) {
					tr.before(step)
				}
				last = step
			}
		}
		if signal == atCall || signal == unix.SIGTRAP || signal == unix.SIGSTOP { // those are the tracing's own
			signal = 0
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // it may have ended
	}
}

// A run of these to one file is one step, since SQLite takes all of them or none.
var sqliteWrite = regexp.MustCompile(`^write to .*\.(db|sqlite3)(-wal|-shm|-journal)?$`)

var durableCalls = map[uint64]string{
	unix.SYS_OPENAT: "create", unix.SYS_WRITE: "write", unix.SYS_PWRITE64: "write", unix.SYS_COPY_FILE_RANGE: "copy",
	unix.SYS_FSYNC: "sync", unix.SYS_FDATASYNC: "sync", unix.SYS_FTRUNCATE: "truncate", unix.SYS_FALLOCATE: "allocate",
	unix.SYS_RENAMEAT: "rename", unix.SYS_RENAMEAT2: "rename", unix.SYS_UNLINKAT: "unlink", unix.SYS_MKDIRAT: "mkdir",
	unix.SYS_LINKAT: "link", unix.SYS_SYMLINKAT: "symlink", unix.SYS_UTIMENSAT: "touch",
	unix.SYS_FCHMOD: "chmod", unix.SYS_FCHMODAT: "chmod", unix.SYS_FCHMODAT2: "chmod", unix.SYS_FCHOWNAT: "chown",
}

// stepOf names the durable step that a stopped thread is about to take, if it is about to take one.
func stepOf(thread int) string {
	var info struct { // the start of struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 || info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return ""
	}
	name := durableCalls[info.number]
	switch name {
	case "create":
		if info.args[2]&(unix.O_CREAT|unix.O_TRUNC) == 0 {
			return ""
		}
	case "write":
		descriptor := fmt.Sprintf("/proc/%d/fd/%d", thread, info.args[0])
		path, _ := os.Readlink(descriptor) // then the stat fails too
		name += " to " + path
		file, err := os.Stat(descriptor)
		if err == nil && file.Mode().Type() == os.ModeSocket {
			return statementAt(thread, info.args[1], info.args[2])
		} else if err != nil || !file.Mode().IsRegular() || !filepath.IsAbs(path) {
			return ""
		}
	}
	return name
}

var changingStatement = regexp.MustCompile(`(COMMIT|EXEC\r|(CREATE|ALTER|DROP|RENAME) [A-Z]+ |INSERT INTO|DELETE FROM|FROM STDIN)`)

// statementAt names the first that changes a database, in what a thread is about to send.
func statementAt(thread int, address, size uint64) string {
	text := make([]byte, min(size, 4096))
	_, _ = unix.PtracePeekData(thread, uintptr(address), text) // it may have been killed
	return string(changingStatement.Find(text))
}
