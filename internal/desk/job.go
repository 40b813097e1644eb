package desk

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/secret"
)

// A job is a request on its way through the desk.
type job struct {
	*Desk
	plan
	hands     Hands
	authority Authority
	env       []string
	input     *input

	entitled   []string // the secrets that its verb gives it
	injections []injection

	report   Report
	evidence policy.Case
	decision policy.Decision
}

func (s Session) newJob(sub Submission, stdio Stdio) (j *job, err error) {
	j = &job{
		Desk: s.Desk, input: &input{source: stdio.In, interactive: stdio.Interactive},
		plan: plan{
			UID: s.caller.UID, GID: s.caller.GID, Line: sub.Line, Argv: sub.Argv, Dir: sub.Dir, Envelope: sub.Envelope,
			Wanted: slices.Compact(slices.Sorted(slices.Values(sub.Secrets))),
		},
	}
	j.Envelope.Derived, j.Envelope.Window = false, cmp.Or(sub.Window, DefaultWindow)
	if j.hands, err = s.options.Hands(s.caller); err != nil {
		return nil, err
	}
	j.env = j.hands.Environ(sub.Env)
	if j.authority, err = s.authority(sub.Dir); err == nil && sub.Verb != "" {
		err = j.fillVerb(sub)
	}
	return j, err
}

// admit judges a new request, and leaves it checkpointed if it may run.
func (j *job) admit(ctx context.Context, sub Submission) error {
	// Where callers aren't taken on trust, nothing is saved for a request that would not run.
	save := !j.blank().Strict()
	if err := j.judge(ctx, save, false); err != nil {
		return err
	}
	again, err := j.matchVerb(sub.Window != 0)
	if err != nil {
		return err
	}
	if j.report.ReadsStdin && j.unknownStdin() && j.input.peek(ctx.Done()) {
		j.Stdin, again = j.input.head, true
	}
	if again {
		err = j.judge(ctx, save, false)
	}
	if err == nil {
		err = j.seekAuthority(ctx, sub.Reevaluate)
	}
	touchesFiles := slices.ContainsFunc(j.report.Findings, func(f effect.Finding) bool { return f.Kind.OnFiles() })
	if err == nil && touchesFiles && j.report.Entry == 0 && j.decision.Route() < policy.Hold && (!save || j.Envelope.Derived) {
		err = j.judge(ctx, true, false)
	}
	return err
}

// seekAuthority looks for what a request still lacks: a grant, a rollback, its secrets, the model's opinion.
func (j *job) seekAuthority(ctx context.Context, reevaluate bool) error {
	if err := j.matchGrant(ctx); err != nil {
		return err
	}
	j.decide()
	if j.options.Broker && j.Envelope.Revert == "" && j.decision.Route() == policy.Hold && !j.decision.Ruling().Irreversible() {
		if j.Envelope.Revert = j.deriveRollback(ctx); j.Envelope.Revert != "" {
			j.Envelope.Derived = true
			if err := j.judge(ctx, false, false); err != nil {
				return err
			}
		}
	}
	if j.decision.Route() == policy.Deny && !j.evidence.WantsOpinion() || j.decision.Failed() {
		return nil
	}
	// They are read first so that their values can be kept from the model.
	if err := j.readSecrets(ctx); err != nil {
		return err
	}
	err := j.consult(ctx, reevaluate)
	j.decide()
	return err
}

// unknownStdin reports whether the command will be fed something that we haven't
// seen. What people type into their own programs is their own affair.
func (j *job) unknownStdin() bool {
	in := j.input
	return in.source != nil && !in.whole && (!in.interactive || j.options.Broker)
}

// blank returns the case before any evidence.
func (j *job) blank() policy.Case {
	return policy.Case{Broker: j.options.Broker, Mode: j.authority.Mode, Rules: j.authority.Rules}
}

// prepared returns r asking for the evidence that the authority needs.
func (j *job) prepared(r gate.Request) gate.Request {
	r.Strict = j.blank().Strict()
	r.ListCommands = r.Strict || j.options.Broker || j.authority.Rules != nil
	return r
}

func (j *job) command() gate.Request {
	r := j.prepared(j.request(j.env))
	r.UnknownStdin = j.unknownStdin()
	return r
}

// step returns the request that runs a line of the envelope.
func (j *job) step(line string) gate.Request {
	return j.prepared(gate.Request{Line: line, Dir: j.Dir, Env: j.env, WholeEnv: true})
}

// An envelopeStep is a request's rollback or its check.
type envelopeStep struct {
	request  gate.Request
	cover    *policy.Cover
	sighting *sighting
}

func (j *job) rollback() *envelopeStep {
	return j.envelopeStep(j.Envelope.Revert, j.Basis.RevertArgv, &j.Revert)
}
func (j *job) check() *envelopeStep {
	return j.envelopeStep(j.Envelope.Check, j.Basis.CheckArgv, &j.Check)
}

func (j *job) envelopeStep(line string, argv []string, seen *sighting) *envelopeStep {
	if line == "" || j.Envelope.Revert == "" {
		return nil
	}
	s := &envelopeStep{request: j.step(line), cover: j.Basis.cover(argv == nil && !j.Envelope.Derived), sighting: seen}
	if argv != nil {
		s.request.Line, s.request.Argv = "", argv
	}
	return s
}

// judge collects the evidence about the command and its envelope, and decides on them together.
func (j *job) judge(ctx context.Context, save, identify bool) (err error) {
	j.dropCheckpoint(ctx)
	if j.report, err = j.hands.Inspect(ctx, Query{Request: j.command(), Save: save, Identify: identify || j.Envelope.Revert != ""}); err != nil {
		return err
	}
	j.Dir, j.evidence = j.report.Dir, j.blank()
	j.evidence.Command = *j.report.part()
	for part, step := range map[**policy.Part]*envelopeStep{&j.evidence.Revert: j.rollback(), &j.evidence.Check: j.check()} {
		if step != nil {
			r, err := j.hands.Inspect(ctx, Query{Request: step.request, Identify: true})
			if err != nil {
				return err
			}
			*part, step.sighting.Identity = r.part(), r.Identity
		}
	}
	j.decide()
	return nil
}

// decide puts the evidence and the request's present basis to policy.
func (j *job) decide() {
	c := &j.evidence
	c.Command.Cover, c.Opinion = j.Basis.cover(false), j.Basis.Opinion
	for part, step := range map[*policy.Part]*envelopeStep{c.Revert: j.rollback(), c.Check: j.check()} {
		if part != nil && step != nil {
			part.Cover = step.cover
			*step.sighting = sightStep(step.sighting.Identity, c.Step(*part))
		}
	}
	c.Unentitled = j.unentitled(*c)
	j.decision = policy.Decide(*c)
	j.Command = sight(j.report.Identity, j.decision)
}

// dropCheckpoint forgets the checkpoint of a request that has not run.
func (j *job) dropCheckpoint(ctx context.Context) {
	if j.report.Entry != 0 {
		// An entry that stays is harmless: it is one whose end was not seen.
		_, _ = j.hands.Settle(context.WithoutCancel(ctx), Ending{Entry: j.report.Entry})
		j.report.Entry = 0
	}
}

// redact removes the secret values that we know of, and scrub also what only looks like one.
func (j *job) redact(text string) string { return secret.Scrub(secret.Redact(text, j.values()), j.env) }
func (j *job) scrub(text string) string  { return secret.Mask(j.redact(text)) }

// ruling returns the decision with the environment's secrets taken out of its words.
func (j *job) ruling() policy.Ruling {
	const most = 50
	ruling := j.decision.Ruling()
	ruling.Reasons = ruling.Reasons[:min(len(ruling.Reasons), most)]
	for i, r := range ruling.Reasons {
		ruling.Reasons[i].Message, ruling.Reasons[i].Detail = j.scrub(r.Message), j.scrub(r.Detail)
	}
	return ruling
}

func (j *job) review() ledger.Review {
	r := ledger.Review{
		Command: j.scrub(j.command().String()), Caller: j.caller().String(), Dir: j.Dir, Binary: j.Command.Binary, Stdin: clip(j.scrub(string(j.Stdin))),
		Destinations: j.Command.Destinations, Secrets: j.Secrets, Fingerprint: j.fingerprint(), Ruling: j.ruling(),
	}
	if len(j.Injected) > 0 {
		r.Secrets = maps.Clone(j.Injected)
		maps.Copy(r.Secrets, j.Secrets)
	}
	if cover := j.Basis.Verb; cover != nil {
		r.Verb = cover.Name
	}
	if cover := j.Basis.Grant; cover != nil {
		r.GrantHandle, r.GrantRevision = cover.Name, j.Basis.GrantRevision
	}
	if j.Envelope.Revert != "" {
		r.Envelope = j.Envelope
		r.Revert, r.Check, r.ControlPath = j.scrub(r.Revert), j.scrub(r.Check), clip(j.scrub(r.ControlPath))
	}
	r.Partial = j.exact() != Exact{r.Command, r.Stdin, r.Revert, r.Check}
	return r
}

func (j *job) event(name, handle string) ledger.Event {
	ruling := j.ruling()
	return ledger.Event{
		Name: name, Handle: handle, Principal: j.caller().Principal(), Command: j.scrub(j.command().String()), Dir: j.Dir,
		Route: ruling.Route, Source: ruling.Source, Detail: ruling.Reasons[0].Message,
	}
}
