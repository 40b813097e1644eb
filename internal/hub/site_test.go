package hub

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"backstay/internal/api"
	"backstay/internal/config"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/queue"
	"backstay/internal/testbed"
	"backstay/internal/wire"
)

const (
	adminBearer = "the-admin-bearer"
	// unusedProvider is for tests that put their sessions straight into the store.
	unusedProvider = "sign_in: {issuer: '" + ownURL + "/no-provider', client_id: backstay}\n"
	// ownURL in a site's settings stands for its URL.
	ownURL = "OWN_URL"
	teams  = `access:
- {groups: web, role: approver, machines: web-*}
- {groups: db, role: approver, machines: db-*}
- {groups: auditors, role: viewer, machines: "*"}
- {people: root@example.com, role: admin, machines: web-*}
`
)

// A site is a hub on SQLite, in this process.
type site struct {
	testing.TB
	url, dir string
	store    *store.Store
	settings atomic.Pointer[config.Hub]
	admin    hubapi.Client
}

// background runs until the test ends, or stop is called.
func background(t testing.TB, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var work sync.WaitGroup
	work.Go(func() { run(ctx) })
	stop = func() { cancel(); work.Wait() }
	t.Cleanup(stop)
	return stop
}

func newSite(t testing.TB, settings string) *site {
	s := &site{TB: t, dir: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.store, err = store.OpenSQLite(t.Context(), filepath.Join(s.dir, "hub.db"))
	s.must(err)
	t.Cleanup(s.store.Close)
	s.url = "http://" + listener.Addr().String()
	s.configure(settings)
	background(t, func(ctx context.Context) {
		if err := Serve(ctx, listener, Options{
			Store: s.store, URL: s.url, BearerDigest: func() string { return hubapi.Digest(adminBearer) }, Config: func() config.Hub { return *s.settings.Load() }, Log: slog.New(slog.DiscardHandler),
		}); err != nil {
			t.Error(err)
		}
	})
	s.admin = s.client(adminBearer)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	testbed.Check(s, err)
}

// refused checks that err is a refusal which says some words.
func (s *site) refused(err error, words string) {
	s.Helper()
	if _, ok := errors.AsType[*wire.Error](err); !ok || !strings.Contains(err.Error(), words) {
		s.Fatalf("it gave %v, want a refusal with %q", err, words)
	}
}

func (s *site) configure(text string) {
	file := filepath.Join(s.dir, "hub.yaml")
	s.must(os.WriteFile(file, []byte(strings.ReplaceAll(text, ownURL, s.url)), 0o600))
	settings, err := config.LoadHub(file)
	s.must(err)
	s.settings.Store(&settings)
}

func (s *site) client(bearer string) hubapi.Client {
	c, err := hubapi.NewClient(s.url, bearer, "")
	s.must(err)
	s.Cleanup(c.CloseIdle)
	return c
}

// session returns the token of someone who has signed in.
func (s *site) session(name string, decides bool, groups ...string) string {
	token, address := hubapi.NewToken(hubapi.SessionPrefix), name+"@example.com"
	person := store.Person{Issuer: s.settings.Load().SignIn.Issuer, Subject: name, Name: address, Email: address, Aliases: []string{address, name}, Groups: groups}
	s.must(s.store.AddSession(s.Context(), hubapi.Digest(token), store.Session{Person: person, Decides: decides}, time.Now().Add(time.Hour)))
	return token
}

func (s *site) person(name string, groups ...string) hubapi.Client {
	return s.client(s.session(name, true, groups...))
}

func (s *site) invite(name, owner string) string {
	i, err := s.admin.Invite(s.Context(), hubapi.Invitation{Name: name, Owner: owner, Replace: true})
	s.must(err)
	return i.Token
}

// bareMachine returns the credential of one that has joined, and sends only what the test does.
func (s *site) bareMachine(name string) string {
	credential := hubapi.NewToken(hubapi.MachinePrefix)
	_, err := s.client("").Join(s.Context(), hubapi.Joining{Invite: s.invite(name, ""), Credential: credential, Broker: true})
	s.must(err)
	return credential
}

func holdRecord(handle string, state queue.HoldState, command string) hubapi.Record {
	return hubapi.Record{Hold: &api.Hold{Hold: queue.Hold{
		Handle: handle, State: state, Created: time.Now(), Review: queue.Review{Command: command, Caller: "agent", Fingerprint: "f-" + handle},
	}}}
}

func reportOf(records ...hubapi.Record) (report hubapi.Report) {
	for _, r := range records {
		text, _ := json.Marshal(r) // it is plain data
		report.Records = append(report.Records, text)
	}
	return report
}

// awaitState waits until the hub shows a request in a state.
func (s *site) awaitState(ref, state string) {
	s.Helper()
	testbed.Until(s, ref+" is "+state+" at the hub", func() bool {
		h, _ := s.admin.Hold(s.Context(), ref, 0)     // it is one or the other
		p, _ := s.admin.Provisional(s.Context(), ref) // as above
		return string(h.State)+string(p.State) == state && !strings.Contains(h.Progress+p.Progress, "is waiting for")
	})
}
