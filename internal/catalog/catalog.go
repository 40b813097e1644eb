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

// A program is an entry in the catalog.
type program struct {
	// names are separated by spaces. One that ends in * matches any suffix.
	names string
	judge func(*shell.Command)
}

// families returns the tables, commonest first. They hold only constants, so
// they cost nothing at start-up.
func families() [][]program {
	return [][]program{
		readers, fileTools, gitTools, wrappers, carriers, interpreters, devTools,
		databases, migrators, containers, clusters, infrastructure, clouds, forges, network, machine, windowsShells, backstay,
	}
}

// Judge records the effects of one command.
func Judge(c *shell.Command) {
	c.Args = asListed(c)
	c.Args = spellOut(c.Name(), c.Args)
	_, isWindowsScript := scriptLanguage(c.Name())
	judge := lookup(c.Name())
	if judge == nil {
		judge = lookupIn(c.Name(), partlyKnown)
	}
	switch {
	case !shell.Known(c.Name()):
		unseenProgram(c)
	case isWindowsScript:
		runWindowsFile(c)
	case isInitScript(c.Args[0]):
		c.Exec(append([]string{"service", c.Name()}, c.Args[1:]...)...)
	case isOwnFile(c):
		runOwnFile(c, judge)
	case judge != nil:
		judge(c)
	case strings.Contains(c.Args[0], "/"):
		runFile(c)
	default:
		unlisted(c)
	}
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

func lookup(name string) func(*shell.Command) { return lookupIn(name, families()...) }

func lookupIn(name string, families ...[]program) func(*shell.Command) {
	for _, family := range families {
		for _, p := range family {
			if among(name, p.names) {
				return p.judge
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
