package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// A Step reverses one change.
type Step struct {
	Change
	Action Action
	// Now is the file as it is at present.
	Now *Node
	// Later is set if it has changed again since, so that the step would overwrite later work.
	Later bool
	// Problem is set if the step can't be taken, or when it has failed.
	Problem error

	movedTo string       // where the file is now, for MoveBack
	git     func() error // what a step on git's state does
}

// An Action is what a step does.
type Action string

// The actions.
const (
	Restore  Action = "restore"   // puts back what is missing, and so overwrites nothing
	Revert   Action = "revert"    // replaces content
	Reset    Action = "reset"     // puts back a mode or an owner
	Remove   Action = "remove"    // takes away what was added
	MoveBack Action = "move back" // renames a file that was moved, and was too big to save
)

// Overwrites reports whether the step loses the content of a file.
func (s *Step) Overwrites() bool {
	return s.git == nil && (s.Action == Revert || s.Action == Remove) && s.Now.IsFile() && s.Now.Size > 0
}

// Plan returns the steps that take back the changes from before to after,
// given the present. What is already as it was needs no step, so a plan that
// was cut short can simply be made again.
func Plan(before, after, now *Snapshot) ([]*Step, error) {
	changes, err := Changes(before, after)
	if err != nil {
		return nil, err
	}
	var steps []*Step
	repos := map[string]*repository{}
	for _, c := range changes {
		step := &Step{Change: c}
		var seen bool
		if step.Now, seen, err = now.Lookup(c.Path); err != nil {
			return nil, err
		}
		if c.GitDir != "" && repos[c.GitDir] == nil {
			repos[c.GitDir] = &repository{dir: c.GitDir, before: before, now: now}
		}
		switch {
		case !seen:
			step.Action, step.Problem = Restore, errors.New("its folder can't be read")
		case c.Kind == File || c.Kind == GitScratch:
			step.planFile(before.store)
		default:
			step.Problem = repos[c.GitDir].plan(step)
		}
		if step.Action != "" && (c.Kind != GitScratch || !step.Later && step.Problem == nil) {
			steps = append(steps, step)
		}
	}
	return pairMoves(steps), nil
}

func (s *Step) planFile(store *Store) {
	before, after, now := s.Before, s.After, s.Now
	if !worthKeeping(before) {
		before = nil
	}
	switch {
	case same(before, now), before == nil && !worthKeeping(now):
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
		s.Action, s.Later = Revert, !sameContent(after, now)
	}
	if before.Gap != Saved {
		s.Problem = fmt.Errorf("it was not saved: %s", before.Gap)
	} else if !store.Holds(before) {
		s.Problem = ErrMissing
	}
}

// pairMoves finds files that we could not save, but that only have another name now.
func pairMoves(steps []*Step) []*Step {
	added := map[uint64]*Step{}
	for _, s := range steps {
		if s.Action == Remove && s.Now.inode != 0 && (s.Now.IsFile() || s.Now.Gap != Saved) {
			added[s.Now.inode] = s
		}
	}
	for _, s := range steps {
		if s.Action != Restore || s.Problem == nil || s.Before == nil {
			continue
		}
		if twin := added[s.Before.inode]; twin != nil && twin.Now.Mode.Type() == s.Before.Mode.Type() && twin.Now.mtime == s.Before.mtime {
			s.Action, s.Problem, s.movedTo, twin.Action = MoveBack, nil, twin.Path, ""
			delete(added, s.Before.inode)
		}
	}
	return slices.DeleteFunc(steps, func(s *Step) bool { return s.Action == "" })
}

// permissions returns the bits that chmod sets.
func permissions(mode fs.FileMode) fs.FileMode {
	return mode & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky)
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
