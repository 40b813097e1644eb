package checkpoint

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A Claim says how sure we are that a change is the work of whatever ran at the time.
type Claim uint8

// The claims, from the strongest.
const (
	Sure Claim = iota
	Doubtful
	Foreign
)

// A Series joins changes that followed one another, perhaps with other work between them, into one.
type Series struct {
	// Files has a trail for each path, git's own files included, and git has one for each thing that those mean.
	files, git map[string]trail
	// pruned holds the changes that lost objects, each of which had its own.
	pruned []Change
	// rebuilt holds the git folders that came, went or became unreadable to git, and so are taken back as plain files.
	rebuilt map[string]bool
	// copies holds the files that have been saved, by inode. An earlier change may only have moved one, with no copy.
	copies    map[uint64]*Node
	databases databases
	// positions says where in the series each snapshot from before a change lies.
	positions map[*Snapshot]int
	count     int
}

// NewSeries returns an empty series.
func NewSeries() *Series {
	return &Series{
		files: map[string]trail{}, git: map[string]trail{}, rebuilt: map[string]bool{},
		copies: map[uint64]*Node{}, databases: databases{}, positions: map[*Snapshot]int{},
	}
}

// Add appends the changes from before to after, and returns the paths of those that are not foreign.
func (s *Series) Add(before, after *Snapshot, claim func(path string) Claim) (paths []string, err error) {
	files, err := fileChanges(before, after)
	s.count++
	s.positions[before] = s.count
	add := func(trails map[string]trail, c Change) {
		if claimed := claim(c.Path); claimed != Foreign {
			trails[c.Path], paths = append(trails[c.Path], link{c, s.count, claimed}), append(paths, c.Path)
		}
	}
	for _, c := range files {
		if add(s.files, c); c.Before.IsFile() && c.Before.Gap == Saved && c.Before.Size > easyFile && s.copies[c.Before.inode] == nil {
			s.copies[c.Before.inode] = c.Before
		}
		dir, name := effect.Parent(c.Path), filepath.Base(c.Path)
		if (c.Before == nil || c.After == nil) && (name == "HEAD" || (name == "objects" || name == "refs") && before.isGitDir(dir) != after.isGitDir(dir)) {
			s.rebuilt[dir] = true
		}
	}
	for _, c := range withGitState(files, before, after) {
		switch {
		case c.Kind == GitObjects:
			s.pruned = append(s.pruned, c)
		case c.Kind.byMeaning():
			add(s.git, c)
		case c.GitDir != "" && holdsRefs(c.inGitDir()) && after.garbled(c.GitDir, c.inGitDir()):
			s.rebuilt[c.GitDir] = true
		}
	}
	s.databases.find(files, before, after)
	return paths, err
}

// Plan returns the steps that take each thing back as far as is sure to lose nobody's work, and
// beyond describes the rest of the way. With force they go all the way, and nothing is beyond.
func (s *Series) Plan(now *Snapshot, force bool) (steps, beyond []*Step, err error) {
	files, git, err := s.routes(now, force)
	if err != nil {
		return nil, nil, err
	}
	origins, goals, ends := edits{}, edits{}, edits{}
	for path, r := range files {
		if origins[path] = s.withCopy(r.origin); r.from != nil {
			goals[path], ends[path] = s.withCopy(r.Before), r.After
		}
	}
	origin, errOrigin := now.edited(origins)
	before, errBefore := now.edited(goals.keepingFolders(func(path string) int { return s.positions[files[path].from] }))
	if err := cmp.Or(errOrigin, errBefore); err != nil {
		return nil, nil, err
	}
	// The far end is built on before, not on the present, so that the two differ in nothing but the changes.
	after, err := before.edited(ends)
	if err != nil {
		return nil, nil, err
	}
	taken, rest := slices.Clone(s.pruned), []Change{}
	for _, r := range git {
		if r.from != nil {
			taken = append(taken, r.Change)
		}
		if r.further != nil {
			rest = append(rest, *r.further)
		}
	}
	if steps, err = s.planWith(taken, before, after, now); err != nil {
		return nil, nil, err
	}
	for _, step := range steps {
		r := files[step.Path]
		if step.Kind.byMeaning() {
			r = git[step.Path]
		}
		step.Merged, step.Between = step.Merged || r.Merged, r.between
	}
	beyond, err = s.planWith(rest, origin, before, before)
	for _, step := range beyond {
		step.Action, step.Later, step.Problem = Revert, true, nil
	}
	return steps, slices.DeleteFunc(beyond, func(step *Step) bool { return step.Kind == GitScratch }), err
}

// withCopy gives a file that was too large to copy the content that a later change has saved of it.
func (s *Series) withCopy(n *Node) *Node {
	if !n.IsFile() || n.Gap != TooBig || s.copies[n.inode] == nil || !s.copies[n.inode].sameFile(n) {
		return n
	}
	return n.withContentOf(s.copies[n.inode])
}

// planWith is Plan, with git in place of what the two ends seem to say of each repository that
// lasted throughout: their files come from different moments, and mean nothing together.
func (s *Series) planWith(git []Change, before, after, now *Snapshot) ([]*Step, error) {
	changes, err := allChanges(before, after)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Kind.byMeaning() && !s.rebuilt[c.GitDir] })
	return planChanges(append(changes, slices.DeleteFunc(git, func(c Change) bool { return s.rebuilt[c.GitDir] })...), before, after, now)
}

// routes works out how far back each file, and each part of git's state, can go.
func (s *Series) routes(now *Snapshot, force bool) (files, git map[string]route, err error) {
	files, git = map[string]route{}, map[string]route{}
	for path, t := range s.git {
		git[path] = t.route(now, force, t[0].agreement())
	}
	m := newMerger(now.store)
	for path, t := range s.files {
		if database := s.databases[path]; database != "" {
			maps.Copy(files, s.routeDatabase(database, now, force))
		} else if rel, ok := s.inLastingGitDir(t); !ok || !isReadByMeaning(rel) {
			files[path] = t.routeFile(now, force, m)
		}
	}
	return files, git, m.commit()
}

// inLastingGitDir returns a file's path within a git folder that lasted throughout, if it is in one.
func (s *Series) inLastingGitDir(t trail) (rel string, ok bool) {
	c := t[0].Change
	for dir := effect.Parent(c.Path); strings.Contains(dir, ".git"); dir = effect.Parent(dir) {
		if s.rebuilt[dir] || isWorkTree(dir, c.from, c.to) {
			break
		} else if c.from.isGitDir(dir) {
			c.GitDir = dir
			return c.inGitDir(), !slices.ContainsFunc(t, func(l link) bool { return sameContent(l.Before, l.After) }) // a chmod is not git's doing
		}
	}
	return "", false
}

// routeDatabase gives all the files of a database one route.
func (s *Series) routeDatabase(path string, now *Snapshot, force bool) map[string]route {
	var all trail
	for _, file := range effect.DatabaseFiles(path) {
		all = append(all, s.files[file]...)
	}
	slices.SortStableFunc(all, func(a, b link) int { return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(b.claim, a.claim)) })
	all = slices.CompactFunc(all, func(a, b link) bool { return a.position == b.position })
	shared := all.route(now, force, func(a, b *Snapshot) bool {
		return !slices.ContainsFunc(effect.DatabaseFiles(path), func(file string) bool { return file != path+indexSuffix && !same(a.at(file), b.at(file)) })
	})
	routes := map[string]route{}
	for _, file := range effect.DatabaseFiles(path) {
		r := shared
		if r.origin = all[0].from.at(file); r.from != nil {
			r.Before, r.After = r.from.at(file), r.to.at(file)
		}
		if _, seen, _ := all[0].from.Lookup(file); seen || len(s.files[file]) > 0 { // what can't be read was not seen
			routes[file] = r
		}
	}
	return routes
}

// keepingFolders returns e without the edits that would take away a folder in which another puts something.
// If one puts a file in the folder's place, that which is from the later moment wins: somebody's work has kept it from going further back.
func (e edits) keepingFolders(moment func(path string) int) edits {
	kept := maps.Clone(e)
	for path, n := range e {
		for dir := range effect.Climb(effect.Parent(path)) {
			if n == nil || kept[dir] != nil && !kept[dir].IsDir() && moment(dir) > moment(path) {
				break
			} else if !kept[dir].IsDir() {
				delete(kept, dir)
			}
		}
	}
	return kept
}
