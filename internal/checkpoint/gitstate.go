package checkpoint

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/evidence"
)

const stashLog = "logs/refs/stash"

// scratchFiles are those that git keeps for its own convenience.
var scratchFiles = []string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE", "gc.log", "gc.pid", "info/refs"}

// withGitState replaces the changes to git's own files with what they mean.
func withGitState(files []Change, before, after *Snapshot) (changes []Change) {
	gitDirs := map[string]string{} // by the folder of a changed file
	refsChanged, objectsLost := map[string]bool{}, map[string]bool{}
	for _, c := range files {
		dir := filepath.Dir(c.Path)
		if _, ok := gitDirs[dir]; !ok {
			gitDirs[dir] = enclosingGitDir(dir, before, after)
		}
		if c.GitDir = gitDirs[dir]; c.GitDir == "" {
			changes = append(changes, c)
			continue
		}
		rel := filepath.ToSlash(c.Path[len(c.GitDir)+1:])
		top, _, _ := strings.Cut(rel, "/")
		switch {
		case strings.HasSuffix(rel, ".lock"): // putting one back would jam git
			continue
		case sameContent(c.Before, c.After) && !sameAttributes(c.Before, c.After): // a chmod is not git's doing
		case top == "objects" && rel != "objects/info/alternates":
			objectsLost[c.GitDir] = objectsLost[c.GitDir] || c.losesObject()
			continue
		case top == "refs" || rel == "packed-refs":
			refsChanged[c.GitDir] = true
			if rel != "packed-refs" || c.Before == nil || !after.store.garbled(c.After) {
				continue
			}
		case rel == "index":
			if c.Kind = GitIndex; sameStaging(before.store, c) {
				continue
			}
		case rel == stashLog:
			c.Kind = GitStash
		case top == "logs":
			if !c.Before.IsFile() || c.After != nil && c.After.Size >= c.Before.Size {
				continue // a reflog that only grew lost nothing
			}
		case slices.Contains(scratchFiles, rel):
			c.Kind = GitScratch
		}
		changes = append(changes, c)
	}
	for dir, lost := range objectsLost {
		if lost {
			changes = append(changes, Change{Kind: GitObjects, GitDir: dir, Path: join(dir, "objects")})
		}
	}
	for dir := range refsChanged {
		changes = append(changes, refChanges(dir, before, after)...)
	}
	return changes
}

// losesObject reports whether a file of git's objects was removed or rewritten.
func (c Change) losesObject() bool {
	return c.Before != nil && c.Before.flags&immutable != 0 && !sameContent(c.Before, c.After)
}

// enclosingGitDir returns the innermost git folder at or above dir that is whole in all the snapshots.
func enclosingGitDir(dir string, snapshots ...*Snapshot) string {
	for ; strings.Contains(dir, ".git"); dir = filepath.Dir(dir) {
		if !slices.ContainsFunc(snapshots, func(s *Snapshot) bool { return !s.isGitDir(dir) }) {
			return dir
		}
	}
	return ""
}

func (s *Snapshot) isGitDir(dir string) bool {
	has := func(name string) bool {
		n, _, _ := s.Lookup(join(dir, name)) // what can't be read is compared as plain files
		return n != nil
	}
	return has("HEAD") && (has("objects") && has("refs") || has("commondir"))
}

// refChanges compares refs only if it has them all: one that wasn't saved would pass for new.
func refChanges(gitDir string, before, after *Snapshot) (changes []Change) {
	olds, errOld := before.refs(gitDir)
	news, errNew := after.refs(gitDir)
	if errOld != nil || errNew != nil {
		return []Change{{Kind: GitRef, GitDir: gitDir, Path: join(gitDir, "refs"), Ref: "git's refs", Unseen: true}}
	}
	all := maps.Clone(olds)
	maps.Copy(all, news)
	for ref := range all {
		// A remote-tracking ref that moved only mirrors a change that we can't take back.
		mirrors := strings.HasPrefix(ref, "refs/remotes/") && olds[ref] != "" && news[ref] != ""
		if olds[ref] != news[ref] && (ref != "refs/stash" || !before.logsStashes(gitDir) && !after.logsStashes(gitDir)) && !mirrors {
			changes = append(changes, Change{Kind: GitRef, GitDir: gitDir, Path: filepath.Join(gitDir, ref), Ref: ref, Old: olds[ref], New: news[ref]})
		}
	}
	return changes
}

// logsStashes reports whether there is a list of stashes. Without one, their ref is like any other.
func (s *Snapshot) logsStashes(gitDir string) bool {
	log, _, err := s.Lookup(join(gitDir, stashLog))
	return err != nil || log != nil && log.Size > 0
}

// refs reads a git folder's packed and loose refs as the snapshot has them.
func (s *Snapshot) refs(gitDir string) (map[string]string, error) {
	packed, _, err := s.Lookup(join(gitDir, "packed-refs"))
	if err != nil {
		return nil, err
	}
	text, readErr := s.store.Content(packed)
	refs := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if value, ref, ok := strings.Cut(strings.TrimSpace(line), " "); ok && isObjectName(value) && strings.HasPrefix(ref, "refs/") {
			refs[ref] = value
		}
	}
	err = s.Walk(join(gitDir, "refs"), func(path string, n *Node) {
		switch {
		case readErr != nil || strings.HasSuffix(path, ".lock") || strings.HasPrefix(n.Name, "."): // no ref has such a name, and a kill can leave one
		case n.Gap != Saved:
			readErr = notSaved(n.Gap)
		case n.IsFile():
			text, readErr = s.store.Content(n)
			refs[filepath.ToSlash(path[len(gitDir)+1:])] = cmp.Or(strings.TrimSpace(string(text)), "(empty)")
		}
	})
	if err != nil {
		return nil, err
	}
	return refs, readErr
}

// garbled reports whether a packed-refs file is one that git would refuse to read, let alone correct.
func (s *Store) garbled(packedRefs *Node) bool {
	text, _ := s.Content(packedRefs) // comparing the refs reports what can't be read
	for line := range strings.Lines(string(text)) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.HasPrefix(line, "# pack-refs with:") && !strings.HasPrefix(line, "^") && (!isObjectName(value) || !strings.HasPrefix(ref, "refs/")) {
			return true
		}
	}
	return false
}

func isObjectName(text string) bool {
	return len(text) >= 40 && strings.Trim(text, "0123456789abcdef") == ""
}

// head returns the ref that is checked out, or "" if none is.
func (s *Snapshot) head(gitDir string) string {
	file, _, _ := s.Lookup(join(gitDir, "HEAD")) // what can't be read names no ref
	text, _ := s.store.Content(file)
	if ref, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: "); ok {
		return ref
	}
	return ""
}

// commonDir returns the git folder that has a linked work tree's refs and objects.
func commonDir(gitDir string) string {
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" {
		return filepath.Dir(parent)
	}
	return gitDir
}

func git(gitDir string, env ...string) evidence.Git {
	return evidence.Git{Dir: gitDir, Env: append(env, "GIT_DIR="+gitDir, "GIT_WORK_TREE="+gitDir)}
}

// staging asks git what a saved index holds: the lines of ls-files --stage, by path.
// Each starts with a letter for its flags, and a space.
func staging(s *Store, gitDir string, index *Node) (map[string]string, error) {
	entries := map[string]string{}
	if index == nil {
		return entries, nil
	}
	file, err := os.CreateTemp(s.path(tempDir), "index-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := s.copyContent(file, index); err != nil {
		return nil, err
	}
	out, err := git(gitDir, "GIT_INDEX_FILE="+file.Name()).Run("ls-files", "--stage", "-v", "-z")
	for entry := range strings.SplitSeq(out, "\x00") {
		if _, path, ok := strings.Cut(entry, "\t"); ok {
			entries[path] += entry + "\x00"
		}
	}
	return entries, err
}

// sameStaging reports whether a change to an index only refreshed it, as git status does.
func sameStaging(s *Store, c Change) bool {
	if c.Before == nil || c.After == nil {
		return false
	}
	olds, errOld := staging(s, c.GitDir, c.Before)
	news, errNew := staging(s, c.GitDir, c.After)
	return errOld == nil && errNew == nil && maps.Equal(olds, news)
}
