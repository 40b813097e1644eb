//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// A restServer is a JSON API that keeps objects by their paths below /v1. It starts with /things/1 and /things/2.
type restServer struct {
	*httptest.Server
	mu      sync.Mutex
	objects map[string]map[string]any
	version int
	seen    []string
	// once has the handlers that each stand in for the next request of a kind.
	once map[string]http.HandlerFunc
}

const restKey = "maple-anchor-9051-heron"

func newRestServer(t testing.TB) *restServer {
	s := &restServer{once: map[string]http.HandlerFunc{}, objects: map[string]map[string]any{
		"/things/1": {"id": 1, "title": "old", "color": "red"},
		"/things/2": {"id": 2, "title": "other", "color": "blue"},
	}}
	s.Server = httptest.NewServer(http.StripPrefix("/v1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := r.Method + " " + r.URL.RequestURI()
		s.mu.Lock()
		handler := s.once[request]
		delete(s.once, request)
		s.seen = append(s.seen, request)
		s.mu.Unlock()
		if handler == nil {
			handler = s.serve
		}
		handler(w, r)
	})))
	t.Cleanup(s.Close)
	return s
}

func (s *restServer) serve(w http.ResponseWriter, r *http.Request) {
	var fields map[string]any
	_ = json.NewDecoder(r.Body).Decode(&fields) // there may be none
	s.mu.Lock()
	defer s.mu.Unlock()
	at, status := r.URL.Path, http.StatusOK
	switch match := r.Header.Get("If-Match"); {
	case r.Header.Get("Authorization") != "Bearer "+restKey:
		status = http.StatusUnauthorized
	case r.Method != http.MethodGet && len(fields) > 0 && r.Header.Get("Content-Type") != "application/json":
		status = http.StatusUnsupportedMediaType
	case match != "" && match != s.etag():
		status = http.StatusPreconditionFailed
	case r.Method == http.MethodPost:
		id := 100 + s.version
		at, status = path.Join(at, fmt.Sprint(id)), http.StatusCreated
		s.objects[at] = map[string]any{"id": id, "color": "grey"}
		maps.Copy(s.objects[at], fields)
	case r.Method == http.MethodPut:
		s.objects[at] = fields
	case s.objects[at] == nil:
		status = http.StatusNotFound
	case r.Method == http.MethodPatch:
		maps.Copy(s.objects[at], fields)
	case r.Method == http.MethodDelete:
		delete(s.objects, at)
	}
	if r.Method != http.MethodGet && status < 300 {
		s.version++
	}
	w.Header().Set("Etag", s.etag())
	if w.WriteHeader(status); status < 300 {
		_ = json.NewEncoder(w).Encode(s.objects[at]) // the test sees what is missing
	}
}

func (s *restServer) etag() string { return fmt.Sprintf(`"%d"`, s.version) }

// next answers the next such request, as in "GET /things/1", with a handler.
func (s *restServer) next(request string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[request] = handler
}

// edit is a third party's change.
func (s *restServer) edit(at, field string, value any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[at] == nil {
		s.objects[at] = map[string]any{}
	}
	s.objects[at][field] = value
	s.version++
}

// requests returns those that have arrived since it was last asked.
func (s *restServer) requests() (seen []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, s.seen = s.seen, nil
	return seen
}

// A restSite is a site whose broker has one endpoint, which leads to a restServer.
type restSite struct {
	*site
	server     *restServer
	url, token string
	transport  *http.Transport
}

const shopConfig = `secrets: [{name: shop, file: ~/shop.key}]
endpoints:
  - name: shop
    upstream: %s/v1
    secret: shop
    pass_headers: [X-Tenant]
    rules:
      - deny: "* /admin/**"
        reason: not for agents
      - grant: write /things/2
      - allow: PATCH /things/{id}
        consequence: recoverable
      - allow: PUT /things/{id}
        consequence: recoverable
        revert: {fields: [title, color], if_match: true}
      - allow: DELETE /things/{id}
        consequence: recoverable
        revert: {write: PUT, fields: [id, title, color]}
      - allow: POST /things
        consequence: recoverable
        revert: {write: "DELETE /things/{reply.id}", fields: [title, color]}
      - allow: POST /notes
        consequence: recoverable
        revert: {write: "DELETE /notes/{reply.id}"}
      - allow: POST /mislaid
        consequence: recoverable
        revert: {write: "DELETE /elsewhere/{reply.id}"}
      - allow: POST /search
        consequence: reversible
`

// newShop starts the broker. Each setting is one more line of the endpoint's.
func newShop(t *testing.T, settings ...string) *restSite {
	return newRestSite(t, "shop", shopConfig+"    "+strings.Join(settings, "\n    "))
}

// newRestSite takes a config in which %s stands for the server, and whose secret is in ~/shop.key.
func newRestSite(t *testing.T, name, config string) *restSite {
	t.Parallel()
	return endpointIn(newSite(t), name, config)
}

func endpointIn(base *site, name, config string) *restSite {
	t := base.t
	s := &restSite{site: base, server: newRestServer(t)}
	s.Write("~/shop.key", restKey+"\n")
	config = fmt.Sprintf(config, s.server.URL)
	s.serve("--same-user", "--config", s.Write("~/broker.yaml", strings.ReplaceAll(config, "~", s.Dir)))
	access := s.exits(0, "endpoint", name, "--json")
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(s.Read(access.get("ca_file"))))
	s.url, s.token, s.transport = access.get("url"), access.get("token"), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, ResponseHeaderTimeout: time.Minute}
	t.Cleanup(s.transport.CloseIdleConnections)
	return s
}

// send makes a request, such as "GET /things/1", through the proxy. The reply has the status as its code, and the headers as its Stderr.
func (s *restSite) send(request string, body io.Reader, headers ...string) reply {
	method, target, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, s.url, body) // the tests' own are well formed
	r.URL.Opaque = "//" + r.Host + target        // as it is spelled
	r.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Prefer": {"wait=0"}}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := s.transport.RoundTrip(r)
	if err != nil {
		return reply{s.t, []string{request}, testbed.Result{Stderr: err.Error()}}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the test sees what is missing
	return reply{s.t, []string{request}, testbed.Result{Code: response.StatusCode, Stdout: string(text), Stderr: fmt.Sprint(response.Header, response.Trailer)}}
}

// answers makes a request, which must get the status. It doesn't wait if it is held.
func (s *restSite) answers(status int, request, body string, headers ...string) reply {
	s.t.Helper()
	return s.send(request, strings.NewReader(body), headers...).exited(status)
}

// waiting makes a request that must be held, and returns its hold and the way to its answer.
func (s *restSite) waiting(request, body string) (hold string, answer <-chan reply) {
	pending := func() []string {
		return handlePattern.FindAllString(s.exits(0, "access", "list", "--json").get(`requests.#(state=="pending")#.handle`), -1)
	}
	earlier, answers := pending(), make(chan reply, 1)
	go func() { answers <- s.send(request, strings.NewReader(body), "Prefer", "") }()
	testbed.Until(s.t, request+" is held", func() bool {
		hold = strings.Join(slices.DeleteFunc(pending(), func(h string) bool { return slices.Contains(earlier, h) }), "")
		return hold != ""
	})
	return hold, answers
}

// retitle makes a provisional change to /things/1, and returns its handle.
func (s *restSite) retitle() string {
	s.t.Helper()
	return s.answers(200, "PATCH /things/1", `{"title": "new"}`).has("title", "new").handle()
}

// stored returns an object as the server has it, or null.
func (s *restSite) stored(at string) reply {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	text, _ := json.Marshal(s.server.objects[at]) // it came from JSON
	return reply{s.t, []string{at}, testbed.Result{Stdout: string(text)}}
}

// wantRequests checks what has reached the server since the last check.
func (s *restSite) wantRequests(want ...string) {
	s.t.Helper()
	if got := s.server.requests(); !slices.Equal(got, want) {
		s.t.Fatalf("the server got %q, want %q", got, want)
	}
}

func (s *restSite) wantNoWrite() {
	s.t.Helper()
	if writes := slices.DeleteFunc(s.server.requests(), func(r string) bool { return strings.HasPrefix(r, "GET ") }); len(writes) > 0 {
		s.t.Fatalf("the server got %q", writes)
	}
}
