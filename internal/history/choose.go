package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/resource"
)

// ErrNothingToUndo is returned when no entry of this workspace is left to take back.
var ErrNothingToUndo = errors.New("there is nothing to take back in this workspace; `backstay log --all` lists every workspace")

// PlanUndo works out how to take an entry back.
func (h *History) PlanUndo(ctx context.Context, request UndoRequest) (*Undo, error) {
	kinds := []ledger.EntryKind{ledger.Command, ledger.Edit}
	if request.Redo {
		kinds = []ledger.EntryKind{ledger.Undo}
	}
	request.Paths = h.absolute(ctx, request.ID, request.Paths...)
	entries, err := h.candidates(ctx, request.ID, kinds)
	if err != nil && !errors.Is(err, ErrNoEntry) {
		return nil, err
	}
	var passed []string
	for _, entry := range entries {
		if request.Redo && entry.Kind != ledger.Undo {
			return nil, fmt.Errorf("%s is not an undo; `backstay log` shows which entry took it back", entry.ID)
		}
		u, err := h.plan(ctx, entry, request)
		switch {
		case checkpoint.IsLoss(err) && request.ID == 0 && entry.Tries > 0:
			passed = append(passed, entry.ID.String()+", whose checkpoint is damaged")
			continue
		case checkpoint.IsLoss(err):
			return nil, errors.Join(err, h.Entries.CountTry(ctx, entry.ID))
		case err != nil:
			return nil, err
		}
		meant, why := u.isMeant()
		if meant || request.ID != 0 {
			u.Passed = passed
			return u, nil
		} else if why != "" {
			passed = append(passed, entry.ID.String()+", "+why)
		}
	}
	err = ErrNothingToUndo
	if len(passed) > 0 {
		err = fmt.Errorf("apart from %s, %w", passed[0], err)
	}
	if len(request.Paths) > 0 {
		err = fmt.Errorf("for %s, %w", effect.Relative(request.Paths[0], h.dir), err)
	}
	return nil, err
}

// isMeant reports whether a user who named no entry could mean this one and, if they might wonder, why not.
func (u *Undo) isMeant() (meant bool, why string) {
	// One try can fail by chance, as on a full disk.
	const enoughTries = 2
	own := slices.ContainsFunc(u.Steps, func(s Step) bool { return !s.foreign }) ||
		slices.ContainsFunc(u.parts, func(p part) bool { return p.own && len(p.plan.Steps) > 0 })
	switch e := u.Entry; {
	case e.Unconfirmed && !u.showsSignOfRunning() && own:
		return false, "which was not seen to run"
	case e.IsJob() && e.Open():
		return slices.ContainsFunc(u.Steps, func(s Step) bool { return s.Before != nil }), ""
	case e.Unconfirmed || e.Open() || e.IsJob() && !own && len(u.parts) > 0 || len(u.request.Paths) > 0:
		return own, ""
	case e.Tries > 0 && !u.Complete() && !slices.ContainsFunc(u.Plan().Steps, (*resource.Step).Taken), e.Tries >= enoughTries && !u.request.Force:
		return false, "which an earlier undo could not finish (`backstay undo " + e.ID.String() + "` shows what is left)"
	}
	return true, ""
}

// showsSignOfRunning reports whether something is missing that the entry's command would have taken away.
func (u *Undo) showsSignOfRunning() bool {
	return slices.ContainsFunc(u.Steps, func(s Step) bool { return s.Action == checkpoint.Restore && !s.foreign && s.named })
}
