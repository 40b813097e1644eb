package checkpoint

import (
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// commonDir returns the git folder that has a linked work tree's refs and objects.
func commonDir(gitDir string) string {
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" {
		return filepath.Dir(parent)
	}
	return gitDir
}

// gitDirsOf returns the git folder of each work tree of a repository.
func (s *Snapshot) gitDirsOf(gitDir string) []string {
	dirs := []string{commonDir(gitDir)}
	parent := join(dirs[0], "worktrees")
	linked, _ := s.store.children(s.at(parent)) // the comparison reports what can't be read
	for _, n := range linked {
		dirs = append(dirs, join(parent, n.Name))
	}
	return dirs
}

// pointer returns the path in one of git's files that name another, or "".
func (s *Snapshot) pointer(file, prefix string) string {
	text, _ := s.text(file) // what can't be read names nothing
	path, ok := strings.CutPrefix(strings.TrimSpace(text), prefix)
	switch {
	case !ok || path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}

// workTreeOf returns the folder that is checked out from a git folder, or "" if that folder doesn't say.
func (s *Snapshot) workTreeOf(gitDir string) string {
	if commonDir(gitDir) != gitDir {
		gitDir = s.pointer(join(gitDir, "gitdir"), "")
	}
	if filepath.Base(gitDir) != ".git" {
		return ""
	}
	return filepath.Dir(gitDir)
}

// SharedGitDir returns the git folder that had the refs and objects of a linked work tree, or "" if it was none.
func (s *Snapshot) SharedGitDir(tree string) string {
	if gitDir := s.pointer(join(tree, ".git"), "gitdir: "); commonDir(gitDir) != gitDir {
		return commonDir(gitDir)
	}
	return ""
}

// sharedState is what in a repository's main git folder belongs to no one work tree.
var sharedState = []string{"branches", "config", "description", "hooks", "info", "lfs", "modules", "objects", "refs", "rr-cache", "shallow", "worktrees"}

// workTrees returns the work trees whose own state a change is to, where a repository has several:
// a HEAD, an index, a merge under way, a branch that is checked out, or a file of a linked work tree.
func (p *planner) workTrees(c Change) (folders []string) {
	for _, s := range []*Snapshot{c.from, c.to} {
		if c.GitDir == "" {
			folders = append(folders, p.linkedTreeAbove(s, effect.Parent(c.Path)))
			continue
		}
		dirs := s.gitDirsOf(c.GitDir)
		top, _, _ := strings.Cut(strings.TrimPrefix(c.inGitDir(), "logs/"), "/")
		for i, dir := range dirs {
			own := i > 0 && effect.Inside(c.Path, dir) || c.GitDir == dir && !slices.Contains(sharedState, top)
			if len(dirs) > 1 && (own || c.Kind == GitRef && c.Ref == s.head(dir)) {
				folders = append(folders, p.now.workTreeOf(dir), s.workTreeOf(dir)) // it may have been moved since
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return folder == "" })
}

type place struct {
	snapshot *Snapshot
	path     string
}

// linkedTreeAbove returns the innermost linked work tree at or above dir, or "".
func (p *planner) linkedTreeAbove(s *Snapshot, dir string) string {
	tree, known := p.linkedTrees[place{s, dir}]
	if known || dir == effect.Parent(dir) {
		return tree
	}
	if s.SharedGitDir(dir) != "" {
		tree = dir
	} else {
		tree = p.linkedTreeAbove(s, effect.Parent(dir))
	}
	p.linkedTrees[place{s, dir}] = tree
	return tree
}

// NeedsOf returns a test of whether a step acts on the git folder of a linked work tree, or on the branch that is checked out there.
func (s *Snapshot) NeedsOf(tree string) func(*Step) bool {
	dir := s.pointer(join(tree, ".git"), "gitdir: ")
	if dir == "" {
		return func(*Step) bool { return false }
	}
	common, branch := commonDir(dir), s.head(dir)
	return func(step *Step) bool {
		return effect.Inside(step.Path, dir) || step.Kind == GitRef && step.GitDir == common && step.Ref == branch
	}
}

// keepRepositoriesWhole deals with the repositories and work trees that the change made. To
// remove one file by file would wreck it, so if it may have been used since, it all stays.
func (p *planner) keepRepositoriesWhole(steps []*Step) error {
	removed := map[string]bool{}
	var made, pointers []string
	for _, s := range steps {
		if removed[s.Path] = s.Action == Remove; s.Action != Remove || s.Kind != File {
			continue
		}
		if dir := filepath.Dir(s.Path); filepath.Base(s.Path) == "HEAD" && strings.Contains(dir, ".git") && p.now.isGitDir(dir) {
			made = append(made, dir)
		} else if filepath.Base(s.Path) == ".git" && s.Now.IsFile() {
			pointers = append(pointers, s.Path)
		}
	}
	if len(made)+len(pointers) == 0 {
		return nil
	}
	since, err := Changes(p.after, p.now)
	workedIn := func(dir string) bool {
		return slices.ContainsFunc(since, func(c Change) bool {
			return effect.Inside(c.Path, dir) && c.Kind != GitScratch && (c.After != nil || c.New != "" || c.Kind == GitStash)
		})
	}
	trees := map[string]string{} // by git folder
	for _, dir := range made {
		trees[dir] = p.now.workTreeOf(dir)
	}
	for _, file := range pointers {
		trees[p.now.pointer(file, "gitdir: ")] = filepath.Dir(file)
	}
	var whole, used []string
	for dir, tree := range trees {
		// A linked work tree needs its git folder for as long as it stands, unless the whole repository goes, and later work in a new folder needs its history.
		pointer := join(tree, ".git")
		_, unreadable := p.now.text(join(dir, "gitdir"))
		goes := tree == "" && unreadable == nil || removed[pointer] || p.now.Lacks(pointer) && (removed[tree] || p.after.Lacks(pointer))
		needed := commonDir(dir) != dir && !goes && !removed[join(commonDir(dir), "HEAD")]
		stands := needed || removed[tree] && workedIn(tree)
		if whole = append(whole, dir); stands || workedIn(dir) || removed[dir] && !p.after.isGitDir(dir) {
			used = append(used, dir, tree)
			if removed[join(commonDir(dir), "HEAD")] {
				used = append(used, commonDir(dir))
			}
		}
	}
	for _, s := range steps {
		inside := func(dir string) bool { return effect.Inside(s.Path, dir) }
		if s.Action == Remove && slices.ContainsFunc(slices.Concat(whole, used), inside) {
			s.Later = slices.ContainsFunc(used, inside)
		}
	}
	return err
}

// keepBranchesInUse keeps each branch that is checked out in a work tree whose HEAD stays, if either of the two is new.
func (p *planner) keepBranchesInUse(steps []*Step) {
	going := map[string]bool{}
	for _, s := range steps {
		going[s.Path] = !s.Later && s.Problem == nil
	}
	for _, s := range steps {
		if s.Kind == GitRef && s.Action != Restore {
			s.Later = s.Later || slices.ContainsFunc(p.now.gitDirsOf(s.GitDir), func(dir string) bool {
				isNew := s.Action == Remove || s.from.Lacks(dir)
				return isNew && p.now.head(dir) == s.Ref && s.from.head(dir) != s.Ref && !going[join(dir, "HEAD")]
			})
		}
	}
}
