package shell

import (
	"maps"
	"slices"
)

// input is what the line as a whole is fed.
func (a *analysis) input() string {
	if a.Stdin == nil {
		return ""
	}
	if text, known := a.Stdin(); known {
		return disarm(text)
	}
	return a.holes.unseen("the standard input")
}

// Exported returns the names of the variables that the line itself has put in
// the command's environment, or taken out of it.
func (c *Command) Exported() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.state.vars)), func(name string) bool { return !c.state.vars[name].Exported })
}
