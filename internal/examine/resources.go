package examine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
	"backstay/internal/resource/settings"
	"backstay/internal/secret"
)

func (g *Examiner) project(j *examination, dir string) resource.Project {
	p := g.ProjectOf(ledger.Entry{Dir: j.request.Dir, Workspace: cmp.Or(j.workspace, j.request.Dir)}, dir)
	p.Env, p.Passwords = j.request.Env, map[string]string{}
	for _, f := range j.Findings {
		if t := f.Target; t.Password != "" {
			p.Passwords[t.Address.Locator] = string(t.Password)
		}
	}
	return p
}

// withoutLocal drops the effects that matter only on another host, unless their address leads to something that is not a database of this machine.
func (g *Examiner) withoutLocal(j *examination, effects []effect.Effect) []effect.Effect {
	return slices.DeleteFunc(effects, func(e effect.Effect) bool {
		if !e.IfRemote {
			return false
		}
		address := settings.AddressIn(e.Target.Address.Locator)
		host, _, _ := net.SplitHostPort(address) // a socket has none
		_, err := local.Find(context.Background(), address, g.project(j, ""))
		return !errors.Is(err, resource.ErrElsewhere) || errors.Is(err, local.ErrNobody) || !settings.IsLoopback(host) && !filepath.IsAbs(address)
	})
}

// namedResources returns those, beside files, that a request says it changes. Where
// Backstay is a security boundary there are none, since a request's text is not taken on trust.
func (j *examination) namedResources() (all []ledger.Saved) {
	claim := j.claim()
	for _, f := range j.Findings {
		if at := f.Target.Address; at != (effect.Address{}) && !j.request.Strict && !includes(all, at) {
			all = append(all, ledger.Saved{Address: at, Named: true, Dir: j.programFolder(f.Command), Record: resource.Record{Claim: claim}})
		}
	}
	return all
}

// claim is one for all of them, since two addresses can lead to one database. So can a program, or a client with no address.
func (j *examination) claim() effect.Claim {
	claim, joined := effect.Claim{Known: true}, map[string]bool{}
	for _, f := range j.Findings {
		if f.Target.Address == (effect.Address{}) {
			claim.Partial = claim.Partial || isOpaque(f) || !f.Kind.OnFiles()
		} else if !joined[f.Command] {
			claim.Join(j.claims[f.Command])
			joined[f.Command] = true
		}
	}
	return claim
}

func includes(all []ledger.Saved, at effect.Address) bool {
	return slices.ContainsFunc(all, func(s ledger.Saved) bool { return s.Address == at })
}

// programFolder returns the folder in which a command runs code that we can't read, or "".
func (j *examination) programFolder(command string) string {
	if i := slices.IndexFunc(j.Findings, func(f effect.Finding) bool { return isOpaque(f) && f.Command == command }); i >= 0 {
		return j.Findings[i].Target.Path
	}
	return ""
}

// projectResources returns those that a project names, and the request does not, for each folder in which that runs a program that we can't read.
func (g *Examiner) projectResources(j *examination) (all []ledger.Saved) {
	const mostFolders = 8
	var dirs []string
	for _, f := range j.Findings {
		if isOpaque(f) && !j.request.Strict && len(dirs) < mostFolders && !slices.Contains(dirs, f.Target.Path) {
			dirs = append(dirs, f.Target.Path)
		}
	}
	named := j.namedResources()
	for _, dir := range dirs {
		for _, kind := range g.Kinds {
			for _, locator := range kind.Find(g.project(j, dir)) {
				if at := (effect.Address{Kind: kind.Name(), Locator: locator}); !includes(named, at) && !includes(all, at) {
					all = append(all, ledger.Saved{Address: at, Dir: dir})
				}
			}
		}
	}
	return all
}

func (g *Examiner) check(ctx context.Context, j *examination, saved ledger.Saved) error {
	r, err := g.Resource(saved.Address, g.project(j, saved.Dir), nil)
	if err != nil {
		return err
	}
	return r.Check(ctx)
}

// checkResources finds which of the resources that a request names could be saved, and saves nothing.
func (g *Examiner) checkResources(ctx context.Context, j *examination) error {
	ctx, cancel := context.WithTimeout(ctx, history.ResourceTime)
	defer cancel()
	for _, named := range j.namedResources() {
		j.noteCoverage(named.Address, g.check(ctx, j, named))
	}
	return nil
}

// saveResources adds to a request's entry, which it opens if need be, each resource at risk that can be saved.
// A watch saves a server when a program connects to it, so for that it is enough to know that it can be.
func (g *Examiner) saveResources(ctx context.Context, j *examination) error {
	atRisk, opaque := j.namedResources(), j.Entry != 0 && !j.request.Strict && slices.ContainsFunc(j.Findings, isOpaque)
	if opaque {
		atRisk = append(atRisk, g.projectResources(j)...)
	} else if len(atRisk) == 0 {
		return nil
	}
	s, err := g.Open(ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	l, err := s.Ledger()
	if err != nil {
		return err
	}
	entry := j.entry()
	unsavable, err := history.Refusals(ctx, l, entry)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, history.ResourceTime)
	defer cancel()
	if !j.request.Hooked {
		bounded = ctx
	}
	var all []ledger.Saved
	for _, saved := range atRisk {
		onConnection := !saved.Named && g.IsServer(saved.Kind)
		switch watched := j.request.Watched && g.IsServer(saved.Kind); {
		case watched && onConnection:
			err = g.vet(bounded, l, j, saved)
		case watched && j.request.Hooked:
			err = g.saveOrLeaveToWatch(bounded, s, j, &saved)
		default:
			err = s.SaveResource(bounded, &saved, g.project(j, saved.Dir))
		}
		if err == nil && saved.Record.Data != nil && !slices.ContainsFunc(all, saved.IsSame) {
			all = append(all, saved)
		}
		if j.noteCoverage(saved.Address, err); onConnection && err != nil && !errors.Is(err, resource.ErrElsewhere) && !errors.Is(err, resource.ErrNotReady) {
			unsavable = append(unsavable, history.Unsavable{Address: saved.Address, Why: secret.Mask(err.Error())})
		}
	}
	if err := j.askOnce(ctx, l, entry.Workspace, unsavable); err != nil || len(all) == 0 {
		return err
	}
	entry.ID = j.Entry
	err = l.BeginWith(ctx, &entry, j.findablePlaces(entry.Workspace), all)
	j.Entry = entry.ID
	return err
}

// saveOrLeaveToWatch saves a named database if that is quick. Otherwise it makes sure that the watch, which has all the time, can.
func (g *Examiner) saveOrLeaveToWatch(ctx context.Context, s *history.Files, j *examination, named *ledger.Saved) error {
	const quick = 3 * time.Second
	hurried, cancel := context.WithTimeout(ctx, quick)
	defer cancel()
	try := ledger.Saved{Address: named.Address, Record: named.Record} // as a precaution, which is not tried again if it has lately been too slow
	err := s.SaveResource(hurried, &try, g.project(j, named.Dir))
	if !errors.Is(err, history.ErrTooSlow) {
		named.Record = try.Record
		return err
	}
	if err = g.check(ctx, j, *named); err == nil {
		j.Order.Pending = append(j.Order.Pending, *named)
	}
	return err
}

// vet checks a database only now and then, since most commands never use it. If it has since become unsavable, the watch finds that out.
func (g *Examiner) vet(ctx context.Context, l *ledger.Ledger, j *examination, saved ledger.Saved) error {
	const lasts = 24 * time.Hour
	subject := "savable " + saved.Locator + "\n"
	if lately, err := l.Notices(ctx, subject, time.Now().Add(-lasts)); err != nil || len(lately) > 0 {
		return err
	}
	if err := g.check(ctx, j, saved); err != nil {
		return err
	}
	return l.Renotice(ctx, subject, time.Now())
}

// askOnce adds a finding for each database that can't be saved, unless a person has accepted that for this workspace.
func (j *examination) askOnce(ctx context.Context, l *ledger.Ledger, workspace string, all []history.Unsavable) error {
	opaque := slices.IndexFunc(j.Findings, isOpaque)
	for _, u := range all {
		accepted, err := l.Noticed(ctx, history.UnsavedSubject(workspace, u.Address))
		if err != nil {
			return err
		}
		if accepted || opaque < 0 || j.request.Step || slices.ContainsFunc(j.Findings, func(f effect.Finding) bool { return f.Target.Address == u.Address }) {
			continue
		}
		f := effect.Finding{Effect: j.Findings[opaque].Effect, Coverage: effect.Failed, Why: u.Why}
		f.Target.Address = u.Address
		if j.Findings = append(j.Findings, f); j.Order != nil { // it is held, so it runs only if a person agrees
			j.Order.Unsaved = append(j.Order.Unsaved, u.Locator)
		}
	}
	return nil
}

// noteCoverage tells the findings about a resource whether it is saved.
func (j *examination) noteCoverage(at effect.Address, failure error) {
	for i := range j.Findings {
		switch f := &j.Findings[i]; {
		case f.Target.Address != at, f.Kind.OnFiles(), errors.Is(failure, resource.ErrElsewhere):
		case failure != nil:
			f.Coverage, f.Why = effect.Failed, secret.Mask(failure.Error())
		default:
			f.Coverage = effect.Observed
		}
	}
}
