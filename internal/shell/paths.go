package shell

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"backstay/internal/effect"
)

// abs joins word to the working directory, unless it is or may be absolute.
func (c *Command) abs(word string) string {
	if onWindows && c.Local() {
		path, placed := windowsPath(word, c.state.dir, c.Getenv("TEMP"))
		if !placed {
			return c.a.holes.unseen(word)
		}
		word = path
	}
	if first, _ := utf8.DecodeRuneInString(word); filepath.IsAbs(word) || strings.HasPrefix(word, "/") || isHole(first) && !c.a.holes.get(first).relative() {
		return word
	}
	return c.state.dir + "/" + word
}

func (h hole) relative() bool {
	return h.origin == Token || h.origin == Number || h.origin == Fresh || h.origin == Names
}

// Resolve returns the path that word names, with symlinks followed. It may have holes.
func (c *Command) Resolve(word string) string { return c.resolve(word, true) }

// resolve walks word as the kernel would, so that ".." after a symlink and a
// trailing slash mean what they really do.
func (c *Command) resolve(word string, followLast bool) string {
	const maxLinks = 40
	path := c.abs(word)
	if !c.Local() || isSink(path) || c.a.err != nil {
		return path
	}
	// Each folder on the way is spelled out, here and by all who look at the result.
	if len(path) > 1024 && !c.a.spend(strings.Count(path, "/")*(len(path)>>8)) {
		return c.a.holes.unseen("…")
	}
	volume := filepath.VolumeName(path)
	rest := strings.Split(filepath.ToSlash(path[len(volume):]), "/")
	done := volume + string(filepath.Separator)
	if rest[0] != "" { // it starts with a hole
		return strings.Join(slices.DeleteFunc(rest, func(name string) bool { return name == "" || name == "." }), "/")
	}
	for links := 0; len(rest) > 0; {
		name := rest[0]
		rest = rest[1:]
		if name == ".." && !Known(done) {
			if _, fresh := c.From(filepath.Base(done), Fresh); !fresh {
				return c.a.holes.unseen(c.Show(word))
			}
		}
		next := c.spell(child(done, name))
		target := ""
		if next != done && name != ".." && (len(rest) > 0 || followLast) && links < maxLinks {
			target = c.readlink(next)
		}
		if target == "" {
			done = next
			continue
		}
		links++
		if first, _ := utf8.DecodeRuneInString(target); isHole(first) {
			return strings.Join(append([]string{target}, rest...), "/")
		}
		if filepath.IsAbs(target) {
			volume = filepath.VolumeName(target)
			done, target = volume+string(filepath.Separator), target[len(volume):]
		}
		rest = append(strings.Split(filepath.ToSlash(target), "/"), rest...)
	}
	return done
}

// child is [filepath.Join] for a clean folder, which it doesn't clean again.
func child(dir, name string) string {
	const separator = string(filepath.Separator)
	if name == "" || name == "." || name == ".." {
		return filepath.Join(dir, name)
	}
	return strings.TrimSuffix(dir, separator) + separator + name
}

// spell gives a path one spelling, where the filesystem takes many: the disk's, or else the line's first.
func (c *Command) spell(path string) string {
	if spelling, asked := c.a.spellings[path]; asked || !Known(path) {
		return cmp.Or(spelling, path)
	}
	spelling, found := c.a.View.Spelling(path)
	if !found {
		folded := effect.Fold(path)
		spelling = cmp.Or(c.a.unmade[folded], path)
		c.a.unmade[folded] = spelling
	}
	c.a.spellings[path] = spelling
	return spelling
}

// Readlink returns the target of the symlink that word names, now or by the time the command runs, or "".
func (c *Command) Readlink(word string) string {
	if !c.Local() {
		return ""
	}
	return c.readlink(c.resolve(word, false))
}

// onDisk returns the path at which to look now for the file that the command would find at path.
func (c *Command) onDisk(path string) string {
	source := c.a.overlay.source(path)
	if source != path {
		if _, err := c.a.View.Lstat(path); err == nil {
			return path
		}
	}
	return source
}

func (c *Command) readlink(path string) string {
	if m, ok := c.a.overlay.paths[path]; ok && (m.link != "" || m.dir || m.content != nil) {
		return m.link
	}
	if path = c.onDisk(path); !Known(path) {
		return ""
	}
	target, asked := c.a.links[path]
	if !asked && c.a.spend(1) {
		target, _ = c.a.View.Readlink(path) // anything else is not a link
		c.a.links[path] = target
	}
	return target
}

// targets returns what a resolved path may reach among the files that exist now.
func (c *Command) targets(kind effect.Kind, path string) (targets []effect.Target) {
	at := strings.IndexFunc(path, isHole)
	if at < 0 && onWindows && strings.ContainsAny(path, "*?") { // no name can hold these, and programs expand them
		for _, match := range c.Glob(path) {
			targets = append(targets, effect.Target{Path: match})
		}
		return targets
	}
	if at < 0 {
		return []effect.Target{{Path: path}}
	}
	dir, stem := filepath.Split(path[:at])
	if dir != "" {
		dir = filepath.Clean(dir)
	}
	if _, fresh := c.From(path, Fresh); fresh {
		if writes(kind) && dir != "" && !c.isTempFolder(dir) {
			c.createsIn(dir, path)
		}
		return nil
	}
	r, size := utf8.DecodeRuneInString(path[at:])
	first := c.a.holes.get(r)
	switch {
	case dir == "":
	case first.origin == Names && stem == "":
		target := effect.Target{Path: dir, Extent: effect.Within}
		if at+size == len(path) {
			target.Only = first.only
		}
		return []effect.Target{target}
	case stem != "" && stem != ".", first.origin == Number, first.origin == Token && hasText(path[at:]):
		return c.candidates(kind, dir, path[len(dir):])
	}
	return []effect.Target{{Path: dir, Extent: effect.Unresolved, Text: c.Show(path)}}
}

// hasText reports whether the first element of path is more than holes.
func hasText(path string) bool {
	name, _, _ := strings.Cut(path, "/")
	return strings.TrimFunc(name, isHole) != ""
}

// candidates returns the names in dir that fit the first element of rest, whose holes match anything.
func (c *Command) candidates(kind effect.Kind, dir, rest string) (targets []effect.Target) {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.ToSlash(rest), "/"), "/")
	for _, path := range c.fitting(dir, name) {
		targets = append(targets, effect.Target{Path: c.resolve(path, followsLink(kind))})
	}
	if len(targets) == 0 || writes(kind) {
		c.createsIn(dir, dir+rest)
	}
	return targets
}

// fitting returns the paths in dir whose names fit one that has holes.
func (c *Command) fitting(dir, name string) (paths []string) {
	pattern := c.a.holes.fill(strings.NewReplacer(`\`, "?", "[", "?").Replace(name), func(h hole) string {
		if h.origin == Number {
			return "[0-9]*"
		}
		return "*"
	})
	entries, _ := c.a.View.ReadDir(dir) // a program could not list it either
	c.a.spend(len(entries) >> 5)
	for _, entry := range entries {
		if ok, err := filepath.Match(effect.NameKey(pattern), effect.NameKey(entry.Name())); ok || err != nil {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Glob returns the paths that fit word as Windows reads wildcards: in any letter case, and with a leading dot.
func (c *Command) Glob(word string) (paths []string) {
	path := c.resolve(word, false)
	if !c.Local() || !Known(path) || !strings.ContainsAny(path, "*?[") {
		return []string{path}
	}
	if c.stat(c.a.View, path) != nil { // a folder may be called [id]
		paths = append(paths, path)
	}
	pattern := effect.Fold(filepath.Base(path))
	if strings.HasSuffix(pattern, "*.*") { // to cmd, a name with no dot fits too
		pattern = strings.TrimSuffix(pattern, ".*")
	}
	for _, dir := range c.Glob(filepath.Dir(path)) {
		entries, _ := c.ReadDir(dir) // a program could not list it either
		if !c.a.spend(1 + len(entries)>>5) {
			break
		}
		for _, entry := range entries {
			name := entry.Name()
			if ok, _ := filepath.Match(pattern, effect.Fold(name)); ok { // a malformed pattern has only its literal meaning
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// createsIn records that a file may be made in dir, at a path that has holes.
func (c *Command) createsIn(dir, path string) {
	c.Emit(effect.Effect{Kind: effect.Create, Target: effect.Target{Path: dir, Extent: effect.Unresolved, Text: c.Show(path)}})
}

func writes(kind effect.Kind) bool      { return kind == effect.Create || kind == effect.Overwrite }
func followsLink(kind effect.Kind) bool { return kind != effect.Delete && kind != effect.Move }

// Stat describes the file that word names on the disk now, following
// symlinks. It returns nil if there is none, or none can be seen.
func (c *Command) Stat(word string) fs.FileInfo { return c.stat(c.a.consult(), c.Resolve(word)) }

// Lstat is Stat that does not follow a symlink at the end of the name.
func (c *Command) Lstat(word string) fs.FileInfo {
	return c.stat(c.a.consult(), c.resolve(word, false))
}

func (c *Command) stat(view View, path string) fs.FileInfo {
	if path = c.onDisk(path); !c.Local() || !Known(path) {
		return nil
	}
	info, err := view.Lstat(path)
	if err != nil {
		return nil
	}
	return info
}

// Exists reports whether word names a file, now or by the time the command runs.
func (c *Command) Exists(word string) bool {
	path := c.Resolve(word)
	m := c.a.overlay.paths[path]
	return word != "" && c.Local() && (m.dir || m.content != nil || c.stat(c.a.View, path) != nil)
}

// MayBeGone reports whether the line may have deleted or moved what word names.
func (c *Command) MayBeGone(word string) bool { return c.a.overlay.mayBeGone(c.resolve(word, false)) }

// IsDir reports whether word is sure to name a folder when the command runs.
func (c *Command) IsDir(word string) bool {
	path := c.Resolve(word)
	if !c.Local() || c.a.overlay.mayBeGone(path) {
		return false
	}
	if m := c.a.overlay.paths[path]; m.dir || m.content != nil {
		return m.dir
	}
	info := c.stat(c.a.View, path)
	return info != nil && info.IsDir()
}

// Git asks git a question in the working directory. It must be one that changes nothing.
func (c *Command) Git(args ...string) (string, error) {
	if !c.Local() || !Known(c.Dir()+strings.Join(args, "")) || !c.a.spend(500) {
		return "", fs.ErrInvalid
	}
	return c.a.consult().Git(c.Dir(), args...)
}

// ReadFile returns the text of the file that word names, as the command would
// find it. The text has holes if the line itself writes the file. It returns
// false for a file that is missing, binary, or over [MaxSource].
func (c *Command) ReadFile(word string) (string, bool) { return c.reader(word)() }

// ReadBytes returns the file that word names, as it is. It returns false for
// one that is missing, is over limit bytes, or is written by the line itself.
func (c *Command) ReadBytes(word string, limit int64) ([]byte, bool) {
	path := c.Resolve(word)
	if !c.Local() || !Known(path) || c.a.overlay.paths[path].content != nil {
		return nil, false
	}
	data, err := c.a.consult().ReadFile(path, limit)
	return data, err == nil && c.a.spend(len(data)>>12)
}

func (c *Command) reader(word string) func() (string, bool) {
	path := c.Resolve(word)
	content := c.a.overlay.paths[path].content
	path = c.onDisk(path)
	return func() (string, bool) {
		switch {
		case word == "-" || path == "/dev/stdin":
			return c.Stdin(), true
		case path == "/dev/null":
			return "", true
		case content != nil && (c.Local() || isSink(path)):
			return content(), true
		case !c.Local() || !Known(path):
			return "", false
		}
		data, err := c.a.consult().ReadFile(path, MaxSource)
		if err != nil || slices.Contains(data, 0) || !c.a.spend(1+len(data)>>8) {
			return "", false
		}
		return Disarm(strings.TrimPrefix(string(data), "\uFEFF")), true
	}
}

// Content is the file that word names as data: its text, or a hole if it
// can't be read. A credential file is never read, and is a [Credential] hole.
func (c *Command) Content(word string) Stream {
	if c.Local() && (effect.IsCredential(c.abs(word)) || effect.IsCredential(c.Resolve(word))) {
		return Text(c.Hole(Credential, word))
	}
	read := c.reader(word)
	return func() string {
		if text, ok := read(); ok {
			return text
		}
		return c.Hole(Unseen, "$(cat "+word+")")
	}
}
