package shell

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/effect"
)

// overlay is what earlier commands of the line would have done to the files,
// so that a later one is judged against that: a script that the line writes
// and then runs, a link that it makes and then deletes through.
type overlay struct {
	paths map[string]made
	names map[string]map[string]bool // by folder, those that the line may write
	moves []move
	temps int
}

// made is a path as the line leaves it.
type made struct {
	dir     bool
	link    string
	content Stream // nil if unknown
	// like is the folder on the disk whose files it has, after a move or a copy.
	like string
	// deleted says that it may be gone. What was there still counts as there,
	// for the deletion may be in a branch that is not taken.
	deleted bool
}

type move struct{ from, to string }

func (o *overlay) put(path string, m made) {
	if o.paths == nil {
		o.paths = map[string]made{}
	}
	if o.paths[path] = m; !m.deleted {
		o.list(path)
	}
}

// list adds path, and the folders above it, to the listings of their folders.
func (o *overlay) list(path string) {
	if o.names == nil {
		o.names = map[string]map[string]bool{}
	}
	for dir := filepath.Dir(path); dir != path && !o.names[dir][filepath.Base(path)]; path, dir = dir, filepath.Dir(dir) {
		if o.names[dir] == nil {
			o.names[dir] = map[string]bool{}
		}
		o.names[dir][filepath.Base(path)] = true
	}
}

func (o *overlay) typeOf(path string) fs.FileMode {
	switch m := o.paths[path]; {
	case m.link != "":
		return fs.ModeSymlink
	case m.dir || len(o.names[path]) > 0:
		return fs.ModeDir
	}
	return 0
}

// source returns where the file is now that a move or a copy of its folder would leave at path.
func (o *overlay) source(path string) string {
	for dir := path; len(o.paths) > 0 && dir != effect.Parent(dir); dir = effect.Parent(dir) {
		if like := o.paths[dir].like; like != "" {
			return like + path[len(dir):]
		}
	}
	return path
}

// mirror gives the folder to all that the folder from has, on the disk or from the line.
func (a *analysis) mirror(from, to string) {
	o := &a.overlay
	written := []string{from}
	for i := 0; i < len(written) && a.spend(1); i++ {
		for name := range o.names[written[i]] {
			written = append(written, filepath.Join(written[i], name))
		}
	}
	for _, path := range written[1:] {
		m := o.paths[path]
		m.deleted = false
		o.put(to+path[len(from):], m)
	}
	o.put(to, made{dir: true, like: o.source(from)})
}

// pipe returns the name under which a process substitution can be read.
func (o *overlay) pipe(content Stream) string {
	o.temps++
	path := "/dev/fd/" + strconv.Itoa(62+o.temps)
	o.put(path, made{content: content})
	return path
}

func (o *overlay) changed(kind effect.Kind, path string, only effect.Filter) {
	switch {
	case only != effect.Filter{}:
	case kind == effect.Delete || kind == effect.Move:
		m := o.paths[path]
		m.deleted = true
		o.put(path, m)
	case kind == effect.Create || kind == effect.Overwrite:
		o.list(path)
	}
}

// mayBeGone reports whether the line has deleted path or a folder above it since it was made.
func (o *overlay) mayBeGone(path string) bool {
	for ; len(o.paths) > 0; path = filepath.Dir(path) {
		if m, ok := o.paths[path]; ok {
			return m.deleted
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// movedInto returns where the files that would lie at or below path are now.
// The path may have wildcards that matched nothing, or holes.
func (a *analysis) movedInto(path string) (sources []string) {
	o, paths := &a.overlay, []string{path}
	a.spend(len(o.moves) >> 6)
	for i := len(o.moves) - 1; i >= 0 && a.spend(len(paths)>>4); i-- {
		m := o.moves[i]
		for _, path := range paths {
			if i := strings.IndexFunc(path, func(r rune) bool { return r == '*' || r == '?' || r == '[' }); i >= 0 {
				path = filepath.Dir(path[:i] + "x")
			}
			switch {
			case effect.Inside(m.to, path):
				sources = append(sources, m.from)
			case effect.Inside(path, m.to):
				sources = append(sources, filepath.Join(m.from, path[len(m.to):]))
			default:
				continue
			}
			// Only a source that was itself a destination leads further back.
			if source := sources[len(sources)-1]; o.wasMade(source) && a.spend(1) && !slices.Contains(paths, source) {
				paths = append(paths, source)
			}
		}
	}
	return sources
}

func (o *overlay) wasMade(path string) bool {
	for path := range effect.Climb(filepath.Clean(path)) {
		if m := o.paths[path]; m.dir || m.content != nil {
			return true
		}
	}
	return false
}
