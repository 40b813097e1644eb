package watch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A keeper stays above a command and answers for it. Under Yama, only an ancestor may read what a call names.
type keeper struct {
	tracer   *tracer
	handler  Handler
	door     *door
	sequence *sequence
	// outsiders counts the privileged programs that run outside the filter.
	outsiders sync.WaitGroup
	// dir is where the command began.
	dir string
	// told holds the complaints that have been made.
	told sync.Map
	// hidden holds the processes of which the handler knows that we can't see into them.
	hidden sync.Map
	// rearranged is set once any process has changed its root or its mounts.
	rearranged atomic.Bool
}

// Keep is the main of the program that [Command.Keeper] names, and must be called from the main goroutine.
// It calls open once it is sure that the command can be watched, and returns when no watched process is left.
func Keep(open func(brief []byte) (Handler, error)) error {
	if os.Args[0] != keeperRole || unix.Gettid() != os.Getpid() {
		return errors.New("a keeper is started only by Backstay itself")
	}
	// Without us the command could change nothing, so it is the command that these should end.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	caller, err := takeLink()
	if err != nil {
		return err
	}
	k := &keeper{tracer: newTracer(), sequence: newSequence()}
	k.dir, _ = unix.Getwd() // it may have been removed
	go func() {
		defer k.tracer.quit()
		err = k.keep(caller, open)
	}()
	k.tracer.run()
	return err
}

// takeLink takes the link to the caller off standard input, and closes all else that we inherited.
func takeLink() (*link, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	inherited, err := inheritable()
	closeAll(slices.DeleteFunc(inherited, func(fd int) bool { return fd <= unix.Stderr })...)
	return newLink(fd), errors.Join(err, unix.Dup3(unix.Stdout, unix.Stdin, 0))
}

func (k *keeper) keep(caller *link, open func([]byte) (Handler, error)) error {
	var o order
	fds, err := caller.receive(&o)
	if err != nil {
		return err
	}
	command, calls, err := k.prepare(o, fds, open)
	if err != nil {
		return errors.Join(err, caller.send(reportOf(err)))
	}
	calls.start()
	attend(caller, command, o.Launch, k.handler.Ended)
	calls.wait()
	k.outsiders.Wait()
	k.handler.Close()
	return nil
}

// prepare does all that must be done before the command may run.
func (k *keeper) prepare(o order, fds []int, open func([]byte) (Handler, error)) (*launcher, *listener, error) {
	command, err := startLauncher(k.tracer, launcherRole, o.Launch.Descriptors, fds, syscall.ProcAttr{})
	closeAll(fds...)
	if err == nil {
		// The launcher has inherited the caller's folder and group, which we now leave.
		// We stay in the session, where alone a process can have the caller's terminal.
		err = errors.Join(os.Chdir("/"), unix.Setpgid(0, 0))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	fd, err := command.listener()
	if err != nil {
		return nil, nil, err
	}
	calls, err := newListener(fd, k.answer)
	if err != nil {
		return nil, nil, err
	}
	k.door = newDoor(command.pid)
	k.tracer.do(func() { _ = seize(command.pid) }) // under a debugger, the command is still better watched than not
	k.handler, err = open(o.Brief)
	return command, calls, err
}

// attend runs a program for a caller, and tells it how that began and ended.
func attend(caller *link, l *launcher, program launch, ended func() (message string)) {
	defer caller.close()
	defer l.release()
	if err := l.become(program); err != nil {
		ended()
		_ = caller.send(reportOf(err)) // here and below, the caller may have gone
		return
	}
	_ = caller.send(report{Pid: l.pid}, l.pidfd)
	exit := l.wait(caller.fd)
	exit.Message = ended()
	_ = caller.send(exit)
}
