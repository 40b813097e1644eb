//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

const (
	adminBearer = "the-admin-bearer"
	// No rollback brings a namespace back. A restart needs one, and none can be derived for it.
	dropNamespace = "kubectl delete namespace shop"
	restartApp    = "systemctl restart app"
	stopApp       = "systemctl stop app"
	checkApp      = "systemctl is-active app"
)

// A site is a home in which the programs that change systems are stand-ins.
// It is a workstation until a broker is started in it.
type site struct {
	*testbed.Home
	t      testing.TB
	state  string               // the folder of its ledger
	attrs  *syscall.SysProcAttr // of the commands that it runs
	broker *exec.Cmd
	// wrapper, if set, is a program with its options, which then starts those commands.
	wrapper []string
}

// standIn logs its call, and then does what [site.on] has set for its first argument.
const standIn = `#!/bin/sh
echo "${0##*/} $*" >>%[1]s/calls
does="%[1]s/does/${0##*/} $1"
if [ -f "$does" ]; then . "$does"; fi
`

func newSite(t testing.TB) *site { return siteIn(t, testbed.NewHome(t)) }

func siteIn(t testing.TB, home *testbed.Home) *site {
	s := &site{Home: home, t: t}
	s.state = s.Path("~/state/backstay")
	for name := range strings.FieldsSeq("systemctl kubectl sysctl crontab iptables docker aws") {
		s.Write("~/bin/"+name, fmt.Sprintf(standIn, s.Dir))
	}
	testbed.Check(t, os.Chmod(s.Write("~/calls", ""), 0o666))
	s.Write("~/.config/backstay/excluded", "~/calls\n") // the stand-ins' notes are no part of a command's work
	path := []string{s.Path("~/first"), s.Path("~/bin"), filepath.Dir(testbed.Binary(t)), os.Getenv("PATH")}
	s.Env = append(s.Env, "XDG_STATE_HOME="+s.Path("~/state"), "PATH="+strings.Join(path, ":"))
	t.Cleanup(s.stopTimer)
	return s
}

// inBothPostures runs a test on a workstation, and through a broker.
func inBothPostures(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("workstation", func(t *testing.T) { t.Parallel(); test(t, newSite(t)) })
	t.Run("broker", func(t *testing.T) { t.Parallel(); test(t, newBroker(t)) })
}

// newBroker returns a site whose broker runs commands under the test's own account.
func newBroker(t testing.TB, flags ...string) *site {
	s := newSite(t)
	s.serve(append(flags, "--same-user")...)
	return s
}

func (s *site) socket() string { return s.Path("~/run/broker.sock") }

// serve starts a broker, through which the site's commands then go.
func (s *site) serve(flags ...string) {
	s.state = s.Path("~/run/ledger")
	s.Env = append(s.Env, "BACKSTAY_SOCKET="+s.socket())
	s.Write("~/broker.log", "")
	s.broker = s.operator().command(append([]string{"server", "start", "--gate", "consequence", "--socket", s.socket(), "--state-dir", s.state}, flags...)...)
	s.restart()
}

// restart starts the broker as it was last started, and waits for it to answer.
func (s *site) restart() {
	s.t.Helper()
	log, err := os.OpenFile(s.Path("~/broker.log"), os.O_WRONLY|os.O_APPEND, 0)
	testbed.Check(s.t, err)
	defer log.Close()
	last := s.broker
	broker := &exec.Cmd{Path: last.Path, Args: last.Args, Env: last.Env, SysProcAttr: last.SysProcAttr, Dir: "/", Stderr: log}
	testbed.Check(s.t, broker.Start())
	s.broker = broker
	s.t.Cleanup(func() {
		_, _ = broker.Process.Kill(), broker.Wait() // the test may have stopped it
		if s.t.Failed() && broker == s.broker {
			s.t.Log(s.Read("~/broker.log"))
		}
	})
	testbed.Until(s.t, "the broker answers", func() bool {
		status, _ := ask(s.socket(), "GET /healthz", "")
		return status == http.StatusOK
	})
}

// stop signals the broker, and waits for it to end.
func (s *site) stop(signal os.Signal) {
	testbed.Check(s.t, s.broker.Process.Signal(signal))
	if err := s.broker.Wait(); signal != os.Kill {
		testbed.Check(s.t, err)
	}
}

// ask sends a request such as "GET /healthz" to a socket or a port. The status is 0 if nothing answers.
func ask(socket, request, body string) (status int, answer string) {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial(map[bool]string{true: "unix", false: "tcp"}[filepath.IsAbs(socket)], socket)
	}}
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, "http://backstay"+path, strings.NewReader(body)) // the tests' own are well formed
	response, err := transport.RoundTrip(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the test sees what is missing
	return response.StatusCode, string(text)
}

// timers returns the process ID of each timer that has run here.
func (s *site) timers() (pids []int) {
	log, _ := os.ReadFile(s.state + "/daemon.log") // there is none before the first
	for _, pid := range gjson.GetBytes(log, "..#.pid").Array() {
		pids = append(pids, int(pid.Int()))
	}
	return pids
}

func (s *site) timerRuns() bool {
	if len(s.timers()) == 0 {
		return false
	}
	lock := flock.New(s.state + "/daemon.lock")
	defer lock.Close()
	free, err := lock.TryLock()
	testbed.Check(s.t, err)
	return !free
}

// stopTimer also kills one that a hook has asked for, and that starts meanwhile.
func (s *site) stopTimer() {
	testbed.Until(s.t, "the timer is dead", func() bool {
		runs := s.timerRuns()
		if pids := s.timers(); runs {
			_ = syscall.Kill(pids[len(pids)-1], syscall.SIGKILL) // it may be leaving by itself
		}
		return !runs
	})
}

// with returns the site as seen with more variables set.
func (s *site) with(env ...string) *site {
	other, home := *s, *s.Home
	other.Home, home.Env = &home, slices.Concat(s.Env, env)
	return &other
}

// apart returns the site with each command in a process group of its own, as one must be that a test stops.
// If the tests' group is its session's first, the kernel hangs up its stopped processes when another test's watched command ends.
func (s *site) apart() *site {
	other := *s
	other.attrs = &syscall.SysProcAttr{Setpgid: true}
	return &other
}

func (s *site) operator() *site { return s.with("BACKSTAY_ADMIN_TOKEN=" + adminBearer) }

// on sets the shell code that a stand-in runs for calls that start with the same two words.
func (s *site) on(call, code string) {
	s.Write("~/does/"+strings.Join(strings.Fields(call)[:2], " "), code+"\n")
}

// block makes a stand-in wait until it is released.
func (s *site) block(call string) (release func()) {
	path := s.Path("~/" + strings.ReplaceAll(call, " ", "-"))
	testbed.Check(s.t, syscall.Mkfifo(path, 0o644))
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	testbed.Check(s.t, err)
	s.on(call, "echo before; read _ 2>/dev/null <"+path+"; echo after")
	release = func() { _, _ = os.Remove(path), fifo.Close() } // it may be called twice
	s.t.Cleanup(release)
	return release
}

func (s *site) calls(call string) int {
	return len(slices.DeleteFunc(strings.Split(s.Read("~/calls"), "\n"), func(line string) bool { return line != call }))
}

func (s *site) wantCalls(call string, want int) {
	s.t.Helper()
	if got := s.calls(call); got != want {
		s.t.Fatalf("%s ran %d times, want %d; the calls were:\n%s", call, got, want, s.Read("~/calls"))
	}
}

func (s *site) awaitCall(call string) {
	s.t.Helper()
	testbed.Until(s.t, call+" runs", func() bool { return s.calls(call) > 0 })
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := s.Command("backstay", args...)
	if s.wrapper != nil {
		cmd = s.Command(s.wrapper[0], slices.Concat(s.wrapper[1:], cmd.Args)...)
	}
	cmd.SysProcAttr = s.attrs
	return cmd
}

// exits runs backstay, which must exit with code.
func (s *site) exits(code int, args ...string) reply {
	s.t.Helper()
	return s.fed(nil, code, args...)
}

// fed is exits with an input.
func (s *site) fed(stdin io.Reader, code int, args ...string) reply {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.Stdin = stdin
	return reply{s.t, args, testbed.Run(s.t, cmd)}.exited(code)
}

// hold returns the handle of a line that must be held.
func (s *site) hold(line string, flags ...string) string {
	s.t.Helper()
	return s.exits(127, append([]string{"run", "--json", "-c", line}, flags...)...).has("status", "held").handle()
}

func (s *site) approve(handle string) string {
	s.t.Helper()
	s.operator().exits(0, "access", "approve", handle, "--once")
	return handle
}

// provisional returns the handle of a line that must run inside an envelope.
func (s *site) provisional(line, revert string, flags ...string) string {
	s.t.Helper()
	return s.exits(0, append([]string{"run", "--json", "--revert", revert, "-c", line}, flags...)...).has("status", "provisional").handle()
}

// show returns a hold or a provisional.
func (s *site) show(handle string) reply {
	s.t.Helper()
	if strings.HasPrefix(handle, "p-") {
		return s.exits(0, "provisionals", "--json", handle)
	}
	return s.exits(0, "approval", "show", "--json", handle)
}

// settled returns a hold or a provisional once nothing more will happen to it by itself.
func (s *site) settled(handle string) (r reply) {
	s.t.Helper()
	testbed.Until(s.t, handle+" settles", func() bool {
		r = s.show(handle)
		return !slices.Contains([]string{"running", "starting", "armed", "checking", "reverting"}, r.get("state"))
	})
	return r
}

// A reply is how a backstay command ended.
type reply struct {
	t    testing.TB
	args []string
	testbed.Result
}

func (r reply) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("backstay %.200q: %s\n%.3000s%.3000s", r.args, fmt.Sprintf(format, args...), r.Stdout, r.Stderr)
}

func (r reply) exited(code int) reply {
	r.t.Helper()
	if r.Code != code {
		r.fail("it exited %d, want %d", r.Code, code)
	}
	return r
}

func (r reply) get(path string) string { return gjson.Get(r.Stdout, path).String() }

// has checks its JSON against pairs of a path and a value.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := r.get(pair[0]); got != pair[1] {
			r.fail("%s is %.200q, want %.200q", pair[0], got, pair[1])
		}
	}
	return r
}

// says checks that what it printed matches each pattern.
func (r reply) says(patterns ...string) reply {
	r.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.Stdout + r.Stderr) {
			r.fail("nothing matches %q", pattern)
		}
	}
	return r
}

var handlePattern = regexp.MustCompile(`\b[hp]-[a-z2-9]{6}\b`)

func (r reply) handle() string {
	r.t.Helper()
	return handlePattern.FindString(r.says(handlePattern.String()).Stdout + r.Stderr)
}

// A client is a backstay command in the background.
type client struct {
	*exec.Cmd
	site   *site
	stdin  io.WriteCloser
	output string // the file of both its streams
}

// start starts backstay with an input that stays open.
func (s *site) start(args ...string) *client {
	output, err := os.CreateTemp(s.Dir, "output")
	testbed.Check(s.t, err)
	defer output.Close()
	c := &client{Cmd: s.command(args...), site: s, output: output.Name()}
	c.Stdout, c.Stderr = output, output
	c.stdin, err = c.StdinPipe()
	testbed.Check(s.t, err)
	testbed.Check(s.t, c.Start())
	return c
}

// waiter starts a run that waits for approval to drop the namespace, and returns it with its hold.
func (s *site) waiter() (*client, string) { return s.waiterOn(dropNamespace) }

func (s *site) waiterOn(line string) (*client, string) {
	c := s.start("run", "--wait-approval", "-c", line)
	testbed.Check(s.t, c.stdin.Close())
	return c, c.awaitOutput("waiting for a decision").handle()
}

func (c *client) soFar() reply {
	return reply{c.site.t, c.Args[1:], testbed.Result{Stdout: c.site.Read(c.output), Code: c.ProcessState.ExitCode()}}
}

func (c *client) awaitOutput(text string) reply {
	c.site.t.Helper()
	testbed.Until(c.site.t, "it prints "+text, func() bool { return strings.Contains(c.soFar().Stdout, text) })
	return c.soFar()
}

func (c *client) ends(code int) reply {
	c.site.t.Helper()
	_ = c.Wait() // the state says all
	return c.soFar().exited(code)
}

func (c *client) kill() {
	testbed.Check(c.site.t, c.Process.Kill())
	c.ends(-1)
}

// atOnce runs a command many times side by side, and counts its exit codes.
func (s *site) atOnce(count int, args ...string) map[int]int {
	clients, codes := make([]*client, count), map[int]int{}
	for i := range clients {
		clients[i] = s.start(args...)
	}
	for _, c := range clients {
		_ = c.Wait() // the state says all
		codes[c.ProcessState.ExitCode()]++
	}
	return codes
}
