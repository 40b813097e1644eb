package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"backstay/internal/effect"
)

// A Step reverses one change.
type Step struct {
	Change
	Action Action
	// Now is the file as it is at present.
	Now *Node
	// Later is set if it has changed again since, so that the step would overwrite later work.
	Later bool
	// Between is set if the step goes back past work that was done between two changes of a series.
	Between bool
	// WorkTrees holds the work trees whose own state it is, where a repository has several.
	WorkTrees []string
	// Problem is set if the step can't be taken, or when it has failed.
	Problem error

	// Reveals is set if the step opens a folder that can't be read now, so that a new plan may find more to do.
	Reveals bool

	// Staged is set for git's index, to the sorted paths in the work tree whose entries the step changes.
	Staged []string

	movedTo string // where the file is now, for MoveBack
	moved   *Node  // and how it is there
	resets  bool   // and whether the change that moved it also changed its attributes
	// occupant is something in the folder at Path that no step takes away.
	occupant string
	repo     *repository
	git      func() error // what a step on git's state does
	// refUpdate does the same as part of a transaction, if it can be.
	refUpdate string
}

// An Action is what a step does.
type Action string

// The actions.
const (
	Restore  Action = "restore"   // puts back what is missing, and so overwrites nothing
	Revert   Action = "revert"    // replaces content
	Reset    Action = "reset"     // puts back a mode or an owner
	Remove   Action = "remove"    // takes away what was added
	MoveBack Action = "move back" // renames what was moved, and was not saved
)

// Overwrites reports whether the step loses the content of a file.
func (s *Step) Overwrites() bool {
	return s.git == nil && (s.Action == Revert || s.Action == Remove) && s.Now.IsFile() && s.Now.Size > 0
}

// Plan returns the steps that take back the changes from before to after,
// given the present. What is already as it was needs no step, so a plan that
// was cut short can simply be made again.
func Plan(before, after, now *Snapshot) ([]*Step, error) {
	changes, err := allChanges(before, after)
	if err != nil {
		return nil, err
	}
	return planChanges(changes, before, after, now)
}

func planChanges(changes []Change, before, after, now *Snapshot) (_ []*Step, err error) {
	changes = withWholeDatabases(changes, before, after, now)
	m := newMerger(now.store)
	for i := range changes {
		if changes[i], err = m.rebase(changes[i], now); err != nil {
			return nil, err
		}
	}
	guesses, err := changesInUnseen(changes, before, now)
	if err := cmp.Or(err, m.commit()); err != nil {
		return nil, err
	}
	p := planner{after: after, now: now, repos: map[place]*repository{}, refs: map[string]string{}, linkedTrees: map[place]string{}}
	for _, c := range changes {
		if c.Kind == GitRef {
			p.refs[c.Path] = c.New
		} else if dir := effect.Parent(c.Path); c.Before == nil && c.Path == join(dir, "HEAD") && commonDir(dir) != dir { // a new work tree's
			p.refs[c.Path] = "ref: " + after.head(dir)
		}
	}
	steps := make([]*Step, 0, len(changes))
	for i, c := range append(changes, guesses...) {
		step, err := p.step(c)
		if err != nil {
			return nil, err
		}
		if i >= len(changes) && (step.Action == Revert || step.Action == Remove) {
			step.Later = true // nobody saw who made it
		}
		if step.Action != "" {
			step.WorkTrees = p.workTrees(c)
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b *Step) int { return byPath(a.Change, b.Change) })
	steps = pairMoves(steps)
	if err := p.keepRepositoriesWhole(steps); err != nil {
		return nil, err
	}
	p.keepBranchesInUse(steps)
	steps = slices.DeleteFunc(steps, func(s *Step) bool {
		return s.Kind == output && s.Action != MoveBack || s.Kind == GitScratch && (s.Later || s.Problem != nil)
	})
	return p.withoutOccupied(steps)
}

// changesInUnseen returns what has changed by now in the folders that could not be read just after the change.
func changesInUnseen(changes []Change, before, now *Snapshot) ([]Change, error) {
	known, unseen := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if known[c.Path] = true; c.Unseen && c.Kind == File {
			unseen[c.Path] = true
		}
	}
	if len(unseen) == 0 {
		return nil, nil
	}
	since, err := allChanges(before, now)
	return slices.DeleteFunc(since, func(c Change) bool { return known[c.Path] || !below(c.Path, unseen) }), err
}

// below reports whether path lies strictly below one of dirs.
func below(path string, dirs map[string]bool) bool {
	dir := effect.Parent(path)
	return len(dirs) > 0 && dir != path && (dirs[dir] || below(dir, dirs))
}

type planner struct {
	after, now  *Snapshot
	repos       map[place]*repository
	refs        map[string]string // see repository.left
	linkedTrees map[place]string  // see linkedTreeAbove
}

// step plans the reversal of one change. It has no Action if there is nothing to do.
func (p *planner) step(c Change) (*Step, error) {
	now, seen, err := p.now.Lookup(c.Path)
	s := &Step{Change: c, Now: now}
	switch {
	case c.Database != "":
		p.planDatabaseFile(s)
	case !seen:
		s.Action, s.Problem = Restore, errors.New("its folder can't be read")
	case c.Kind == output && c.Before.IsDir() && now == nil:
		s.Action, s.Problem = Restore, notSaved(Regenerable)
	case c.Kind == output && c.After.IsDir() && now != nil:
		s.Action = Remove
	case c.Kind == output:
	case c.GitDir != "":
		key := place{c.from, c.GitDir}
		if p.repos[key] == nil {
			p.repos[key] = newRepository(c.GitDir, c.from, p.now, p.refs)
		}
		s.Problem = p.repos[key].plan(s)
	default:
		s.planFile(p.now.store)
	}
	s.Later = s.Later || c.Disputed && (s.Action == Revert || s.Action == Remove)
	if c.Unseen && c.Before.listed() && now.IsDir() && now.Gap > Regenerable {
		if s.Reveals = s.Action == Reset; !s.Reveals {
			s.Action, s.Problem = Restore, fmt.Errorf("what is in it now can't be seen: %s", now.Gap)
		}
	}
	return s, err
}

func (s *Step) planFile(store *Store) {
	before, after, now := s.Before, s.After, s.Now
	if !worthKeeping(before) {
		before = nil
	}
	switch {
	case same(before, now), before == nil && !worthKeeping(now):
		return
	case before.IsDir() && now.IsDir() && now.Mode == before.Mode|ownerBits && now.Mode != before.Mode:
		s.Action = Reset // as an undo leaves a read-only folder, if it is killed
		return
	case before != nil && now != nil && (sameContent(before, now) || sameContent(before, after) && before.Mode.Type() == now.Mode.Type()):
		if after != nil && !sameAttributes(before, after) && !sameAttributes(before, now) {
			s.Action, s.Later = Reset, !sameAttributes(after, now)
		}
		return
	case before == nil:
		s.Action, s.Later = Remove, !sameContent(after, now)
		if now.IsDir() && now.Gap != Saved {
			s.Problem = fmt.Errorf("what is in it was not saved: %s", now.Gap)
		}
		return
	case now == nil:
		s.Action, s.Later = Restore, after != nil && after.Mode.Type() == before.Mode.Type()
	default:
		s.Action, s.Later = Revert, !sameContent(after, now) || !now.IsDir() && !sameAttributes(after, now)
	}
	if before.Gap != Saved {
		s.Problem = notSaved(before.Gap)
	} else if !store.Holds(before) {
		s.Problem = ErrMissing
	}
}

// pairMoves finds what we could not save, but that only has another name now. If its old place is taken, it comes back as a copy,
// once the present has been saved with it.
func pairMoves(steps []*Step) []*Step {
	arrived := map[uint64]*Step{}
	for _, s := range steps {
		if s.GitDir == "" && (s.Action == Remove || s.Action == Revert && s.Now.IsFile()) && s.arrival().inode != 0 {
			arrived[s.arrival().inode] = s
		}
	}
	moved := map[string]bool{}
	for _, s := range steps {
		if s.Problem == nil || s.Before == nil || s.Action != Restore && s.Action != Revert {
			continue
		}
		twin := arrived[s.Before.inode]
		if twin == nil || twin == s || !twin.arrival().sameFile(s.Before) {
			continue
		} else if s.Now != nil || effect.Inside(s.Path, twin.Path) {
			if twin.Now.IsFile() && twin.Now.Gap == Saved && s.Before.Gap != Saved {
				s.Before, s.Problem = s.Before.withContentOf(twin.Now), nil
			}
			continue
		}
		delete(arrived, s.Before.inode)
		s.Action, s.Problem, s.movedTo, s.moved, moved[twin.Path] = MoveBack, nil, twin.Path, twin.Now, true
		s.resets = twin.After.IsFile() && !sameAttributes(s.Before, twin.After) && sameAttributes(twin.After, twin.Now)
		if twin.Action == Remove {
			twin.Action = ""
		} else { // it was moved over a file, whose place will be free again
			twin.Action, twin.Later, twin.Now = Restore, twin.Later && twin.arrival() == twin.Now, nil
		}
	}
	return slices.DeleteFunc(steps, func(s *Step) bool { return s.Action == "" || s.Action == Remove && below(s.Path, moved) })
}

// arrival returns the file that is at the step's path. One that an undo has since made again is known by what it was then.
// If it was too large to hash, its size must do for proof. Should that mislead, a move still loses nothing.
func (s *Step) arrival() *Node {
	after, now := s.After, s.Now
	if after.IsFile() && now.IsFile() && after.inode != now.inode && (sameContent(after, now) || after.Gap == TooBig && after.Size == now.Size) {
		return after
	}
	return now
}

// withoutOccupied drops the removal of each folder that holds something which no step takes away, or into which one puts something.
func (p *planner) withoutOccupied(steps []*Step) ([]*Step, error) {
	going, filling := map[string]bool{}, map[string]bool{}
	for _, s := range steps {
		going[s.movedTo] = true
		for dir := effect.Parent(s.Path); s.Action != Remove && s.Before != nil && !filling[dir]; dir = effect.Parent(dir) {
			filling[dir] = true
		}
	}
	for _, s := range slices.Backward(steps) {
		if s.Action != Remove && s.Action != Revert {
			continue
		}
		inside, err := p.now.store.children(s.Now)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(inside, func(n Node) bool { return !going[join(s.Path, n.Name)] }); i >= 0 {
			s.occupant = join(s.Path, inside[i].Name)
		}
		if s.Action == Remove {
			going[s.Path] = s.occupant == "" && (!s.Now.IsDir() || !filling[s.Path])
		}
	}
	return slices.DeleteFunc(steps, func(s *Step) bool { return s.Action == Remove && !going[s.Path] }), nil
}

// ownerBits let the owner do anything in a folder.
const ownerBits = 0o700

// permissions returns the bits that chmod sets.
func permissions(mode fs.FileMode) fs.FileMode {
	return mode & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky)
}

// Carries reports whether the step would overwrite the content that other can't, or won't, put back.
func (s *Step) Carries(other *Step) bool {
	return s.Overwrites() && other.Before.IsFile() &&
		(sameContent(other.Before, s.Now) || other.Before.sameFile(s.Now) || other.Before.sameFile(s.arrival()))
}

// Touches returns the paths at or below which the step changes anything.
func (s *Step) Touches() []string {
	switch {
	case s.GitDir != "":
		return []string{s.GitDir}
	case s.Action == MoveBack:
		return []string{s.Path, s.movedTo}
	}
	return []string{s.Path}
}
