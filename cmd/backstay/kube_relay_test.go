//go:build peers && linux

package main

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"backstay/internal/testbed"
)

// A relay stands between the broker and the API server, and lets a test step in.
type relay struct {
	t       testing.TB
	forward http.Handler
	mu      sync.Mutex
	traps   []trap
}

type trap struct {
	method, suffix string
	handler        http.HandlerFunc
}

// relay puts one in the way of a broker that has yet to start.
func (k *kubeSite) relay() *relay {
	upstream, err := url.Parse(k.cluster.url)
	testbed.Check(k.t, err)
	quiet := log.New(io.Discard, "", 0)
	r := &relay{t: k.t, forward: &httputil.ReverseProxy{Transport: k.cluster.transport, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(upstream) }}}
	pair, err := tls.LoadX509KeyPair(k.cluster.file("server.crt"), k.cluster.file("server.key"))
	testbed.Check(k.t, err)
	server := httptest.NewUnstartedServer(r)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, quiet
	server.StartTLS()
	k.t.Cleanup(server.Close)
	k.connect(server.URL, "token: "+tokenOf(brokerUser))
	return r
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	handler := r.forward
	r.mu.Lock()
	if i := slices.IndexFunc(r.traps, func(t trap) bool {
		return t.method == request.Method && strings.HasSuffix(request.URL.Path, t.suffix) && !request.URL.Query().Has("dryRun")
	}); i >= 0 {
		handler = r.traps[i].handler
		r.traps = slices.Delete(r.traps, i, i+1)
	}
	r.mu.Unlock()
	handler.ServeHTTP(w, request)
}

// answer handles the next request, such as "PATCH configmaps/app", that is not a dry run.
func (r *relay) answer(request string, handler http.HandlerFunc) {
	method, suffix, _ := strings.Cut(request, " ")
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traps = append(r.traps, trap{method, suffix, handler})
}

// record passes a request on, and keeps the answer.
func (r *relay) record(request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	request.Header.Del("Accept-Encoding")
	r.forward.ServeHTTP(answer, request)
	return answer
}

// A pause is a request that the relay keeps waiting. If the test ends first, the request is dropped.
type pause struct {
	t       testing.TB
	reached atomic.Bool
	resume  chan struct{}
}

// pause stops a request before the cluster has seen it or, if it is to be made, before the broker has seen the answer.
func (r *relay) pause(request string, made bool) *pause {
	p := &pause{t: r.t, resume: make(chan struct{})}
	r.answer(request, func(w http.ResponseWriter, request *http.Request) {
		deliver := func() { r.forward.ServeHTTP(w, request) }
		if made {
			answer := r.record(request)
			deliver = func() { w.WriteHeader(answer.Code); _, _ = answer.Body.WriteTo(w) } // the test sees what is missing
		}
		p.reached.Store(true)
		select {
		case <-p.resume:
			deliver()
		case <-r.t.Context().Done():
		}
	})
	return p
}

func (p *pause) await()   { testbed.Until(p.t, "the request reaches the relay", p.reached.Load) }
func (p *pause) release() { close(p.resume) }
