// Package catalog knows what each program does with its arguments.
//
// A program is one entry in its family's table, and one line in that family's
// test. An entry records effects through the [shell.Command] that it is
// handed; an entry that records none says that the program only reads.
package catalog

import (
	"path"
	"path/filepath"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// An entry holds what we know of some programs, so that a name which is added to it gets all of that.
type entry struct {
	// names are separated by spaces. One that ends in * matches any suffix.
	names string
	judge func(*shell.Command)
	// reaches lists the systems whose settings choose where the program acts. An approval is void once they change.
	reaches []*system
	// longFlags is for a program that takes any unique prefix of a long flag, and lists those that judge asks about. A real flag
	// that is a prefix of a listed one must be listed too. The program refuses an ambiguous prefix, so it doesn't matter which that is read as.
	longFlags string
	// lifelines names the kinds of thing on which the program's own access may rest. See [namesLifeline].
	lifelines string
	// carrier is set if the program does whatever the files in its directory say.
	carrier bool
	// inspects, if set, is [Inspects] for a carrier.
	inspects func(*shell.Command) (dir string, ok bool)
	// subjects, if set, is [Subjects] for the arguments that follow the program.
	subjects func(args []string) []string
	// invert, if set, is [Invert] for the arguments that follow program.
	invert func(program, args []string) *Inverse
}

// families returns the tables, commonest first.
func families() [][]entry {
	return [][]entry{
		readers, fileTools, gitTools, wrappers, carriers, interpreters, devTools,
		databases, migrators, containers, clusters, infrastructure, clouds, forges, network, machine, windowsShells, backstay,
	}
}

// Judge records the effects of one command.
func Judge(c *shell.Command) {
	c.Args = asListed(c)
	e := entryOf(c.Name())
	c.Args = spellOut(e.longFlags, c.Args)
	if namesLifeline(c.Args[1:], e.lifelines) {
		c = c.OnLifeline()
	}
	_, isWindowsScript := scriptLanguage(c.Name())
	switch {
	case !shell.Known(c.Name()):
		unseenProgram(c)
	case c.OnAndroid() && androidCommand(c):
	case isWindowsScript:
		runWindowsFile(c)
	case isInitScript(c.Args[0]):
		c.Exec(append([]string{"service", c.Name()}, c.Args[1:]...)...)
	case isOwnFile(c):
		runOwnFile(c, e.judge)
	case e.judge != nil:
		e.judge(c)
	case strings.Contains(c.Args[0], "/"):
		runFile(c)
	default:
		unlisted(c)
	}
	judgeTestsAndSeeds(c)
}

// asListed returns the command's words with its program in lower case, where RM is rm.
func asListed(c *shell.Command) []string {
	dir, name := path.Split(filepath.ToSlash(c.Args[0]))
	lower, isExe := strings.CutSuffix(strings.ToLower(name), ".exe")
	if !effect.FoldsNames && !isExe {
		return c.Args
	}
	if lower != c.Name() && lookup(c.Name()) == nil && lookup(lower) != nil {
		name = strings.ToLower(name)
	}
	return append([]string{dir + name}, c.Args[1:]...)
}

// Lists reports whether the catalog knows a program in full.
func Lists(name string) bool { return lookup(name) != nil }

// IsOpaqueCarrier reports whether a program does whatever the files in its directory say.
func IsOpaqueCarrier(name string) bool { return entryOf(name).carrier }

// Inspects reports whether a carrier only looks at things. If it may start programs from a directory even so, dir is that.
func Inspects(c *shell.Command) (dir string, ok bool) {
	if inspects := entryOf(c.Name()).inspects; inspects != nil {
		return inspects(c)
	}
	return "", false
}

// entryOf returns what is known of a program, in full or in part. For any other, that is the zero entry.
func entryOf(name string) entry {
	if e := lookupIn(name, append(families(), partlyKnown, devices)...); e != nil {
		return *e
	}
	return entry{}
}

func lookup(name string) *entry { return lookupIn(name, families()...) }

func lookupIn(name string, families ...[]entry) *entry {
	for _, family := range families {
		for i := range family {
			if among(name, family[i].names) {
				return &family[i]
			}
		}
	}
	return nil
}

// among reports whether word is in a space-separated list, where an item
// that ends in * matches any suffix.
func among(word, list string) bool {
	if !strings.Contains(list, word) && !strings.Contains(list, "*") { // far quicker than splitting it
		return false
	}
	for item := range strings.FieldsSeq(list) {
		if stem, wild := strings.CutSuffix(item, "*"); word == item || wild && strings.HasPrefix(word, stem) {
			return true
		}
	}
	return false
}

// reads is the entry of a program that changes nothing, whatever its arguments.
func reads(*shell.Command) {}

// opaque is the entry of a program that runs code we can't read.
func opaque(c *shell.Command) { c.Opaque() }
