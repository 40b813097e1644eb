package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"backstay/internal/shell"
)

// awkSyntax recognises the few constructs by which awk reaches beyond its
// output. All but literal are matched against code whose strings are masked.
var awkSyntax = sync.OnceValue(func() (s struct{ literal, redirect, system, picker *regexp.Regexp }) {
	s.literal = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|(?:^|[~(,!&|{};\n])\s*/(?:[^/\\\n]|\\.)+/`)
	s.redirect = regexp.MustCompile(`\bprintf?\b(?:[^;{}()\n>|]|\((?:[^()]|\([^()]*\))*\))*(>>|>|\|&?)\s*("_*"\s*(?:[;}\n]|$))?`)
	s.system = regexp.MustCompile(`\bsystem\s*\(\s*("_*"\s*\))?|\|&?\s*getline|@load`)
	s.picker = regexp.MustCompile(`^[^{}]*\{\s*print\s*(?:\$(?:\d+|NF))?\s*;?\s*\}\s*$`)
	return s
})

func awk(c *shell.Command) {
	a := grammar{valued: "-F --field-separator -v --assign -f --file -e --source -i --include", leading: true}.parse(c.Args[1:])
	code, files := strings.Join(a.values("-e --source"), "\n"), a.operands
	if len(files) > 0 && !a.has("-f --file -e --source") {
		code, files = files[0], files[1:]
	}
	for _, file := range a.values("-f --file") {
		code += "\n" + c.Content(file)()
	}
	files = slices.DeleteFunc(slices.Clone(files), func(word string) bool { return strings.Contains(word, "=") && !c.Exists(word) })

	if strings.HasPrefix(a.value("-i --include"), "inplace") {
		editInPlace(c, files, "")
	}
	if a.has("-f --file") && !shell.Known(code) && !c.RefuseDownload(code) {
		c.Opaque()
	}
	if strings.ContainsAny(code, ">|@") || strings.Contains(code, "system") {
		awkEffects(c, code)
	}
	picked, other := pickedNames(c, readerInput(c, files)), madeFrom(c, files)
	c.Print(func() string {
		if awkSyntax().picker.MatchString(code) {
			return picked()
		}
		return other()
	})
}

func awkEffects(c *shell.Command, code string) {
	syntax := awkSyntax()
	masked := syntax.literal.ReplaceAllStringFunc(code, func(literal string) string {
		open := strings.IndexAny(literal, `"/`) + 1
		return literal[:open] + strings.Repeat("_", len(literal)-open-1) + literal[len(literal)-1:]
	})
	quoted := func(from, to int) string {
		return strings.ReplaceAll(code[from+1:from+strings.LastIndexByte(masked[from:to], '"')], `\"`, `"`)
	}
	for _, at := range syntax.redirect.FindAllStringSubmatchIndex(masked, -1) {
		switch operator := masked[at[2]:at[3]]; {
		case at[4] < 0:
			c.Opaque()
		case operator == ">":
			c.Write(quoted(at[4], at[5]), madeFrom(c, nil))
		case operator == ">>":
			c.Append(quoted(at[4], at[5]), madeFrom(c, nil))
		default:
			c.WithStdin(madeFrom(c, nil)).Script(quoted(at[4], at[5]))
		}
	}
	for _, at := range syntax.system.FindAllStringSubmatchIndex(masked, -1) {
		if at[2] < 0 {
			c.Opaque()
		} else {
			c.Script(quoted(at[2], at[3]))
		}
	}
}
