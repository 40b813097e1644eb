// Package regenerable knows the kinds of folder that a tool can make again,
// and how to prove that a folder is one. A name alone proves nothing.
package regenerable

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Kind is one kind of build output or cache.
type Kind struct {
	Name string
	// Rebuild is the command that makes it again.
	Rebuild string
	// Clean is the command that empties it, where deleting its path would be wrong.
	Clean []string
	// Markers are the names, relative to the folder and with slashes, that make it look
	// like the tool's finished work. Some are folders. One must exist, unless there are none.
	Markers []string

	folders []string // the names that it goes by
	// manifests are files beside the folder, one of which must exist. None means none is needed.
	manifests []string
	// own reports whether a file in the folder is the tool's work.
	own func(p *Proof, rel string, info fs.FileInfo) bool
}

var kinds = []Kind{
	{
		Name: "node_modules", Rebuild: "npm install", folders: []string{"node_modules"}, manifests: []string{"package.json"},
		Markers: []string{".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".bun", ".bin"}, own: installedByNode,
	},
	{
		Name: "cargo-target", Rebuild: "cargo build", folders: []string{"target"}, manifests: []string{"Cargo.toml"},
		Markers: []string{".rustc_info.json", "CACHEDIR.TAG"}, own: builtByCargo,
	},
	{
		Name: "python-venv", Rebuild: "python3 -m venv and pip install", folders: []string{".venv", "venv", "env"},
		manifests: []string{"pyproject.toml", "requirements.txt", "Pipfile", "setup.py"}, Markers: []string{"pyvenv.cfg"}, own: installedByPip,
	},
	{Name: "python-bytecode", Rebuild: "python3", folders: []string{"__pycache__"}, own: compiledByPython},
	{
		Name: "python-tool-cache", Rebuild: "the tool's next run", folders: []string{".pytest_cache", ".mypy_cache", ".ruff_cache"},
		Markers: []string{"CACHEDIR.TAG"}, own: everything,
	},
	{
		Name: "next-build", Rebuild: "next build", folders: []string{".next"}, manifests: []string{"package.json"},
		Markers: []string{"build-manifest.json", "BUILD_ID"}, own: everything,
	},
	{
		Name: "gradle-cache", Rebuild: "gradle build", folders: []string{".gradle"},
		manifests: []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"},
		Markers:   []string{"buildOutputCleanup"}, own: everything,
	},
	{Name: "homebrew-cache", Rebuild: "brew fetch", Clean: []string{"brew", "cleanup", "--prune=all"}},
	{Name: "docker-build-cache", Rebuild: "docker build", Clean: []string{"docker", "builder", "prune", "--all", "--force"}},
	{Name: "docker-images", Rebuild: "docker pull"},
}

// Kinds returns every kind.
func Kinds() []*Kind {
	all := make([]*Kind, len(kinds))
	for i := range kinds {
		all[i] = &kinds[i]
	}
	return all
}

// Find returns the kind of that name, or nil.
func Find(name string) *Kind {
	if i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

// A Proof says that a folder is of a kind.
type Proof struct {
	Kind *Kind
	Dir  string
	// finished is when the tool last wrote its marker.
	finished time.Time
	// installed caches when the packages in a folder were installed.
	installed map[string]time.Time
}

// Prove returns the proof that dir is regenerable, or nil. It is cheap, and
// does not look inside for files that someone added: see [Proof.Foreign].
func Prove(dir string) *Proof {
	name := filepath.Base(dir)
	for i := range kinds {
		kind := &kinds[i]
		if !slices.Contains(kind.folders, name) {
			continue
		}
		_, hasManifest := first(filepath.Dir(dir), kind.manifests)
		if finished, marked := first(dir, kind.Markers); hasManifest && marked {
			return &Proof{Kind: kind, Dir: dir, finished: finished, installed: map[string]time.Time{}}
		}
	}
	return nil
}

// Enclosing returns the proof for the outermost regenerable folder at or above path, or nil.
func Enclosing(path string) (proof *Proof) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if p := Prove(path); p != nil {
			if info, err := os.Lstat(path); err == nil && info.IsDir() {
				proof = p
			}
		}
	}
	return proof
}

// first returns the time of the first of names that exists in dir.
func first(dir string, names []string) (time.Time, bool) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return info.ModTime(), true
		}
	}
	return time.Time{}, len(names) == 0
}

// Foreign returns what lies at or below start, within the proved folder, and
// is not the tool's work: files added or edited since, and nested repositories.
func (p *Proof) Foreign(start string) (paths []string, err error) {
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			paths = append(paths, filepath.Dir(path))
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		info, err := entry.Info()
		if err == nil && !p.Kind.own(p, filepath.ToSlash(path[len(p.Dir)+1:]), info) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

func everything(*Proof, string, fs.FileInfo) bool { return true }

func compiledByPython(_ *Proof, rel string, _ fs.FileInfo) bool {
	return strings.Contains(filepath.Base(rel), ".pyc")
}

// installedByNode relies on package managers writing their marker last. Tools
// keep their caches in the dot folders at the top, but pnpm and Bun keep packages there.
func installedByNode(p *Proof, rel string, info fs.FileInfo) bool {
	top, _, nested := strings.Cut(rel, "/")
	if strings.HasPrefix(top, ".") && top != ".pnpm" && top != ".bun" {
		return true
	}
	if !nested || info.ModTime().After(p.finished) {
		return false
	}
	// A later install renews the marker, but not the packages that it leaves alone.
	// The files of pnpm and Bun come from a shared store, each with a time of its own.
	return strings.HasPrefix(top, ".") || !info.ModTime().After(p.unpacked(rel).Add(unpackTime))
}

// unpackTime is how long after its manifest the last file of a package may be written.
const unpackTime = time.Minute

// unpacked returns when the innermost Node package that holds rel was installed.
func (p *Proof) unpacked(rel string) time.Time {
	const folder = "/node_modules/"
	path := folder + rel
	start := strings.LastIndex(path, folder) + len(folder)
	name, rest, _ := strings.Cut(path[start:], "/")
	if strings.HasPrefix(name, "@") {
		inScope, _, _ := strings.Cut(rest, "/")
		name += "/" + inScope
	}
	dir := path[len(folder):start] + name
	if _, ok := p.installed[dir]; !ok {
		at, found := first(filepath.Join(p.Dir, dir), []string{"package.json"})
		// Old versions of npm keep the times in the package's archive, which say nothing.
		if p.installed[dir] = at; !found || at.Year() < 2010 {
			p.installed[dir] = p.finished
		}
	}
	return p.installed[dir]
}

func builtByCargo(p *Proof, rel string, _ fs.FileInfo) bool {
	if slices.Contains([]string{".rustc_info.json", ".rustdoc_fingerprint.json", ".future-incompat-report.json", "CACHEDIR.TAG"}, rel) {
		return true
	}
	if top, _, _ := strings.Cut(rel, "/"); top == "doc" || top == "tmp" || top == "package" {
		return true
	}
	// Cargo locks each profile's folder, which lies one level down, or two below a target's name.
	parts := strings.Split(rel, "/")
	for depth := 1; depth < len(parts) && depth <= 2; depth++ {
		if _, locked := first(filepath.Join(p.Dir, filepath.Join(parts[:depth]...)), []string{".cargo-lock"}); locked {
			return !strings.HasSuffix(rel, "-keypair.json")
		}
	}
	return false
}

// installedByPip takes a package's file for pip's if it is no newer than the last install.
func installedByPip(p *Proof, rel string, info fs.FileInfo) bool {
	top, _, _ := strings.Cut(rel, "/")
	site, _, inPackage := strings.Cut(rel, "/site-packages/")
	switch {
	case strings.Contains(rel, "/__pycache__/"):
		return true
	case !inPackage:
		return slices.Contains([]string{"pyvenv.cfg", ".gitignore", ".lock", "CACHEDIR.TAG", "bin", "Scripts", "include", "Include", "share"}, top)
	}
	last, ok := p.installed[site]
	if !ok {
		last = p.finished
		records, _ := fs.Glob(os.DirFS(filepath.Join(p.Dir, site, "site-packages")), "*.dist-info/*") // the pattern is valid
		for _, record := range records {
			if at, _ := first(filepath.Join(p.Dir, site, "site-packages"), []string{record}); at.After(last) {
				last = at
			}
		}
		p.installed[site] = last
	}
	return !info.ModTime().After(last)
}
