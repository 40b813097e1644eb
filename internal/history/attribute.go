package history

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
)

// patience is how long a command whose end we never saw is taken to have run.
const patience = 10 * time.Minute

// reach is the files that an entry was expected to change.
type reach struct {
	entry   ledger.Entry
	targets map[string][]effect.Effect
	above   map[string]bool // the folders that lead to a target
	opaque  bool
	// aim is what an undo with no end was going back to, if that is known.
	aim *checkpoint.Snapshot
}

func reachOf(entry ledger.Entry) reach {
	r := reach{entry: entry, targets: map[string][]effect.Effect{}, above: map[string]bool{}}
	for _, e := range entry.Effects {
		if e.Kind == effect.Unknown || e.Kind == effect.Named || e.Target.Extent == effect.Unresolved && !e.Kind.Destroys() || e.Target.Path == "" {
			r.opaque = true
			continue
		}
		r.targets[e.Target.Path] = append(r.targets[e.Target.Path], e)
		markFolders(r.above, e.Target.Path)
	}
	return r
}

// markFolders adds the folders that lead to path.
func markFolders(set map[string]bool, path string) {
	for dir := effect.Parent(path); !set[dir]; dir = effect.Parent(dir) {
		set[dir] = true
	}
}

// worksIn reports whether the entry ran in a work tree, or named it or a folder above it for removal.
func (r reach) worksIn(tree string) bool {
	isIn := func(path string) bool { return effect.Inside(path, tree) && !passesWorkTree(path, tree) }
	return isIn(r.entry.Workspace) || slices.ContainsFunc(r.entry.Effects, func(e effect.Effect) bool {
		path := e.Target.Path
		whole := (e.Kind == effect.Delete || e.Kind == effect.Move || e.Kind == effect.Alter) && e.Target.Only.Git&effect.Tracked == 0
		return isIn(path) || whole && effect.Inside(tree, path)
	})
}

// passesWorkTree reports whether another work tree lies on the way from tree down to path.
func passesWorkTree(path, tree string) bool {
	return path != tree && (!isGone(filepath.Join(path, ".git")) || passesWorkTree(effect.Parent(path), tree))
}

// explaining returns the effects that would account for a step's change.
func (r reach) explaining(s *checkpoint.Step, ignored bool) (effects []effect.Effect) {
	// A linked work tree's git folder lies outside it, and git edits its list of submodules unbidden.
	if s.GitDir != "" || filepath.Base(s.Path) == ".gitmodules" {
		effects = slices.DeleteFunc(slices.Clone(r.entry.Effects), func(e effect.Effect) bool { return e.Target.Only.Git == 0 })
	}
	if r.above[s.Path] && (s.Before.IsDir() || s.After.IsDir()) {
		effects = append(effects, effect.Effect{Kind: effect.Create})
	}
	if s.Database != "" { // a command that names one of its files may change all
		for _, file := range effect.DatabaseFiles(s.Database) {
			effects = append(effects, r.targets[file]...)
		}
	}
	for path := range effect.Climb(s.Path) {
		for _, e := range r.targets[path] {
			classes := e.Target.Only.Git
			// Git makes and removes whole git folders too, as with init, clone and worktree.
			inClass := classes == 0 || classes&^effect.GitDir != 0 && (!ignored || classes&effect.Ignored != 0) || IsInGitFolder(s.Path)
			if inClass && e.Target.MatchesName(s.Path) {
				effects = append(effects, e)
			}
		}
	}
	return effects
}

// IsInGitFolder reports whether path is a folder named .git, or lies in one.
func IsInGitFolder(path string) bool {
	return path != effect.Parent(path) && (filepath.Base(path) == ".git" || IsInGitFolder(effect.Parent(path)))
}

// attribute marks the steps whose change may not be the entry's, and leaves
// out those that could overwrite someone's work. Restoring what is missing overwrites nothing.
func (u *Undo) attribute(ctx context.Context) error {
	until := u.Entry.Ended
	if u.Entry.Open() {
		until = time.Now()
	}
	overlapping, err := u.history.Entries.Overlapping(ctx, u.Entry, until, patience)
	if err != nil {
		return err
	}
	var others []other
	for _, entry := range overlapping {
		if u.takesBack(entry.ID) {
			continue
		}
		o, err := u.otherOf(ctx, entry)
		if err != nil {
			return err
		}
		others = append(others, o)
	}
	own := reachOf(u.Entry)
	if u.Entry.Open() && u.Entry.Reverts != 0 {
		if reverted, err := u.history.Entries.Entry(ctx, u.Entry.Reverts); err == nil {
			own.aim, _ = u.history.Store.Snapshot(reverted.Before) // without it, no file is sure to be the undo's
		}
	}
	ignored, stored := u.askGit()
	// Commits that may be later work make their files look like the work of git.
	if u.Entry.Open() && slices.ContainsFunc(u.Steps, func(s Step) bool { return s.MovesHead() && s.DropsCommits() }) {
		stored = nil
	}
	for i := range u.Steps {
		s := &u.Steps[i]
		s.judge(own, others, ignored[s.Path], stored[s.Path])
		asked := u.request.Force || len(u.request.Paths) > 0 && !s.Later
		s.Left = s.Left && !asked
	}
	return nil
}

// other is an entry that ran at the same time, or later if ours has no end.
type other struct {
	reach
	// later is set if it began after ours, which has no end.
	later bool
	// changed holds the paths that changed while it ran or, if it is later and has no end, since it began.
	changed map[string]bool
	// seen is set if changed is known.
	seen bool
}

func (u *Undo) otherOf(ctx context.Context, entry ledger.Entry) (other, error) {
	o := other{reach: reachOf(entry), later: u.Entry.Open() && entry.ID > u.Entry.ID, changed: map[string]bool{}}
	before, err := u.history.Store.Snapshot(entry.Before)
	if err == nil && !overlap(before.Roots(), u.now.Roots()) {
		return other{reach: reach{entry: entry}}, nil
	}
	if err == nil && entry.IsJob() { // all that it changed was seen
		entry.Effects = nil
		for _, root := range before.Roots() {
			entry.Effects = append(entry.Effects, effect.Effect{Kind: effect.Overwrite, Target: effect.Target{Path: root}})
		}
		o.reach = reachOf(entry)
	}
	// It has most likely been refused if we asked, or if its agent has gone on to another command.
	if entry.Unconfirmed && (entry.Asked || runOf(entry).Has(u.Entry) && entry.ID < u.Entry.ID) {
		o.reach = reach{entry: entry}
	}
	if entry.Open() && !o.later || entry.Undone || entry.Reverts != 0 {
		return o, nil
	}
	after := u.now
	if err == nil && !entry.Open() {
		after, err = u.history.Store.Snapshot(entry.After)
	}
	var changes []checkpoint.Change
	if err == nil {
		changes, err = checkpoint.Changes(before, after)
	}
	if checkpoint.IsLoss(err) { // its targets are all that is known of it
		return o, nil
	}
	var back map[string]bool
	if err == nil && entry.PartlyUndone {
		back, err = u.history.takenBack(ctx, entry.ID)
	}
	for _, c := range changes {
		o.changed[c.Path] = !back[c.Path]
	}
	o.seen = true
	return o, err
}

// overlap reports whether any path of one sorted list is, holds or lies in one of another.
func overlap(a, b []string) bool {
	within := func(paths, dirs []string) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			for path := range effect.Climb(path) {
				if _, found := slices.BinarySearch(dirs, path); found {
					return true
				}
			}
			return false
		})
	}
	return within(a, b) || within(b, a)
}

// whyLater is the mark of a step that would overwrite later work.
func (s *Step) whyLater() string {
	switch {
	case s.Disputed:
		return "somebody else wrote to it while the command ran"
	case s.InConflict:
		return "changed again since, in the same lines"
	}
	return "changed again since"
}

func (s *Step) judge(own reach, others []other, ignored, stored bool) {
	effects := own.explaining(s.Step, ignored)
	if s.named = len(effects) > 0; s.watched {
		effects = append(effects, effect.Effect{Kind: effect.Overwrite, Target: effect.Target{Path: s.Path}})
	}
	expected, harmless := len(effects) > 0, s.Action == checkpoint.Restore || s.Action == checkpoint.MoveBack
	if s.Later {
		s.Mark, s.Left = s.whyLater(), true
		s.foreign = !expected && slices.ContainsFunc(others, func(o other) bool { return !o.later && len(o.explaining(s.Step, ignored)) > 0 })
		return
	}
	for _, o := range others {
		theirs := len(o.explaining(s.Step, ignored)) > 0 && (o.changed[s.Path] || !o.seen)
		switch id := o.entry.ID.String(); {
		case s.watched && o.entry.ID < own.entry.ID: // as the command that started the watch did
		case o.later && o.changed[s.Path] && o.entry.Open():
			s.Mark, s.Left, s.foreign = "changed since "+id+" began", !harmless || !expected, !expected
			return
		case o.later && o.changed[s.Path]:
			s.Mark, s.Left, s.foreign = "changed later by "+id, true, !expected
			return
		case !expected && theirs:
			s.Mark, s.Left, s.foreign = "a target of "+id+", which ran meanwhile", true, true
			return
		case o.changed[s.Path] && !harmless && (theirs || o.opaque && !expected && own.opaque):
			s.Mark, s.Left = "changed while "+id+" ran", true
			return
		case !own.entry.Open() && (o.opaque || theirs) && (o.entry.Open() || o.changed[s.Path]):
			s.Mark = "changed while " + id + " ran"
		}
	}
	surelyOwn := s.watched || s.named && own.entry.Reverts != 0 // an undo names just what it changes
	elsewhere := len(s.WorkTrees) > 0 && !surelyOwn && !slices.ContainsFunc(s.WorkTrees, own.worksIn)
	switch {
	case elsewhere && (s.GitDir != "" && (!harmless || s.Kind != checkpoint.File) || !harmless && !s.named):
		// A tool that goes through every file does reach those of a work tree inside its own.
		s.Mark, s.Left, s.foreign = "belongs to the work tree "+s.WorkTrees[0], true, s.GitDir != "" || !own.opaque
	case !expected && !own.opaque:
		s.Mark, s.foreign = "not a target of the command", true
		s.Left = !harmless || own.entry.Open()
	case own.entry.Open() && (!harmless || !expected):
		if s.Mark = "the command's end was not seen"; own.entry.Unconfirmed {
			s.Mark = "the command was not seen to run"
		}
		overdue := s.Now.IsFile() && s.Now.Changed().After(own.entry.Started.Add(patience))
		s.Left = !harmless && (own.entry.Unconfirmed || overdue || !stored && !own.surelyMade(s, effects))
	case !expected && s.Mark == "" && len(own.targets) > 0:
		s.Mark = "not a known target of the command"
	}
}

// surelyMade reports whether an entry with no end left a file as a step finds it. An undo names every file that it
// might have reached, so there the content must show it.
func (r reach) surelyMade(s *Step, effects []effect.Effect) bool {
	if isUndo := r.entry.Kind == ledger.Undo || r.entry.Kind == ledger.Redo; isUndo && s.GitDir == "" && s.Overwrites() {
		return r.aim != nil && r.aim.Shows(s.Path, s.Now)
	}
	return slices.ContainsFunc(effects, s.isSurelyFrom)
}

// isSurelyFrom reports whether e would have left the file as the step finds
// it. A file that stands where one was deleted, say, is somebody's new one.
func (s *Step) isSurelyFrom(e effect.Effect) bool {
	if s.GitDir != "" || e.Kind == effect.Alter {
		return s.GitDir != "" && !s.DropsCommits() || s.Action == checkpoint.Reset
	}
	return e.Kind != effect.Delete && e.Kind != effect.Move && (e.Target.Path == s.Path && e.Target.Extent == effect.Exact || s.Now.IsDir())
}

// askGit returns which of the files that steps would overwrite git ignores
// and, for an entry with no end, which hold content that git has anyway.
func (u *Undo) askGit() (ignored, stored map[string]bool) {
	ignored, stored = map[string]bool{}, map[string]bool{}
	roots := map[string]bool{}
	for _, e := range u.Entry.Effects {
		if e.Target.Only.Git&^effect.GitDir != 0 {
			roots[u.history.Places.Repository(e.Target.Path)] = true
		}
	}
	for root := range roots {
		var paths []string
		for _, s := range u.Steps {
			if s.GitDir == "" && s.Now.IsFile() && effect.Inside(s.Path, root) {
				paths = append(paths, s.Path)
			}
		}
		if len(paths) == 0 {
			continue
		}
		repo := evidence.NewRepo(root)
		for i, class := range repo.Classify(paths) {
			ignored[paths[i]] = class == effect.Ignored
		}
		if u.Entry.Open() {
			for i, has := range repo.Stored(paths) {
				stored[paths[i]] = has
			}
		}
	}
	return ignored, stored
}
