package shell

import (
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
	moves []move
	temps int
}

// made is a path as the line leaves it.
type made struct {
	dir     bool
	link    string
	content Stream // nil if unknown
	// deleted says that it may be gone. What was there still counts as there,
	// for the deletion may be in a branch that is not taken.
	deleted bool
}

type move struct{ from, to string }

func (o *overlay) put(path string, m made) {
	if o.paths == nil {
		o.paths = map[string]made{}
	}
	o.paths[path] = m
}

// pipe returns the name under which a process substitution can be read.
func (o *overlay) pipe(content Stream) string {
	o.temps++
	path := "/dev/fd/" + strconv.Itoa(62+o.temps)
	o.put(path, made{content: content})
	return path
}

func (o *overlay) changed(kind effect.Kind, path string, only effect.Filter) {
	if (kind == effect.Delete || kind == effect.Move) && only == (effect.Filter{}) {
		m := o.paths[path]
		m.deleted = true
		o.put(path, m)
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
				sources = append(sources, m.from+path[len(m.to):])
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
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if m := o.paths[path]; m.dir || m.content != nil {
			return true
		}
	}
	return false
}
