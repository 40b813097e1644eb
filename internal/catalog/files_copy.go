package catalog

import (
	"cmp"
	"path"
	"runtime"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

const placingValued = "-t --target* -S --suffix"

// A placement is one source of cp, mv, ln or install, and the name that it ends up with.
type placement struct{ from, to string }

// placements applies the rule that these programs share: a destination that
// is a folder receives each source under its own name.
func placements(c *shell.Command, a args) (all []placement) {
	sources, dest := a.operands, a.value("-t --target*")
	intoFolder := dest != ""
	if !intoFolder {
		if len(sources) == 1 && !shell.Known(sources[0]) { // one hole can be many words
			return []placement{{sources[0], sources[0]}}
		}
		if len(sources) < 2 {
			return nil
		}
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
		spelledAsFolder := strings.HasSuffix(dest, "/") && !c.IsDir(sources[0])
		intoFolder = !a.has("-T --no-target-directory") && (len(sources) > 1 || spelledAsFolder || c.IsDir(dest))
	}
	for _, from := range sources {
		to := dest
		if intoFolder {
			to = strings.TrimSuffix(dest, "/") + "/" + placedName(c, a, from)
		}
		all = append(all, placement{from, to})
	}
	return all
}

func placedName(c *shell.Command, a args, from string) string {
	name := path.Base(from)
	_, names := c.From(name, shell.Names)
	switch {
	case names: // what git says of the sources doesn't hold at the destination
		return c.Names(effect.Filter{})
	case a.has("--parents"):
		return from
	case name == "..", runtime.GOOS == "darwin" && c.Name() == "cp" && strings.HasSuffix(from, "/"):
		return "."
	}
	return name
}

func keepsExisting(a args) bool {
	return a.has("-n --no-clobber") || strings.HasPrefix(a.value("--update"), "none")
}

// clearName records the loss of what has the name that a move or a link is about to take.
func clearName(c *shell.Command, a args, name string) {
	switch {
	case isSymlink(c, name):
		c.Do(effect.Delete, name)
	case c.IsDir(name): // only an empty folder gives way
	case c.Exists(name) || !shell.Known(c.Resolve(name)) || !c.Local():
		keepBackup(c, a, name)
		c.Do(effect.Overwrite, name)
	}
}

func keepBackup(c *shell.Command, a args, name string) {
	if a.has("-b --backup -S --suffix") {
		c.Do(effect.Overwrite, name+cmp.Or(a.value("-S --suffix"), "~"))
	}
}

func movesFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued)
	for _, p := range placements(c, a) {
		if p.to == "/dev/null" {
			c.Do(effect.Delete, p.from)
			continue
		}
		if !keepsExisting(a) {
			clearName(c, a, p.to)
		}
		c.Rename(p.from, p.to)
	}
}

func linksFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued)
	if len(a.operands) == 1 && !a.has("-t --target*") {
		a.operands = append(a.operands, ".")
	}
	if a.has("-n -h --no-dereference") && isSymlink(c, a.operand(1)) {
		a.flags = append(a.flags, flag{name: "-T"})
	}
	for _, p := range placements(c, a) {
		if a.has("-f --force -b --backup") {
			clearName(c, a, p.to)
		}
		// Writing through a hard link reaches the source, just as through a symlink.
		if !a.has("-s --symbolic") || a.has("-r --relative") {
			p.from = c.Resolve(p.from)
		}
		if a.has("-f --force -b --backup") || c.Lstat(p.to) == nil {
			c.Symlink(p.from, p.to)
		} else { // it fails, unless the line has cleared the name
			c.Do(effect.Create, p.to)
		}
	}
}

func installsFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued+" -m --mode -o --owner -g --group")
	if a.has("-d --directory") {
		for _, word := range a.operands {
			c.Mkdir(word)
		}
		return
	}
	for _, p := range placements(c, a) {
		keepBackup(c, a, p.to)
		c.Write(p.to, c.Content(p.from))
	}
}

func copiesFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued+" --no-preserve --sparse")
	job := copyJob{c: c, a: a, budget: manyNames}
	for _, p := range placements(c, a) {
		job.copy(p.from, p.to)
	}
}

// A copyJob follows cp. A folder is merged into one that exists, so only the
// names that both have are lost.
type copyJob struct {
	c      *shell.Command
	a      args
	budget int // names left to follow one by one
}

func (j *copyJob) copy(from, to string) {
	c := j.c
	switch isDir := c.IsDir(from); {
	case isDir && !j.a.has("-r -R -a --recursive --archive"):
	case isDir && shell.Known(to) && !c.Exists(to):
		c.Mkdir(to)
	case keepsExisting(j.a) && (c.Exists(to) || !shell.Known(to)):
		c.Do(effect.Create, to)
	case isDir:
		j.merge(from, to)
	default:
		keepBackup(c, j.a, to)
		c.Write(to, c.Content(from))
	}
}

func (j *copyJob) merge(from, to string) {
	if _, fresh := j.c.From(to, shell.Fresh); fresh {
		j.c.Mkdir(to)
		return
	}
	entries, err := j.c.ReadDir(from)
	if j.budget -= len(entries); err != nil || j.budget < 0 || !shell.Known(to) {
		j.c.Do(effect.Overwrite, to)
		return
	}
	for _, entry := range entries {
		j.copy(from+"/"+entry.Name(), to+"/"+entry.Name())
	}
}
