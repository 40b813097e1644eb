package desk

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"backstay/internal/catalog"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/secret"
	"backstay/internal/shell"
)

const (
	// requestTime is how long a request for a grant waits for an answer.
	requestTime = 7 * 24 * time.Hour
	// appealTime is how long after a denial a request is taken to be about it.
	appealTime = time.Hour
	maxItems   = 32
)

// An AccessRequest asks for a grant. With no commands, verbs or saved name, its coverage is worked out from its intent.
type AccessRequest struct {
	Intent   string   `json:"intent"`
	Commands []string `json:"commands,omitempty"`
	Verbs    []string `json:"verbs,omitempty"`
	Saved    string   `json:"saved,omitempty"`
	// Secrets are those that the commands need, and Dir is where they would run.
	Secrets []string `json:"secrets,omitempty"`
	Dir     string   `json:"dir"`
	Env     []string `json:"env,omitempty"`
}

// Request asks an operator for a grant. Its coverage is fixed now, so what the operator reads is what is granted.
func (s Session) Request(ctx context.Context, r AccessRequest) (Hold, error) {
	if err := s.mustBeCaller(); err != nil {
		return Hold{}, err
	}
	if r.Intent = strings.TrimSpace(r.Intent); r.Intent == "" || len(r.Intent) > maxNote || len(r.Commands)+len(r.Verbs) > maxItems {
		return Hold{}, Refuse(Invalid, "say what you need in 1 to %d bytes, and name at most %d commands and verbs", maxNote, maxItems)
	}
	coverage, err := s.coverage(ctx, r)
	if err != nil {
		return Hold{}, err
	}
	if slices.ContainsFunc(coverage, func(item ledger.Item) bool { return item.Partial }) {
		return Hold{}, Refuse(Invalid, "an operator must be able to read all that a grant covers, and this is too long or has a credential in it; put it in a script, or use --secret")
	}
	return s.addGrant(ctx, ledger.Grant{
		Handle: newHandle("gr"), State: ledger.GrantPending, Principal: s.caller.Principal(), Expires: time.Now().Add(requestTime), Uses: ledger.AnyNumber,
		Terms: ledger.Terms{Caller: s.caller.String(), Intent: secret.Mask(r.Intent), Coverage: coverage, Class: policy.Reversible},
	}, "grant.requested")
}

func (s Session) coverage(ctx context.Context, r AccessRequest) (items []ledger.Item, err error) {
	a, err := s.authority(r.Dir)
	if err != nil {
		return nil, err
	}
	if len(r.Commands)+len(r.Verbs)+len(r.Saved) == 0 {
		if items, err = s.infer(ctx, &r, a); err != nil {
			return nil, err
		}
	}
	if r.Saved != "" {
		saved, err := s.findGrant(ctx, savedPrefix+strings.TrimPrefix(r.Saved, savedPrefix))
		if items = saved.Coverage; err != nil {
			return nil, err
		}
	}
	for _, name := range r.Verbs {
		v, err := findVerb(a, name)
		if err != nil {
			return nil, err
		}
		items = append(items, verbItem(v.Name, v.Revision()))
	}
	for _, line := range r.Commands {
		item, err := s.itemOf(ctx, Submission{Line: line, Dir: r.Dir, Env: r.Env, Secrets: r.Secrets})
		if items = append(items, item); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// infer takes an intent to be about the verbs that it names, or else to be a
// command, or else to be about what the caller was last denied. It may set r's verbs or commands.
func (s Session) infer(ctx context.Context, r *AccessRequest, a Authority) ([]ledger.Item, error) {
	verbs, err := a.verbs()
	if err != nil {
		return nil, err
	}
	l, err := s.ledger()
	if err != nil {
		return nil, err
	}
	denied, err := l.LastDenial(ctx, s.caller.Principal(), time.Now().Add(-appealTime))
	// A word such as "make" or "restart" may be a name and plain English too, so a fresh denial outweighs all but a name in full.
	for _, word := range strings.FieldsFunc(r.Intent, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(",;`'\"", c) }) {
		if verbs.Find(word) != nil && !slices.Contains(r.Verbs, word) && (len(denied) == 0 || word == r.Intent || strings.ContainsAny(word, "-_.")) {
			r.Verbs = append(r.Verbs, word)
		}
	}
	argv, plain := shell.Words(r.Intent)
	switch {
	case err != nil || len(r.Verbs) > 0:
		return nil, err
	case len(denied) > 0:
		return denied, nil
	case plain && (catalog.Lists(argv[0]) || s.hasProgram(ctx, r, argv)):
		r.Commands = []string{r.Intent}
		return nil, nil
	}
	return nil, Refuse(Invalid, "a grant covers exact commands or verbs, and this names none; add --command LINE or --verb NAME, or try the command first")
}

func (s Session) hasProgram(ctx context.Context, r *AccessRequest, argv []string) bool {
	j, err := s.newJob(Submission{Argv: argv, Dir: r.Dir, Env: r.Env}, Stdio{})
	return err == nil && j.judge(ctx, false, false) == nil && j.report.Binary != ""
}

func (s Session) itemOf(ctx context.Context, sub Submission) (ledger.Item, error) {
	j, err := s.newJob(sub, Stdio{})
	if err == nil {
		err = j.judge(ctx, false, true)
	}
	if err == nil {
		_, err = j.matchVerb(false)
	}
	switch {
	case err != nil:
		return ledger.Item{}, err
	case j.decision.Failed() || j.decision.Route() == policy.Deny && !j.decision.Source().Appealable():
		return ledger.Item{}, Refuse(Forbidden, "no grant can cover this: %s", j.ruling().Reasons[0].Message)
	}
	return j.item(ctx)
}
