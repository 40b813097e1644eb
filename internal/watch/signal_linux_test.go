package watch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

// pester sends the calling thread a signal every so often.
func pester(sig unix.Signal, every time.Duration) {
	runtime.LockOSThread()
	thread := unix.Gettid()
	go func() {
		for pause := unix.NsecToTimespec(every.Nanoseconds()); ; {
			_ = unix.Nanosleep(&pause, nil)
			_ = unix.Tgkill(os.Getpid(), thread, sig)
		}
	}()
}

// handleAsPythonDoes gives a signal a handler that lacks SA_RESTART.
func handleAsPythonDoes(sig unix.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, sig)
	d := swapDisposition(sig, nil)
	d.flags &^= restartFlag
	swapDisposition(sig, &d)
	return caught
}

func stormProgram([]string) error {
	caught := handleAsPythonDoes(unix.SIGUSR1)
	pester(unix.SIGUSR1, time.Millisecond)
	for range 2000 {
		fd, err := unix.Open("file", unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600)
		if err := errors.Join(err, unix.Close(fd), unix.Unlink("file"), unix.Mkdir("a", 0o700), unix.Rename("a", "b"), unix.Rmdir("b")); err != nil {
			return err
		}
	}
	<-caught
	return nil
}

func TestNoSignalFailsAFileCall(t *testing.T) {
	b := newBed(t)
	b.want(b.watched(`"$T" storm`), "")
}

// openProgram prints how an open for writing fails.
func openProgram(args []string) error {
	handleAsPythonDoes(unix.SIGUSR1)
	pester(unix.SIGUSR1, 20*time.Millisecond)
	_, err := unix.Open(args[0], unix.O_WRONLY, 0)
	errno, _ := errors.AsType[unix.Errno](err)
	_, err = fmt.Println(unix.ErrnoName(errno))
	return err
}

// connectProgram connects until the listener's queue is full. No signal may fail a connection until one really waits.
func connectProgram([]string) error {
	handleAsPythonDoes(unix.SIGUSR1)
	pester(unix.SIGUSR1, time.Millisecond)
	listener, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err := errors.Join(err, unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(listener, 300)); err != nil {
		return err
	}
	address, err := unix.Getsockname(listener)
	for err == nil {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err = unix.Connect(fd, address); errors.Is(err, unix.EINTR) {
			info, _ := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
			_, err = fmt.Println("under way:", info.State != unix.BPF_TCP_CLOSE)
			return err
		}
	}
	return err
}

func TestASignalEndsOnlyAConnectionThatIsUnderWay(t *testing.T) {
	b := newBed(t)
	b.want(b.watched(`"$T" connect`), "under way: true\n")
}

func TestASignalEndsTheOpenOfAFIFO(t *testing.T) {
	b := newBed(t)
	b.want(b.watched(`mkfifo fifo; "$T" open fifo`), "EINTR\n")
}

// receiveProgram waits on a socket with a timeout, while it is sent a signal that it ignores.
func receiveProgram([]string) error {
	swapDisposition(unix.SIGWINCH, &disposition{})
	swapDisposition(unix.SIGURG, &disposition{})
	pester(unix.SIGWINCH, 10*time.Millisecond)
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := unix.SetsockoptTimeval(ends[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 60}); err != nil {
		return err
	}
	time.AfterFunc(100*time.Millisecond, func() { closeAll(ends[1]) })
	_, err = unix.Read(ends[0], make([]byte, 1))
	return err
}

func TestAnIgnoredSignalFailsNoRead(t *testing.T) {
	if runtime.GOARCH == "arm64" {
		t.Skip("arm64 has overwritten the call's first argument before a tracer could have it made again")
	}
	b := newBed(t)
	b.want(b.watched(`"$T" receive`), "")
}

func TestJobControl(t *testing.T) {
	b := newBed(t)
	cmd := b.watched(`echo $$ >pid; : >begun; read line; echo $line >read`)
	cmd.SysProcAttr.Setpgid = true
	stdin, err := cmd.StdinPipe()
	testbed.Check(t, err)
	testbed.Check(t, cmd.Start())
	b.awaitBegun()
	testbed.Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGTSTP))
	testbed.Until(t, "the command has stopped", func() bool {
		return strings.Contains(b.Read("/proc/"+strings.TrimSpace(b.Read("pid"))+"/status"), "stop")
	})
	_, err = fmt.Fprintln(stdin, "typed")
	testbed.Check(t, err)
	if time.Sleep(100 * time.Millisecond); b.Exists("read") {
		t.Error("the command went on while stopped")
	}
	testbed.Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGCONT))
	testbed.Check(t, cmd.Wait())
	if got := b.Read("read"); got != "typed\n" {
		t.Errorf("it read %q", got)
	}
}
