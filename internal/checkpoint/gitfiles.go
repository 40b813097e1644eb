package checkpoint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// gitsOwn are the folders in a git folder that only git writes to. People may have hooks and work trees beside them.
var gitsOwn = []string{"", "annex", "lfs", "logs", "modules", "objects", "rebase-apply", "rebase-merge", "refs", "reftable", "rr-cache", "sequencer", "worktrees"}

// These match paths within a git folder, for the repository itself, its work trees and its submodules.
var (
	ownRefs = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(modules/.+/)?refs/($|heads/|tags/)`) })
	tops    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^((modules|worktrees)/[^/]+/)*$`) })
)

// HoldsGitState reports whether a folder's files are git's, other than those of branches, tags and the stash.
func HoldsGitState(dir string) bool {
	within, ok := withinGit(dir)
	return ok && !ownRefs().MatchString(within)
}

// IsGitDir reports whether a folder is where git keeps a HEAD.
func IsGitDir(dir string) bool {
	within, ok := withinGit(dir)
	return ok && tops().MatchString(within)
}

// IsRef reports whether a path is that of a branch, a tag, the stash or a HEAD.
func IsRef(path string) bool {
	within, ok := withinGit(effect.Parent(path))
	return ok && (ownRefs().MatchString(within) && !strings.HasSuffix(path, ".lock") || tops().MatchString(within) && filepath.Base(path) == "HEAD")
}

// IsGitsBookkeeping reports whether a write to a file is no sign of anybody's work, as one to the index is not: git status makes those.
func IsGitsBookkeeping(path string) bool {
	dir, name := effect.Parent(path), filepath.Base(path)
	return HoldsGitState(dir) && (name != "HEAD" && name != "config" || !IsGitDir(dir))
}

// withinGit returns where one of git's own folders lies in its git folder, with a slash after each name.
func withinGit(dir string) (within string, ok bool) {
	const suffix = ".git" + separator
	for rest := dir + separator; ; {
		name, below, found := strings.Cut(rest, suffix)
		if !found {
			return "", false
		}
		top, _, _ := strings.Cut(below, separator)
		if slices.Contains(gitsOwn, top) && (strings.HasSuffix(name, separator) || evidence.Holds(dir[:len(dir)-len(below)], "HEAD")) {
			return filepath.ToSlash(below), true
		}
		rest = separator + below
	}
}

// BranchFile returns the file of the branch that is checked out from a git folder, or "" if it has none.
func BranchFile(gitDir string) string {
	head, _ := os.ReadFile(join(gitDir, "HEAD")) // then none is checked out
	branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: ")
	if path := filepath.Join(commonDir(gitDir), branch); ok && evidence.Holds(filepath.Dir(path), filepath.Base(path)) {
		return path
	}
	return ""
}
