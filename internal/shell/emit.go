package shell

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"backstay/internal/effect"
)

// Emit records an effect of the command.
func (c *Command) Emit(e effect.Effect) {
	if c.frame.only != "" && c.frame.only != e.Kind || e.Kind == effect.Doubtful && !c.a.Strict || (e.IfRemote || e.IfTheirs) && c.a.Strict {
		return
	}
	if !c.Local() || !Known(e.Thing.Name) {
		if e.Thing = (effect.Thing{}); e.IfTheirs {
			return
		}
	}
	e.Command, e.Elevated = c.String(), c.frame.elevated
	if c.frame.lifeline && e.Kind != effect.RemoteAdd && e.Kind != effect.Doubtful { // to add takes nothing away
		e.Lifeline = true
	}
	e.Summary, e.Detail = c.Show(e.Summary), c.Show(e.Detail)
	if place := c.frame.place; place != nil {
		var matters bool
		if e, matters = place.translate(e); !matters {
			return
		}
	}
	c.a.record(e)
}

// Makes records that the command makes a thing, unless that is there already.
func (c *Command) Makes(t effect.Thing) {
	const most = 32
	if made := &c.a.result.Makes; c.Local() && Known(t.Name) && len(*made) < most && !slices.Contains(*made, t) {
		*made = append(*made, t)
	}
}

// IsStrict is [Context.Strict].
func (c *Command) IsStrict() bool { return c.a.Strict }

// Claims records what one of the command's statements writes to in a database.
func (c *Command) Claims(claim effect.Claim) {
	if c.a.result.Claims == nil {
		c.a.result.Claims = map[string]effect.Claim{}
	}
	command := c.String()
	if earlier, ok := c.a.result.Claims[command]; ok {
		earlier.Join(claim)
		claim = earlier
	}
	c.a.result.Claims[command] = claim
}

// Would records an effect beyond files. The summary completes "COMMAND would ...".
func (c *Command) Would(kind effect.Kind, summary string, args ...any) {
	c.Emit(effect.Effect{Kind: kind, Summary: fmt.Sprintf(summary, args...)})
}

// translate turns an effect within p into an effect on p.
func (p *Place) translate(e effect.Effect) (_ effect.Effect, matters bool) {
	kind, path := e.Kind, e.Target.Text
	if e.Elsewhere = true; !p.Disposable {
		e = e.Touching(path)
	}
	if p.Container == "" || kind.OnFiles() || !strings.Contains(e.Target.Address.Locator, "container=") { // only such a locator means the same out here
		e.Target = effect.Target{}
	}
	switch {
	case p.Disposable && (kind.OnFiles() || kind == effect.MachineChange || kind == effect.RunDownload), kind == effect.Named:
		return e, false
	case kind == effect.Unknown && p.Guarded:
		e.Kind, e.Summary = effect.RemoteDestroy, "run a program that Backstay can't judge"
	case kind == effect.Unknown:
		e.Kind, e.Summary = effect.RemoteAdd, "run a program"
	case kind == effect.Create, kind.OnFiles() && p.isTemporary(path):
		e.Kind, e.Summary = effect.RemoteAdd, "write "+path
	case kind.Destroys():
		e.Kind, e.Summary = effect.RemoteDestroy, string(kind)+" "+path
	case kind.OnFiles():
		e.Kind, e.Summary = effect.RemoteChange, string(kind)+" "+path
	}
	e.Summary += " on " + p.Name
	return e, true
}

func (p *Place) isTemporary(path string) bool {
	path = filepath.ToSlash(filepath.Clean(path))
	return (strings.HasPrefix(path, "/tmp/") || p.Android && strings.HasPrefix(path, "/data/local/tmp/")) && !strings.ContainsAny(path, "*$")
}

// Do records an effect on the file that word names. A symlink at the end of
// the name is followed as programs do: to write, but not to delete or move.
func (c *Command) Do(kind effect.Kind, word string) { c.DoWithin(kind, word, effect.Filter{}) }

// DoToResource is Do for a file that is also a resource of some kind, whose locator is its path.
func (c *Command) DoToResource(kind effect.Kind, word, resource string) {
	c.derive(func(d *Command) { d.frame.resource = resource }).Do(kind, word)
}

// DoWithin is Do for only those files below word that pass a filter.
func (c *Command) DoWithin(kind effect.Kind, word string, only effect.Filter) {
	if _, isSocket := socketAddress(word); word == "" || isSocket || !c.a.spend(1) {
		return
	}
	if !c.Local() {
		if !isSink(word) {
			c.Emit(effect.Effect{Kind: kind, Target: effect.Target{Text: c.Show(word)}})
		}
		return
	}
	path := c.resolve(word, followsLink(kind) || only != effect.Filter{})
	if c.special(kind, path) {
		return
	}
	targets := c.targets(kind, path)
	if kind.Destroys() {
		for _, source := range c.a.movedInto(path) {
			targets = append(targets, c.targets(kind, source)...)
		}
	}
	for _, target := range targets {
		if kind == effect.Overwrite && target.Extent == effect.Unresolved && c.frame.inScript {
			c.Do(effect.Unknown, ".") // scripts write their logs and results to such paths, as any unknown program does
			continue
		}
		if only != (effect.Filter{}) && target.Extent != effect.Unresolved {
			target.Extent, target.Only = effect.Within, only
		}
		if c.frame.resource != "" && target.Extent == effect.Exact {
			target.Address = effect.Address{Kind: c.frame.resource, Locator: target.Path}
		}
		c.Emit(effect.Effect{Kind: kind, Target: target})
		// Git overwrites only what it keeps. Another program that is handed git's names discards what git doesn't have.
		if kind == effect.Overwrite && only.Git == 0 && target.Only.Git&(effect.Untracked|effect.Ignored) != 0 {
			c.Emit(effect.Effect{Kind: effect.Delete, Target: target})
		}
	}
	c.a.overlay.changed(kind, path, only)
	c.followDetours(kind, word)
}

// isSink reports whether writing to path loses nothing.
func isSink(path string) bool {
	switch path {
	case "/dev/null", "/dev/zero", "/dev/full", "/dev/stdout", "/dev/stderr", "/dev/stdin", "/dev/tty", "/dev/random", "/dev/urandom":
		return true
	}
	return strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/dev/pts/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// special handles the paths that are not files to keep, and reports whether path is one.
func (c *Command) special(kind effect.Kind, path string) bool {
	under := func(dirs ...string) bool {
		for _, dir := range dirs {
			if strings.HasPrefix(path, dir) {
				return true
			}
		}
		return false
	}
	switch {
	case isSink(path):
	case kind == effect.Named || kind == effect.Unknown:
		return false
	case under("/dev/") && !under("/dev/shm/"):
		c.Would(effect.MachineDestroy, "write straight to the device %s", path)
	case under("/proc/", "/sys/"):
		c.Emit(effect.Effect{Kind: effect.MachineChange, Summary: "change the kernel setting " + path, Lifeline: under("/proc/sys/net/")})
	case under("/etc/cron", "/var/spool/cron"):
		c.Would(effect.MachineChange, "change the scheduled jobs in %s", path)
	default:
		return false
	}
	return true
}

// Opaque records that the command runs code that we can't read, which may
// change its working directory and any path among its arguments, or in the
// variables that the line hands it.
func (c *Command) Opaque() {
	c.Do(effect.Unknown, ".")
	for _, arg := range c.Args[1:] {
		if _, value, ok := strings.Cut(arg, "="); ok && !strings.HasPrefix(arg, "/") {
			arg = value
		} else if isFlag(arg) && strings.Contains(arg, "/") { // -o../out
			arg = arg[2:]
		}
		if wildcard := strings.IndexByte(arg, '*'); wildcard > 0 && strings.HasPrefix(arg, "../") { // it may glob by itself
			arg, _ = filepath.Split(arg[:wildcard])
		}
		c.Mention(arg)
	}
	for _, name := range c.Exported() {
		if value := c.Getenv(name); strings.Contains(value, "/") && !locatesTools(name) {
			c.Mention(value)
		}
	}
}

// locatesTools reports whether a variable says where programs or their caches
// are, as GOPATH and JAVA_HOME do. Such folders are large, and are not the user's work.
func locatesTools(name string) bool {
	switch name {
	case "PWD", "OLDPWD", "TMPDIR", "GOROOT", "VIRTUAL_ENV", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH":
		return true
	}
	isSearchPath := strings.HasSuffix(name, "PATH") && !strings.HasSuffix(name, "_PATH")
	return isSearchPath || strings.HasSuffix(name, "HOME") || strings.Contains(name, "CACHE")
}

// Mention records that opaque code is handed word, if that names a file.
func (c *Command) Mention(word string) {
	const longestPath = 4096
	if c.Local() && Known(word) && len(word) < longestPath && !isFlag(word) && c.a.spend(1) && c.Exists(word) {
		c.Do(effect.Named, word)
	}
}

// Write records that the command replaces a file with the given content.
func (c *Command) Write(word string, content Stream) {
	c.a.spend(2) // it looks at the file several times
	if c.send(word, content) {
		return
	}
	// The temporary folder is where output is put to be thrown away, so nobody is asked about that.
	if dir, _ := filepath.Split(word); !Known(word) && dir != "" && c.isTempFolder(dir) && c.saveNamesakes(word) {
		c.Do(effect.Create, word)
	} else {
		c.Do(effect.Overwrite, word)
	}
	c.holds(word, content)
}

// saveNamesakes takes a word whose folder we can see, but not how its name starts. It has the files there
// that it may name saved as a precaution, and reports false if it is no such word or they are too many.
func (c *Command) saveNamesakes(word string) bool {
	const tooMany = 1000
	dir, name := filepath.Split(word)
	if first, _ := utf8.DecodeRuneInString(name); !isHole(first) || c.a.holes.get(first).origin != Unseen || dir == "" || !Known(dir) {
		return false
	}
	if !c.Local() {
		return true
	}
	files := slices.DeleteFunc(c.fitting(c.Resolve(dir), name), func(path string) bool {
		info := c.Stat(path)
		return info == nil || !info.Mode().IsRegular()
	})
	if len(files) >= tooMany {
		return false
	}
	for _, file := range files {
		c.Do(effect.Named, file)
	}
	return true
}

func (c *Command) isTempFolder(dir string) bool {
	own, _ := c.a.lookup(c.frame, c.state, "TMPDIR")
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", cmp.Or(own.String(), "/tmp")}, func(temp string) bool {
		return filepath.Clean(c.Resolve(temp)) == filepath.Clean(c.Resolve(dir))
	})
}

// Append records that the command adds to a file.
func (c *Command) Append(word string, content Stream) {
	c.a.spend(4) // it looks at the file several times
	if c.send(word, content) {
		return
	}
	old := Text("")
	if c.Exists(word) {
		old = c.Content(word)
	}
	c.saveNamesakes(word)
	c.Do(effect.Create, word)
	c.holds(word, c.a.stream(&output{pieces: []Stream{old, content}}))
}

// Send records the effect of sending data to another system, if it holds a credential file.
func (c *Command) Send(data, destination string) {
	if source, ok := c.a.holes.taint(data); ok && source.origin != Download {
		c.Would(effect.SendCredential, "send %s to %s", source.text, destination)
	}
}

func (c *Command) holds(word string, content Stream) {
	if c.Local() && !isSink(word) {
		c.a.overlay.put(c.Resolve(word), made{content: content})
	}
}

// Mkdir records that the command makes a folder.
func (c *Command) Mkdir(word string) {
	if up := strings.LastIndex(word, "/../"); up > 0 && c.a.spend(1+len(word)>>6) {
		c.Mkdir(word[:up]) // with -p, it is made on the way
	}
	if c.IsDir(word) {
		return
	}
	c.Do(effect.Create, word)
	if c.Local() {
		for dir := c.Resolve(word); !c.Exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			c.a.overlay.put(dir, made{dir: true})
		}
	}
}

// Symlink records that the command makes word a link to target. Whatever
// word was before is the caller's to record.
func (c *Command) Symlink(target, word string) {
	if c.Local() {
		c.a.overlay.put(c.createName(word), made{link: target})
	} else {
		c.Do(effect.Create, word)
	}
}

// createName records a Create that follows no link at the end of word, and returns its path.
func (c *Command) createName(word string) string {
	path := c.resolve(word, false)
	for _, t := range c.targets(effect.Create, path) {
		c.Emit(effect.Effect{Kind: effect.Create, Target: t})
	}
	return path
}

// CopyFolder records that the command makes the new folder to, with all that from has.
func (c *Command) CopyFolder(from, to string) {
	if c.Mkdir(to); c.Local() {
		c.a.mirror(c.Resolve(from), c.Resolve(to))
	}
}

// Rename records that the command moves from to the name to, so that
// destroying to later in the line counts as destroying from. Whatever to was
// before is the caller's to record.
func (c *Command) Rename(from, to string) {
	m := made{link: c.Readlink(from)}
	if m.link == "" {
		m = made{dir: c.IsDir(from), content: c.Content(from)}
	}
	if c.Do(effect.Move, from); !c.Local() {
		return
	}
	moved := move{from: c.resolve(from, false), to: c.createName(to)}
	if m.dir {
		c.a.mirror(moved.from, moved.to)
	} else {
		c.a.overlay.put(moved.to, m)
	}
	c.a.overlay.moves = append(c.a.overlay.moves, moved)
}

// Temp returns the path of a new file or folder in dir, as mktemp makes them.
func (c *Command) Temp(dir string, isDir bool) string {
	c.a.overlay.temps++
	path := c.Resolve(dir) + "/" + c.Hole(Fresh, fmt.Sprintf("tmp.%d", c.a.overlay.temps))
	c.a.overlay.put(path, made{dir: isDir, content: Text("")})
	if Known(dir) && c.Local() {
		c.Do(effect.Create, path)
	}
	return path
}
