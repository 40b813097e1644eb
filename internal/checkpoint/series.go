package checkpoint

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A Claim says how sure we are that a change is the work of whatever ran at the time.
type Claim uint8

// The claims, from the strongest.
const (
	Sure Claim = iota
	Doubtful
	Foreign
)

// A Series joins changes that followed one another into one. The zero Series is empty.
type Series struct {
	// These hold each changed path as the first change found it, and as the last left it.
	first, last edits
	// These are the same for its latest stretch of sure changes with nobody's work in between.
	start, end edits
}

// Add appends the changes from before to after, and returns the paths of those that are not foreign.
func (s *Series) Add(before, after *Snapshot, claim func(path string) Claim) (paths []string, err error) {
	if s.first == nil {
		*s = Series{edits{}, edits{}, edits{}, edits{}}
	}
	// Git's files are joined as files: what they mean is worked out once, from the two ends.
	changes, err := fileChanges(before, after)
	for _, c := range changes {
		claimed := claim(c.Path)
		if claimed == Foreign {
			continue
		}
		if _, ok := s.first[c.Path]; !ok {
			s.first[c.Path] = c.Before
		}
		s.last[c.Path], paths = c.After, append(paths, c.Path)
		if claimed == Sure {
			if end, ok := s.end[c.Path]; !ok || !before.store.follows(c, end) {
				s.start[c.Path] = c.Before
			}
			s.end[c.Path] = c.After
		}
	}
	return paths, err
}

// follows reports whether c found its file as an earlier change left it, but for git's housekeeping.
func (s *Store) follows(c Change, left *Node) bool {
	dir, name := filepath.Dir(c.Path), filepath.Base(c.Path)
	if same(left, c.Before) || !strings.Contains(dir, ".git") {
		return same(left, c.Before)
	}
	return slices.Contains(scratchFiles, name) || name == "index" && sameStaging(s, Change{GitDir: dir, Before: left, After: c.Before})
}

// PlanAll returns the steps that take each path back to before its first change, whoever has worked on it since.
func (s *Series) PlanAll(now *Snapshot) ([]*Step, error) {
	before, err := now.edited(s.first)
	if err != nil {
		return nil, err
	}
	return planFrom(before, s.last, now)
}

// Plan returns the steps that take each path back as far as is sure to lose
// nobody's work. Beyond describes the rest of the way, and can't be applied.
func (s *Series) Plan(now *Snapshot) (steps, beyond []*Step, err error) {
	origin, err := now.edited(s.first)
	if err != nil {
		return nil, nil, err
	}
	before, err := now.edited(s.start.keepingFolders())
	if err != nil {
		return nil, nil, err
	}
	if steps, err = planFrom(before, s.end, now); err != nil {
		return nil, nil, err
	}
	beyond, err = Plan(origin, before, before)
	for _, step := range beyond {
		step.Action, step.Later, step.Problem = Revert, true, nil
	}
	return steps, slices.DeleteFunc(beyond, func(step *Step) bool { return step.Kind == GitScratch }), err
}

// planFrom builds the far end on before, not on the present, so that the two differ in nothing but the changes.
func planFrom(before *Snapshot, changes edits, now *Snapshot) ([]*Step, error) {
	after, err := before.edited(changes)
	if err != nil {
		return nil, err
	}
	return Plan(before, after, now)
}

// keepingFolders returns e without the edits that would take away a folder in which another puts something.
func (e edits) keepingFolders() edits {
	kept := maps.Clone(e)
	for path, n := range e {
		for ; n != nil && path != filepath.Dir(path); path = filepath.Dir(path) {
			if dir := filepath.Dir(path); !kept[dir].IsDir() {
				delete(kept, dir)
			}
		}
	}
	return kept
}
