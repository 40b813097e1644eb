// Package hub is where a team decides the requests of many machines.
//
// It only carries questions and answers: each machine's ledger stays the authority on what runs there.
// All its state is in its store, so any hub on the same database can take any request.
package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"backstay/internal/config"
	"backstay/internal/hub/store"
	"backstay/internal/wire"
)

// Options are what a hub is made of.
type Options struct {
	Store *store.Store
	// URL is where people and machines reach it.
	URL string
	// BearerDigest returns the [hubapi.Digest] of the admin bearer, or "" while there is none.
	BearerDigest func() string
	// Config returns the settings as they are now.
	Config func() config.Hub
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Metrics, if set, is where anyone may read the metrics.
	Metrics net.Listener

	Version string
	Log     *slog.Logger
}

type hub struct {
	Options
	// stopping ends when it begins to shut down.
	stopping  context.Context
	limits    limits
	providers providers
	metrics   *metrics.Set
}

// drainTime is how long a shutdown waits for requests, none of which goes on waiting by itself.
const drainTime = 10 * time.Second

// Serve runs a hub until the context ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	h := &hub{Options: options, stopping: ctx, metrics: metrics.NewSet()}
	work.Go(func() { h.keepNotifying(ctx) })
	work.Go(func() { h.keepPruning(ctx) })

	failed := make(chan error, 2)
	serve := func(listener net.Listener, handler http.Handler, secure *tls.Config) {
		server := &http.Server{
			Handler: handler, TLSConfig: secure, ErrorLog: slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
			ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		}
		work.Go(func() {
			if secure != nil {
				failed <- server.ServeTLS(listener, "", "")
			} else {
				failed <- server.Serve(listener)
			}
		})
		work.Go(func() {
			<-ctx.Done()
			draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			_, _ = server.Shutdown(draining), server.Close() // whoever is cut off asks again
		})
	}
	serve(listener, h.handler(), h.TLS)
	if h.Metrics != nil {
		serve(h.Metrics, http.HandlerFunc(h.writeMetrics), nil)
	}
	h.Log.Info("listening", "address", listener.Addr().String(), "url", h.URL, "version", h.Version)
	defer h.Log.Info("stopping")
	select {
	case err := <-failed:
		if !errors.Is(err, http.ErrServerClosed) {
			return err
		}
	case <-ctx.Done():
	}
	return nil
}

// change makes one change in the store, and then logs and counts its events.
func (h *hub) change(ctx context.Context, machine string, do func(*store.Change) error) error {
	var made *store.Change
	err := h.Store.Change(ctx, machine, func(c *store.Change) error {
		made = c
		return do(c)
	})
	if err == nil {
		for _, e := range made.Events {
			h.observe(e)
		}
	}
	return err
}

// await calls done now and after each change to a machine, until it reports true or the time is over, which is no error.
func (h *hub) await(ctx context.Context, machine string, most time.Duration, done func() (bool, error)) error {
	over := time.NewTimer(most)
	defer over.Stop()
	for {
		changed := h.Store.Changed(machine)
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-over.C:
			return nil
		case <-h.stopping.Done():
			return errStopping
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errStopping = wire.Refuse(wire.Unavailable, "it is shutting down")

func (h *hub) keepPruning(ctx context.Context) {
	for tick := time.Tick(time.Hour); ctx.Err() == nil; {
		settings := h.Config()
		err := h.Store.ForgetClosed(ctx, time.Now().Add(-time.Duration(settings.KeepRequests)))
		if settings.KeepAudit > 0 {
			err = errors.Join(err, h.Store.ForgetEvents(ctx, time.Now().Add(-time.Duration(settings.KeepAudit))))
		}
		if err != nil && ctx.Err() == nil {
			h.Log.Error("could not drop what is old", "error", err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}
