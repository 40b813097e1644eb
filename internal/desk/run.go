package desk

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/secret"
)

// Bounds on a submission, in seconds.
const (
	DefaultTTL    Limit = 3600
	DefaultWindow       = 300
	MaxWindow           = 24 * 3600
)

// A Submission asks for a command to be run: a shell line, or else an argv.
type Submission struct {
	Line string   `json:"line,omitempty"`
	Argv []string `json:"argv,omitempty"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env,omitempty"`
	ledger.Envelope
	// TTL is how long a hold lasts, and Wait is how long to wait for its approval.
	TTL  Limit `json:"approval_ttl,omitempty"`
	Wait Limit `json:"wait_approval,omitempty"`
}

// Stdio connects a command to its caller.
type Stdio struct {
	In io.Reader
	// Interactive says that In is a terminal.
	Interactive bool
	Out, Err    io.Writer
	// Held, if set, hears of a hold that is about to be waited for.
	Held func(Outcome)
	// Started, if set, is handed the means to signal the command. What it returns is called when the command has ended.
	Started func(signal func(os.Signal)) (ended func())
}

// Status says what became of a request.
type Status string

// The statuses. Only the first three mean that the command ran.
const (
	StatusExecuted          Status = "executed"
	StatusProvisional       Status = "provisional"        // it succeeded, and its rollback is armed
	StatusContainmentFailed Status = "containment_failed" // it ran, and no timer is armed
	StatusHeld              Status = "held"
	StatusDenied            Status = "denied"
	StatusExpired           Status = "expired"
	StatusTimedOut          Status = "timed_out"
	StatusExecFailed        Status = "exec_failed"
)

// Exit codes, for when the command's own is not the answer.
const (
	ExitFailure = 125
	ExitDenied  = 126
	ExitHeld    = 127
)

// An Outcome is what became of a request.
type Outcome struct {
	Status Status `json:"status"`
	policy.Ruling
	// Handle names its hold or provisional, or else its checkpoint.
	Handle     string `json:"handle,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
	ExitCode   int    `json:"exit_code"`
	Detail     string `json:"detail,omitempty"`
	// Deadline is when a provisional reverts or a hold expires.
	Deadline time.Time `json:"deadline,omitzero"`
	ledger.Envelope
	// Messages are things to tell the user.
	Messages []string `json:"messages,omitempty"`
}

// A job is a request on its way through the desk.
type job struct {
	*Desk
	hands Hands
	plan
	env      []string
	input    *input
	report   Report
	decision policy.Decision
}

func (sub Submission) validate() error {
	switch {
	case sub.Argv != nil && (sub.Line != "" || len(sub.Argv) == 0):
		return Refuse(Invalid, "give either a line or an argv")
	case sub.Window < 0 || sub.Window > MaxWindow:
		return Refuse(Invalid, "--confirm-within must be from 1 second to 24 hours")
	case sub.TTL < Unbounded || sub.Wait < Unbounded || max(sub.TTL, sub.Wait) > 10*365*24*3600:
		return Refuse(Invalid, "--approval-ttl and --wait-approval must be positive, and at most ten years")
	case sub.Revert != "" && strings.TrimSpace(sub.Revert) == "", sub.Check != "" && strings.TrimSpace(sub.Check) == "":
		return Refuse(Invalid, "--revert and --confirm-check must each be a command")
	}
	return nil
}

// Run judges a command, and then runs it, contains it, holds it or denies it.
func (s Session) Run(ctx context.Context, sub Submission, stdio Stdio) (Outcome, error) {
	if err := cmp.Or(s.mustBeCaller(), sub.validate()); err != nil {
		return Outcome{}, err
	}
	hands, err := s.options.Hands(s.caller)
	if err != nil {
		return Outcome{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sub.Derived, sub.Window = false, cmp.Or(sub.Window, DefaultWindow)
	j := &job{
		Desk: s.Desk, hands: hands, env: hands.Environ(sub.Env), input: &input{source: stdio.In, interactive: stdio.Interactive},
		plan: plan{UID: s.caller.UID, GID: s.caller.GID, Line: sub.Line, Argv: sub.Argv, Dir: sub.Dir, Envelope: sub.Envelope},
	}
	defer j.dropCheckpoint(ctx)
	if err := j.admit(ctx); err != nil {
		return Outcome{}, err
	}
	approval, err := policy.Authorize(j.decision)
	switch {
	case err == nil && j.Envelope.Revert == "" && sub.Check+sub.ControlPath != "":
		return Outcome{}, Refuse(Invalid, "a check or a control path needs a rollback; add --revert")
	case err == nil:
		return j.act(ctx, approval, stdio)
	case j.decision.Route() == policy.Deny || j.decision.Failed():
		return j.refuse(ctx)
	}
	j.dropCheckpoint(ctx)
	outcome, err := j.hold(ctx, sub.TTL)
	if err != nil || sub.Wait == 0 || outcome.Status != StatusHeld {
		return outcome, err
	}
	if stdio.Held != nil {
		stdio.Held(outcome)
	}
	return s.resume(ctx, Resumption{Handle: outcome.Handle, Env: sub.Env, Wait: sub.Wait}, stdio)
}

// admit judges a new request, and leaves it checkpointed if it may run.
func (j *job) admit(ctx context.Context) error {
	// A broker saves nothing for a request that it would not run.
	save := !j.options.Broker
	if err := j.judge(ctx, save, false); err != nil {
		return err
	}
	again := false
	if j.report.ReadsStdin && j.unknownStdin() && j.input.peek(ctx.Done()) {
		j.Stdin, again = j.input.head, true
	}
	if j.options.Broker && j.Envelope.Revert == "" && j.needsOnlyRollback() {
		j.Envelope.Revert = j.deriveRollback(ctx)
		j.Envelope.Derived = j.Envelope.Revert != ""
		again = again || j.Envelope.Derived
	}
	if again {
		if err := j.judge(ctx, save, false); err != nil {
			return err
		}
	}
	touchesFiles := slices.ContainsFunc(j.report.Findings, func(f effect.Finding) bool { return f.Kind.OnFiles() })
	if !save && touchesFiles && j.decision.Route() < policy.Hold {
		return j.judge(ctx, true, false)
	}
	return nil
}

// unknownStdin reports whether the command will be fed something that we haven't
// seen. What people type into their own programs is their own affair.
func (j *job) unknownStdin() bool {
	in := j.input
	return in.source != nil && !in.whole && (!in.interactive || j.options.Broker)
}

func (j *job) needsOnlyRollback() bool {
	return j.decision.Route() == policy.Hold && !j.decision.Ruling().Irreversible()
}

func (j *job) command() gate.Request {
	r := j.request(j.env)
	r.Strict, r.UnknownStdin = j.options.Broker, j.unknownStdin()
	return r
}

// step returns the request that runs a line of the envelope.
func (j *job) step(line string) gate.Request {
	return gate.Request{Line: line, Dir: j.Dir, Env: j.env, WholeEnv: true, Strict: j.options.Broker}
}

// judge collects the evidence about the command and its envelope, and decides on them together.
func (j *job) judge(ctx context.Context, save, identify bool) (err error) {
	j.dropCheckpoint(ctx)
	enveloped := j.Envelope.Revert != ""
	if j.report, err = j.hands.Inspect(ctx, Query{Request: j.command(), Save: save, Identify: identify || enveloped}); err != nil {
		return err
	}
	j.Dir = j.report.Dir
	c := policy.Case{Broker: j.options.Broker, Command: *j.report.part()}
	look := func(line string, into *sighting) *policy.Part {
		if !enveloped || line == "" || err != nil {
			return nil
		}
		var r Report
		r, err = j.hands.Inspect(ctx, Query{Request: j.step(line), Identify: true})
		*into = sightStep(r, policy.DecideStep(c.Broker, *r.part()))
		return r.part()
	}
	c.Revert, c.Check = look(j.Envelope.Revert, &j.Revert), look(j.Envelope.Check, &j.Check)
	j.decision = policy.Decide(c)
	j.Command = sight(j.report, j.decision)
	return err
}

// dropCheckpoint forgets the checkpoint of a request that has not run.
func (j *job) dropCheckpoint(ctx context.Context) {
	if j.report.Entry != 0 {
		// An entry that stays is harmless: it is one whose end was not seen.
		_, _ = j.hands.Settle(context.WithoutCancel(ctx), Ending{Entry: j.report.Entry})
		j.report.Entry = 0
	}
}

func (j *job) scrub(text string) string { return secret.Scrub(text, j.env) }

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
	if j.Envelope.Revert != "" {
		r.Envelope = j.Envelope
		r.Revert, r.Check, r.ControlPath = j.scrub(r.Revert), j.scrub(r.Check), clip(j.scrub(r.ControlPath))
	}
	return r
}

func (j *job) event(name, handle string) ledger.Event {
	ruling := j.ruling()
	return ledger.Event{
		Name: name, Handle: handle, Principal: j.caller().Principal(), Command: j.scrub(j.command().String()), Dir: j.Dir,
		Route: ruling.Route, Source: ruling.Source, Detail: ruling.Reasons[0].Message,
	}
}

func (d *Desk) audit(ctx context.Context, e ledger.Event) error {
	return d.record(ctx, e, func(ctx context.Context, l *ledger.Ledger, e ledger.Event) error { return l.Audit(ctx, e) })
}

// refuse ends a request that is denied, or that could not be judged and so leaves nothing to approve.
func (j *job) refuse(ctx context.Context) (Outcome, error) {
	outcome := Outcome{Status: StatusDenied, Ruling: j.ruling(), ExitCode: ExitDenied}
	if j.decision.Failed() {
		outcome.Status, outcome.ExitCode = StatusHeld, ExitHeld
	}
	if err := j.audit(ctx, j.event("decision", "")); err != nil {
		outcome.Messages = append(outcome.Messages, "this could not be written to the audit log: "+err.Error())
	}
	return outcome, nil
}

// act runs an approved request, inside its envelope if it has one.
func (j *job) act(ctx context.Context, approval policy.Approval, stdio Stdio) (Outcome, error) {
	if j.Envelope.Revert != "" {
		return j.contain(ctx, approval, stdio)
	}
	// On a workstation, a command that loses nothing is not recorded.
	if route := j.decision.Route(); route < policy.Hold && (j.options.Broker || route != policy.Run) {
		if err := j.audit(ctx, j.event("decision", "")); err != nil {
			return Outcome{}, err
		}
	}
	outcome, _, err := j.execute(ctx, approval, stdio)
	return outcome, err
}
