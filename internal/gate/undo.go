package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
)

// ErrNothingToUndo is returned when no entry of this workspace is left to take back.
var ErrNothingToUndo = errors.New("there is nothing to take back in this workspace; `backstay log --all` lists every workspace")

// An UndoRequest says what to take back.
type UndoRequest struct {
	// ID is the entry. Zero means this workspace's latest.
	ID ledger.EntryID
	// Paths narrows it to these files and folders.
	Paths []string
	// Force includes the changes that are, or may be, someone else's work.
	Force bool
	// Redo takes back an undo.
	Redo bool
	// Rewind also takes back all that came after the entry. It needs an ID, and takes no Paths.
	Rewind bool
}

// A Step is one step of an undo, with what we make of it.
type Step struct {
	*checkpoint.Step
	// Mark says why the change may be someone else's, if it may.
	Mark string
	// Left is set if the step won't be taken without Force.
	Left bool
	// foreign is set if the entry is sure not to have made the change.
	foreign bool
	// watched is set if the entry was seen to make it.
	watched bool
}

// Taken reports whether the step will be taken or, after Apply, was.
func (s Step) Taken() bool { return !s.Left && s.Problem == nil }

// An Undo is a plan. Making it changes nothing but the store.
type Undo struct {
	Entry ledger.Entry
	// Through is set for a rewind: it is Entry and those that came after it, oldest first.
	Through []ledger.Entry
	Steps   []Step

	history *History
	request UndoRequest
	now     *checkpoint.Snapshot
	rewind  *rewind
}

// Complete reports whether the plan takes back, or took back, all that the entry did.
func (u *Undo) Complete() bool {
	return !slices.ContainsFunc(u.Steps, func(s Step) bool { return !s.Taken() && !s.foreign })
}

// Reveals reports whether the plan opens a folder that it could not see into, so that another must follow it.
func (u *Undo) Reveals() bool {
	return slices.ContainsFunc(u.Steps, func(s Step) bool { return s.Taken() && s.Reveals })
}

// Redoes reports whether the plan takes back an undo, and nothing else.
func (u *Undo) Redoes() bool { return u.Entry.Kind == ledger.Undo && !u.request.Rewind }

// Target returns the arguments that ask for this undo: "c-12", or "--to c-12".
func (u *Undo) Target() string {
	if u.request.Rewind {
		return "--to " + u.Entry.ID.String()
	}
	return u.Entry.ID.String()
}

// Fingerprint is a digest of the steps, and of what each would overwrite.
func (u *Undo) Fingerprint() string {
	sum := sha256.New()
	fmt.Fprintln(sum, u.Target(), len(u.Through))
	for _, s := range u.Steps {
		if !s.foreign && !isBookkeeping(s.Change) {
			fmt.Fprintf(sum, "%q %s %t %q %q\n", s.Path, s.Action, s.Taken(), s.Mark, s.Now.Version())
		}
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

// PlanUndo works out how to take an entry back.
func (h *History) PlanUndo(ctx context.Context, request UndoRequest) (*Undo, error) {
	kinds := []ledger.EntryKind{ledger.Command, ledger.Edit}
	if request.Redo {
		kinds = []ledger.EntryKind{ledger.Undo}
	}
	request.Paths = h.absolute(request.Paths)
	entries, err := h.candidates(ctx, request.ID, kinds)
	if err != nil && !errors.Is(err, ErrNoEntry) {
		return nil, err
	}
	for _, entry := range entries {
		if request.Redo && entry.Kind != ledger.Undo {
			return nil, fmt.Errorf("%s is not an undo; `backstay log` shows which entry took it back", entry.ID)
		}
		u, err := h.plan(ctx, entry, request)
		if err != nil {
			return nil, err
		}
		if request.ID != 0 || u.isMeant() {
			u.holdTogether()
			return u, nil
		}
	}
	if len(request.Paths) > 0 {
		return nil, fmt.Errorf("for %s, %w", Relative(request.Paths[0], h.dir), ErrNothingToUndo)
	}
	return nil, ErrNothingToUndo
}

// isMeant reports whether a user who named no entry could mean this one. They
// don't mean one that never ran, or one that didn't touch the paths that they named.
func (u *Undo) isMeant() bool {
	switch {
	case u.Entry.Open() && u.Entry.Asked:
		return slices.ContainsFunc(u.Steps, func(s Step) bool { return !s.Left && s.Action == checkpoint.Restore })
	case u.Entry.Open() || len(u.request.Paths) > 0:
		return slices.ContainsFunc(u.Steps, func(s Step) bool { return !s.foreign })
	}
	return true
}

func (h *History) plan(ctx context.Context, entry ledger.Entry, request UndoRequest) (*Undo, error) {
	if request.Rewind {
		return h.planRewind(ctx, entry, request)
	}
	before, err := h.store.Snapshot(entry.Before)
	if err != nil {
		return nil, err
	}
	u := &Undo{Entry: entry, history: h, request: request}
	return u, u.draft(ctx, before, before.Roots(), func() error { return u.compare(ctx, before) })
}

// draft saves roots as they are now, which is the undo's own checkpoint, and has
// compare set the steps. What those would overwrite is saved whatever its size.
func (u *Undo) draft(ctx context.Context, before *checkpoint.Snapshot, roots []string, compare func() error) error {
	saver := before.Revisit(u.history.budget(roots))
	defer saver.Abandon()
	look := func() (err error) {
		if u.now, err = saver.Commit(); err != nil {
			return err
		}
		return compare()
	}
	if _, err := u.history.precaution(ctx, saver, roots); err != nil {
		return err
	}
	if err := look(); err != nil {
		return err
	}
	var unsaved []string
	for _, s := range u.unsaved() {
		unsaved = append(unsaved, s.Path)
	}
	if len(unsaved) == 0 {
		return nil
	}
	if err := insist(ctx, saver, unsaved, false); err != nil {
		return err
	}
	if err := look(); err != nil {
		return err
	}
	for _, s := range u.unsaved() {
		switch {
		case s.Now.Gap != checkpoint.Excluded:
			s.Problem = fmt.Errorf("what is there now can't be saved first (%s); move it away, and undo again", s.Now.Gap)
		case !u.request.Force:
			s.Problem = errors.New("the config excludes it, so a redo could not bring it back; --force goes ahead anyway")
		}
	}
	return nil
}

// unsaved returns the steps that would overwrite what the undo's own checkpoint lacks.
func (u *Undo) unsaved() []Step {
	return slices.DeleteFunc(slices.Clone(u.Steps), func(s Step) bool { return !s.Taken() || !s.Overwrites() || s.Now.Gap == checkpoint.Saved })
}

// compare sets the steps that take back one entry.
func (u *Undo) compare(ctx context.Context, before *checkpoint.Snapshot) (err error) {
	after := u.now
	if !u.Entry.Open() {
		if after, err = u.history.store.Snapshot(u.Entry.After); err != nil {
			return err
		}
	}
	steps, err := checkpoint.Plan(before, after, u.now)
	if err != nil {
		return err
	}
	paths := u.request.Paths
	u.Steps = nil
	for _, s := range steps {
		leadsThere := (s.Before.IsDir() && !s.Now.IsDir() || s.Reveals) && slices.ContainsFunc(paths, func(path string) bool { return effect.Inside(path, s.Path) })
		movedThere := s.Action == checkpoint.MoveBack && insideAny(s.Touches()[1], paths)
		if len(paths) == 0 || insideAny(s.Path, paths) || leadsThere || movedThere {
			u.Steps = append(u.Steps, Step{Step: s, watched: before.Watched(s.Path)})
		}
	}
	return u.attribute(ctx)
}

// Apply takes the steps that are not left, and returns the undo's own entry,
// or zero if there was no step to take. A step that fails gets a Problem.
func (u *Undo) Apply(ctx context.Context) (ledger.EntryID, error) {
	h := u.history
	entry := ledger.Entry{
		Kind: ledger.Undo, Workspace: u.Entry.Workspace, Dir: h.dir, Started: time.Now(), Before: u.now.ID.String(), Reverts: u.Entry.ID,
	}
	if u.Redoes() {
		entry.Kind = ledger.Redo
	}
	entry.Command = fmt.Sprint("backstay ", entry.Kind, " ", u.Target())
	var steps []*checkpoint.Step
	for _, s := range u.Steps {
		if s.Taken() {
			steps = append(steps, s.Step)
			for _, path := range s.Touches() {
				entry.Effects = append(entry.Effects, effect.Effect{Kind: effect.Overwrite, Target: effect.Target{Path: path}})
			}
		}
	}
	if len(steps) > 0 {
		places := []string{entry.Workspace}
		if here := h.places.Workspace(h.dir); here != "" {
			places = append(places, here)
		}
		if err := h.entries.Begin(ctx, &entry, places); err != nil {
			return 0, err
		}
		tellWatcher(h.paths, joinEntry, entry.ID)
		h.store.Apply(steps)
		tellWatcher(h.paths, leaveEntry, entry.ID)
		if _, err := h.settle(ctx, h.entries, entry); err != nil {
			return entry.ID, err
		}
	}
	if u.request.Rewind {
		return entry.ID, u.markRewound(ctx, entry.ID)
	}
	if len(u.request.Paths) > 0 || !u.Complete() || u.Reveals() {
		return entry.ID, nil
	}
	return entry.ID, h.entries.MarkUndone(ctx, u.Entry.ID)
}
