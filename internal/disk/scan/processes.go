package scan

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/regenerable"
)

// probeProcesses takes one census, and notes on each resource who is at work on it.
func probeProcesses(ctx context.Context, found []*finding) {
	census, err := evidence.TakeCensus(ctx)
	byPath, byProject, byRepo := folderIndex{}, folderIndex{}, folderIndex{}
	var caches []*finding
	for _, f := range found {
		switch {
		case err != nil:
			f.report("processes", effect.Failed, err.Error())
		case census.Hidden && !f.mine:
			f.report("processes", effect.Partial, "it belongs to another user, whose processes can't be inspected")
		default:
			f.report("processes", effect.Observed, "")
		}
		byPath.add(f.Path, f)
		byProject.add(cmp.Or(f.RebuildIn, f.Path), f)
		byRepo.add(f.repo, f)
		if f.RebuildIn == "" {
			caches = append(caches, f)
		}
	}

	for _, p := range census.Processes {
		for f := range byPath.holding(p.Files...) {
			note(&f.Use.OpenFiles, p)
		}
		// A script, or the Python of an environment, shows only in the first arguments.
		for f := range byPath.holding(append(pathArguments(p, 2), p.Program)...) {
			note(&f.Use.Programs, p)
		}
		if p.Ours {
			continue
		}
		for f := range byProject.holding(p.Dir) {
			note(&f.Use.WorkingDirs, p)
		}
		for _, near := range []iter.Seq[*finding]{byRepo.holding(p.Dir), byProject.holding(append(pathArguments(p, len(p.Args)), p.Dir)...)} {
			for f := range near {
				if p.Runs(f.kind.Tools) {
					note(&f.Use.Tools, p)
				}
			}
		}
		for _, f := range caches {
			if p.Dir != "" && p.Runs(f.kind.Tools) && mayUseCache(p, f.Path) {
				note(&f.Use.Tools, p)
			}
		}
	}
}

// mayUseCache reports whether a tool's environment leads it to the cache, or can't be seen.
func mayUseCache(p evidence.Process, cache string) bool {
	env := p.Env()
	return env == nil || regenerable.Locate(env("HOME"), env).Cache(cache) != nil
}

// pathArguments returns those of a process's first n arguments that look like paths, made absolute.
func pathArguments(p evidence.Process, n int) (paths []string) {
	for _, arg := range p.Args[:min(n, len(p.Args))] {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if filepath.IsAbs(arg) {
			paths = append(paths, filepath.Clean(arg))
		} else if p.Dir != "" && strings.ContainsRune(arg, filepath.Separator) {
			paths = append(paths, filepath.Join(p.Dir, arg))
		}
	}
	return paths
}

// note names a process once, and only the first few.
func note(names *[]string, p evidence.Process) {
	const most = 5
	if name := p.String(); len(*names) < most && !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}

// A folderIndex files resources under folders, so that a path finds them in as many steps as it is deep.
type folderIndex map[string][]*finding

func (index folderIndex) add(dir string, f *finding) { index[dir] = append(index[dir], f) }

// holding yields what is filed under each of paths or a folder above it.
func (index folderIndex) holding(paths ...string) iter.Seq[*finding] {
	return func(yield func(*finding) bool) {
		for _, path := range paths {
			for ; path != ""; path = path[:max(strings.LastIndexByte(path, filepath.Separator), 0)] {
				for _, f := range index[path] {
					if !yield(f) {
						return
					}
				}
			}
		}
	}
}
