package history

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
)

// holdTogether leaves out the steps that are safe only along with another that won't be taken.
func (u *Undo) holdTogether(ctx context.Context) error {
	if err := u.keepOpenFiles(ctx); err != nil {
		return err
	}
	for taken, before := u.takenSteps(), -1; len(taken) != before; taken, before = u.takenSteps(), len(taken) { // each that is left out may strand another
		checkpoint.FindBlocked(taken)
		if u.keepDatabasesWhole(); !u.request.Force {
			u.keepOperationsWhole()
			u.keepIndexWithHead()
			u.keepFilesWithBranch()
			u.keepOnlyCopies()
			u.keepArrivals()
		}
		u.keepWorkTreesWhole()
		u.keepDatabasesWhole()
		u.keepFoldersInUse()
	}
	u.dropRepeats()
	return nil
}

// keepOpenFiles keeps each file, and all of each database, that a program holds open for writing. It would go on
// writing to a file that nobody can find any more, or to a database that is no longer as it believes.
func (u *Undo) keepOpenFiles(ctx context.Context) error {
	files := func(s Step) []string {
		switch {
		case s.Problem != nil || s.foreign && s.Left || s.Action == checkpoint.Reset || s.Kind != checkpoint.File:
		case s.Database != "":
			return effect.DatabaseFiles(s.Database)
		case s.Now.IsFile():
			return []string{s.Path}
		}
		return nil
	}
	var paths []string
	for _, s := range u.Steps {
		paths = append(paths, files(s)...)
	}
	writers, err := evidence.Writers(ctx, paths)
	if err != nil {
		return fmt.Errorf("find which files are open for writing: %w", err)
	}
	for _, s := range u.Steps {
		for _, path := range files(s) {
			if who, ok := writers[path]; ok {
				s.Problem = fmt.Errorf("%s has it open for writing; stop that, and undo again", who)
			}
		}
	}
	return nil
}

// keepDatabasesWhole keeps all the files of a database if it keeps any.
func (u *Undo) keepDatabasesWhole() {
	staying := map[string]Step{}
	for _, s := range u.Steps {
		if s.Database != "" && !s.Taken() {
			staying[s.Database] = s
		}
	}
	for i := range u.Steps {
		if s, other := &u.Steps[i], staying[u.Steps[i].Database]; other.Step != nil && s.Taken() {
			s.Mark, s.Left, s.foreign, s.Problem = other.Mark, other.Left, other.foreign, other.Problem
		}
	}
}

// leave leaves out the steps that match, of those that would be taken.
func (u *Undo) leave(mark string, matches func(Step) bool) {
	for i := range u.Steps {
		if s := &u.Steps[i]; s.Taken() && matches(*s) {
			s.Mark, s.Left = mark, true
		}
	}
}

// keepOperationsWhole keeps a merge or a rebase as it stands if its index, its commit or part of git's record of
// it stays. Git could neither finish nor abort half of one, and would take the next commit for the wrong kind.
func (u *Undo) keepOperationsWhole() {
	const mark = "goes with the merge or rebase"
	done := map[string]bool{}
	for _, record := range u.Steps {
		if record.foreign || !record.TracksOperation() || done[record.GitDir] {
			continue
		}
		done[record.GitDir] = true
		isPart := func(s Step) bool {
			return s.GitDir == record.GitDir && (s.Kind == checkpoint.GitIndex || s.MovesHead() || s.TracksOperation())
		}
		if !slices.ContainsFunc(u.Steps, func(s Step) bool { return isPart(s) && !s.Taken() && !s.foreign }) {
			continue
		}
		underWay := slices.ContainsFunc(u.Steps, func(s Step) bool { return isPart(s) && s.TracksOperation() && s.Action != checkpoint.Restore })
		tree := cmp.Or(record.WorkTree(), u.Entry.Workspace)
		u.leave(mark, func(s Step) bool {
			return isPart(s) || underWay && s.GitDir == "" && s.Action != checkpoint.Restore && effect.Inside(s.Path, tree)
		})
	}
}

// dropRepeats gives one step to a thing that stays where it is, and that could also have gone further back.
func (u *Undo) dropRepeats() {
	further := map[string]bool{}
	for _, s := range u.Steps {
		further[s.Path] = further[s.Path] || s.beyond
	}
	u.Steps = slices.DeleteFunc(u.Steps, func(s Step) bool { return s.Left && s.Problem == nil && !s.beyond && further[s.Path] })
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

// keepFilesWithBranch keeps the files that a switch to another branch wrote, if that branch stays
// checked out. They are the branch's work and not the entry's, unless the entry also made or moved it.
func (u *Undo) keepFilesWithBranch() {
	for _, head := range u.Steps {
		branch, switched := strings.CutPrefix(head.New, "ref: ")
		if head.Ref != "HEAD" || !switched || head.Taken() || head.foreign ||
			slices.ContainsFunc(u.Steps, func(s Step) bool { return s.Ref == branch && !s.foreign }) {
			continue
		}
		tree, written := cmp.Or(head.WorkTree(), u.Entry.Workspace), map[string]bool{}
		for _, s := range u.Steps {
			if s.GitDir == head.GitDir {
				for _, path := range s.Staged {
					written[filepath.Join(tree, path)] = true
				}
			}
		}
		u.leave("goes with the branch that is checked out", func(s Step) bool { return written[s.Path] })
	}
}

// keepOnlyCopies keeps what the entry made or added to, if something that it took away is
// not coming back. It may have been moved, packed or stashed there.
// What a file that is kept had before is then not coming back either.
func (u *Undo) keepOnlyCopies() {
	for seen := map[*checkpoint.Step]bool{}; ; {
		var stranded []*checkpoint.Step
		for _, s := range u.Steps {
			rowsRemain := s.Database != "" && s.Now != nil && s.MovedTo == ""
			tookNothing := s.Action == checkpoint.Remove || s.Action == checkpoint.Reset || s.Before.IsDir() && s.After.IsDir() && !s.Unseen
			if !s.Taken() && !seen[s.Step] && !s.foreign && s.GitDir == "" && !rowsRemain && !tookNothing {
				stranded, seen[s.Step] = append(stranded, s.Step), true
			}
		}
		if len(stranded) == 0 {
			return
		}
		u.keepCopiesOf(stranded)
	}
}

func (u *Undo) keepCopiesOf(stranded []*checkpoint.Step) {
	mark := func(s *checkpoint.Step) string {
		return "may have the only copy of " + effect.Relative(s.Path, u.history.dir)
	}
	strandsMore := slices.ContainsFunc(stranded, func(s *checkpoint.Step) bool { return !s.Before.IsFile() }) // only a file can have a file's content
	duplicates := checkpoint.Duplicates(u.takenSteps())
	u.leave(mark(stranded[0]), func(s Step) bool {
		switch {
		case s.Kind == checkpoint.GitStash:
			return s.Action == checkpoint.Revert
		case s.Action == checkpoint.Remove:
			return s.GitDir == "" && !duplicates[s.Step] && (s.Now.IsFile() || !s.Now.IsDir() && strandsMore)
		}
		return slices.ContainsFunc(stranded, s.Carries)
	})
	carriers := checkpoint.Carriers(u.takenSteps(), stranded)
	for i, s := range u.Steps {
		if other := carriers[s.Step]; other != nil {
			u.Steps[i].Mark, u.Steps[i].Left = mark(other), true
		}
	}
}

// keepArrivals keeps the new files that may have been moved in from a place that no checkpoint saw. A watch sees both ends.
func (u *Undo) keepArrivals() {
	movesUnknown := func(e effect.Effect) bool { return e.Kind == effect.Move && e.Target.Extent == effect.Unresolved }
	if !slices.ContainsFunc(u.entries(), func(e ledger.Entry) bool { return slices.ContainsFunc(e.Effects, movesUnknown) }) {
		return
	}
	u.leave("may have been moved here from a place that was not saved", func(s Step) bool {
		return !s.watched && s.GitDir == "" && s.Action == checkpoint.Remove && s.Overwrites() &&
			!slices.ContainsFunc(u.Steps, func(other Step) bool { return s.Carries(other.Step) })
	})
}

// keepWorkTreesWhole keeps the git folder and the branch of each linked work tree that stays.
func (u *Undo) keepWorkTreesWhole() {
	for _, pointer := range u.Steps {
		if !pointer.Taken() && pointer.Action == checkpoint.Remove && pointer.Now.IsFile() && filepath.Base(pointer.Path) == ".git" {
			tree := effect.Parent(pointer.Path)
			needs := u.now.NeedsOf(tree)
			u.leave("goes with the work tree "+tree, func(s Step) bool { return s.Action == checkpoint.Remove && needs(s.Step) })
		}
	}
}

// keepFoldersInUse keeps the folders that hold something which stays.
func (u *Undo) keepFoldersInUse() {
	// For each, whether all that stays in it is foreign.
	inUse := map[string]bool{}
	for _, s := range u.Steps {
		if s.Taken() || s.Now == nil && s.Action != checkpoint.MoveBack {
			continue
		}
		for _, path := range append(s.Touches(), s.Path) {
			for dir := range effect.Climb(effect.Parent(path)) {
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
