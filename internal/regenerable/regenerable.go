// Package regenerable knows the kinds of folder that a tool can make again,
// and how to prove that a folder is one. A name alone proves nothing.
package regenerable

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"backstay/internal/effect"
)

// A Kind is one kind of build output or cache.
type Kind struct {
	Name string
	// Rebuild is the usual command that makes it again. [Proof.Recipe] has the one for an instance.
	Rebuild string
	// Clean is its tool's own command for emptying it, if there is one that can be held to this folder.
	Clean *Cleaner
	// Markers are the names, relative to the folder and with slashes, that make it look
	// like the tool's finished work. Some are folders. One must exist, unless there are none.
	Markers []string
	// Tools are the names of the programs that write it.
	Tools []string

	// A project's kind has folders, the patterns of its name, and manifests, the
	// patterns of which one must match beside it. A global cache has places: see [Locate].
	folders, manifests, places []string
	// outerMarker finds a marker outside the folder, which then comes before the others.
	outerMarker func(dir string) string
	// confirm is further proof, for a name or a marker that people use too.
	confirm func(dir string) bool

	// makes has a pattern for each file or folder that the tool writes. The rest is foreign.
	makes []string
	// origin judges a file more closely than makes can.
	origin func(*Proof, File) Origin
	// downloads is set if it holds only fetched packages, whose keys and fixtures are nobody's secrets.
	downloads bool
	// clones has patterns for where the tool keeps repositories that no person works in.
	clones []string
	// linkers are names inside it that show that its files are hard links shared with other folders.
	linkers []string
	// mayHost is set if a project can be installed so that it runs from this cache. hosts is [Places.Hosts].
	mayHost bool
	hosts   func(p *Places, dir string) string

	// locks are the files beside it that pin what it holds. If there are any, one must exist.
	locks []string
	// recipe replaces locks and Rebuild where the command depends on the project.
	recipe func(*Proof) Recipe
}

// Kinds returns every kind.
func Kinds() []*Kind { return slices.Concat(projectKinds, cacheKinds, dockerKinds) }

// Find returns the kind of that name, or nil.
func Find(name string) *Kind {
	for _, kind := range Kinds() {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// A Proof says that a folder is of a kind. It is safe for concurrent use.
type Proof struct {
	Kind *Kind
	Dir  string
	// marker is the first of the kind's markers that exists, and finished is when the tool wrote it.
	marker   string
	finished time.Time

	// What has been looked up about the folder, so that its files can share the answers.
	mu    sync.Mutex
	times map[[2]string]time.Time
	once  sync.Once
	index any
}

// Prove returns the proof that dir is a project's regenerable folder, or nil. It is
// cheap, and does not look inside for files that someone added: see [Proof.Foreign].
func Prove(dir string) *Proof {
	name := filepath.Base(dir)
	for _, kind := range projectKinds {
		if matches(kind.folders, name) {
			if proof := kind.prove(dir); proof != nil {
				return proof
			}
		}
	}
	return nil
}

func (k *Kind) prove(dir string) *Proof {
	marker, finished := first(dir, k.Markers...)
	if k.outerMarker != nil && has(filepath.Dir(dir), k.manifests...) {
		if outer := k.outerMarker(dir); outer != "" {
			_, written := first(dir, outer)
			marker, finished = outer, slices.MaxFunc([]time.Time{finished, written}, time.Time.Compare)
		}
	}
	if marker == "" && k.Markers != nil || k.manifests != nil && !has(filepath.Dir(dir), k.manifests...) || k.confirm != nil && !k.confirm(dir) {
		return nil
	}
	return &Proof{Kind: k, Dir: dir, marker: marker, finished: finished, times: map[[2]string]time.Time{}}
}

// Enclosing returns the proof for the outermost regenerable folder at or above path, or nil.
func Enclosing(path string) (proof *Proof) {
	for path := range effect.Climb(filepath.Clean(path)) {
		if p := Prove(path); p != nil {
			if info, err := os.Lstat(path); err == nil && info.IsDir() {
				proof = p
			}
		}
	}
	return proof
}

// SharesFiles reports whether the tool links the same files into other folders, as pnpm and uv do.
func (p *Proof) SharesFiles() bool { return has(p.Dir, p.Kind.linkers...) }

// A Recipe says how to make one folder again.
type Recipe struct {
	// Command is for a shell in Project. A global cache has no project.
	Command, Project string
	// Lacks says why the command might not bring back the same thing, or is "".
	Lacks string
}

// Recipe works out how to make the proved folder again.
func (p *Proof) Recipe() Recipe {
	switch kind := p.Kind; {
	case kind.recipe != nil:
		return kind.recipe(p)
	case kind.places != nil:
		return Recipe{Command: kind.Rebuild}
	case kind.locks != nil && !has(p.project(), kind.locks...):
		return Recipe{kind.Rebuild, p.project(), "there is no " + kind.locks[0]}
	}
	return Recipe{Command: p.Kind.Rebuild, Project: p.project()}
}

func (p *Proof) project() string { return filepath.Dir(p.Dir) }

// written returns when a file in one of the folder's folders was written, or the zero time if it is missing.
func (p *Proof) written(dir, name string) time.Time {
	key := [2]string{dir, name}
	p.mu.Lock()
	at, ok := p.times[key]
	p.mu.Unlock()
	if !ok {
		_, at = first(p.Dir, dir+"/"+name)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.times[key] = at
	}
	return at
}

func (p *Proof) holds(dir, name string) bool { return !p.written(dir, name).IsZero() }

// indexed returns what read makes of the tool's own records. A kind has one such index, which is read once.
func indexed[T any](p *Proof, read func(*Proof) T) T {
	p.once.Do(func() { p.index = read(p) })
	return p.index.(T)
}

// first returns the first of names that exists in dir, and its time.
func first(dir string, names ...string) (string, time.Time) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return name, info.ModTime()
		}
	}
	return "", time.Time{}
}

// has reports whether one of patterns matches something in dir.
func has(dir string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.Contains(pattern, "*") {
			return len(glob(dir, pattern)) > 0
		}
		name, _ := first(dir, pattern)
		return name != ""
	})
}

func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // our patterns are valid
	return names
}

// matches reports whether name fits one of patterns, in which a star may come first or last.
// It runs for every folder of a checkpoint, where [path.Match] would be felt.
func matches(patterns []string, name string) bool {
	for _, pattern := range patterns {
		last := len(pattern) - 1
		if pattern == name || pattern[0] == '*' && strings.HasSuffix(name, pattern[1:]) || pattern[last] == '*' && strings.HasPrefix(name, pattern[:last]) {
			return true
		}
	}
	return false
}

// under reports whether file, or a folder above it, fits one of patterns, which are those of [path.Match].
func under(patterns []string, file string) bool {
	for end := range len(file) + 1 {
		if end < len(file) && file[end] != '/' {
			continue
		}
		for _, pattern := range patterns {
			if ok, _ := path.Match(pattern, file[:end]); ok { // our patterns are valid
				return true
			}
		}
	}
	return false
}

// read returns the text of a tool's record, or "". It opens no pipe, which could block.
func read(dir, name string) string {
	const limit = 32 << 20
	file := filepath.Join(dir, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return ""
	}
	data, _ := os.ReadFile(file) // a record that can't be read vouches for nothing
	return string(data)
}
