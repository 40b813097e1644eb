package desk

import (
	"cmp"
	"context"
	"errors"
	"time"

	"backstay/internal/ledger"
	"backstay/internal/policy"
)

// hold freezes the request, with its input, for a person to decide.
func (j *job) hold(ctx context.Context, ttl Limit) (Outcome, error) {
	if err := j.freezeInput(ctx); err != nil {
		return Outcome{}, err
	}
	switch err := j.judge(ctx, look{identify: true}); {
	case err != nil:
		return Outcome{}, err
	case j.decision.Route() == policy.Deny || j.decision.Failed():
		return j.refuse(ctx)
	case j.decision.Route() < policy.Hold: // only the real checkpoint showed why it is held
		if err := j.judge(ctx, look{save: true, identify: true}); err != nil {
			return Outcome{}, err
		}
		j.dropCheckpoint(ctx)
	}
	h, err := j.open(ctx, ttl)
	return Outcome{Status: StatusHeld, Ruling: h.Ruling, Handle: h.Handle, ExitCode: ExitHeld, Deadline: h.Expires, Envelope: h.Envelope}, err
}

func (j *job) open(ctx context.Context, ttl Limit) (h ledger.Hold, err error) {
	h = j.newHold(j.caller(), ttl)
	if h.Sealed, err = j.freeze(h.Handle); err != nil {
		return h, err
	}
	h.Review = j.review()
	return h, j.addHold(ctx, h, j.event("hold.opened", h.Handle))
}

// newHold returns a pending hold, which lasts as long as is asked and allowed.
func (d *Desk) newHold(caller Caller, ttl Limit) ledger.Hold {
	h := ledger.Hold{Handle: newHandle("h"), State: ledger.Pending, Principal: caller.Principal(), Created: time.Now()}
	most := d.options.MaxTTL
	if ttl = cmp.Or(ttl, most, DefaultTTL); most > 0 && (ttl > most || ttl == Unbounded) {
		ttl = most
	}
	if ttl != Unbounded {
		h.Expires = h.Created.Add(ttl.Duration())
	}
	return h
}

func (d *Desk) addHold(ctx context.Context, h ledger.Hold, e ledger.Event) error {
	if _, err := d.tidy(ctx); err != nil { // what has expired must not count against the limit
		return err
	}
	return overLimit(d.record(ctx, e, func(ctx context.Context, l *ledger.Ledger, e ledger.Event) error { return l.AddHold(ctx, h, e) }))
}

func overLimit(err error) error {
	if errors.Is(err, ledger.ErrTooMany) {
		return Refuse(OverLimit, "nothing ran: %v", err)
	}
	return err
}
