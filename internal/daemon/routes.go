package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"backstay/internal/api"
	"backstay/internal/app"
	"backstay/internal/gate"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// A request is one request from a known caller.
type request struct {
	app.Service
	caller gate.Caller
	ctx    context.Context
	http   *http.Request
	handle string
}

type none struct{}

// adminRoutes are all that TCP gets: with no peer to ask the kernel about, it can't run a command for anyone.
func (s *server) adminRoutes(mux *http.ServeMux, d door) {
	s.commonRoutes(mux, d)
	for _, pattern := range []string{"POST /v1/run", "POST /v1/explain", "POST /v1/holds/{handle}/resume"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			s.refuse(w, wire.Refuse(wire.Forbidden, "TCP takes administration only, and can't host gating; use the broker's socket"))
		})
	}
}

func (s *server) allRoutes(mux *http.ServeMux, d door) {
	s.commonRoutes(mux, d)
	mux.Handle("POST /v1/run", streamed(s, d, func(c request, sub wire.Submission, stdio api.Stdio) (api.Outcome, error) {
		return c.Run(c.ctx, sub, stdio)
	}))
	mux.Handle("POST /v1/holds/{handle}/resume", streamed(s, d, func(c request, r wire.Resumption, stdio api.Stdio) (api.Outcome, error) {
		r.Handle = c.handle
		return c.Resume(c.ctx, r, stdio)
	}))
	mux.Handle("POST /v1/explain", route(s, d, func(c request, sub wire.Submission) (any, error) { return c.Judge(c.ctx, sub) }))
	mux.Handle("POST /v1/runs/{handle}/signal", route(s, d, s.signal))
}

func (s *server) commonRoutes(mux *http.ServeMux, d door) {
	get := func(path string, answer func(request) (any, error)) {
		mux.Handle("GET "+path, route(s, d, func(c request, _ none) (any, error) { return answer(c) }))
	}
	get("/v1/info", func(request) (any, error) { return s.info, nil })
	get("/v1/holds", func(c request) (any, error) { return api.Items(c.Holds(c.ctx, api.WantsAll(c.http))) })
	get("/v1/holds/{handle}", func(c request) (any, error) { return c.Hold(c.ctx, c.handle, wire.Limit(api.Number(c.http, "wait"))) })
	get("/v1/holds/{handle}/exact", func(c request) (any, error) { return c.Reveal(c.ctx, c.handle) })
	get("/v1/provisionals", func(c request) (any, error) { return api.Items(c.Provisionals(c.ctx, api.WantsAll(c.http))) })
	get("/v1/provisionals/{handle}", func(c request) (any, error) { return c.Provisional(c.ctx, c.handle) })
	get("/v1/verbs", func(c request) (any, error) { return api.Items(c.Verbs(c.ctx)) })
	get("/v1/endpoints", s.listEndpoints)
	get("/v1/audit", func(c request) (any, error) {
		f, err := queue.ParseEventFilter(c.http.URL.Query())
		if err != nil {
			return nil, err
		}
		return api.Items(c.Audit(c.ctx, f))
	})
	get("/v1/freeze", func(c request) (any, error) { return c.Frozen(c.ctx) })
	get("/v1/audit/verify", func(c request) (any, error) { return c.VerifyAudit(c.ctx) })

	post := func(path string, handler http.Handler) { mux.Handle("POST "+path, handler) }
	post("/v1/holds/{handle}/approve", route(s, d, func(c request, a api.Answer) (any, error) { return c.Approve(c.ctx, c.handle, a) }))
	post("/v1/holds/{handle}/deny", route(s, d, func(c request, a api.Answer) (any, error) { return c.Deny(c.ctx, c.handle, a) }))
	post("/v1/holds/{handle}/notes", route(s, d, func(c request, n wire.Note) (any, error) { return c.Note(c.ctx, c.handle, n.Text) }))
	post("/v1/holds/{handle}/withdraw", route(s, d, func(c request, _ none) (any, error) { return c.Withdraw(c.ctx, c.handle) }))
	post("/v1/grants", route(s, d, func(c request, r api.AccessRequest) (any, error) { return c.Request(c.ctx, r) }))
	post("/v1/grants/{handle}", route(s, d, func(c request, change api.GrantChange) (any, error) { return c.ChangeGrant(c.ctx, c.handle, change) }))
	post("/v1/provisionals/{handle}/confirm", route(s, d, func(c request, shown wire.Shown) (any, error) { return c.Confirm(c.ctx, c.handle, shown.Fingerprint) }))
	post("/v1/provisionals/{handle}/revert", route(s, d, func(c request, r wire.Reversal) (any, error) {
		return c.Revert(c.ctx, c.handle, r.Fingerprint, r.Force)
	}))
	post("/v1/provisionals/{handle}/extend", route(s, d, func(c request, e api.Extension) (any, error) { return c.Extend(c.ctx, c.handle, e) }))
	post("/v1/freeze", route(s, d, func(c request, f api.Freeze) (any, error) { return c.SetFreeze(c.ctx, f) }))

	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if _, err := d.identify(r); err != nil {
			s.refuse(w, err)
			return
		}
		s.writeMetrics(w, r)
	})
}

var errStopping = wire.Refuse(wire.Unavailable, "it is shutting down")

// untilStopping returns a context that also ends when the daemon begins to shut down.
func (s *server) untilStopping(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.stopping, func() { cancel(errStopping) })
	return ctx, func() { stop(); cancel(nil) }
}

// accept identifies a request's caller, and reads its JSON into body. It returns what follows that JSON.
func (s *server) accept(d door, r *http.Request, body any) (_ request, rest io.Reader, done func(), err error) {
	caller, err := d.identify(r)
	if err != nil {
		return request{}, nil, nil, err
	}
	limited := &io.LimitedReader{R: r.Body, N: wire.MaxRequest + 1}
	decoder := json.NewDecoder(limited)
	decoder.DisallowUnknownFields() // a flag that we would ignore may be one that makes the request safe
	switch err := decoder.Decode(body); {
	case decoder.InputOffset() > wire.MaxRequest || err != nil && limited.N == 0:
		return request{}, nil, nil, wire.Refuse(wire.OverLimit, "the request is over the limit of %d MiB; put the data in a file", wire.MaxRequest>>20)
	case err != nil && !errors.Is(err, io.EOF):
		return request{}, nil, nil, wire.Refuse(wire.Invalid, "the request is not the JSON that %s takes: %v", r.URL.Path, err)
	}
	ctx, done := s.untilStopping(r.Context())
	c := request{Service: s.app.For(caller), caller: caller, ctx: ctx, http: r, handle: r.PathValue("handle")}
	return c, io.MultiReader(decoder.Buffered(), r.Body), done, nil
}

// route answers a request with one JSON object.
func route[Body any](s *server, d door, answer func(request, Body) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body Body
		c, _, done, err := s.accept(d, r, &body)
		if err != nil {
			s.refuse(w, err)
			return
		}
		defer done()
		result, err := answer(c, body)
		if err != nil {
			s.refuse(w, causeOf(c.ctx, err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the caller may have gone
	})
}

// causeOf says why a request was cut short, where its error says only that it was.
func causeOf(ctx context.Context, err error) error {
	if _, refused := errors.AsType[*wire.Error](err); !refused && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *server) refusal(err error) *wire.Error {
	refusal, ok := errors.AsType[*wire.Error](err)
	switch {
	case !ok && !errors.Is(err, context.Canceled):
		s.log.Error("a request failed", "error", err)
		fallthrough
	case !ok:
		return &wire.Error{Problem: wire.Internal, Message: err.Error()}
	case refusal.Problem == wire.Forbidden:
		s.log.Warn("a request was forbidden", "reason", refusal.Message)
	}
	return refusal
}

func (s *server) refuse(w http.ResponseWriter, err error) {
	refusal := s.refusal(err)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close") // so that the answer need not wait for the rest of the body
	w.WriteHeader(wire.HTTPStatus(refusal.Problem))
	_ = json.NewEncoder(w).Encode(refusal) // the caller may have gone
}

func (s *server) health(w http.ResponseWriter, r *http.Request) {
	if _, err := s.app.Open(r.Context()); err != nil {
		http.Error(w, "the ledger can't be read", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
