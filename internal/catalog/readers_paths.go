package catalog

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// manyNames is the most paths that are followed one by one. More are summed
// up as a folder and a hole.
const manyNames = 300

// asLines is what a program prints for items, one to a line.
func asLines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

// linesOf splits text at NULs if it has any, and otherwise at newlines.
func linesOf(text string) []string {
	separator := '\n'
	if strings.Contains(text, "\x00") {
		separator = 0
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator })
}

// namesBelow stands for any of the paths below dir that pass a filter.
func namesBelow(c *shell.Command, dir string, only effect.Filter) string {
	return strings.TrimSuffix(dir, "/") + "/" + c.Names(only)
}

func isSymlink(c *shell.Command, word string) bool { return c.Readlink(word) != "" }

func listsFolder(c *shell.Command) {
	c.Print(func() string {
		a := parse(c.Args[1:], "-I --ignore --hide -w --width")
		if a.has("-l -g -o -n -s -i -R --recursive") {
			return c.Hole(shell.Token, "…") + " " + c.Names(effect.Filter{}) + "\n"
		}
		if len(a.operands) == 0 {
			a.operands = []string{"."}
		}
		var names []string
		for _, word := range a.operands {
			if a.has("-d --directory") || !c.IsDir(word) {
				names = append(names, word)
			} else {
				names = append(names, namesInFolder(c, word, a.has("-a -A --all --almost-all"))...)
			}
		}
		if slices.ContainsFunc(a.operands, func(word string) bool { return shell.Known(word) && !c.Exists(word) }) {
			return c.Some(asLines(names))
		}
		return asLines(names)
	})
}

func namesInFolder(c *shell.Command, dir string, hidden bool) (names []string) {
	entries, err := c.ReadDir(dir)
	if err != nil || len(entries) > manyNames {
		return []string{c.Names(effect.Filter{})}
	}
	for _, entry := range entries {
		if hidden || entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

func splitsPath(c *shell.Command) {
	c.Print(func() string {
		a := parse(c.Args[1:], "-s --suffix")
		words, suffix := a.operands, a.value("-s --suffix")
		if c.Name() == "basename" && len(words) == 2 && !a.has("-a --multiple -s --suffix") {
			words, suffix = words[:1], words[1]
		}
		parts := make([]string, len(words))
		for i, word := range words {
			dir, name := path.Split(cmp.Or(strings.TrimRight(word, "/"), word))
			_, names := c.From(name, shell.Names)
			_, unseen := c.From(name, shell.Unseen)
			switch {
			case unseen: // it may have slashes of its own
				parts[i] = c.Derived(word)
			case c.Name() == "basename":
				parts[i] = strings.TrimSuffix(name, suffix)
			case names:
				parts[i] = dir + c.Names(effect.Filter{})
			default:
				parts[i] = cmp.Or(strings.TrimRight(dir, "/"), dir, ".")
			}
		}
		return asLines(parts)
	})
}

func findsProgram(c *shell.Command) {
	c.Print(func() string { return c.Installed(c.Args[len(c.Args)-1]) + "\n" })
}

func resolvesPath(c *shell.Command) {
	c.Print(func() string {
		a := parse(c.Args[1:], "--relative-to --relative-base")
		if strings.HasSuffix(c.Name(), "readlink") && !a.has("-f -e -m --canonicalize*") || a.has("--relative-*") {
			return c.Derived("")
		}
		paths := make([]string, len(a.operands))
		for i, word := range a.operands {
			paths[i] = c.Resolve(word)
		}
		return asLines(paths)
	})
}

func makesTemp(c *shell.Command) {
	a := parse(c.Args[1:], "-p --suffix")
	dir := cmp.Or(a.value("-p --tmpdir"), c.Getenv("TMPDIR"), "/tmp")
	if template := a.operand(0); template != "" && !a.has("-p --tmpdir -t") {
		dir = path.Dir(template)
	}
	c.Succeeds()
	c.Print(shell.Text(c.Temp(dir, a.has("-d --directory")) + "\n"))
}

// countsUp spells out a short run of numbers, since they often end up in file names.
func countsUp(c *shell.Command) {
	c.Print(func() string {
		const short = 20
		bounds := slices.Concat([]string{"1"}, c.Args[1:])
		first, err1 := strconv.Atoi(bounds[max(len(bounds)-2, 0)])
		last, err2 := strconv.Atoi(bounds[len(bounds)-1])
		if err1 != nil || err2 != nil || len(bounds) > 3 || first < 0 || last-first >= short {
			return c.Hole(shell.Number, "$("+c.String()+")") + "\n"
		}
		var numbers []string
		for i := range max(last, -1) - first + 1 {
			numbers = append(numbers, strconv.Itoa(first+i))
		}
		return asLines(numbers)
	})
}
