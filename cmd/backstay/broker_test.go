//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

// tamper changes the ledger behind Backstay's back.
func (s *site) tamper(statement string, args ...any) {
	s.t.Helper()
	db, err := sql.Open("sqlite3", "file:"+s.state+"/ledger.db")
	testbed.Check(s.t, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	testbed.Check(s.t, err)
}

func (s *site) wantAnswer(request, body string, status int, texts ...string) {
	s.t.Helper()
	got, answer := ask(s.socket(), request, body)
	for _, text := range texts {
		if got != status || !strings.Contains(answer, text) {
			s.t.Errorf("%s answered %d %.2000s, want %d with %q", request, got, answer, status, text)
		}
	}
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestABrokerStreamsBothWays(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	data := make([]byte, 8<<20)
	_, _ = rand.Read(data) // it can't fail
	if got := s.fed(bytes.NewReader(data), 0, "run", "cat").Stdout; got != string(data) {
		t.Errorf("%d bytes came back, unlike the %d that were sent", len(got), len(data))
	}
	s.exits(4, "run", "--json", "-c", "echo out; echo err >/dev/stderr; exit 4").has("stdout", "out\n", "stderr", "err\n")
}

func TestAnAnswerArrivesThoughTheInputIsLeftUnread(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	for range 20 {
		s.fed(rand.Reader, 0, "run", "true")
		s.fed(rand.Reader, 126, "run", "never-heard-of-it")
	}
}

func TestABrokerForwardsSignals(t *testing.T) {
	t.Parallel()
	wantSignalsForwarded(newBroker(t))
}

func wantSignalsForwarded(s *site) {
	s.on(checkApp, "trap 'exit 42' INT TERM; echo ready; while :; do sleep 0.1; done")
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		run := s.start("run", "systemctl", "is-active", "app")
		run.awaitOutput("ready")
		testbed.Check(s.t, run.Process.Signal(signal))
		run.ends(42)
	}
}

func TestOnlyTheBearerDecides(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	h, p := s.hold(dropNamespace), s.provisional(restartApp, stopApp)
	for _, args := range [][]string{{"access", "approve", h, "--once"}, {"access", "deny", h}, {"confirm", p}, {"revert", "--force", p}, {"audit"}} {
		s.exits(126, args...).says("only an operator")
		s.with("BACKSTAY_ADMIN_TOKEN=guess").exits(126, args...).says("not this listener's admin bearer")
	}
	s.show(h).has("state", "pending")
	s.show(p).has("state", "armed")
	s.exits(0, "access", "deny", h, "--admin-token-file", s.Write("~/bearer", adminBearer+"\n"))

	s.on(checkApp, `echo "[$BACKSTAY_ADMIN_TOKEN$BACKSTAY_SOCKET$LD_PRELOAD$KUBECONFIG] $TZ"`)
	s.operator().with("KUBECONFIG=mine", "TZ=UTC").exits(0, "run", "-c", checkApp).says(`\[\] UTC`)
}

func TestTCPTakesOnlyAdministration(t *testing.T) {
	t.Parallel()
	s, address := newSite(t), freeAddress(t)
	s.exits(125, "server", "start", "--same-user", "--listen", address).says("can't host consequence gating")
	s.exits(125, "server", "start", "--same-user", "--listen", address, "--socket", s.socket()).says("a bearer of its own")
	s.serve("--same-user", "--listen", address, "--listen-token-file", s.Write("~/bearer", "for-tcp"))
	h := s.hold(dropNamespace)
	tcp := s.with("BACKSTAY_SOCKET=tcp://" + address)
	tcp.exits(126, "access", "list")
	tcp.operator().exits(126, "access", "list")
	s.with("BACKSTAY_ADMIN_TOKEN=for-tcp").exits(126, "access", "list")

	tcp = tcp.with("BACKSTAY_ADMIN_TOKEN=for-tcp")
	tcp.exits(0, "access", "approve", h, "--once")
	tcp.exits(126, "approval", "resume", h)
	tcp.exits(126, "run", "true").says("administration only")
	s.exits(0, "approval", "resume", h)
}

func TestASecondBrokerLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	s.exits(125, "server", "start", "--same-user").says("already running")
	s.exits(0, "run", "true")
}

func TestTheNotifyCommandHearsOfEachEvent(t *testing.T) {
	t.Parallel()
	s := newBroker(t, "--notify-cmd", `cat >>"$HOME/heard"; exit 1`)
	s.Write("~/heard", "")
	hears := func(event string) {
		t.Helper()
		testbed.Until(t, "it hears of "+event, func() bool { return gjson.Get(s.Read("~/heard"), `..#(event=="`+event+`")`).Exists() })
	}
	s.approve(s.hold(dropNamespace + " # " + strings.Repeat("long ", 20<<10)))
	hears("hold.opened")
	hears("hold.approved")
	for range 3 {
		s.exits(126, "run", "never-heard-of-it")
	}
	hears("caller.denials")
	s.exits(126, "access", "approve", s.hold(dropNamespace), "--once")
	hears("caller.oversteps")
	s.exits(126, "run", "backstay", "access", "approve", "h-1")
	hears("caller.forbidden")
	s.provisional(restartApp, stopApp)
	hears("provisional.armed")
	s.stop(os.Kill)
	s.bringDeadlineForward()
	s.restart()
	hears("provisional.recovered")
	s.stop(syscall.SIGTERM)
	for line := range strings.Lines(s.Read("~/heard")) {
		if len(line) > 8<<10 || !gjson.Valid(line) {
			t.Errorf("it heard %d bytes: %.200s", len(line), line)
		}
	}
}

func TestAHungNotifyCommandHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := newBroker(t, "--notify-cmd", "docker notify me")
	release := s.block("docker notify me")
	s.exits(0, "approval", "resume", s.approve(s.hold(dropNamespace)))
	s.wantCalls(dropNamespace, 1)
	release()
	s.stop(syscall.SIGTERM)
	s.wantCalls("docker notify me", 3) // opened, approved and executed
}

func TestAuditVerifyFindsTampering(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.exits(0, "approval", "resume", s.approve(s.hold(dropNamespace)))
		s = s.operator()
		s.exits(0, "audit", "--json").has("events.#.event", `["hold.opened","hold.approved","hold.resumed","hold.executed"]`)
		s.exits(0, "audit", "verify").says("intact: 4 events")
		s.tamper("DELETE FROM audit WHERE seq = 4")
		s.exits(1, "audit", "verify").says("after 3 were removed")
		s.hold(dropNamespace)
		s.exits(1, "audit", "verify").says("event 4 was changed or removed")
		s.tamper("UPDATE audit SET event = replace(event, 'shop', 'test') WHERE seq = 2")
		s.exits(1, "audit", "verify").says("event 2 was changed or removed")
	})
}

func TestHealthMetricsAndLog(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	s.exits(0, "run", "true")
	h := s.hold(dropNamespace)
	s.wantAnswer("GET /healthz", "", http.StatusOK, "ok")
	s.wantAnswer("GET /metrics", "", http.StatusOK, "# TYPE backstay_events_total counter\n",
		`backstay_events_total{event="decision",route="run"} 1`, `backstay_holds{state="pending"} 1`, `backstay_provisionals{state="armed"} 0`)
	if got := gjson.Get(s.Read("~/broker.log"), `..#(msg=="hold.opened").handle`).String(); got != h {
		t.Errorf("the log has the hold %q, want %s", got, h)
	}
}

func TestLimitsGiveAClearRefusal(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	request := func(line string) string { return fmt.Sprintf(`{"line": %q, "dir": %q}`, line, s.Project) }
	s.wantAnswer("POST /v1/run", request(strings.Repeat(" ", 1<<20)), http.StatusTooManyRequests, "over the limit of 1 MiB")
	s.wantAnswer("POST /v1/run", `{"line": "true", "dry_run": true}`, http.StatusBadRequest, "dry_run")

	s.wantAnswer("POST /v1/run", `{"line": "true", "dir": "/`+strings.Repeat("x", 100<<10)+`"}`, http.StatusOK, "not-judged")
	if logged := s.operator().exits(0, "audit", "--json").Stdout; len(logged) > 8<<10 {
		t.Errorf("one request put %d bytes in the audit log", len(logged))
	}

	for i := range 31 {
		s.wantAnswer("POST /v1/run", request(fmt.Sprint(dropNamespace, i)), http.StatusOK, `"held"`)
	}
	h := s.hold(dropNamespace)
	s.exits(126, "run", "-c", dropNamespace+" --now").says("32 for each caller")
	if again := s.hold(dropNamespace); again != h {
		t.Errorf("at the limit, a retry got %s in place of %s", again, h)
	}
	s.exits(126, "run", "--revert", stopApp, "-c", restartApp).says("nothing ran")
	s.exits(0, "approval", "withdraw", h)
	s.hold(dropNamespace)

	s.tamper("UPDATE holds SET principal = 'uid:' || handle")
	for range 3 { // each doubles what the others have open
		s.tamper("INSERT INTO holds SELECT hex(randomblob(8)), principal, review, created, expires, state, owner, sealed, result FROM holds")
	}
	s.exits(126, "run", "-c", dropNamespace).says("256 in all")
	s.wantCalls(restartApp, 0)
}

func TestNoSecretIsWrittenDown(t *testing.T) {
	t.Parallel()
	const inEnv, inArgs, keyID = "planted-in-the-environment", "planted-in-the-arguments", "planted-as-a-key-id"
	for _, brokered := range []bool{false, true} {
		s := newSite(t)
		s.Env = append(s.Env, "API_TOKEN="+inEnv, "AWS_ACCESS_KEY_ID="+keyID)
		if brokered {
			s.serve("--same-user", "--child-env", "API_TOKEN,AWS_ACCESS_KEY_ID", "--notify-cmd", `cat >>"$HOME/heard"`)
		}
		s.on(dropNamespace, `echo "$API_TOKEN"`)
		s.on(stopApp, `echo "$API_TOKEN" >&2`)
		s.hold("aws s3 rb s3://shop --force")
		h := s.hold(dropNamespace + " --token=" + inArgs)
		s.exits(0, "approval", "note", h, "use --token="+inArgs)
		s.exits(0, "approval", "resume", s.approve(h))
		s.show(h).has("stdout", "***\n")
		s.operator().exits(0, "revert", s.provisional(restartApp, stopApp+" # "+inEnv))
		s.exits(126, "run", "-c", "backstay confirm "+inEnv)
		if brokered {
			s.stop(syscall.SIGTERM) // so that every notification is out
		}
		testbed.Check(t, filepath.Walk(s.Dir, func(path string, info fs.FileInfo, err error) error {
			if err != nil || !info.Mode().IsRegular() || path == s.Path("~/calls") {
				return err
			}
			for _, secret := range []string{inEnv, inArgs, keyID, adminBearer} {
				if strings.Contains(s.Read(path), secret) {
					t.Errorf("%s has %s", path, secret)
				}
			}
			return nil
		}))
	}
}
