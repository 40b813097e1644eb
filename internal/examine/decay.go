package examine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
)

// decayed returns the files that the request would destroy, and whose copy from an earlier checkpoint is bad.
func (j *examination) decayed(ctx context.Context, saver *checkpoint.Saver) (paths []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, history.CoverTime)
	defer cancel()
	for _, f := range j.Findings {
		if !f.NeedsCover() && !stashesIgnored(f) || f.Target.Path == "" || f.Missing {
			continue
		}
		for _, target := range withSharedGitDir(f.Target) {
			found, err := saver.Decayed(ctx, target.Path, func(paths []string) []string { return j.reachedAmong(paths, target) })
			if err != nil {
				return nil, fmt.Errorf("there was no time to check the saved copy of %s; take a part of it at a time: %w", effect.Relative(target.Path, j.request.Dir), err)
			}
			paths = append(paths, found...)
		}
	}
	return paths, nil
}

// reachedAmong keeps those of paths that target reaches. They are files at or below its path.
func (j *examination) reachedAmong(paths []string, target effect.Target) (reached []string) {
	paths = slices.DeleteFunc(paths, func(path string) bool { return !target.MatchesName(path) })
	classes := target.Only.Git
	if classes == 0 {
		return paths
	}
	repo := j.repo(target.Path)
	var loose []string // git is slow to say what it ignores, so it is asked about these alone
	for _, path := range paths {
		var class effect.GitSet
		switch {
		case repo == nil:
			class = classes
		case history.IsInGitFolder(path):
			class = effect.GitDir
		case classes == effect.GitDir:
		case repo.Tracks(path):
			class = effect.Tracked
		case classes&(effect.Untracked|effect.Ignored) != 0:
			loose = append(loose, path)
		}
		if reaches(target, path, class) {
			reached = append(reached, path)
		}
	}
	if len(loose) > 0 {
		for i, class := range repo.Classify(loose) {
			if reaches(target, loose[i], class) {
				reached = append(reached, loose[i])
			}
		}
	}
	return reached
}

// reaches reports whether a target of git's reaches a path of the given classes.
// Dropping a ref leaves its objects, so those are reached only by a target that names them.
func reaches(target effect.Target, path string, class effect.GitSet) bool {
	isObject := class == effect.GitDir && objectsFolder(path) != ""
	return class&target.Only.Git != 0 && (!isObject || target.Only.Name == "objects")
}

// objectsFolder returns the folder of git's objects that path is or lies in, or "".
func objectsFolder(path string) string {
	for path := range effect.Climb(path) {
		if filepath.Base(path) == "objects" && evidence.Holds(filepath.Dir(path), "HEAD") {
			return path
		}
	}
	return ""
}

// withSharedGitDir returns target and, if it reaches the git folder of a linked work tree, that folder, which lies elsewhere.
func withSharedGitDir(target effect.Target) []effect.Target {
	if target.Only.Git&effect.GitDir == 0 {
		return []effect.Target{target}
	}
	shared := target
	if shared.Path = evidence.SharedGitDir(target.Path); shared.Path == "" || effect.Inside(shared.Path, target.Path) {
		return []effect.Target{target}
	}
	return []effect.Target{target, shared}
}
