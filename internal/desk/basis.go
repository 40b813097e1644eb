package desk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/shell"
)

// A basis is the authority that a request goes ahead on, beyond the rules. A hold freezes it.
type basis struct {
	Verb         *policy.Cover `json:"verb,omitempty"`
	VerbRevision string        `json:"verb_revision,omitempty"`
	// RevertArgv and CheckArgv are the verb's own envelope, which meets no shell.
	RevertArgv []string `json:"revert_argv,omitempty"`
	CheckArgv  []string `json:"check_argv,omitempty"`

	Grant         *policy.Cover `json:"grant,omitempty"`
	GrantRevision int           `json:"grant_revision,omitempty"`

	Opinion *policy.Opinion `json:"opinion,omitempty"`
}

// cover returns what covers the command, or a step of its envelope that the caller wrote.
func (b basis) cover(callersOwn bool) *policy.Cover {
	switch {
	case b.Verb != nil && !callersOwn:
		cover := *b.Verb
		cover.Trusted = cover.Trusted || b.Grant != nil
		return &cover
	case b.Verb != nil: // the grant is for the verb, and no more
		return nil
	}
	return b.Grant
}

// words returns the request's argv, if it is one plain command.
func (p plan) words() []string {
	if argv, plain := shell.Words(p.Line); p.Argv == nil && plain {
		return argv
	}
	return p.Argv
}

// useVerb makes the request that of a verb. The verb's envelope replaces the caller's, who can only shorten its window.
func (j *job) useVerb(use policy.Use, windowGiven bool) error {
	v := use.Verb
	j.Line, j.Argv, j.Basis.VerbRevision = "", use.Argv, v.Revision()
	j.Basis.Verb = &policy.Cover{Source: policy.FromVerb, Name: v.Name, Class: v.Consequence, Trusted: v.Trusted}
	if use.Revert != nil {
		window := cmp.Or(v.Window, DefaultWindow)
		if windowGiven {
			window = min(window, j.Envelope.Window)
		}
		j.Basis.RevertArgv, j.Basis.CheckArgv = use.Revert, use.Check
		j.Envelope = ledger.Envelope{Revert: gate.Quote(use.Revert), Check: gate.Quote(use.Check), ControlPath: v.ControlPath, Window: window}
	} else if len(v.Secrets) > 0 && j.Envelope.Revert != "" {
		return Refuse(Invalid, "the verb %s is given secrets, which a rollback of your own would get too; leave out --revert", v.Name)
	}
	j.entitled = v.Secrets
	j.Wanted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Wanted, v.Secrets))))
	return nil
}

// fillVerb turns a request that names a verb into the verb's command.
func (j *job) fillVerb(sub Submission) error {
	v, err := findVerb(j.authority, sub.Verb)
	if err != nil {
		return err
	}
	use, err := v.Fill(sub.Params)
	if err != nil {
		return Refuse(Invalid, "%v", err)
	}
	if v.Cwd != "" {
		j.Dir = v.Cwd
	}
	return j.useVerb(use, sub.Window != 0)
}

func findVerb(a Authority, name string) (*policy.Verb, error) {
	verbs, err := a.verbs()
	if v := verbs.Find(name); v != nil || err != nil {
		return v, err
	}
	return nil, Refuse(NotFound, "there is no verb %q; `backstay verb list` shows them", name)
}

// matchVerb finds the verb that covers an ordinary command, whose directory is canonical by now.
func (j *job) matchVerb(windowGiven bool) (found bool, err error) {
	verbs, err := j.authority.verbs()
	if verbs == nil || j.Basis.Verb != nil {
		return false, err
	}
	if argv := j.words(); argv != nil {
		if use, ok := verbs.Covering(argv, j.Dir); ok {
			return true, j.useVerb(use, windowGiven)
		}
	}
	return false, nil
}

// matchGrant finds a grant of the caller's that covers the request. One with no limit on its uses is taken first.
func (j *job) matchGrant(ctx context.Context) error {
	if !j.evidence.Strict() || j.Basis.Verb != nil && j.Basis.Verb.Trusted {
		return nil
	}
	l, err := j.ledger()
	if err != nil {
		return err
	}
	grants, err := l.Grants(ctx, ledger.Selection{Principal: j.caller().Principal(), Open: true}, time.Now())
	grants = slices.DeleteFunc(grants, func(g ledger.Grant) bool { return g.State != ledger.GrantActive })
	if err != nil || len(grants) == 0 {
		return err
	}
	wanted, err := j.item(ctx)
	for _, g := range grants {
		if (j.Basis.Grant == nil || g.Uses == ledger.AnyNumber) && slices.ContainsFunc(g.Coverage, func(item ledger.Item) bool { return item.Digest == wanted.Digest }) {
			j.Basis.Grant, j.Basis.GrantRevision = &policy.Cover{Source: policy.FromGrant, Name: g.Handle, Class: g.Class, Trusted: true}, g.Revision
		}
	}
	return err
}

// item returns the request as a grant would cover it: its verb, or else this
// very command, here, with the script, programs and remote target that it has now.
func (j *job) item(ctx context.Context) (ledger.Item, error) {
	if j.Basis.Verb != nil {
		return verbItem(j.Basis.Verb.Name, j.Basis.VerbRevision), nil
	}
	if j.report.Programs == "" {
		if err := j.judge(ctx, false, true); err != nil {
			return ledger.Item{}, err
		}
	}
	command := j.command().String()
	if argv := j.words(); argv != nil {
		command = gate.Quote(argv)
	}
	item := ledger.Item{Command: clip(j.scrub(command)), Dir: j.Dir, Secrets: j.Wanted, Destinations: j.Command.Destinations, Effects: j.effects()}
	identity := func(s sighting) []string { return []string{s.Programs, s.Code, s.Remote} }
	own := []any{}
	if j.Envelope.Revert != "" && !j.Envelope.Derived {
		item.Revert, item.Check = clip(j.scrub(j.Envelope.Revert)), clip(j.scrub(j.Envelope.Check))
		own = []any{j.Envelope.Revert, j.Envelope.Check, identity(j.Revert), identity(j.Check)}
	}
	item.Partial = item.Command != command || item.Revert != "" && item.Revert+item.Check != j.Envelope.Revert+j.Envelope.Check
	item.Digest = digest(command, j.Dir, identity(j.Command), own, append([]string{}, j.Wanted...))
	return item, nil
}

func verbItem(name, revision string) ledger.Item {
	return ledger.Item{Verb: name, Digest: digest(name, revision)}
}

// effects says in sentences what the catalog found, for a person or a model.
func (j *job) effects() (sentences []string) {
	const most = 20
	for _, r := range policy.Describe(j.report.Findings) {
		if len(sentences) < most {
			sentences = append(sentences, clip(j.scrub(r)))
		}
	}
	return sentences
}

// checkBasis says how the verb or the grant that a hold was frozen under has changed, if it has.
func (j *job) checkBasis(ctx context.Context) error {
	if cover := j.Basis.Verb; cover != nil {
		verbs, err := j.authority.verbs()
		if err != nil {
			return err
		}
		if v := verbs.Find(cover.Name); v == nil || v.Revision() != j.Basis.VerbRevision {
			return errors.New("it is void, because the verb " + cover.Name + " that it was frozen under has been changed or removed")
		}
	}
	if cover := j.Basis.Grant; cover != nil {
		g, err := j.For(j.caller()).findGrant(ctx, cover.Name)
		if err != nil {
			return err
		}
		if g.Revision != j.Basis.GrantRevision || g.State != ledger.GrantActive {
			return errors.New("it is void, because the grant " + cover.Name + " that it was frozen under has been changed, or has ended")
		}
	}
	return nil
}

// useGrant counts a use of the request's grant, before its command starts.
func (j *job) useGrant(ctx context.Context) error {
	cover := j.Basis.Grant
	if cover == nil {
		return nil
	}
	used := j.event("grant.used", cover.Name)
	used.Route, used.Source, used.Detail = 0, "", "" // the decision has an event of its own
	err := j.record(ctx, used, func(ctx context.Context, l *ledger.Ledger, e ledger.Event) error {
		return l.UseGrant(ctx, cover.Name, j.Basis.GrantRevision, e)
	})
	if errors.Is(err, ledger.ErrStale) {
		return Refuse(Conflict, "nothing ran: the grant %s has just been used up, changed or revoked", cover.Name)
	}
	return err
}
