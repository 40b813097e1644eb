//go:build unix

package main

import (
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/api"
	"backstay/internal/hub/hubapi"
	"backstay/internal/testbed"
	"backstay/internal/testbed/oidctest"
)

// A hubProcess is a running `backstay hub start`.
type hubProcess struct {
	*client
	address, url string
}

func (s *site) startHub(flags ...string) hubProcess {
	c := s.start(append([]string{"hub", "start", "--listen", "127.0.0.1:0"}, flags...)...)
	s.t.Cleanup(func() {
		if _, _ = c.Process.Kill(), c.Wait(); s.t.Failed() { // the test may have stopped it
			log := c.soFar().Stdout
			s.t.Log(log[max(len(log)-4000, 0):])
		}
	})
	listening := gjson.Get(c.awaitOutput(`"listening"`).Stdout, `..#(msg=="listening")`)
	return hubProcess{c, listening.Get("address").Str, listening.Get("url").Str}
}

func (s *site) invitation(hub, machine string) string {
	return s.exits(0, "hub", "invite", machine, "--hub", hub).Stdout
}

// awaitAt waits until a hub shows a hold or a provisional in a state.
func (s *site) awaitAt(hub, handle, state string) (r reply) {
	s.t.Helper()
	args := []string{"access", "show", handle, "--json", "--hub", hub}
	if strings.HasPrefix(handle, "p-") {
		args = append([]string{"provisionals"}, args[2:]...)
	}
	testbed.Until(s.t, handle+" is "+state+" at the hub", func() bool {
		r = reply{s.t, args, testbed.Run(s.t, s.command(args...))}
		return r.get("state") == state
	})
	return r
}

// answers gives an answer at a hub. On a busy machine, that may still be queued when the command ends.
func (s *site) answers(args ...string) {
	s.t.Helper()
	if r := (reply{s.t, args, testbed.Run(s.t, s.command(args...))}); r.Code != api.ExitHeld {
		r.exited(0)
	}
}

// A balancer passes each connection on to any of its targets.
type balancer struct {
	url string

	mu      sync.Mutex
	targets []string
	open    []net.Conn
}

func newBalancer(t testing.TB) *balancer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Check(t, err)
	b := &balancer{url: "http://" + listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); b.cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go b.pass(client)
		}
	}()
	return b
}

func (b *balancer) pass(client net.Conn) {
	defer client.Close()
	b.mu.Lock()
	targets := b.targets
	b.open = append(b.open, client)
	if b.mu.Unlock(); targets == nil {
		return
	}
	if server, err := net.Dial("tcp", targets[rand.N(len(targets))]); err == nil {
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		_, _ = io.Copy(client, server)
	}
}

func (b *balancer) route(targets ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.targets = targets
}

// cut drops every connection, and takes no more until it is given targets again.
func (b *balancer) cut() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conn := range b.open {
		_ = conn.Close()
	}
	b.targets, b.open = nil, nil
}

func TestAHubWithNoSetUp(t *testing.T) {
	t.Parallel()
	server, laptop, front := newSite(t), newSite(t), newBalancer(t)
	hub := server.startHub()
	front.route(hub.address)
	former := server.with("BACKSTAY_ADMIN_TOKEN=" + server.exits(0, "hub", "bearer").Stdout)
	bearer := strings.TrimSpace(server.exits(0, "hub", "bearer").Stdout)
	admin := server.with("BACKSTAY_ADMIN_TOKEN=" + bearer)
	former.exits(126, "hub", "machines", "--hub", front.url)
	server.with("BACKSTAY_ADMIN_TOKEN="+server.Read(server.state+"/hub/admin.digest")).exits(126, "hub", "machines", "--hub", front.url)
	wantAnswer(t, hookBefore(server.Home, "backstay hub bearer"), "deny", "only the user")
	server.exits(125, "hub", "start", "--config", server.Write("~/hub.yaml", "notify: [{kind: slack, url_file: "+server.Path("~/absent")+"}]")).says("slack .*absent")
	if journal, err := os.Stat(server.state + "/hub/hub.db-wal"); err != nil || journal.Mode().Perm() != 0o600 {
		t.Fatalf("the database's journal is %v: %v", journal, err)
	}
	server.exits(126, "access", "list", "--hub", front.url).says("not signed in")
	server.exits(125, "hub", "start", "--listen", "127.0.0.1:0").says("another hub is using")
	server.exits(125, "hub", "start", "--listen", ":0").says("plain HTTP is only for loopback")

	token := admin.invitation(front.url, "laptop")
	laptop.fed(strings.NewReader("a guess"), 125, "join", front.url).says("not an invitation")
	laptop.fed(strings.NewReader("\ufeff"+strings.TrimSpace(token)+"\r\n"), 0, "join", front.url).says("as laptop")
	server.fed(strings.NewReader(token), 126, "join", front.url).says("unknown, used or too old")

	// The hold itself wakes the daemon that reports it.
	testbed.Until(t, "the daemon has left", func() bool { return !laptop.timerRuns() })
	const line = dropNamespace + " --token=sk-live-0123456789abcdefghij"
	waiter, handle := laptop.waiterOn(line)
	if shown := admin.awaitAt(front.url, handle, "pending").has("machine", "laptop"); strings.Contains(shown.Stdout, "0123456789abcdefghij") {
		shown.fail("the hub has a secret")
	}
	admin.exits(0, "access", "list", "--hub", front.url).says(handle + "@laptop +pending")
	admin.answers("access", "approve", handle, "--once", "--hub", front.url)
	waiter.ends(0)
	laptop.wantCalls(line, 1)

	change := laptop.provisional(restartApp, stopApp)
	admin.awaitAt(front.url, change, "armed")
	deadline := laptop.show(change).get("deadline")
	admin.answers("extend", change, "--for", "1h", "--hub", front.url)
	testbed.Until(t, "the deadline has moved", func() bool { return laptop.show(change).get("deadline") != deadline })
	testbed.Check(t, hub.Process.Signal(syscall.SIGTERM))
	hub.ends(0)
	admin.exits(125, "access", "list", "--hub", front.url).says("the hub is not answering")
	unseen := laptop.approve(laptop.hold(dropNamespace))
	laptop.exits(0, "approval", "resume", unseen)
	laptop.exits(0, "revert", change)
	laptop.wantCalls(stopApp, 1)

	front.route(server.startHub().address)
	admin.awaitAt(front.url, unseen, "executed")
	admin.awaitAt(front.url, change, "reverted")
	admin.exits(0, "audit", "--hub", front.url).says("answer.approve " + handle + "@laptop +the admin")
	admin.exits(0, "audit", "--json", "--event", "answer", "--machine", "laptop", "--since", "1h", "-n", "2", "--hub", front.url).has("events.#.event", `["answer.approve","answer.extend"]`)
	admin.exits(0, "audit", "verify", "--hub", front.url)

	if found := server.Run("grep", "-rlF", bearer, server.Dir); found.Code != 1 || strings.Contains(hub.soFar().Stdout, bearer) {
		t.Errorf("an agent under the hub's account could read the bearer: %+v", found)
	}

	last := laptop.hold(dropNamespace)
	admin.awaitAt(front.url, last, "pending")
	admin.exits(0, "hub", "revoke", "laptop", "--hub", front.url)
	admin.exits(126, "access", "approve", last, "--once", "--hub", front.url)
	laptop.approve(last)
	laptop.exits(0, "hub", "leave")
}

func TestABrokerJoinsAHubOverHTTPS(t *testing.T) {
	t.Parallel()
	server, web := newSite(t).operator(), newSite(t)
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testbed.Check(t, err)
	cert := server.Write("~/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	hub := server.startHub("--tls-cert", cert, "--tls-key", server.Write("~/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))).url
	server.exits(125, "hub", "machines", "--hub", hub).says("certificate")
	admin := server.with("SSL_CERT_FILE=" + cert)

	web.exits(125, "server", "start", "--same-user", "--socket", web.socket(), "--hub", hub).says("--hub-token-file")
	web.serve("--same-user", "--hub", hub, "--hub-ca", cert, "--hub-token-file", web.Write("~/invitation", admin.invitation(hub, "web-1")))
	change := web.provisional(restartApp, stopApp)
	admin.awaitAt(hub, change, "armed")
	web.stop(os.Kill)
	web.restart()
	admin.answers("revert", change, "--hub", hub)
	admin.awaitAt(hub, change, "reverted").has("decided_by", "the admin via the hub")
	web.wantCalls(stopApp, 1)
	admin.exits(0, "hub", "machines", "--hub", hub).says("web-1 +joined +broker")
}

const webTeam = "access: [{groups: web, role: approver, machines: web-*}]\n"

var userCode = regexp.MustCompile(`with the code (\S+)`)

// signingIn runs a command that asks for a sign-in, and gives it one.
func (s *site) signingIn(p *oidctest.Provider, name string, args ...string) reply {
	c := s.start(args...)
	p.Enter(userCode.FindStringSubmatch(c.awaitOutput("with the code").Stdout)[1], name)
	if slices.Contains(args, "login") {
		return c.ends(0)
	}
	_ = c.Wait() // an answer may still be queued, and the test sees what comes of it
	return reply{}
}

func TestAJoinedWorkstationKeepsNothingThatApproves(t *testing.T) {
	t.Parallel()
	admin, laptop, front := newSite(t).operator(), newSite(t), newBalancer(t)
	provider := oidctest.Start(t, front.url, oidctest.People{"ada": {"web"}})
	front.route(admin.startHub("--url", front.url, "--config", admin.Write("~/hub.yaml", provider.Settings+webTeam)).address)
	laptop.signingIn(provider, "ada", "hub", "login", "--decide", "--hub", front.url)
	laptop.fed(strings.NewReader(admin.invitation(front.url, "web-laptop")), 0, "join", front.url).says("you are signed out")
	laptop.exits(125, "hub", "login", "--decide", "--hub", front.url).says("approve their own holds")
	laptop.signingIn(provider, "ada", "hub", "login", "--hub", front.url).says("Signed in as ada@example.com")
	handle := laptop.hold(dropNamespace)
	laptop.awaitAt(front.url, handle, "pending")

	kept := regexp.MustCompile(`backstay_[a-z]+_\w+`).FindAllString(laptop.Read(laptop.state+"/hub.key")+laptop.Read(laptop.state+"/hub-sessions.key"), -1)
	for _, token := range kept {
		hub, err := hubapi.NewClient(front.url, token, "")
		testbed.Check(t, err)
		if _, err := hub.Approve(t.Context(), handle, api.Answer{Once: true}); err == nil || len(kept) != 3 {
			t.Fatalf("of %q, %s approves", kept, token)
		}
	}
	laptop.signingIn(provider, "ada", "access", "approve", handle, "--once", "--hub", front.url)
	laptop.awaitAt(front.url, handle, "armed").has("decided_by", "ada@example.com via the hub")
	laptop.exits(0, "hub", "logout", "--hub", front.url)
	laptop.exits(126, "access", "list", "--hub", front.url)
}

func TestAnAgentsQuestionGoesToTheHub(t *testing.T) {
	t.Parallel()
	admin, laptop := newSite(t).operator(), newSite(t)
	hub := admin.startHub().url
	token := admin.invitation(hub, "laptop")
	laptop.fed(strings.NewReader(token), 0, "join", hub, "--keep-prompts")
	wantAnswer(t, hookBefore(laptop.Home, dropNamespace), "ask", "would delete")
	laptop.fed(strings.NewReader(token), 0, "join", hub)
	told := reply{t, nil, testbed.Run(t, hookBefore(laptop.Home, dropNamespace))}
	handle := told.has("hookSpecificOutput.permissionDecision", "deny").says("approval show h-.* --wait").handle()
	admin.awaitAt(hub, handle, "pending").has("agent", "claude")
	wantAnswer(t, hookBefore(laptop.Home, "backstay access approve "+handle+" --once --hub "+hub), "deny", "only the user")
	laptop.stopTimer() // a retry must bring another daemon, which fetches the answer
	admin.answers("access", "approve", handle, "--once", "--hub", hub)
	testbed.Until(t, "a retry passes", func() bool {
		decision, _ := decisionIn(testbed.Run(t, hookBefore(laptop.Home, dropNamespace)).Stdout)
		return decision == "silent"
	})
	admin.awaitAt(hub, handle, "executed")
	admin.exits(126, "hub", "invite", "laptop", "--hub", hub).says("--replace")
	admin.exits(0, "hub", "invite", "laptop", "--owner", "ada@example.com", "--hub", hub).says("now belongs to")
	admin.exits(0, "hub", "invite", "laptop", "--replace", "--hub", hub, "--json").says(`"token"`)
	laptop.exits(0, "doctor", "--verify").says("knows this workstation as laptop")

	admin.exits(0, "hub", "revoke", "laptop", "--hub", hub)
	testbed.Until(t, "the agent asks in its own window again", func() bool {
		decision, _ := decisionIn(testbed.Run(t, hookBefore(laptop.Home, dropNamespace)).Stdout)
		return decision == "ask"
	})
}

func TestEveryAnswerToAMachineThatIsAwayExitsAsStillWaiting(t *testing.T) {
	t.Parallel()
	admin, web := newSite(t).operator(), newSite(t)
	hub := admin.startHub().url
	web.serve("--same-user", "--hub", hub, "--hub-token-file", web.Write("~/invitation", admin.invitation(hub, "web-1")))
	var answers [][]string
	for _, answer := range []string{"confirm", "revert", "extend"} {
		answers = append(answers, []string{answer, admin.awaitAt(hub, web.provisional(restartApp+answer, stopApp+answer), "armed").handle()})
	}
	for _, answer := range [][]string{{"approve", "--once"}, {"deny"}} {
		answers = append(answers, append([]string{"access", answer[0], admin.awaitAt(hub, web.hold(dropNamespace+answer[0]), "pending").handle()}, answer[1:]...))
	}
	admin.exits(0, "hub", "machines", "--hub", hub).says("web-1 +joined")
	web.stop(os.Kill)
	var waiting []*client
	for _, answer := range answers {
		waiting = append(waiting, admin.start(append(answer, "--hub", hub)...))
	}
	for _, c := range waiting {
		c.ends(api.ExitHeld).says("waiting for web-1")
	}
	db, err := sql.Open("sqlite3", "file:"+admin.state+"/hub/hub.db")
	testbed.Check(t, err)
	defer db.Close()
	_, err = db.Exec("UPDATE machines SET seen = seen - 600000")
	testbed.Check(t, err)
	admin.exits(0, "hub", "machines", "--hub", hub).says("web-1 +away")
}
