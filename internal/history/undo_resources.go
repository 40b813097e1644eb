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
	"backstay/internal/resource/local"
)

// A part is the share of an undo that falls to one resource.
type part struct {
	address effect.Address
	project resource.Project
	entries []ledger.EntryID
	records []resource.Record
	// files are those in which the resource is kept, if any.
	files []string
	plan  *resource.Plan
	// own is set unless all of it may be a later hand's.
	own bool
	// foreign is set if none of it is the entry's work.
	foreign bool
}

func (p part) complete() bool {
	return p.foreign || !slices.ContainsFunc(p.plan.Steps, func(s *resource.Step) bool { return !s.Taken() })
}

// planResources adds a part for each resource of the entries. Changes that may well be somebody else's get one of their own, which is left.
func (u *Undo) planResources(ctx context.Context) error {
	h := u.history
	for _, e := range u.entries() {
		all, err := h.Entries.Resources(ctx, e.ID)
		if err != nil {
			return err
		}
		for _, saved := range slices.DeleteFunc(all, func(s ledger.Saved) bool { return u.goesBackAsFiles(s.Record.Files) }) {
			doubt, err := h.doubtAbout(ctx, e, saved)
			if err != nil {
				return err
			}
			u.include(ctx, e, saved, doubt)
		}
	}
	for i := range u.parts {
		if p := &u.parts[i]; p.plan == nil {
			r, err := h.Resource(p.address, p.project, h.blobs())
			if err == nil {
				p.plan, err = r.Plan(ctx, p.records, u.request.Force)
			}
			if err != nil {
				p.plan = impossible(p.address, err)
			}
			if checkpoint.IsLoss(err) && !u.request.Force { // it stays in the plan, to say why only the files can go back
				p.files = nil
			}
		}
	}
	u.parts = slices.DeleteFunc(u.parts, func(p part) bool { return p.files != nil && !u.canStandIn(p) })
	for _, p := range u.parts {
		u.Steps = slices.DeleteFunc(u.Steps, func(s Step) bool { return slices.Contains(p.files, s.Path) })
	}
	return nil
}

// goesBackAsFiles reports whether the plan has steps for a resource's files that lose no later work, or that are not the entry's to take.
func (u *Undo) goesBackAsFiles(files []string) bool {
	steps := slices.DeleteFunc(slices.Clone(u.Steps), func(s Step) bool { return !slices.Contains(files, s.Path) })
	return len(steps) > 0 && !slices.ContainsFunc(steps, func(s Step) bool { return !s.foreign && (!s.Taken() || s.Later || s.Between) })
}

// canStandIn reports whether a part can take the place of the steps for its files. Every entry that changed those must be in it.
func (u *Undo) canStandIn(p part) bool {
	for _, e := range u.Through {
		if !slices.Contains(p.entries, e.ID) && slices.ContainsFunc(u.rewind.changed[e.ID], func(path string) bool { return slices.Contains(p.files, path) }) {
			return false
		}
	}
	return !slices.ContainsFunc(p.plan.Steps, func(s *resource.Step) bool { return s.Problem != nil || s.Left && u.request.Force })
}

func (u *Undo) include(ctx context.Context, e ledger.Entry, saved ledger.Saved, doubt string) {
	p := part{address: saved.Address, files: saved.Record.Files, project: u.history.ProjectOf(e, saved.Dir), entries: []ledger.EntryID{e.ID}, own: !e.Open() || saved.Named && !e.Unconfirmed}
	saved, err := u.history.compared(ctx, e, saved)
	switch d := u.history.divisible(e, saved); {
	case err != nil:
		p.plan = impossible(saved.Address, err)
		u.parts = append(u.parts, p)
	case len(saved.Changes) == 0:
	case doubt == "" || u.request.Force:
		u.addRecords(p, saved.Record.Own()...)
	case doubt == sharedDoubt && d != nil && !e.IsJob():
		own, rest, err := resource.Divide(ctx, d, saved.Record)
		if err != nil {
			u.leaveChanges(p, saved.Changes, doubt)
			return
		}
		u.addRecords(p, own)
		if own.Claim.IsComplete() {
			p.own, p.foreign, doubt = false, true, "not a target of the command"
		}
		u.leaveChanges(p, rest, doubt)
	default:
		p.own = p.own && !e.IsJob()
		u.leaveChanges(p, saved.Changes, doubt)
	}
}

// leaveChanges adds p as a part that only shows some changes, if there are any.
func (u *Undo) leaveChanges(p part, changes []resource.Change, mark string) {
	var steps []*resource.Step
	for _, c := range changes {
		steps = append(steps, &resource.Step{Name: c.String(), Action: "revert", Mark: mark, Left: true})
	}
	if p.plan = resource.Inert(steps...); steps != nil {
		u.parts = append(u.parts, p)
	}
}

// addRecords adds them to the part that is to be planned for their resource, which is p if there is none yet.
func (u *Undo) addRecords(p part, records ...resource.Record) {
	if i := slices.IndexFunc(u.parts, func(other part) bool { return other.plan == nil && other.records[0].Identity == records[0].Identity }); i >= 0 {
		joined := &u.parts[i]
		joined.entries, joined.records = append(joined.entries, p.entries...), append(joined.records, records...)
		return
	}
	p.records = records
	u.parts = append(u.parts, p)
}

// Under this doubt, what was removed still comes back, since that loses nothing. So does what the command says that it writes.
const sharedDoubt = "others were using it during the command, so this may be their work"

// doubtAbout says why the changes to a resource may not be its entry's.
func (h *History) doubtAbout(ctx context.Context, e ledger.Entry, saved ledger.Saved) (string, error) {
	switch {
	case saved.Changes == nil:
		return "the command's end was not seen, so this may be later work", nil
	case saved.Record.Claim.Known && slices.ContainsFunc(saved.Changes, isShared):
		return sharedDoubt, nil
	case saved.Named:
		return "", nil
	}
	others, err := h.Entries.Overlapping(ctx, e, e.Ended, 0)
	for _, other := range others {
		// One that ran all the while has all of this command's changes too. A job's work has shown as another client's.
		if other.Summary.Resources != "" && !other.IsJob() && saved.Record.Parts == nil && (other.Started.After(e.Started) || other.Ended.Before(e.Ended)) {
			return "this may be the work of " + other.ID.String() + ", which ran meanwhile", nil
		}
	}
	if slices.ContainsFunc(saved.Changes, isShared) {
		return sharedDoubt, err
	}
	return "", err
}

func impossible(at effect.Address, problem error) *resource.Plan {
	if errors.Is(problem, local.ErrNobody) {
		problem = errors.New("no server listens there; start it, and undo this entry again")
	}
	return resource.Inert(&resource.Step{Name: at.Locator, Action: "revert", Problem: problem})
}

// needsPassword reports whether a step has not had its try yet, so that the next undo is to come to the same entry.
func needsPassword(s *resource.Step) bool {
	_, needs := errors.AsType[resource.NeedsPassword](s.Problem)
	return needs
}

// resourceSteps returns the steps of every part.
func (u *Undo) resourceSteps() (steps []*resource.Step) {
	for _, p := range u.parts {
		steps = append(steps, p.plan.Steps...)
	}
	return steps
}

// saveResources saves those that the plan would change, for the undo's own entry.
func (u *Undo) saveResources(ctx context.Context) (all []ledger.Saved, err error) {
	for _, p := range u.parts {
		if slices.ContainsFunc(p.plan.Steps, (*resource.Step).Taken) {
			saved := ledger.Saved{Address: p.address, Named: true, Dir: p.project.Dirs[0], Record: resource.Record{Claim: u.writesOf(p)}}
			if err := u.history.SaveResource(ctx, &saved, p.project); err != nil {
				return nil, fmt.Errorf("nothing was taken back, because %s can't be saved first: %w", p.address.Locator, err)
			}
			all = append(all, saved)
		}
	}
	return all, nil
}

// writesOf claims what taking a part back writes to. If some of that can't be read, a redo must doubt the rest.
func (u *Undo) writesOf(p part) effect.Claim {
	r, _ := u.history.Resource(p.address, p.project, u.history.blobs()) // it has been planned
	d, divisible := r.(resource.Divisible)
	if !divisible {
		return effect.Claim{}
	}
	claim := effect.Claim{Known: true}
	for _, record := range p.records {
		names, err := d.Parts(record)
		claim.Partial = claim.Partial || err != nil
		claim.Add(effect.Inserts, names...) // which covers all of a table, and follows no foreign key
	}
	return claim
}
