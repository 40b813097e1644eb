package catalog

import (
	"cmp"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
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
		if len(sources) < 2 || sources[len(sources)-1] == "" {
			return nil
		}
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
		spelledAsFolder := strings.HasSuffix(dest, "/") && !c.IsDir(sources[0])
		intoFolder = !a.has("-T --no-target-directory") && (c.IsDir(dest) || spelledAsFolder || len(sources) > 1 && !isPlainFile(c, dest))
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

// isPlainFile reports whether word is no folder, and stays none. Many sources
// can't go there, but they may really be one, as a filter's output has names too many.
func isPlainFile(c *shell.Command, word string) bool {
	info := c.Stat(word)
	return info != nil && info.Mode().IsRegular() && !c.MayBeGone(word)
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

// keepsExisting reports whether the last word on replacing files is not to.
func keepsExisting(a args) bool {
	for _, f := range slices.Backward(a.flags) {
		if among(f.name, "-n --no-clobber -f --force -i --interactive --update") {
			return among(f.name, "-n --no-clobber") || strings.HasPrefix(f.value, "none")
		}
	}
	return false
}

const placingBackups = "-b --backup -S --suffix"

// clearName records the loss of what has the name that a move or a link is about to take.
func clearName(c *shell.Command, a args, name string) {
	if !isSymlink(c, name) && !c.Exists(name) && shell.Known(c.Resolve(name)) && c.Local() {
		return
	}
	keepBackup(c, a, name)
	if isSymlink(c, name) || !c.IsDir(name) { // a folder gives way only if it is empty, or is kept
		replaceName(c, name)
	}
}

func keepBackup(c *shell.Command, a args, name string) {
	backupBy(c, a, placingBackups, "--backup", "-S --suffix").keep(c, name)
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
	replaces := a.has("-f --force -i --interactive " + placingBackups)
	for _, p := range placements(c, a) {
		if replaces {
			clearName(c, a, p.to)
		}
		switch {
		case !replaces && c.Lstat(p.to) != nil && !c.MayBeGone(p.to): // it fails
			c.Do(effect.Create, p.to)
		case a.has("-s --symbolic") && !a.has("-r --relative"):
			c.Symlink(p.from, p.to)
		case !a.has("-s --symbolic -L --logical") && isSymlink(c, p.from):
			c.Symlink(c.Readlink(p.from), p.to)
		default: // writing through a hard link reaches the source, just as through a symlink
			c.Symlink(c.Resolve(p.from), p.to)
		}
	}
}

func installsFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued+" -m --mode -o --owner -g --group")
	if a.has("-d --directory") {
		for _, word := range a.operands {
			if c.IsDir(word) {
				setsMode(c, word, cmp.Or(a.value("-m --mode"), "755"), a.has("-o --owner -g --group"))
			}
			c.Mkdir(word)
		}
		return
	}
	for _, p := range placements(c, a) {
		clearName(c, a, p.to)
		c.Write(p.to, c.Content(p.from))
	}
}

// setsMode records that a folder which exists gets a mode, unless it has that one and keeps its owner.
func setsMode(c *shell.Command, dir, octal string, ownerToo bool) {
	mode, err := strconv.ParseUint(octal, 8, 32)
	if info := c.Stat(dir); ownerToo || err != nil || info != nil && info.Mode() != fs.ModeDir|fs.FileMode(mode) {
		c.Do(effect.Alter, dir)
	}
}

func copiesFiles(c *shell.Command) {
	a := parse(c.Args[1:], placingValued+" --no-preserve --sparse")
	job := copyJob{c: c, a: a, budget: manyNames}
	for _, p := range placements(c, a) {
		if dir, _ := path.Split(p.to); a.has("--parents") {
			c.Mkdir(dir)
		}
		job.copy(p.from, p.to, true)
	}
}

// A copyJob follows cp. A folder is merged into one that exists, so only the
// names that both have are lost.
type copyJob struct {
	c      *shell.Command
	a      args
	budget int // names left to follow one by one
}

const copyRecursive = "-r -R -a --recursive --archive"

// copy follows one source. With top set, it is named on the command line.
func (j *copyJob) copy(from, to string, top bool) {
	c := j.c
	asLink, replaces := !j.followsLinks(top) && isSymlink(c, from), j.a.has("-f --force --remove-destination "+placingBackups)
	switch isDir := !asLink && c.IsDir(from); {
	case isDir && !j.a.has(copyRecursive):
	case isDir:
		j.copyFolder(from, to)
	case keepsExisting(j.a) && (c.Exists(to) || !shell.Known(to)):
		c.Do(effect.Create, to)
	case asLink:
		j.link(c.Readlink(from), to)
	case j.a.has("-s --symbolic-link -l --link") && !replaces && c.Lstat(to) != nil && !c.MayBeGone(to): // it is likely to fail
		clearName(c, j.a, to)
	case j.a.has("-s --symbolic-link"):
		j.link(from, to)
	case j.a.has("-l --link"):
		j.link(c.Resolve(from), to)
	default:
		if replaces {
			clearName(c, j.a, to)
		}
		c.Write(to, c.Content(from))
	}
}

func (j *copyJob) followsLinks(top bool) bool {
	switch {
	case j.a.has("-L --dereference") || top && j.a.has("-H"):
		return true
	case j.a.has("-P -d -a --no-dereference --archive"):
		return false
	}
	return j.a.has("-l --link") || !j.a.has(copyRecursive)
}

func (j *copyJob) link(target, to string) {
	clearName(j.c, j.a, to)
	j.c.Symlink(target, to)
}

func (j *copyJob) copyFolder(from, to string) {
	c := j.c
	if j.a.has("-l --link -s --symbolic-link") { // what is later written to the copies reaches these
		c.Do(effect.Create, from)
	}
	_, fresh := c.From(to, shell.Fresh)
	switch info := c.Stat(from); {
	case (fresh || shell.Known(to)) && !c.Exists(to):
		c.CopyFolder(from, to)
		return
	case info != nil && j.a.has("-a -p --archive --preserve") && c.IsDir(to):
		setsMode(c, to, strconv.FormatUint(uint64(info.Mode().Perm()), 8), false)
	case !c.IsDir(to) && shell.Known(to):
		clearName(c, j.a, to)
	}
	j.merge(from, to)
}

func (j *copyJob) merge(from, to string) {
	_, fresh := j.c.From(to, shell.Fresh)
	entries, err := j.c.ReadDir(from)
	if j.budget -= len(entries); err != nil || j.budget < 0 || !shell.Known(to) && !fresh {
		kind := effect.Overwrite
		if keepsExisting(j.a) {
			kind = effect.Create
		}
		j.c.Do(kind, to)
		return
	}
	for _, entry := range entries {
		j.copy(from+"/"+entry.Name(), to+"/"+entry.Name(), false)
	}
}
