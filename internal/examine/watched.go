package examine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/process"
)

// rehearse finds how much of what a request would destroy can be saved, and saves nothing.
func (g *Examiner) rehearse(ctx context.Context, j *examination) error {
	if !policy.WorthSaving(j.Findings) {
		return nil
	}
	s, err := g.OpenStore(ctx, checkpoint.Peek)
	if err != nil {
		return err
	}
	defer s.Close()
	roots := j.roots()
	return j.save(ctx, s, s.Store.DryRun(s.Budget(roots)), roots)
}

// order opens the entry of a request that is to be watched. What is known to lack room is found now, so that a person is asked before it starts.
func (g *Examiner) order(ctx context.Context, j *examination) error {
	if slices.ContainsFunc(j.Findings, func(f effect.Finding) bool { return f.NeedsCover() }) {
		if err := g.rehearse(ctx, j); err != nil {
			return err
		}
	}
	o := j.newOrder(j.entry())
	s, err := g.Open(ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	l, err := s.Ledger()
	if err = cmp.Or(s.Store.TryWrite(), err); err != nil {
		return err
	}
	if err := l.Begin(ctx, &o.Entry, o.Places); err != nil {
		return err
	}
	j.Entry, j.Order = o.Entry.ID, &o
	return nil
}

func (j *examination) newOrder(entry ledger.Entry) history.Order {
	o := history.Order{Entry: entry, Places: j.findablePlaces(entry.Workspace), Optional: !j.request.Watched}
	for _, f := range j.Findings {
		o.NeedsLogin = o.NeedsLogin || f.Target.Address.Kind != "" && !f.Kind.OnFiles()
		if f.Server != "" || f.NeedsCover() && f.Coverage != effect.Observed && f.Target.Path != "" && f.Rebuild == "" && !f.Missing {
			o.Unsaved = append(o.Unsaved, f.Target.Path) // it is held, so it runs only if a person agrees to that
		}
	}
	return o
}

// OrderFor returns the order for a request that is watched without having been examined.
func (g *Examiner) OrderFor(request Request) history.Order {
	request.Dir = evidence.Canonical(request.Dir)
	entry := request.Entry(g.Places().Workspace(request.Dir))
	entry.Effects = []effect.Effect{{Kind: effect.Unknown, Target: effect.Target{Path: request.Dir}}}
	return history.Order{Entry: entry, Places: []string{entry.Workspace, request.Dir}}
}

// Watching returns a launch that is under a watch.
func (g *Examiner) Watching(launch process.Launch, o history.Order) process.Launch {
	for _, stream := range []string{"/dev/stdout", "/dev/stderr"} {
		if info, err := os.Stat(stream); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			o.Outputs = append(o.Outputs, evidence.Canonical(stream))
		}
	}
	launch.Watch, launch.Env = o.Encode(), append(slices.Clone(launch.Env), history.WatchVariable+"="+g.Places().Own[0], process.RunVariable+"="+runOf(o.Entry))
	return launch
}

// Checkpoint saves all of an order's workspace in place of a watch, and begins its entry.
func (g *Examiner) Checkpoint(ctx context.Context, o history.Order) (ledger.EntryID, error) {
	j := &examination{request: Request{Dir: o.Entry.Dir}, places: g.Places(), workspace: g.Places().Workspace(o.Entry.Dir), repos: map[string]*evidence.Repo{}}
	if j.workspace == "" {
		return 0, fmt.Errorf("%s is too wide to checkpoint, so run it from a project's folder", o.Entry.Dir)
	}
	j.Findings = []effect.Finding{{Effect: o.Entry.Effects[0]}}
	s, err := g.Open(ctx, checkpoint.Open)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	roots := j.roots()
	saver := s.Store.NewSaver(s.Budget(roots))
	defer saver.Abandon()
	if err := j.precaution(ctx, s, saver, roots); err != nil {
		return 0, err
	}
	if f := j.Findings[0]; f.Unsaved.Files > 0 {
		return 0, fmt.Errorf("%s can't be saved first: %s. `backstay exclude` names what need not be", f.Unsaved.List(), f.Why)
	}
	if err := begin(ctx, s, saver, &o.Entry, o.Places); err != nil {
		return 0, err
	}
	history.TellWatcher(g.Paths, history.JoinEntry, o.Entry.ID)
	return o.Entry.ID, nil
}
