package history

import (
	"context"
	"fmt"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
)

// A rewind is an undo of several entries: one and all that came after it, or those of
// one run. Their changes are joined into one, so it has one plan and one checkpoint.
type rewind struct {
	// changed holds the paths that each entry changed.
	changed map[ledger.EntryID][]string
	// watched holds, for each of those, whether the latest change to it was seen to be made.
	watched map[string]bool
}

// planSeries works out how to take back an entry with those that the request adds to it.
func (h *History) planSeries(ctx context.Context, named ledger.Entry, request UndoRequest) (*Undo, error) {
	gather := h.since
	if request.Run {
		gather = h.runOf
	}
	entries, err := gather(ctx, named)
	if err == nil {
		err = h.unfollow(entries)
	}
	if err != nil {
		return nil, err
	}
	befores := make([]*checkpoint.Snapshot, len(entries))
	for i, entry := range entries {
		if befores[i], err = h.Store.Snapshot(entry.Before); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.ID, err)
		}
	}
	all := checkpoint.Union(befores)
	u := &Undo{Entry: entries[0], Through: entries, history: h, request: request}
	return u, u.draft(ctx, all, all.Roots(), func() error { return u.compareThrough(ctx, befores) })
}

// since returns first and the later entries of its workspace, oldest first.
func (h *History) since(ctx context.Context, first ledger.Entry) ([]ledger.Entry, error) {
	places, err := h.Entries.Places(ctx)
	if err != nil {
		return nil, err
	}
	workspace := first.Workspace
	places = slices.DeleteFunc(places, func(place string) bool {
		below := effect.Inside(place, workspace) && !h.Places.TooWide(workspace)
		above := effect.Inside(workspace, place) && !h.Places.TooWide(place) && h.Places.Repository(place) == h.Places.Repository(workspace)
		return !below && !above
	})
	later, err := h.Entries.Entries(ctx, ledger.Query{Places: append(places, workspace), After: first.ID, Telling: true})
	// What a killed undo got done needs no step, and anything else that has changed since is not its work.
	later = slices.DeleteFunc(later, func(e ledger.Entry) bool { return e.Open() && e.Reverts != 0 })
	slices.Reverse(later)
	return append([]ledger.Entry{first}, later...), err
}

// runOf returns the entries of member's run that have not been undone, oldest first.
func (h *History) runOf(ctx context.Context, member ledger.Entry) ([]ledger.Entry, error) {
	if member.Agent == "" {
		return nil, fmt.Errorf("%s belongs to no agent's run; `backstay undo %[1]s` takes it back by itself", member.ID)
	}
	entries, err := h.Entries.Entries(ctx, ledger.Query{Run: &member, Telling: true, Kinds: []ledger.EntryKind{ledger.Command, ledger.Edit}})
	if err == nil && len(entries) == 0 {
		return []ledger.Entry{member}, nil
	}
	slices.Reverse(entries)
	return entries, err
}

// OtherRuns describes what a rewind takes back of each run but the first entry's own, in the order in which they began.
func (u *Undo) OtherRuns() (runs []Run) {
	for _, e := range u.Through {
		if e.Agent == "" || runOf(u.Entry).Has(e) {
			continue
		}
		i := slices.IndexFunc(runs, func(r Run) bool { return r.Has(e) })
		if i < 0 {
			i, runs = len(runs), append(runs, runOf(e))
		}
		runs[i].Entries, runs[i].Latest = slices.Insert(runs[i].Entries, 0, e.ID), e.Started
	}
	return runs
}

// compareThrough sets the steps from the joined changes of all the entries.
func (u *Undo) compareThrough(ctx context.Context, befores []*checkpoint.Snapshot) (err error) {
	r, series := &rewind{changed: map[ledger.EntryID][]string{}, watched: map[string]bool{}}, checkpoint.NewSeries()
	for i, entry := range u.Through {
		if r.changed[entry.ID], err = u.join(ctx, series, entry, befores[i]); err != nil {
			return fmt.Errorf("%s: %w", entry.ID, err)
		}
		for _, path := range r.changed[entry.ID] {
			r.watched[path] = befores[i].Watched(path)
		}
	}
	steps, beyond, err := series.Plan(u.now, u.request.Force)
	u.Steps, u.rewind = nil, r
	left := map[string]bool{}
	for _, s := range steps {
		step := Step{Step: s, watched: r.watched[s.Path]}
		switch {
		case s.Between && s.Later:
			step.Mark = "overwrites work done between these commands, and since"
		case s.Between:
			step.Mark = "overwrites work done between these commands"
		case s.Later:
			step.Mark, step.Left = step.whyLater(), !u.request.Force
		}
		u.Steps, left[s.Path] = append(u.Steps, step), step.Left
	}
	for _, s := range beyond {
		if !left[s.Path] {
			u.Steps = append(u.Steps, Step{Step: s, Mark: "to go further back may overwrite someone's work", Left: true, beyond: true})
		}
	}
	return err
}

// join adds an entry to the series. Its changes are attributed as if it were being undone just as it ended.
func (u *Undo) join(ctx context.Context, series *checkpoint.Series, entry ledger.Entry, before *checkpoint.Snapshot) (paths []string, err error) {
	alone := &Undo{Entry: entry, history: u.history, now: u.now}
	if !entry.Open() {
		alone.Through = u.Through
		if alone.now, err = u.history.Store.Snapshot(entry.After); err != nil {
			return nil, err
		}
	}
	if err := alone.compare(ctx, before); err != nil {
		return nil, err
	}
	if entry.Unconfirmed && !alone.showsSignOfRunning() {
		return nil, nil
	}
	claims := map[string]checkpoint.Claim{}
	for _, s := range alone.Steps {
		claims[s.Path] = s.claim()
	}
	return series.Add(before, alone.now, func(path string) checkpoint.Claim { return claims[path] })
}

func (s Step) claim() checkpoint.Claim {
	switch {
	case !s.Left:
		return checkpoint.Sure
	case s.foreign:
		return checkpoint.Foreign
	}
	return checkpoint.Doubtful
}

// takesBack reports whether an entry is one of those that a rewind goes through.
func (u *Undo) takesBack(id ledger.EntryID) bool {
	return slices.ContainsFunc(u.Through, func(e ledger.Entry) bool { return e.ID == id })
}

// markRewound marks each entry of which nothing is left. The undo's own entry is by, or zero if it took no step.
func (u *Undo) markRewound(ctx context.Context, by ledger.EntryID) error {
	unfinished := map[string]bool{}
	for _, s := range u.Steps {
		if !s.Taken() && !s.foreign || s.Reveals {
			for _, path := range append(s.Touches(), s.Path) {
				unfinished[path] = true
			}
		}
	}
	remains := func(path string) bool {
		for path := range effect.Climb(path) {
			if unfinished[path] {
				return true
			}
		}
		return false
	}
	var ids []ledger.EntryID
	for _, entry := range u.Through {
		// With no step taken, an earlier undo still stands, and is what a redo should find.
		if slices.ContainsFunc(u.parts, func(p part) bool { return slices.Contains(p.entries, entry.ID) && !p.complete() }) {
			continue
		}
		if changed := u.rewind.changed[entry.ID]; (by != 0 || entry.Reverts == 0) && !slices.ContainsFunc(changed, remains) &&
			(len(changed) > 0 || entry.Lasting == nil && !entry.Unconfirmed) {
			ids = append(ids, entry.ID)
		}
	}
	return u.history.Entries.MarkRewound(ctx, by, ids)
}
