package gate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
)

// A rewind is an undo through an entry and all that came after it. Their
// changes are joined into one, so it has one plan and one checkpoint.
type rewind struct {
	series checkpoint.Series
	// changed holds the paths that each entry changed.
	changed map[ledger.EntryID][]string
}

// planRewind works out how to take the workspace back to before first.
func (h *History) planRewind(ctx context.Context, first ledger.Entry, request UndoRequest) (*Undo, error) {
	entries, err := h.since(ctx, first)
	if err != nil {
		return nil, err
	}
	befores := make([]*checkpoint.Snapshot, len(entries))
	var roots []string
	for i, entry := range entries {
		if befores[i], err = h.store.Snapshot(entry.Before); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.ID, err)
		}
		roots = append(roots, befores[i].Roots()...)
	}
	slices.Sort(roots)
	u := &Undo{Entry: first, Through: entries, history: h, request: request}
	return u, u.draft(ctx, befores[0], slices.Compact(roots), func() error { return u.compareThrough(ctx, befores) })
}

// since returns first and the later entries of its workspace, oldest first.
func (h *History) since(ctx context.Context, first ledger.Entry) ([]ledger.Entry, error) {
	places, err := h.entries.Places(ctx)
	if err != nil {
		return nil, err
	}
	workspace := first.Workspace
	places = slices.DeleteFunc(places, func(place string) bool {
		below := effect.Inside(place, workspace) && !h.places.TooWide(workspace)
		above := effect.Inside(workspace, place) && !h.places.TooWide(place) && h.places.Repository(place) == h.places.Repository(workspace)
		return !below && !above
	})
	later, err := h.entries.Entries(ctx, ledger.Query{Places: append(places, workspace), After: first.ID})
	// What a killed undo got done needs no step, and anything else that has changed since is not its work.
	later = slices.DeleteFunc(later, func(e ledger.Entry) bool { return e.Open() && e.Reverts != 0 })
	slices.Reverse(later)
	return append([]ledger.Entry{first}, later...), err
}

// compareThrough sets the steps from the joined changes of all the entries.
func (u *Undo) compareThrough(ctx context.Context, befores []*checkpoint.Snapshot) (err error) {
	r := &rewind{changed: map[ledger.EntryID][]string{}}
	for i, entry := range u.Through {
		if r.changed[entry.ID], err = u.join(ctx, &r.series, entry, befores[i]); err != nil {
			return fmt.Errorf("%s: %w", entry.ID, err)
		}
	}
	var steps, beyond []*checkpoint.Step
	if u.request.Force {
		steps, err = r.series.PlanAll(u.now)
	} else {
		steps, beyond, err = r.series.Plan(u.now)
	}
	u.Steps, u.rewind = nil, r
	left := map[string]bool{}
	for _, s := range steps {
		step := Step{Step: s}
		if s.Later {
			step.Mark, step.Left = "changed again since", !u.request.Force
		}
		u.Steps, left[s.Path] = append(u.Steps, step), step.Left
	}
	for _, s := range beyond {
		if !left[s.Path] {
			u.Steps = append(u.Steps, Step{Step: s, Mark: "to go further back may overwrite someone's work", Left: true})
		}
	}
	return err
}

// join adds an entry to the series. Its changes are attributed as if it were being undone just as it ended.
func (u *Undo) join(ctx context.Context, series *checkpoint.Series, entry ledger.Entry, before *checkpoint.Snapshot) (paths []string, err error) {
	alone := &Undo{Entry: entry, history: u.history, now: u.now}
	if !entry.Open() {
		alone.Through = u.Through
		if alone.now, err = u.history.store.Snapshot(entry.After); err != nil {
			return nil, err
		}
	}
	if err := alone.compare(ctx, before); err != nil {
		return nil, err
	}
	files, gitDirs := map[string]checkpoint.Claim{}, map[string]checkpoint.Claim{}
	for _, s := range alone.Steps {
		if s.GitDir == "" {
			files[s.Path] = s.claim()
		} else if s.Kind != checkpoint.GitScratch { // git's files make sense only together
			gitDirs[s.GitDir] = max(gitDirs[s.GitDir], s.claim())
		}
	}
	return series.Add(before, alone.now, func(path string) checkpoint.Claim {
		for dir := path; len(gitDirs) > 0 && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if claim, ok := gitDirs[dir]; ok {
				return claim
			}
		}
		return files[path]
	})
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
			for _, path := range s.Touches() {
				unfinished[path] = true
			}
		}
	}
	remains := func(path string) bool {
		for !unfinished[path] && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		return unfinished[path]
	}
	var ids []ledger.EntryID
	for _, entry := range u.Through {
		// With no step taken, an earlier undo still stands, and is what a redo should find.
		if (by != 0 || entry.Reverts == 0) && !slices.ContainsFunc(u.rewind.changed[entry.ID], remains) {
			ids = append(ids, entry.ID)
		}
	}
	return u.history.entries.MarkRewound(ctx, by, ids)
}
