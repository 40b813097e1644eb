package desk

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/secret"
)

const maxNote = 4096

// A Hold is a hold as a caller sees it.
type Hold struct {
	ledger.Hold
	// Consequence is what approving it does. It arms a command, and releases an API call.
	Consequence string `json:"consequence,omitempty"`
	// ConsequenceSource is set by a client that had to guess Consequence.
	ConsequenceSource string `json:"consequence_source,omitempty"`
	// Grant is set if this is a request for a grant, or a grant, and not a hold.
	Grant *ledger.Grant `json:"grant,omitempty"`
	// Outcome is set in the answer to a wait.
	Outcome WaitOutcome `json:"outcome,omitempty"`
}

// A WaitOutcome is how a wait for a hold ended.
type WaitOutcome string

// The outcomes of a wait.
const (
	WaitArmed      WaitOutcome = "armed"
	WaitApproved   WaitOutcome = "approved" // it has run
	WaitDenied     WaitOutcome = "denied"
	WaitExpired    WaitOutcome = "expired"
	WaitExecFailed WaitOutcome = "exec_failed"
	WaitTimedOut   WaitOutcome = "timed_out"
)

// ExitCode returns the code with which a wait exits.
func (o WaitOutcome) ExitCode() int {
	switch o {
	case WaitApproved:
		return 0
	case WaitDenied, WaitExpired:
		return ExitDenied
	case WaitExecFailed:
		return ExitFailure
	}
	return ExitHeld
}

func outcomeOf(state ledger.HoldState) WaitOutcome {
	switch state {
	case ledger.Armed:
		return WaitArmed
	case ledger.Executed:
		return WaitApproved
	case ledger.Denied, ledger.Withdrawn:
		return WaitDenied
	case ledger.Expired:
		return WaitExpired
	case ledger.ExecFailed:
		return WaitExecFailed
	}
	return WaitTimedOut
}

func view(h ledger.Hold) Hold {
	if h.Binding != nil {
		return Hold{Hold: h, Consequence: "release"}
	}
	return Hold{Hold: h, Consequence: "arm"}
}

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

// moveHold stores h in a new state, if it is still in the one in which it was read.
func (d *Desk) moveHold(ctx context.Context, h *ledger.Hold, to ledger.HoldState, event, actor string) error {
	moved := *h
	moved.State = to
	e := ledger.Event{Name: event, Handle: h.Handle, Principal: h.Principal, Actor: actor, Command: h.Command, Dir: h.Dir, Detail: h.Detail}
	err := d.record(ctx, e, func(ctx context.Context, l *ledger.Ledger, e ledger.Event) error {
		return l.MoveHold(ctx, moved, h.State, e)
	})
	if err == nil {
		*h = moved
	}
	return err
}

// Holds returns the open holds and grants that the caller may see or, with all set, the closed ones too.
func (s Session) Holds(ctx context.Context, all bool) ([]Hold, error) {
	l, err := s.tidy(ctx)
	if err != nil {
		return nil, err
	}
	found, err := l.Holds(ctx, s.visible(ledger.Selection{Open: !all}))
	holds := make([]Hold, len(found))
	for i, h := range found {
		holds[i] = view(h)
	}
	if err != nil {
		return nil, err
	}
	grants, err := l.Grants(ctx, s.visible(ledger.Selection{Open: !all}), time.Now())
	for _, g := range grants {
		holds = append(holds, viewGrant(g))
	}
	return holds, err
}

// find returns a hold as it is now. Another caller's is as good as none.
func (s Session) find(ctx context.Context, handle string) (ledger.Hold, error) {
	l, err := s.tidy(ctx)
	if err != nil {
		return ledger.Hold{}, err
	}
	found, err := l.Holds(ctx, s.visible(ledger.Selection{Handle: cmp.Or(strings.ToLower(handle), "-")}))
	if err != nil || len(found) == 0 {
		return ledger.Hold{}, cmp.Or(err, Refuse(NotFound, "there is no hold %s; `backstay access list --all` shows those that you can see", handle))
	}
	return found[0], nil
}

var errWaitOver = errors.New("the wait is over")

// await returns a hold once ready says so, or as it is when the wait is over.
func (s Session) await(ctx context.Context, handle string, wait Limit, ready func(ledger.Hold) bool) (h ledger.Hold, err error) {
	waiting, cancel := wait.bound(ctx)
	defer cancel()
	err = s.watch(waiting, func() (done bool, err error) {
		h, err = s.find(ctx, handle)
		return ready(h), err
	})
	if errors.Is(err, errWaitOver) {
		err = nil
	}
	return h, err
}

func checkWait(wait Limit) error {
	if wait < 0 || wait > MaxWait {
		return Refuse(Invalid, "--wait must be from 1 to %d seconds", MaxWait)
	}
	return nil
}

// Hold returns one hold. With a wait, it waits for it to be decided and, if it is running, to end.
func (s Session) Hold(ctx context.Context, handle string, wait Limit) (Hold, error) {
	if err := checkWait(wait); err != nil {
		return Hold{}, err
	}
	if isGrant(handle) {
		g, err := s.findGrant(ctx, handle)
		if err == nil && wait != 0 {
			err = Refuse(Invalid, "%s is for a grant, whose approval runs nothing, so there is nothing to --wait for; poll it instead", g.Handle)
		}
		return viewGrant(g), err
	}
	h, err := s.await(ctx, handle, wait, s.isSettled)
	shown := view(h)
	if wait != 0 {
		shown.Outcome = outcomeOf(h.State)
	}
	return shown, err
}

// Reveal returns an open hold as its requester wrote it, so that nothing can hide from an operator behind a mask.
func (s Session) Reveal(ctx context.Context, handle string) (Exact, error) {
	if err := s.mustOperate("reveal a hold"); err != nil {
		return Exact{}, err
	}
	h, err := s.find(ctx, handle)
	if err != nil || h.Sealed == nil {
		return Exact{}, cmp.Or(err, Refuse(Conflict, "%s is %s, and its exact text is not kept", h.Handle, h.State))
	}
	if h.Binding != nil {
		var frozen frozenCall
		err := s.unseal(h.Sealed, h.Handle, &frozen)
		return Exact{Command: frozen.Call.Method + " " + frozen.Binding.Target + frozen.Call.Target(), Stdin: string(frozen.Call.Body)}, err
	}
	var p plan
	err = s.unseal(h.Sealed, h.Handle, &p)
	return p.exact(), err
}

// An Answer is an operator's answer to a hold, or to a request for a grant.
type Answer struct {
	// Once is the only extent that the approval of a hold can have.
	Once bool  `json:"once,omitempty"`
	Wait Limit `json:"wait,omitempty"`
	// Uses, For and Class are for a grant.
	Uses  int          `json:"uses,omitempty"`
	For   Limit        `json:"for,omitempty"`
	Class policy.Class `json:"class,omitempty"`
	// Fingerprint, if set, must be that of the hold.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Reason is for a denial.
	Reason string `json:"reason,omitempty"`
}

// Approve arms a hold for its requester to resume, or puts a grant in force. It runs nothing itself:
// an API call that is waiting is released by its own connection.
func (s Session) Approve(ctx context.Context, handle string, answer Answer) (Hold, error) {
	if err := cmp.Or(s.mustOperate("approve"), checkWait(answer.Wait)); err != nil {
		return Hold{}, err
	}
	if isGrant(handle) {
		return s.approveGrant(ctx, handle, answer)
	}
	h, err := s.change(ctx, handle, func(h *ledger.Hold) error {
		switch {
		case !answer.Once || answer.Uses != 0 || answer.For != 0 || answer.Class != "":
			return Refuse(Invalid, "a hold can only be approved for one run: give --once, and no other extent")
		case isStale(answer.Fingerprint, h.Fingerprint):
			return notAsShown(h.Handle)
		case answer.Wait != 0 && h.State != ledger.Pending:
			return nil // a wait asks how it ends, and that is known
		}
		return s.decide(ctx, h, ledger.Armed, "hold.approved")
	})
	if err != nil || answer.Wait == 0 {
		return h, err
	} else if h.Binding != nil { // the ledger is what is waited on, so its release can't be missed
		return s.Hold(ctx, handle, answer.Wait)
	}
	h.Outcome = outcomeOf(h.State)
	return h, nil
}

// isStale reports whether a decision is for something else than what is there. One that names no fingerprint is for whatever is.
func isStale(shown, now string) bool { return shown != "" && shown != now }

func notAsShown(handle string) error {
	return Refuse(Conflict, "%s is not what you were shown; look at it again", handle)
}

// Deny closes a hold that has not been resumed.
func (s Session) Deny(ctx context.Context, handle string, answer Answer) (Hold, error) {
	if err := s.mustOperate("deny"); err != nil {
		return Hold{}, err
	}
	if isGrant(handle) {
		return s.closeRequest(ctx, handle, ledger.GrantDenied, answer.Reason)
	}
	return s.change(ctx, handle, func(h *ledger.Hold) error {
		if isStale(answer.Fingerprint, h.Fingerprint) {
			return notAsShown(h.Handle)
		}
		h.Detail = clip(secret.Mask(answer.Reason))
		return s.decide(ctx, h, ledger.Denied, "hold.denied")
	})
}

// Withdraw closes the caller's own hold, if it has not been resumed.
func (s Session) Withdraw(ctx context.Context, handle string) (Hold, error) {
	if isGrant(handle) {
		return s.closeRequest(ctx, handle, ledger.GrantWithdrawn, "")
	}
	return s.change(ctx, handle, func(h *ledger.Hold) error {
		if h.Principal != s.caller.Principal() {
			return Refuse(Forbidden, "only its requester can withdraw %s; an operator can deny it", h.Handle)
		}
		return s.decide(ctx, h, ledger.Withdrawn, "hold.withdrawn")
	})
}

// decide moves a pending hold on. An armed one can still be closed.
func (s Session) decide(ctx context.Context, h *ledger.Hold, to ledger.HoldState, event string) error {
	if h.State != ledger.Pending && (h.State != ledger.Armed || to == ledger.Armed) {
		return Refuse(Conflict, "%s is already %s", h.Handle, h.State)
	}
	h.Decided, h.DecidedBy = time.Now(), s.caller.String()
	return s.moveHold(ctx, h, to, event, h.DecidedBy)
}

// Note adds context to a pending hold.
func (s Session) Note(ctx context.Context, handle, text string) (Hold, error) {
	if text = strings.TrimSpace(text); text == "" || len(text) > maxNote {
		return Hold{}, Refuse(Invalid, "a note must have 1 to %d bytes", maxNote)
	}
	return s.change(ctx, handle, func(h *ledger.Hold) error {
		note := ledger.Note{Time: time.Now(), Author: s.caller.String(), Text: secret.Mask(text)}
		e := ledger.Event{Name: "hold.noted", Handle: h.Handle, Principal: h.Principal, Actor: note.Author, Detail: note.Text}
		err := s.record(ctx, e, func(ctx context.Context, l *ledger.Ledger, e ledger.Event) error {
			return l.AddNote(ctx, h.Handle, note, e)
		})
		if errors.Is(err, ledger.ErrStale) {
			return Refuse(Conflict, "%s takes no more notes: it has been decided, or has too many", h.Handle)
		}
		h.Notes = append(h.Notes, note)
		return err
	})
}

// change applies a change to a hold, and again if another got there first.
func (s Session) change(ctx context.Context, handle string, apply func(*ledger.Hold) error) (Hold, error) {
	for {
		h, err := s.find(ctx, handle)
		if err == nil {
			err = apply(&h)
		}
		if !errors.Is(err, ledger.ErrStale) {
			return view(h), err
		}
	}
}
