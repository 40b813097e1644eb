package checkpoint

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// scratchFiles are those that git keeps for its own convenience.
var scratchFiles = []string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE", "gc.log", "gc.pid", "info/refs"}

// sharedByHistory are the places in a git folder where later work may need whatever was added, so that nothing is removed from them.
var sharedByHistory = []string{"lfs/", "annex/", "sharedindex.", "objects/info/alternates"}

// withGitState replaces the changes to git's own files with what they mean.
func withGitState(files []Change, before, after *Snapshot) []Change {
	changes := slices.Grow([]Change(nil), len(files))
	gitDirs := map[string]string{} // by the folder of a changed file
	refsChanged, objectsLost := map[string]bool{}, map[string]bool{}
	for _, c := range files {
		dir := effect.Parent(c.Path)
		if _, ok := gitDirs[dir]; !ok {
			gitDirs[dir] = enclosingGitDir(dir, before, after)
		}
		if c.GitDir = gitDirs[dir]; c.GitDir == "" {
			changes = append(changes, c)
			continue
		}
		rel := c.inGitDir()
		top, _, _ := strings.Cut(rel, "/")
		switch {
		case strings.HasSuffix(rel, ".lock"): // putting one back would jam git
			continue
		case sameContent(c.Before, c.After) && !sameAttributes(c.Before, c.After): // a chmod is not git's doing
		case slices.ContainsFunc(sharedByHistory, func(prefix string) bool { return strings.HasPrefix(rel+"/", prefix) }):
			if c.Before == nil || top != rel && c.After != nil && top != "objects" {
				continue
			}
		case top == "objects":
			objectsLost[c.GitDir] = objectsLost[c.GitDir] || c.losesObject()
			continue
		case holdsRefs(rel):
			refsChanged[c.GitDir] = true
			if !after.garbled(c.GitDir, rel) && (rel != "HEAD" || !before.garbled(c.GitDir, rel)) {
				continue
			}
		case rel == "index":
			if c.Kind = GitIndex; c.After != nil && sameStaging(c.GitDir, before, after) {
				continue
			}
		case rel == "shallow":
			c.Kind = GitShallow
		case top == "logs":
			if !c.Before.IsFile() || c.After != nil && c.After.Size >= c.Before.Size || after.usesTables(c.GitDir) {
				continue // a reflog that only grew, or moved into a table, lost nothing
			}
		case slices.Contains(scratchFiles, rel):
			c.Kind = GitScratch
		}
		changes = append(changes, c)
	}
	for dir, lost := range objectsLost {
		if lost {
			changes = append(changes, Change{Kind: GitObjects, GitDir: dir, Path: join(dir, "objects"), from: before, to: after})
		}
	}
	for dir := range refsChanged {
		if !after.refs(dir).jammed {
			changes = append(changes, refChanges(dir, before, after)...)
		}
	}
	return changes
}

func holdsRefs(rel string) bool {
	top, _, _ := strings.Cut(rel, "/")
	return slices.Contains([]string{"HEAD", "refs", "packed-refs", "reftable"}, top) || rel == stashLog
}

// isReadByMeaning reports whether a file in a git folder is one whose changes become those of another kind.
func isReadByMeaning(rel string) bool { return holdsRefs(rel) || rel == "index" || rel == "shallow" }

// inGitDir returns the path within the git folder, as git would spell it.
func (c Change) inGitDir() string { return filepath.ToSlash(c.Path[len(c.GitDir)+1:]) }

// losesObject reports whether a file of git's objects was removed or rewritten.
func (c Change) losesObject() bool {
	return c.Before != nil && c.Before.flags&immutable != 0 && !sameContent(c.Before, c.After)
}

// enclosingGitDir returns the innermost git folder at or above dir that outlived a change.
func enclosingGitDir(dir string, before, after *Snapshot) string {
	for ; strings.Contains(dir, ".git"); dir = effect.Parent(dir) {
		if before.isGitDir(dir) && after.isGitDir(dir) && before.usesSHA256(dir) == after.usesSHA256(dir) {
			return dir
		} else if isWorkTree(dir, before, after) {
			break
		}
	}
	return ""
}

// isWorkTree is for a folder in a git folder, since a bare repository may hold its work trees.
func isWorkTree(dir string, before, after *Snapshot) bool {
	return before.has(join(dir, ".git")) || after.has(join(dir, ".git"))
}

func (s *Snapshot) isGitDir(dir string) bool {
	has := func(name string) bool { return s.has(join(dir, name)) }
	if !has("HEAD") || !has("commondir") && (!has("objects") || !has("refs")) {
		return false
	}
	head, _ := s.text(join(dir, "HEAD")) // reading the refs reports what can't be read
	return s.usesTables(dir) || !strings.HasPrefix(head, headInTables)
}

// usesSHA256 tells a repository from one of the other kind that has been made in its place.
func (s *Snapshot) usesSHA256(gitDir string) bool {
	config, _ := s.text(join(gitDir, "config")) // without it, git takes the repository for SHA-1 too
	return strings.Contains(strings.ToLower(config), "objectformat = sha256")
}

// refChanges compares refs only if it has them all: one that wasn't saved would pass for new.
func refChanges(gitDir string, before, after *Snapshot) (changes []Change) {
	olds, news := before.refs(gitDir), after.refs(gitDir)
	change := func(kind Kind, file string) Change {
		disputed := before.isDisputed(filepath.Join(gitDir, strings.TrimPrefix(file, "logs/")))
		return Change{Kind: kind, GitDir: gitDir, Path: filepath.Join(gitDir, file), Disputed: disputed, from: before, to: after}
	}
	if olds.err != nil || news.err != nil {
		c := change(GitRef, "refs")
		c.Ref, c.Unseen = "git's refs", true
		return []Change{c}
	}
	if !slices.Equal(olds.stashes, news.stashes) {
		changes = append(changes, change(GitStash, stashLog))
	}
	all := map[string]string{}
	maps.Copy(all, olds.values)
	maps.Copy(all, news.values)
	for ref := range all {
		c := change(GitRef, ref)
		c.Ref, c.Old, c.New = ref, olds.values[ref], news.values[ref]
		switch {
		case c.Old == c.New:
		case ref == stashRef && !slices.Equal(olds.stashes, news.stashes): // it goes with their list
		case ref == "HEAD" && (before.garbled(gitDir, ref) || after.garbled(gitDir, ref)): // it is put back as a file
		case strings.HasPrefix(ref, "refs/remotes/") && c.Old != "" && c.New != "": // it mirrors a change that we can't take back
		default:
			changes = append(changes, c)
		}
	}
	return changes
}

func git(gitDir string, env ...string) evidence.Git {
	return evidence.Git{Dir: gitDir, Env: append([]string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + gitDir}, env...)}
}
