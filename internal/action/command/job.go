package command

import (
	"cmp"
	"context"
	"slices"

	"backstay/internal/api"
	"backstay/internal/catalog"
	"backstay/internal/examine"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/watch"
	"backstay/internal/wire"
)

// A job is a request on its way through the gate.
type job struct {
	*gate.Gate
	frozen
	executor  Executor
	authority gate.Authority
	env       []string
	input     *input
	// agent and session are those of the hook that it came through, if any.
	agent, session string
	// What the submission asked for, beyond the frozen request.
	windowGiven, reevaluate bool
	// savesNothing is set for one that is only being explained.
	savesNothing bool

	entitled   []string // the secrets that its verb gives it
	injections []injection

	report   Report
	evidence policy.Case
	decision policy.Decision
	saved    bool // the report is one that was made with a checkpoint
	notices  []string
	// diff is what its command changed, if that was wanted for a provisional.
	wantsDiff bool
	diff      string
}

func (c Commands) newJob(sub wire.Submission, stdio api.Stdio) (j *job, err error) {
	j = &job{
		Gate: c.Gate, input: &input{source: stdio.In, interactive: stdio.Interactive},
		windowGiven: sub.Window != 0, reevaluate: sub.Reevaluate,
		frozen: frozen{
			Account: c.Caller.Account, Line: sub.Line, Argv: sub.Argv, Dir: sub.Dir, Envelope: sub.RevertTerms,
			Wanted: slices.Compact(slices.Sorted(slices.Values(sub.Secrets))),
		},
	}
	j.Envelope.Derived, j.Envelope.Window = false, cmp.Or(sub.Window, gate.DefaultWindow)
	if j.executor, err = c.Executors(c.Caller); err != nil {
		return nil, err
	}
	j.env = j.executor.Environ(sub.Env)
	if j.authority, err = c.Authority(sub.Dir); err != nil || sub.Verb == "" {
		return j, err
	}
	if err = j.fillVerb(sub); err == nil && j.Dir != sub.Dir { // the rules are those of where it runs
		j.authority, err = c.Authority(j.Dir)
	}
	return j, err
}

// unknownStdin reports whether the command will be fed something that we haven't
// seen. What people type into their own programs is their own affair.
func (j *job) unknownStdin() bool {
	in := j.input
	return in.source != nil && !in.whole && (!in.interactive || j.Options.Broker)
}

// blank returns the case before any evidence.
func (j *job) blank() policy.Case {
	return policy.Case{Broker: j.Options.Broker, Mode: j.authority.Mode, Rules: j.authority.Rules, Freeze: j.authority.Freeze}
}

// prepared returns r asking for the evidence that the authority needs.
func (j *job) prepared(r examine.Request) examine.Request {
	r.Strict = j.blank().Strict()
	r.ListCommands = r.Strict || j.Options.Broker || j.authority.Rules != nil || j.Envelope.Revert != ""
	verbs, _ := j.authority.Verbs() // matching a verb reports that
	for _, v := range verbs.All() {
		if v.Cwd != "" && catalog.IsOpaqueCarrier(policy.ProgramName(v.Binary)) {
			r.Vouched = append(r.Vouched, v.Cwd)
		}
	}
	return r
}

func (j *job) command() examine.Request {
	r := j.prepared(j.request(j.env))
	// The files of a verb's rollback are saved whoever changes them. A broker's commands have no daemon of their own.
	r.UnknownStdin, r.Watched = j.unknownStdin(), !j.Options.Broker && r.Saves == nil && watch.Available()
	return r
}

// requestFor returns the request that runs the line of a rollback or a check.
func (j *job) requestFor(line string) examine.Request {
	return j.prepared(examine.Request{Line: line, Dir: j.Dir, Env: j.env, WholeEnv: true, Step: true})
}

// A look says what to do beyond collecting a request's evidence. See [Query].
type look struct{ save, identify bool }

// judge collects the evidence about the command and its revert terms, and decides on them together.
func (j *job) judge(ctx context.Context, how look) (err error) {
	j.dropCheckpoint(ctx)
	query := Query{Request: j.command(), Save: how.save && !j.savesNothing, Identify: how.identify || j.Envelope.Revert != ""}
	if j.report, err = j.executor.Inspect(ctx, query); err != nil {
		return err
	}
	j.Dir, j.saved, j.evidence = j.report.Dir, how.save, j.blank()
	j.evidence.Command = *j.report.part()
	if err := j.recall(); err != nil {
		return err
	}
	if j.evidence.Revert, err = j.inspectStep(ctx, j.rollback()); err != nil {
		return err
	}
	if j.evidence.Check, err = j.inspectStep(ctx, j.check()); err != nil {
		return err
	}
	j.decide()
	return nil
}

// identify makes sure that the evidence has the request's full identity.
func (j *job) identify(ctx context.Context) error {
	if j.report.Programs != "" {
		return nil
	}
	return j.judge(ctx, look{identify: true})
}

// decide puts the evidence and the request's present authorization to policy.
func (j *job) decide() {
	c := &j.evidence
	c.Command.Permit, c.Opinion, c.HasInput = j.Authorization.permit(), j.Authorization.Opinion, len(j.Stdin) > 0
	j.rollback().decide(*c, c.Revert)
	j.check().decide(*c, c.Check)
	c.Unentitled, c.ControlPath = j.unentitled(*c), j.Envelope.ControlPath
	j.decision = policy.Decide(*c)
	j.Command = identityOf(j.report.Identity, j.decision)
}

// dropCheckpoint forgets the checkpoint of a request that has not run.
func (j *job) dropCheckpoint(ctx context.Context) {
	if j.report.Entry != 0 {
		// An entry that stays is harmless: it is one whose end was not seen.
		_, _ = j.executor.Settle(context.WithoutCancel(ctx), Ending{Entry: j.report.Entry})
		j.report.Entry = 0
	}
}
