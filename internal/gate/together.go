package gate

import (
	"path/filepath"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
)

// holdTogether leaves out the steps that are safe only along with another that won't be taken.
func (u *Undo) holdTogether() {
	if !u.request.Force {
		u.keepIndexWithHead()
		u.keepOnlyCopies()
		u.keepArrivals()
	}
	u.keepFoldersInUse()
}

// leave leaves out the steps that match, of those that would be taken.
func (u *Undo) leave(mark string, matches func(Step) bool) {
	for i := range u.Steps {
		if s := &u.Steps[i]; s.Taken() && matches(*s) {
			s.Mark, s.Left = mark, true
		}
	}
}

// keepIndexWithHead keeps an old index from standing against a newer commit, which the next one would then reverse.
func (u *Undo) keepIndexWithHead() {
	for _, head := range u.Steps {
		if !head.Taken() && !head.foreign && head.MovesHead() {
			u.leave("goes with the commit that is checked out", func(s Step) bool {
				return s.GitDir == head.GitDir && (s.Kind == checkpoint.GitIndex || s.MovesHead())
			})
		}
	}
}

// keepOnlyCopies keeps what the entry made, if something that it took away is
// not coming back. It may have been moved, packed or stashed there.
func (u *Undo) keepOnlyCopies() {
	stranded := slices.DeleteFunc(slices.Clone(u.Steps), func(s Step) bool {
		return s.Taken() || s.foreign || s.GitDir != "" || s.Action == checkpoint.Remove || s.Action == checkpoint.Reset
	})
	if len(stranded) == 0 {
		return
	}
	u.leave("may have the only copy of "+Relative(stranded[0].Path, u.history.dir), func(s Step) bool {
		switch {
		case s.Kind == checkpoint.GitStash:
			return s.Action == checkpoint.Revert
		case s.Action == checkpoint.Remove:
			return s.GitDir == "" && !s.Now.IsDir()
		}
		return slices.ContainsFunc(stranded, func(other Step) bool { return s.Carries(other.Step) })
	})
}

// keepArrivals keeps the new files that may have been moved in from a place that no checkpoint saw.
func (u *Undo) keepArrivals() {
	if !slices.ContainsFunc(u.Entry.Effects, func(e effect.Effect) bool { return e.Kind == effect.Move && e.Target.Extent == effect.Unresolved }) {
		return
	}
	u.leave("may have been moved here from a place that was not saved", func(s Step) bool {
		return s.GitDir == "" && s.Action == checkpoint.Remove && s.Overwrites() &&
			!slices.ContainsFunc(u.Steps, func(other Step) bool { return s.Carries(other.Step) })
	})
}

// keepFoldersInUse keeps the folders that hold something which stays.
func (u *Undo) keepFoldersInUse() {
	// For each, whether all that stays in it is foreign.
	inUse := map[string]bool{}
	for _, s := range u.Steps {
		if s.Taken() || s.Now == nil && s.Action != checkpoint.MoveBack {
			continue
		}
		for _, path := range s.Touches() {
			for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
				foreign, seen := inUse[dir]
				inUse[dir] = s.foreign && (foreign || !seen)
			}
		}
	}
	for i := range u.Steps {
		s := &u.Steps[i]
		if foreign, ok := inUse[s.Path]; ok && s.Taken() && s.Now.IsDir() && s.Action != checkpoint.Reset {
			s.Mark, s.Left, s.foreign = "holds something that stays", true, foreign && s.Action == checkpoint.Remove
		}
	}
}
