package desk

import (
	"context"
	"errors"

	"backstay/internal/evidence"
	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
)

// A Clearance is the answer for a request that an agent will run by itself.
type Clearance struct {
	gate.Verdict
	// Approved is set if it may run.
	Approved bool
	// Handle names the hold that was opened for it, if one was.
	Handle string
}

// Clear judges and checkpoints a request from an agent's hook. One that is
// held passes, once, if an operator has approved the same command. Otherwise,
// unless the agent can ask its user, a hold is opened for it.
func (s Session) Clear(ctx context.Context, g *gate.Gate, request gate.Request, canAsk bool) Clearance {
	c := Clearance{Verdict: g.Admit(ctx, request, true)}
	if _, err := policy.Authorize(c.Decision); err == nil || c.Decision.Failed() {
		c.Approved = err == nil
		return c
	}
	j := &job{
		Desk: s.Desk, hands: OwnHands{g}, env: request.Env, input: new(input), decision: c.Decision, report: Report{Verdict: c.Verdict},
		plan: plan{UID: s.caller.UID, GID: s.caller.GID, Line: request.Line, Argv: request.Argv, Dir: evidence.Canonical(request.Dir)},
	}
	var err error
	if request.Edit != nil {
		j.Line = request.String()
	} else if c.Decision.Route() == policy.Hold {
		c.Handle, c.Approved, err = j.pass(ctx, canAsk)
	}
	if !c.Approved && c.Handle == "" && err == nil {
		err = j.audit(ctx, j.event("decision", ""))
	}
	if err != nil { // it is refused either way
		c.Notices = append(c.Notices, "this could not be recorded: "+err.Error())
	}
	if !c.Approved && !canAsk {
		j.dropCheckpoint(ctx)
		c.Entry = 0
	}
	return c
}

// pass uses up the approval of the same request, if there is one. If not, it returns the hold on which the request waits.
func (j *job) pass(ctx context.Context, canAsk bool) (handle string, passed bool, err error) {
	l, err := j.tidy(ctx)
	if err != nil {
		return "", false, err
	}
	open, err := l.Holds(ctx, ledger.Selection{Principal: j.caller().Principal(), Open: true})
	if err != nil || len(open) == 0 && canAsk {
		return "", false, err
	}
	j.report.Identity = j.report.Identify()
	j.Command = sight(j.report, j.decision)
	for _, h := range open {
		if _, err := policy.AuthorizeWith(j.decision, j.fingerprint(), policy.Consent{Fingerprint: h.Fingerprint}); err != nil {
			continue
		}
		if h.State == ledger.Pending && !canAsk {
			handle = h.Handle
		}
		if h.State == ledger.Armed {
			h.Detail = "it passed through an agent's hook, which keeps no transcript"
			if err := j.moveHold(ctx, &h, ledger.Executed, "hold.passed", ""); !errors.Is(err, ledger.ErrStale) {
				return "", err == nil, err
			}
		}
	}
	if handle != "" || canAsk {
		return handle, false, nil
	}
	h, err := j.open(ctx, 0)
	if err != nil {
		return "", false, err
	}
	return h.Handle, false, nil
}
