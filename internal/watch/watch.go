// Package watch runs a command so that each system call by which it, or any
// descendant, would change a file or reach a local server waits until a [Handler] has seen it.
//
// It uses seccomp's user notification, and lets the kernel carry the call out
// afterwards. A program that rewrites the call's arguments in between is not caught:
// this is a net for accidents, not a sandbox.
//
// Three processes take part. The caller of [Start] starts a keeper, which stays
// above the command and answers the calls for as long as any descendant lives.
// The keeper starts a launcher, which takes on the filter and becomes the command.
// Where a descendant executes a set-user-ID program, a stand-in takes its place,
// and the keeper runs the program outside the filter.
package watch

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrUnavailable is returned where system calls can't be watched. The command has not run.
var ErrUnavailable = errors.New("system calls can't be watched here")

// An Op is a set of things that a call may do to a path.
type Op uint8

// The ops. Each does nothing to a path of a kind that it doesn't mention.
const (
	Create  Op = 1 << iota // makes it, if it is missing
	Write                  // lets a file's content be changed
	Alter                  // changes its mode, owner or extended attributes
	Unlink                 // removes it, unless it is a folder
	Rmdir                  // removes it, if it is an empty folder
	Replace                // puts something else in its place
	Move                   // takes it elsewhere, with all that is below it
	Append                 // lets a file be added to
)

// OnlyRemoves reports whether a call can do nothing but take a name away.
func (o Op) OnlyRemoves() bool { return o&^(Unlink|Rmdir) == 0 }

// OnlyAppends reports whether a call can do nothing but make a file, or add to one.
func (o Op) OnlyAppends() bool { return o&^Create == Append }

// OpenFlags returns those of a process's descriptor. One that is not open has the flags of one that only reads.
func OpenFlags(pid, descriptor int) (flags int) {
	info, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/fdinfo/", descriptor))
	_, rest, _ := strings.Cut(string(info), "flags:")
	_, _ = fmt.Sscanf(rest, "%o", &flags)
	return flags
}

// A Touch is what a call is about to do to one path. The path is absolute, and passes through no symlink.
// A file that has lost the name by which it was opened, but has others, goes by that descriptor's link in /proc.
type Touch struct {
	Path string
	Op   Op
	// To is where a Move takes it, or the new name that a Write gives it as a hard link.
	To string
	// From is what a rename brings to it.
	From string
	// Opens says that the call opens the file for writing.
	Opens bool
	// Pid is the thread that makes the call.
	Pid int
}

// Links reports whether the call gives the file one more name.
func (t Touch) Links() bool { return t.Op == Write && t.To != "" }

// An Exec is a program that a watched process is about to become.
type Exec struct {
	// These are absolute, and pass through no symlink. If Dir can't be told, it is where the command began.
	Program, Dir string
	// Argv reads the arguments. It works only until [Handler.Executing] returns.
	Argv func() []string
	// Privileged says that what the program does will not be seen: it is to run outside the filter, as sudo must.
	// It is also set, at its first call, for a process that hides its memory. Program is then only a name.
	Privileged bool
	// Pid is the thread that makes the call.
	Pid int
}

// A Connection is one that a watched program is about to make to this machine.
type Connection struct {
	// Address is "host:port" or a Unix socket's path.
	Address string
	// Pid is the thread that makes the call, and Descriptor is its socket.
	Pid, Descriptor int
}

// A Handler decides on the calls of a watched command. It lives in the keeper,
// is called from several goroutines, and may have children, which are not watched.
type Handler interface {
	// Before is called while the call waits, and may take long. An error makes the call fail with
	// EPERM, or with ENOSPC or ECONNREFUSED if it is that, and is told once on the caller's standard error.
	Before(Touch) error
	// Executing is called before each exec of a file that exists. An error is treated as Before's is.
	Executing(Exec) error
	// Connecting is called before each connection to this machine. An error is treated as Before's is.
	Connecting(Connection) error
	// Ended is called when the command itself has ended. Its descendants may go on.
	Ended() (message string)
	// Close is called last, when no watched process is left.
	Close()
}

// A Command is a program to watch. It inherits all that is not set here, as any child of ours would.
type Command struct {
	Program   string
	Argv, Env []string
	Dir       string
	// A stream that is nil is the null device.
	Stdin, Stdout, Stderr *os.File
	// Keeper is the argv of a program that calls [Keep]. It gets our environment, and KeeperEnv.
	Keeper, KeeperEnv []string
	// Brief is handed to Keep's function.
	Brief []byte
}

// An Exit is how a command ended.
type Exit struct {
	// Code is as a shell would give it: 128 plus the signal, if one ended it.
	Code     int
	Signaled bool
	// Message is what [Handler.Ended] returned, or says that the keeper was lost.
	Message string
}
