package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/ledger"
)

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
	// Run takes back the whole run that the entry belongs to, and no other. It too needs an ID, and takes no Paths.
	Run bool
	// Restore, in place of taking the entry back, makes the one path as it was at that side of it.
	Restore Side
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
	// named is set if the command's text accounts for it.
	named bool
	// move is set if it is shown, with its other half, as one move.
	move bool
	// beyond is set if it is the part of a rewind's way that lies past someone's work.
	beyond bool
}

// Taken reports whether the step will be taken or, after Apply, was.
func (s Step) Taken() bool { return !s.Left && s.Problem == nil }

// An Undo is a plan. Making it changes nothing but the store.
type Undo struct {
	Entry ledger.Entry
	// Through is set for a rewind or a run: it is Entry and the others that are taken back, oldest first.
	Through []ledger.Entry
	// Steps are those for files. [Undo.Reports] has the other resources' too.
	Steps []Step
	// Passed names the later entries that were passed over, each with the reason.
	Passed []string

	history *History
	request UndoRequest
	now     *checkpoint.Snapshot
	rewind  *rewind
	parts   []part
	// own is the undo's own entry, once it has begun.
	own ledger.Entry
}

// Complete reports whether the plan takes back, or took back, all that the entry did.
func (u *Undo) Complete() bool {
	if u.Through == nil && u.Entry.Lasting != nil && !u.Entry.Open() && u.Entry.Summary == (ledger.Summary{}) {
		return false // all that it did is lasting
	}
	return !slices.ContainsFunc(u.Steps, func(s Step) bool { return !s.Taken() && !s.foreign }) &&
		!slices.ContainsFunc(u.parts, func(p part) bool { return !p.complete() })
}

// Lasting says what the entries did that no undo takes back.
func (u *Undo) Lasting() (all []string) {
	for _, e := range u.entries() {
		if !e.Unconfirmed && !u.Restores() {
			all = append(all, e.Lasting...)
		}
	}
	return all
}

func (u *Undo) entries() []ledger.Entry {
	if u.Through == nil {
		return []ledger.Entry{u.Entry}
	}
	return u.Through
}

// Reveals reports whether the plan opens a folder that it could not see into, so that another must follow it.
func (u *Undo) Reveals() bool {
	return slices.ContainsFunc(u.Steps, func(s Step) bool { return s.Taken() && s.Reveals })
}

// Redoes reports whether the plan takes back an undo, and nothing else.
func (u *Undo) Redoes() bool { return u.Entry.Kind == ledger.Undo && u.Through == nil && !u.Restores() }

// Restores reports whether the plan brings back one version of a file, and takes no entry back.
func (u *Undo) Restores() bool { return u.request.Restore != "" }

// Target returns the arguments that ask for this undo: "c-12", "--to c-12" or "--run c-12".
func (u *Undo) Target() string {
	switch {
	case u.request.Rewind:
		return "--to " + u.Entry.ID.String()
	case u.request.Run:
		return "--run " + u.Entry.ID.String()
	}
	return u.Entry.ID.String()
}

func (h *History) plan(ctx context.Context, entry ledger.Entry, request UndoRequest) (u *Undo, err error) {
	if entry, err = h.locate(ctx, entry, request.Force || (request.Rewind || request.Run) && h.wasRemoved(ctx, entry.Workspace)); err != nil {
		return nil, err
	}
	switch {
	case request.Restore != "":
		u, err = h.planRestore(ctx, entry, request)
	case request.Rewind || request.Run:
		u, err = h.planSeries(ctx, entry, request)
	default:
		u, err = h.planOne(ctx, entry, request)
	}
	if err == nil {
		err = u.holdTogether(ctx)
	}
	if err == nil && len(request.Paths) == 0 {
		err = u.planResources(ctx)
	}
	return u, err
}

func (h *History) planOne(ctx context.Context, entry ledger.Entry, request UndoRequest) (*Undo, error) {
	before, err := h.Store.Snapshot(entry.Before)
	if err != nil {
		return nil, err
	}
	u := &Undo{Entry: entry, history: h, request: request}
	return u, u.draft(ctx, before, before.Roots(), func() error { return u.compare(ctx, before) })
}

// draft saves roots as they are now, which is the undo's own checkpoint, and has
// compare set the steps. What those would overwrite is saved whatever its size.
func (u *Undo) draft(ctx context.Context, before *checkpoint.Snapshot, roots []string, compare func() error) error {
	saver := before.Revisit(u.history.Budget(roots))
	defer saver.Abandon()
	look := func() (err error) {
		if u.now, err = saver.Commit(); err != nil {
			return err
		}
		return compare()
	}
	if _, err := Glance(ctx, saver, roots); err != nil {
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
	if err := Insist(ctx, saver, unsaved, false); err != nil {
		return err
	}
	if err := look(); err != nil {
		return err
	}
	for _, s := range u.unsaved() {
		switch {
		case s.Now.Gap == checkpoint.NoRoom:
			s.Problem = errors.New("there is no room to save what is there now; move it away or free some space, and undo again")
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
		if after, err = u.history.Store.Snapshot(u.Entry.After); err != nil {
			return err
		}
	}
	steps, err := checkpoint.Plan(before, after, u.now)
	if err != nil {
		return err
	}
	if len(u.request.Paths) > 0 {
		steps = narrow(steps, u.request.Paths, u.Entry.Effects)
	}
	u.Steps = nil
	for _, s := range steps {
		u.Steps = append(u.Steps, Step{Step: s, watched: before.Watched(s.Path)})
	}
	return u.attribute(ctx)
}
