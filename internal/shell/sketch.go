package shell

import (
	"regexp"
	"strings"
	"sync"
)

// A sketch is what a program's unknown output plainly may say. It is used only
// if that output is run as code, and only adds to what an unknown program does.
type sketch struct {
	lines string // text that may come through as it is
	code  string // the program's arguments, whose quoted strings it may print
}

var sketchSyntax = sync.OnceValue(func() (s struct{ quoted, blank *regexp.Regexp }) {
	s.quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	s.blank = regexp.MustCompile(`%[sd]|\\\([^)]*\)|[$#]?\{[^}]*\}|\$[\d_]| $`)
	return s
})

// Derived returns a hole for what the command makes of input. It is a
// download or a credential if input is.
func (c *Command) Derived(input string) string {
	return c.sketched(input, sketch{lines: input, code: strings.Join(c.Args[1:], " ")})
}

// Resembling is Derived for output that is likely to read as lines do.
func (c *Command) Resembling(input, lines string) string {
	return c.sketched(input, sketch{lines: lines})
}

func (c *Command) sketched(input string, s sketch) string {
	if source, ok := c.a.holes.taint(input); ok {
		return c.a.holes.add(source)
	}
	return c.a.holes.add(hole{text: "$(" + c.Show(c.Name()) + " …)", sketch: s})
}

// followSketch follows what a command may be when all of it is another's output.
func (c *Command) followSketch() {
	h, ok := c.a.holes.find(c.Args[0], Unseen)
	if !ok || len(c.Args) > 1 || h.sketch == (sketch{}) || c.Args[0] != c.a.holes.add(h) {
		return
	}
	c.Script(h.sketch.lines)
	syntax, unescape := sketchSyntax(), strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\'`, `'`)
	for _, quoted := range syntax.quoted.FindAllString(h.sketch.code, -1) {
		text := syntax.blank.ReplaceAllStringFunc(quoted[1:len(quoted)-1], func(blank string) string {
			if blank == " " { // something is joined on
				return " " + c.a.holes.unseen("…")
			}
			return c.a.holes.unseen("…")
		})
		c.Script(unescape.Replace(text))
	}
}
