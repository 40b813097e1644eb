package hub

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/hub/hubapi"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// routes has every route by its pattern. Each says who may use it by how its caller is identified.
func (h *hub) routes() map[string]http.Handler {
	type none = api.Nothing
	routes := map[string]http.Handler{
		"GET /healthz": http.HandlerFunc(h.health),
		"GET /metrics": http.HandlerFunc(h.writeMetricsForAdmin),

		"POST /v1/link/join":    route(h, h.stranger, stranger.join),
		"POST /v1/link/hello":   route(h, h.machine, machine.hello),
		"POST /v1/link/report":  route(h, h.machine, machine.report),
		"POST /v1/link/answers": route(h, h.machine, machine.answers),
		"POST /v1/link/leave":   route(h, h.machine, machine.leave),

		"POST /v1/session/begin": route(h, h.stranger, stranger.beginDeviceFlow),
		"POST /v1/session/await": route(h, h.stranger, stranger.awaitDeviceFlow),
		"POST /v1/session/end":   route(h, h.visitor, visitor.signOut),

		"GET /v1/info":                    route(h, h.visitor, visitor.info),
		"GET /v1/machines":                route(h, h.visitor, visitor.machines),
		"POST /v1/machines":               route(h, h.visitor, visitor.invite),
		"POST /v1/machines/{name}/revoke": route(h, h.visitor, visitor.revokeMachine),

		"GET /v1/holds": route(h, h.visitor, func(v visitor, c call[none]) (any, error) {
			return api.Items(v.Holds(c.Context(), api.WantsAll(c.Request)))
		}),
		"GET /v1/holds/{ref}": route(h, h.visitor, func(v visitor, c call[none]) (any, error) {
			return v.Hold(c.Context(), c.ref(), wire.Limit(api.Number(c.Request, "wait")))
		}),
		"GET /v1/holds/{ref}/exact":    route(h, h.visitor, func(v visitor, c call[none]) (any, error) { return v.Reveal(c.Context(), c.ref()) }),
		"POST /v1/holds/{ref}/approve": route(h, h.visitor, func(v visitor, c call[api.Answer]) (any, error) { return v.Approve(c.Context(), c.ref(), c.body) }),
		"POST /v1/holds/{ref}/deny":    route(h, h.visitor, func(v visitor, c call[api.Answer]) (any, error) { return v.Deny(c.Context(), c.ref(), c.body) }),
		"POST /v1/grants/{ref}": route(h, h.visitor, func(v visitor, c call[api.GrantChange]) (any, error) {
			return v.ChangeGrant(c.Context(), c.ref(), c.body)
		}),
		"GET /v1/provisionals": route(h, h.visitor, func(v visitor, c call[none]) (any, error) {
			return api.Items(v.Provisionals(c.Context(), api.WantsAll(c.Request)))
		}),
		"GET /v1/provisionals/{ref}": route(h, h.visitor, func(v visitor, c call[none]) (any, error) { return v.Provisional(c.Context(), c.ref()) }),
		"POST /v1/provisionals/{ref}/confirm": route(h, h.visitor, func(v visitor, c call[wire.Shown]) (any, error) {
			return v.Confirm(c.Context(), c.ref(), c.body.Fingerprint)
		}),
		"POST /v1/provisionals/{ref}/revert": route(h, h.visitor, func(v visitor, c call[wire.Reversal]) (any, error) {
			return v.Revert(c.Context(), c.ref(), c.body.Fingerprint, c.body.Force)
		}),
		"POST /v1/provisionals/{ref}/extend": route(h, h.visitor, func(v visitor, c call[api.Extension]) (any, error) {
			return v.Extend(c.Context(), c.ref(), c.body)
		}),
		"GET /v1/audit": route(h, h.visitor, func(v visitor, c call[none]) (any, error) {
			f, err := queue.ParseEventFilter(c.URL.Query())
			if err != nil {
				return nil, err
			}
			return api.Items(v.Audit(c.Context(), f))
		}),
		"GET /v1/audit/verify": route(h, h.visitor, func(v visitor, c call[none]) (any, error) { return v.VerifyAudit(c.Context()) }),

		"/v1/": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			h.refuse(w, wire.Refuse(wire.NotFound, "a hub only shows requests and carries answers; do this on the machine itself"))
		}),
	}
	h.addPageRoutes(routes)
	return routes
}

func (h *hub) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range h.routes() {
		mux.Handle(pattern, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The database may hang, and a caller may trickle its body.
		const longest = hubapi.LongestWait + 10*time.Second
		ctx, cancel := context.WithTimeout(r.Context(), longest)
		defer cancel()
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(longest)) // both versions of HTTP have it
		r.Body = http.MaxBytesReader(w, r.Body, wire.MaxRequest)
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

// A call is a request with its JSON.
type call[Body any] struct {
	*http.Request
	body Body
}

func (c call[_]) ref() string { return c.PathValue("ref") }

// route answers with one JSON object. It reads the body only once the caller is known.
func route[Caller, Body any](h *hub, identify func(*http.Request) (Caller, error), answer func(Caller, call[Body]) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call[Body]{Request: r}
		var result any
		caller, err := identify(r)
		if err == nil {
			err = decode(r, &c.body)
		}
		if err == nil {
			result, err = answer(caller, c)
		}
		if err != nil {
			h.refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the caller may have gone
	})
}

func decode(r *http.Request, body any) error {
	decoder := json.NewDecoder(r.Body)
	if !strings.HasPrefix(r.URL.Path, "/v1/link/") { // a machine may be newer than the hub
		decoder.DisallowUnknownFields() // a flag that we would ignore may be one that makes an answer safe
	}
	err := decoder.Decode(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return wire.Refuse(wire.OverLimit, "the message is over the limit of %d MiB", wire.MaxRequest>>20)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return wire.Refuse(wire.Invalid, "the message is not the JSON that %s takes: %.200s", r.Pattern, err)
	}
	return nil
}

func bearerOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// refusal keeps the words of a failure for the log, as they may name the database.
func (h *hub) refusal(err error) *wire.Error {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok && errors.Is(err, context.Canceled) {
		return &wire.Error{Problem: wire.Unavailable, Message: "the caller has gone"}
	} else if !ok {
		h.Log.Error("a request failed", "error", err)
		refusal = &wire.Error{Problem: wire.Unavailable, Message: "the hub can't use its database; its log says why"}
	}
	h.count("refusals", "code", string(refusal.Problem))
	return refusal
}

func (h *hub) refuse(w http.ResponseWriter, err error) {
	refusal := h.refusal(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(wire.HTTPStatus(refusal.Problem))
	_ = json.NewEncoder(w).Encode(refusal) // the caller may have gone
}

func (h *hub) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if err := h.Store.Ping(ctx); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the caller may have gone
}
