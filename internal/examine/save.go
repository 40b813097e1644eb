package examine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/regenerable"
	"backstay/internal/secret"
)

// contain checkpoints a request, and opens its entry.
func (g *Examiner) contain(ctx context.Context, j *examination) error {
	s, err := g.Open(ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	roots := j.roots()
	saver := s.Store.NewSaver(s.Budget(roots))
	defer saver.Abandon()
	entry := j.entry()
	if err := j.save(ctx, s, saver, roots); err != nil {
		return err
	}
	for _, path := range j.otherNames(s.Store) {
		entry.Effects = append(entry.Effects, effect.Effect{Kind: effect.Overwrite, Target: effect.Target{Path: path, Extent: effect.Exact}})
		if err := history.Insist(ctx, saver, []string{path}, false); err != nil {
			return err
		}
	}
	l, err := s.Ledger()
	if err != nil {
		return err
	}
	if len(saver.Snapshot().Roots()) > 0 {
		if err := begin(ctx, s, saver, &entry, j.findablePlaces(entry.Workspace)); err != nil {
			return err
		}
		j.Entry = entry.ID
	}
	if j.request.Edit == nil {
		j.Order = new(j.newOrder(entry))
	}
	return j.notify(ctx, l, saver.Omissions())
}

// begin records an entry, with what has been saved as its checkpoint.
func begin(ctx context.Context, s *history.Files, saver *checkpoint.Saver, entry *ledger.Entry, places []string) error {
	l, err := s.Ledger()
	if err != nil {
		return err
	}
	before, err := saver.Commit()
	if err != nil {
		return err
	}
	entry.Before = before.ID.String()
	return l.Begin(ctx, entry, places)
}

// Entry returns the request's entry, before anything is known of its effects. The workspace may be empty.
func (r Request) Entry(workspace string) ledger.Entry {
	const longest = 4096
	command := secret.Mask(secret.Scrub(r.String(), r.Env))
	if len(command) > longest {
		command = command[:longest] + "…"
	}
	e := ledger.Entry{
		Kind: ledger.Command, Workspace: cmp.Or(workspace, r.Dir), Dir: r.Dir,
		Command: strings.ToValidUTF8(command, "\uFFFD"), Agent: r.Agent, Session: r.Session, Started: time.Now(),
	}
	e.Unconfirmed, e.Folder = r.Hooked, evidence.FolderID(e.Workspace)
	if r.Edit != nil {
		e.Kind = ledger.Edit
	}
	return e
}

func (j *examination) entry() ledger.Entry {
	e := j.request.Entry(j.workspace)
	for _, f := range j.Findings {
		if f.Kind.OnFiles() {
			e.Effects = append(e.Effects, effect.Effect{Kind: f.Kind, Target: f.Target})
		}
	}
	return e
}

// findablePlaces returns the folders from which a bare undo should find the request.
func (j *examination) findablePlaces(workspace string) []string {
	places := append(j.workspaces(), workspace, j.request.Dir)
	for _, f := range j.Findings {
		if path := f.Target.Path; path != "" && f.Zone != effect.Workspace && f.Kind != effect.Named {
			places = append(places, cmp.Or(j.places.Repository(path), j.places.Workspace(filepath.Dir(path))))
		}
	}
	slices.Sort(places)
	return slices.DeleteFunc(slices.Compact(places), func(place string) bool { return place == "" })
}

// save takes roots as a precaution, then insists on whatever that left out
// and the request would destroy, and notes in the findings what is covered.
func (j *examination) save(ctx context.Context, s *history.Files, saver *checkpoint.Saver, roots []string) error {
	if err := j.precaution(ctx, s, saver, roots); err != nil {
		return err
	}
	if needed, omissions := j.needed(saver); fits(ctx, saver, omissions) {
		if err := history.Insist(ctx, saver, needed, j.onlyUnlinks()); err != nil {
			return err
		}
	}
	// This comes last: the folders that were reached only now may hold regenerable ones.
	decayed, err := j.decayed(ctx, saver)
	if err != nil {
		return err
	}
	if err := history.Insist(ctx, saver, append(j.foreignAtRisk(saver), decayed...), false); err != nil {
		return err
	}
	snapshot := saver.Snapshot()
	for i, omissions := range j.atRisk(saver) {
		j.Findings[i].Coverage = effect.Partial
		for _, o := range omissions {
			if o.Gap != checkpoint.Regenerable && (o.Gap != checkpoint.OutOfTime || !j.request.Watched) { // a watch has all the time
				j.Findings[i].Unsaved.Add(effect.Relative(o.Path, j.request.Dir), o.Size)
				j.Findings[i].Why = cmp.Or(j.Findings[i].Why, whyUnsaved(o.Gap, s))
			}
		}
	}
	for i := range j.Findings {
		if f := &j.Findings[i]; f.NeedsCover() && f.Target.Path != "" && j.request.Watched && f.Target.Extent == effect.Unresolved && f.Zone == effect.Workspace {
			f.Coverage = effect.Observed // whatever it turns out to be
		} else if f.NeedsCover() && f.Target.Path != "" {
			j.measure(f, snapshot)
		}
	}
	j.findLiveData(ctx, snapshot)
	return nil
}

// needed returns what the request would destroy, and only more time or room could save.
func (j *examination) needed(saver *checkpoint.Saver) (paths []string, _ []checkpoint.Omission) {
	unsaved := map[string]checkpoint.Omission{}
	for i, omissions := range j.atRisk(saver) {
		for _, o := range omissions {
			if o.Gap != checkpoint.TooBig && o.Gap != checkpoint.NoRoom && o.Gap != checkpoint.OutOfTime {
				continue
			}
			path, target := o.Path, j.Findings[i].Target
			if effect.Inside(target.Path, path) {
				path = target.Path // the rest of a folder above it is not at risk
			} else if target.Only.Git&effect.GitDir != 0 {
				path = cmp.Or(objectsFolder(path), path) // which an undo compares as a whole
			}
			unsaved[o.Path], paths = o, append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), slices.Collect(maps.Values(unsaved))
}

// fits may have to read large files to tell how much of them is stored, so it has no longer than saving them would.
func fits(ctx context.Context, saver *checkpoint.Saver, omissions []checkpoint.Omission) bool {
	ctx, cancel := context.WithTimeout(ctx, history.CoverTime)
	defer cancel()
	return saver.Fits(ctx, omissions)
}

func whyUnsaved(gap checkpoint.Gap, s *history.Files) string {
	if gap == checkpoint.TooBig || gap == checkpoint.NoRoom {
		return fmt.Sprintf("the store has no room (max_size is %s, min_free %s); `backstay gc` shows what takes it, or raise max_size in %s",
			effect.Size(s.Capacity().Limit), effect.Size(int64(s.Settings.MinFree)), effect.FromHome(s.Paths.File(), s.Paths.Home))
	}
	return gap.String()
}

// measure counts what a finding would destroy, and settles its coverage.
func (j *examination) measure(f *effect.Finding, snapshot *checkpoint.Snapshot) {
	path := f.Target.Path
	_, seen, err := snapshot.Lookup(path)
	switch {
	case f.Target.Only.Git != 0 && f.Unsaved.Files > 0:
		f.Loss = f.Unsaved // git keeps or spares most of the rest
	case f.Target.Only.Git == 0 && err == nil:
		err = snapshot.Walk(path, func(path string, n *checkpoint.Node) {
			if (!n.IsDir() || n.Gap > checkpoint.Regenerable) && f.Target.MatchesName(path) {
				f.Loss.Add(effect.Relative(path, j.request.Dir), n.Size)
			}
		})
	}
	switch {
	case err != nil:
		f.Coverage, f.Why = effect.Failed, err.Error()
	case f.Unsaved.Files > 0:
	case !seen && regenerable.Enclosing(path) == nil:
		f.Coverage, f.Why = effect.Failed, "it is too much to take in one checkpoint"
	default:
		f.Coverage = effect.Observed
	}
}

// onlyUnlinks reports whether the request can do nothing to a file but remove or change its name.
func (j *examination) onlyUnlinks() bool {
	return !slices.ContainsFunc(j.Findings, func(f effect.Finding) bool {
		return f.Kind != effect.Delete && f.Kind != effect.Move || f.Target.Only.Git&effect.Tracked != 0
	})
}

// foreignAtRisk returns what people have put in the regenerable folders that the request would destroy.
func (j *examination) foreignAtRisk(saver *checkpoint.Saver) (paths []string) {
	inspect := func(path string) {
		if proof := regenerable.Enclosing(path); proof != nil {
			paths = append(paths, j.foreignIn(proof, path)...)
		}
	}
	for i, omissions := range j.atRisk(saver) {
		for _, o := range omissions {
			if o.Gap == checkpoint.Regenerable && effect.Inside(o.Path, j.Findings[i].Target.Path) {
				inspect(o.Path)
			}
		}
	}
	for _, f := range j.Findings {
		// A move to another disk is a copy, which an undo removes.
		if (f.Kind == effect.Delete || f.Kind == effect.Move) && f.Target.Path != "" && !f.Missing {
			inspect(f.Target.Path)
		}
		if only := f.Target.Only.Git; f.Kind == effect.Move && f.Target.Extent == effect.Within && (only == 0 || only&effect.Ignored != 0) {
			for _, o := range overlapping(saver.Omissions(), f.Target, saver.Snapshot()) {
				if o.Gap == checkpoint.Regenerable {
					inspect(o.Path)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// otherNames returns the hard links to the files that the request would write and then take away.
// An undo can't reach those through the name that is gone, so they are saved for themselves.
func (j *examination) otherNames(store *checkpoint.Store) []string {
	gone := map[string]bool{}
	for _, f := range j.Findings {
		gone[f.Target.Path] = gone[f.Target.Path] || f.Kind == effect.Delete || f.Kind == effect.Move
	}
	var paths []string
	for _, f := range j.Findings {
		if f.Kind != effect.Overwrite && f.Kind != effect.Create && f.Kind != effect.Alter || f.Missing || f.Target.Extent != effect.Exact {
			continue
		}
		for path := range effect.Climb(f.Target.Path) {
			if gone[path] {
				paths = append(paths, f.Target.Path)
			}
		}
	}
	slices.Sort(paths)
	return store.OtherNames(slices.Compact(paths))
}

// atRisk returns, by the index of each finding that needs cover, the omissions that it reaches.
func (j *examination) atRisk(saver *checkpoint.Saver) map[int][]checkpoint.Omission {
	omissions, snapshot := saver.Omissions(), saver.Snapshot()
	risks := map[int][]checkpoint.Omission{}
	for i, f := range j.Findings {
		if len(omissions) == 0 || !f.NeedsCover() && !stashesIgnored(f) || f.Target.Path == "" || f.Rebuild != "" || f.Missing {
			continue
		}
		var reached []checkpoint.Omission
		for _, target := range withSharedGitDir(f.Target) {
			reached = append(reached, overlapping(omissions, target, snapshot)...)
		}
		if f.Target.Only.Git != 0 && len(reached) > 0 {
			reached = j.inClasses(reached, f.Target)
		}
		if len(reached) > 0 {
			risks[i] = reached
		}
	}
	return risks
}

// stashesIgnored reports whether git is to take ignored files away, as it does for stash --all.
// It keeps them, but an undo takes the stash out and must then have them itself.
func stashesIgnored(f effect.Finding) bool {
	return f.Kind == effect.Overwrite && f.Target.Only.Git == effect.Tracked|effect.Untracked|effect.Ignored
}

// overlapping returns the omissions that lie in target, or that it lies in. They are sorted by path.
func overlapping(omissions []checkpoint.Omission, target effect.Target, snapshot *checkpoint.Snapshot) (found []checkpoint.Omission) {
	search := func(path string) (int, bool) {
		return slices.BinarySearchFunc(omissions, path, func(o checkpoint.Omission, path string) int { return strings.Compare(o.Path, path) })
	}
	for path := range effect.Climb(target.Path) {
		if i, ok := search(path); ok {
			found = append(found, omissions[i])
		}
		if snapshot.HasRoot(path) { // it was saved for itself, whatever became of the folders above it
			break
		}
	}
	for i, _ := search(target.Path + string(filepath.Separator)); i < len(omissions) && effect.Inside(omissions[i].Path, target.Path); i++ {
		// A folder that wasn't listed has no size, and may hold any name.
		if o := omissions[i]; o.Size == 0 || target.MatchesName(o.Path) {
			found = append(found, o)
		}
	}
	return found
}

// inClasses keeps the omissions that may hold files of the git classes that target reaches.
func (j *examination) inClasses(omissions []checkpoint.Omission, target effect.Target) (kept []checkpoint.Omission) {
	repo := j.repo(target.Path)
	if repo == nil {
		return omissions
	}
	paths := make([]string, len(omissions))
	for i, o := range omissions {
		paths[i] = o.Path
	}
	for i, class := range repo.Classify(paths) {
		if reaches(target, paths[i], class) {
			kept = append(kept, omissions[i])
		}
	}
	return kept
}
