package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/queue"
	"backstay/internal/secret"
	"backstay/internal/wire"
)

// receiptTime is how long a person waits to hear that the machine has acted. After that the answer waits without them.
const receiptTime = 3 * time.Second

// Approve consents to one run of a hold, or to a grant.
func (v visitor) Approve(ctx context.Context, ref string, a api.Answer) (api.Hold, error) {
	r, err := v.find(ctx, ref, hubapi.Hold, hubapi.Grant)
	switch {
	case err != nil:
		return api.Hold{}, err
	case a.Always:
		return api.Hold{}, wire.Refuse(wire.Invalid, "a hub changes no machine's rules; give --once, or use --always on %s", r.Machine)
	case r.Hold.Grant == nil && (!a.Once || a.Uses != 0 || a.For != 0 || a.Class != ""):
		return api.Hold{}, wire.Refuse(wire.Invalid, "to approve a hold, give --once, and no other extent")
	case a.Class != "" && !a.Class.Valid():
		return api.Hold{}, wire.Refuse(wire.Invalid, "--consequence must be reversible, recoverable or irreversible")
	}
	terms := api.Answer{Once: a.Once, Uses: a.Uses, For: a.For, Class: a.Class, Fingerprint: a.Fingerprint}
	if r.Hold.Grant != nil && terms.For == 0 { // so that two who mean the same say the same
		terms.For = gate.DefaultGrantTime
	}
	err = v.decide(ctx, &r, hubapi.Decision{Verb: hubapi.Approve, Terms: terms})
	h := *v.answered(r).Hold
	if a.Wait != 0 && h.Grant == nil {
		h.Outcome = api.OutcomeOf(h.State)
	}
	return h, err
}

// Deny closes a hold that has not been resumed, or a request for a grant. One person is always enough.
func (v visitor) Deny(ctx context.Context, ref string, a api.Answer) (api.Hold, error) {
	return v.refuseHold(ctx, ref, hubapi.Deny, a)
}

// ChangeGrant can only revoke.
func (v visitor) ChangeGrant(ctx context.Context, ref string, change api.GrantChange) (api.Hold, error) {
	if change.Action != "revoke" {
		return api.Hold{}, wire.Refuse(wire.Invalid, "a hub can approve, deny and revoke a grant; make any other change on its machine")
	}
	return v.refuseHold(ctx, ref, hubapi.Revoke, change.Answer)
}

func (v visitor) refuseHold(ctx context.Context, ref string, verb hubapi.Verb, a api.Answer) (api.Hold, error) {
	r, err := v.find(ctx, ref, hubapi.Hold, hubapi.Grant)
	if err != nil {
		return api.Hold{}, err
	}
	err = v.decide(ctx, &r, hubapi.Decision{Verb: verb, Terms: api.Answer{Fingerprint: a.Fingerprint, Reason: gate.Clip(secret.Mask(a.Reason))}})
	return *v.answered(r).Hold, err
}

// Confirm keeps a change.
func (v visitor) Confirm(ctx context.Context, ref, shown string) (queue.Provisional, error) {
	return v.resolve(ctx, ref, hubapi.Decision{Verb: hubapi.Confirm, Terms: api.Answer{Fingerprint: shown}})
}

// Revert has the machine run the rollback that it froze.
func (v visitor) Revert(ctx context.Context, ref, shown string, force bool) (queue.Provisional, error) {
	return v.resolve(ctx, ref, hubapi.Decision{Verb: hubapi.Revert, Terms: api.Answer{Fingerprint: shown}, Force: force})
}

// Extend puts a change's deadline off.
func (v visitor) Extend(ctx context.Context, ref string, e api.Extension) (queue.Provisional, error) {
	return v.resolve(ctx, ref, hubapi.Decision{Verb: hubapi.Extend, Terms: api.Answer{Fingerprint: e.Fingerprint, For: e.For}})
}

// resolve returns one that is closed as it is, as a gate does.
func (v visitor) resolve(ctx context.Context, ref string, d hubapi.Decision) (queue.Provisional, error) {
	r, err := v.find(ctx, ref, hubapi.Provisional)
	if err != nil {
		return queue.Provisional{}, err
	} else if r.IsOpen() {
		err = v.decide(ctx, &r, d)
	}
	return *v.answered(r).Provisional, err
}

// answered is shown, for a request that the visitor has just answered.
func (v visitor) answered(r store.Request) hubapi.Record {
	record := v.shown(r)
	record.Summary().Queued = r.IsOpen() && (r.IsDue() || len(r.Votes) > 0)
	return record
}

// decide records a decision and, if that makes an answer, waits a little for the machine. It leaves r as it then is.
func (v visitor) decide(ctx context.Context, r *store.Request, d hubapi.Decision) error {
	if err := v.must(config.Approver, r.Machine); err != nil {
		return err
	}
	if d.Terms.Fingerprint == "" {
		d.Terms.Fingerprint = r.Summary().Fingerprint
	}
	handle := r.Summary().Handle
	err := v.change(ctx, r.Machine, func(c *store.Change) error {
		now, err := c.Request(handle)
		if err == nil {
			*r = now
			err = v.record(c, r, d)
		}
		return err
	})
	if err != nil || !r.IsDue() {
		return err
	}
	id := r.Answer.ID
	// The answer is stored, so whatever ends this wait is no failure.
	_ = v.watch(ctx, r, receiptTime, func() bool { return !r.IsDue() || r.Answer.ID != id })
	if r.Answer != nil && r.Answer.ID == id && r.Refusal != nil {
		return wire.Refuse(r.Refusal.Problem, "%s did not take the answer: %s", r.Machine, r.Refusal.Message)
	}
	return nil
}

// record adds a decision to a request, under its machine's lock.
func (v visitor) record(c *store.Change, r *store.Request, d hubapi.Decision) error {
	r.Age(c.Now)
	s := r.Summary()
	switch {
	case d.Terms.Fingerprint != s.Fingerprint:
		return wire.Refuse(wire.Conflict, "%s is not what you were shown; look at it again", s.Handle)
	case !admits(s, d.Verb):
		return wire.Refuse(wire.Conflict, "%s is %s, so there is nothing to %s", s.Handle, s.State, d.Verb)
	case r.IsDue() && (d.Verb != hubapi.Deny || r.Answer.Verb != hubapi.Approve): // only a denial overtakes
		return wire.Refuse(wire.Conflict, "%s has already been answered: %s", s.Handle, v.progress(*r))
	}
	by, enough := []string{v.Name}, true
	if isConsent(d) {
		rule := ruleFor(v.settings, r.Machine)
		if err := v.mayConsent(c.Machine, *r, rule); err != nil {
			return err
		}
		r.Votes = slices.DeleteFunc(r.Votes, func(vote store.Vote) bool { return vote.Subject == v.Subject })
		r.Votes = append(r.Votes, store.Vote{Subject: v.Subject, Name: v.Name, Decision: d})
		by = votersFor(r.Votes, d)
		enough = len(by) >= rule.Approvers
	}
	if enough {
		answer := hubapi.Answer{ID: rand.Text(), Handle: s.Handle, Decision: d, By: strings.Join(by, " and "), Given: c.Now, After: c.Machine.Head.Seq}
		r.Progress = store.Progress{Answer: &answer, Told: r.Told}
	}
	e := eventOf("answer."+string(d.Verb), s)
	if e.Actor, e.Detail = v.Name, strings.TrimSpace("fingerprint "+s.Fingerprint+" "+extentOf(s, d)); d.Terms.Reason != "" {
		e.Detail += ": " + d.Terms.Reason
	}
	return errors.Join(c.Log(e), c.Put(*r))
}

// admits reports whether a request is in a state for a verb. Its machine has the last word.
func admits(s hubapi.Summary, verb hubapi.Verb) bool {
	var states string
	switch {
	case s.Kind == hubapi.Provisional && (verb == hubapi.Confirm || verb == hubapi.Revert):
		states = "armed checking needs_operator revert_failed"
	case s.Kind == hubapi.Provisional && verb == hubapi.Extend:
		states = "armed"
	case s.Kind == hubapi.Hold && verb == hubapi.Deny:
		states = "pending armed"
	case s.Kind == hubapi.Grant && verb == hubapi.Revoke:
		states = "active"
	case s.Kind != hubapi.Provisional && (verb == hubapi.Approve || verb == hubapi.Deny):
		states = "pending"
	}
	return slices.Contains(strings.Fields(states), s.State)
}

// isConsent reports whether a decision lets something last that otherwise would not. Only those are subject to rules.
func isConsent(d hubapi.Decision) bool {
	return d.Verb == hubapi.Approve || d.Verb == hubapi.Confirm || d.Verb == hubapi.Extend || d.Force
}

// ruleFor returns the strictest of the rules for a machine.
func ruleFor(settings config.Hub, machine string) config.ApprovalRule {
	strictest := config.ApprovalRule{Approvers: 1}
	for _, rule := range settings.Rules {
		if rule.Machines.Match(machine) {
			strictest.Approvers, strictest.NotRequester = max(strictest.Approvers, rule.Approvers), strictest.NotRequester || rule.NotRequester
		}
	}
	return strictest
}

// mayConsent takes the requester to be the machine's owner, and anyone who goes by the name of the account that asked.
func (v visitor) mayConsent(m store.Machine, r store.Request, rule config.ApprovalRule) error {
	s := r.Summary()
	_, account, hasDomain := strings.Cut(s.Caller, `\`)
	if !hasDomain {
		account = s.Caller
	}
	isRequester := slices.ContainsFunc(v.Aliases, func(alias string) bool { return strings.EqualFold(alias, m.Owner) || strings.EqualFold(alias, account) })
	switch {
	case r.Cut:
		return wire.Refuse(wire.Conflict, "%s is too long for the hub to show whole, so only an operator on %s can consent to it", s.Handle, m.Name)
	case rule.NotRequester && !m.Broker && m.Owner == "":
		return wire.Refuse(wire.Forbidden, "%s needs someone other than its requester, and the hub doesn't know whose workstation that is; an admin can say with `backstay hub invite %s --owner ADDRESS`", s.Handle, m.Name)
	case rule.NotRequester && isRequester:
		return wire.Refuse(wire.Forbidden, "%s needs someone other than its requester, and that is you", s.Handle)
	}
	return nil
}

// votersFor returns the names of those who have consented on the very same terms.
func votersFor(votes []store.Vote, d hubapi.Decision) (names []string) {
	for _, vote := range votes {
		if vote.Decision == d {
			names = append(names, vote.Name)
		}
	}
	return names
}

// progress says what the answer to an open request waits for.
func (v visitor) progress(r store.Request) string {
	s := r.Summary()
	switch {
	case r.IsDue():
		return fmt.Sprintf("%s said to %s it, and the hub is waiting for %s to act on that", r.Answer.By, r.Answer.Verb, r.Machine)
	case len(r.Votes) > 0:
		last := r.Votes[len(r.Votes)-1].Decision
		by := votersFor(r.Votes, last)
		missing := max(ruleFor(v.settings, r.Machine).Approvers-len(by), 1)
		return fmt.Sprintf("%s said to %s, and %s must say the same", strings.Join(by, " and "),
			strings.TrimSpace(string(last.Verb)+" it "+extentOf(s, last)), effect.Count(missing, "more approver"))
	case r.Refusal != nil && admits(s, r.Answer.Verb):
		return fmt.Sprintf("%s did not take the answer of %s: %s", r.Machine, r.Answer.By, r.Refusal.Message)
	}
	if needed := ruleFor(v.settings, r.Machine).Approvers; needed > 1 && needsAPerson(s) {
		return fmt.Sprintf("it needs %d approvers", needed)
	}
	return ""
}

// extentOf spells how far a decision goes, as the flags that would repeat it.
func extentOf(s hubapi.Summary, d hubapi.Decision) string {
	var flags []string
	add := func(wanted bool, flag ...any) {
		if wanted {
			flags = append(flags, fmt.Sprint(flag...))
		}
	}
	add(d.Force, "--force")
	add(d.Terms.For == wire.Unbounded, "--for unbounded")
	add(d.Terms.For > 0, "--for ", d.Terms.For.Duration())
	add(d.Terms.Once && s.Kind == hubapi.Grant, "--once")
	add(d.Terms.Uses != 0, "--uses ", d.Terms.Uses)
	add(d.Terms.Class != "", "--consequence ", d.Terms.Class)
	if flags == nil {
		return ""
	}
	return "with " + strings.Join(flags, " ")
}
