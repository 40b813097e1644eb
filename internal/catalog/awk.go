package catalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"backstay/internal/shell"
)

// awkSyntax recognises the few constructs by which awk reaches beyond its
// output. All but literal are matched against code whose strings are masked.
var awkSyntax = sync.OnceValue(func() (s struct{ literal, redirect, system, picker, printed, term *regexp.Regexp }) {
	s.literal = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|(?:^|[~(,!&|{};\n])\s*/(?:[^/\\\n]|\\.)+/`)
	s.redirect = regexp.MustCompile(`\bprintf?\b(?:[^;{}()\n>|]|\((?:[^()]|\([^()]*\))*\))*(>>|>|\|&?)\s*("_*"\s*(?:[;}\n]|$))?`)
	s.system = regexp.MustCompile(`\bsystem\s*\(\s*("_*"\s*\))?|\|&?\s*getline|@load`)
	s.picker = regexp.MustCompile(`^[^{}]*\{\s*print\s*(?:\$(?:\d+|NF))?\s*;?\s*\}\s*$`)
	s.printed = regexp.MustCompile(`\b(?:printf?|system)\b((?:"(?:[^"\\\n]|\\.)*"|[^";{}|>\n])*)`)
	s.term = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|,|[^\s",()]+`)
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
	input := readerInput(c, files)
	picked, other := pickedNames(c, input), func() string {
		return c.Resembling(input(), awkSketch(c, code, input(), a.has("-F --field-separator")))
	}
	if strings.ContainsAny(code, ">|@") || strings.Contains(code, "system") {
		awkEffects(c, code, other)
	}
	c.Print(func() string {
		if !strings.Contains(code, "{") && shell.Known(code) { // it only chooses lines
			return c.Some(input())
		}
		if awkSyntax().picker.MatchString(code) {
			return picked()
		}
		return other()
	})
}

// awkSketch returns roughly what code prints, or hands to system, for each line of input.
func awkSketch(c *shell.Command, code, input string, ownSeparator bool) string {
	records := linesOf(input)
	if len(records) == 0 || len(records) > manyNames || ownSeparator {
		records = []string{c.Hole(shell.Unseen, "…")}
	}
	var lines []string
	for _, statement := range awkSyntax().printed.FindAllStringSubmatch(code, -1) {
		terms := awkSyntax().term.FindAllString(statement[1], -1)
		for _, record := range records {
			if !c.Spend(1 + len(terms)*len(record)>>8) {
				return ""
			}
			lines = append(lines, awkLine(c, terms, record))
		}
	}
	return asLines(lines)
}

// awkLine joins the terms of one statement. After a comma, a term fills a %s if there is one.
func awkLine(c *shell.Command, terms []string, record string) (line string) {
	if len(terms) == 0 {
		return record
	}
	for i, term := range terms {
		switch value := awkValue(c, term, record); {
		case term == ",":
		case i == 0 || terms[i-1] != ",":
			line += value
		case strings.Contains(line, "%s"):
			line = strings.Replace(line, "%s", value, 1)
		default:
			line += " " + value
		}
	}
	return line
}

func awkValue(c *shell.Command, term, record string) string {
	if text, err := strconv.Unquote(term); err == nil {
		return text
	}
	fields := strings.Fields(record)
	n, err := strconv.Atoi(strings.Replace(term, "$NF", "$"+strconv.Itoa(len(fields)), 1)[1:])
	switch {
	case term[0] != '$' || err != nil || n < 0 || n > len(fields):
		return c.Hole(shell.Unseen, term)
	case n == 0:
		return record
	}
	return fields[n-1]
}

func awkEffects(c *shell.Command, code string, output shell.Stream) {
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
			c.Write(quoted(at[4], at[5]), output)
		case operator == ">>":
			c.Append(quoted(at[4], at[5]), output)
		default:
			c.WithStdin(output).Script(quoted(at[4], at[5]))
		}
	}
	for _, at := range syntax.system.FindAllStringSubmatchIndex(masked, -1) {
		if at[2] < 0 {
			c.Opaque()
			if strings.HasPrefix(masked[at[0]:], "system") {
				c.Script(output())
			}
		} else {
			c.Script(quoted(at[2], at[3]))
		}
	}
}
