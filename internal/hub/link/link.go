// Package link is a machine's side of a hub. It connects outward, reports the ledger's requests, and brings answers to the gate.
//
// The ledger stays the authority: nothing waits for the link, and an answer is checked as a local operator's is.
// The audit log is the list of what has changed, and the hub keeps the place in it, so nothing is lost while they are apart.
package link

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"backstay/internal/gate"
	"backstay/internal/hub/hubapi"
	"backstay/internal/wire"
)

const (
	firstRetry   = 100 * time.Millisecond
	slowestRetry = 10 * time.Second
	// refusedRetry is for a credential that the hub doesn't know, as may be so only until its database is restored.
	refusedRetry = 10 * time.Minute
	// lookInterval is how often the membership is read, which `backstay join` may change.
	lookInterval = time.Second
	// verifyInterval is how often the audit log is checked.
	verifyInterval = time.Hour
)

// A Link follows one gate for whichever hub its state folder has joined.
type Link struct {
	gate    *gate.Gate
	version string
	log     *slog.Logger

	answers answers
	// damage is what the last check of the audit log found.
	damage atomic.Pointer[string]
	// settled is the event up to which the hub has heard, if nothing was open then, and otherwise -1.
	settled atomic.Int64
	// refused is the membership that the hub has last turned away.
	refused atomic.Pointer[Membership]
}

// New returns a link, which does nothing until it is run.
func New(g *gate.Gate, version string, log *slog.Logger) *Link {
	l := &Link{gate: g, version: version, log: log, answers: answers{taken: map[string]*hubapi.Receipt{}, ready: make(chan struct{}, 1)}}
	l.damage.Store(new(""))
	l.settled.Store(-1)
	return l
}

// IsNeeded reports whether the hub has yet to hear of something, or may yet answer.
func (l *Link) IsNeeded(ctx context.Context) bool {
	m, err := Load(l.gate.Options.Dir)
	if refused := l.refused.Load(); err != nil || refused != nil && *refused == m {
		return false
	}
	ledger, err := l.gate.Ledger()
	if err != nil {
		return false
	}
	head, err := ledger.Head(ctx)
	return err != nil || head.Seq != l.settled.Load()
}

// Run keeps the link up until the context ends, and then waits for the answers that are being acted on.
func (l *Link) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	defer l.answers.work.Wait()
	verify := sync.OnceFunc(func() { work.Go(func() { l.keepVerifying(ctx) }) })
	for ctx.Err() == nil {
		m, err := Load(l.gate.Options.Dir)
		current, stop := l.whileUnchanged(ctx, m)
		if err == nil {
			verify()
			l.settled.Store(-1)
			l.keepUp(current, m)
		} else if !errors.Is(err, ErrNotJoined) {
			l.log.Error("the hub's credential can't be read", "error", err)
		}
		<-current.Done()
		stop()
	}
}

// whileUnchanged returns a context that ends when the state folder has another membership.
func (l *Link) whileUnchanged(ctx context.Context, m Membership) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		for sleep(ctx, lookInterval) {
			if now, _ := Load(l.gate.Options.Dir); now.Credential != m.Credential || now.URL != m.URL { // one that is broken is empty
				return
			}
		}
	}()
	return ctx, stop
}

// keepUp connects again after each failure, and logs each kind of failure once.
func (l *Link) keepUp(ctx context.Context, m Membership) {
	pause, complaint := firstRetry, ""
	for {
		began, connected := time.Now(), false
		err := l.connect(ctx, &m, sync.OnceFunc(func() {
			connected, complaint = true, ""
			l.refused.Store(nil)
			_ = os.Remove(refusalFile(l.gate.Options.Dir)) // it is seldom there
			l.log.Info("connected to the hub", "hub", m.URL, "machine", m.Name)
		}))
		if ctx.Err() != nil {
			return
		}
		if pause = min(2*pause, slowestRetry); connected && (errors.Is(err, wire.ErrDown) || time.Since(began) > slowestRetry) {
			pause = firstRetry
		}
		if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Problem == wire.Forbidden {
			pause = refusedRetry
			l.refused.Store(new(m))
			_ = os.WriteFile(refusalFile(l.gate.Options.Dir), []byte(hubapi.Digest(m.Credential)), 0o600) // without it, an agent's question is a hold
		}
		if err.Error() != complaint {
			complaint = err.Error()
			l.log.Warn("the hub is out of reach; requests can still be decided here", "error", err)
		}
		sleep(ctx, pause/2+rand.N(pause/2)) // or every machine would come back at once
	}
}

// connect reports and listens until either fails.
func (l *Link) connect(ctx context.Context, m *Membership, caughtUp func()) error {
	ledger, err := l.gate.Ledger()
	if err == nil && m.Name == "" {
		err = m.Join(ctx, l.gate.Options.Dir, ledger)
	}
	client, clientErr := m.Client()
	if err := errors.Join(err, clientErr); err != nil {
		return err
	}
	defer client.CloseIdle()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return (&reporter{Link: l, hub: client, ledger: ledger}).run(ctx, caughtUp) })
	both.Go(func() error { return l.listen(ctx, client) })
	return both.Wait()
}

func (l *Link) keepVerifying(ctx context.Context) {
	for again := true; again; again = sleep(ctx, verifyInterval) {
		if chain, err := l.gate.For(gate.Caller{Operator: true}).VerifyAudit(ctx); err == nil { // the link reports a ledger that can't be read
			l.damage.Store(&chain.Problem)
		}
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
