package makefile

import (
	"cmp"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// expand replaces the references in text.
func (f *File) expand(text string) string {
	if f.depth > maxDepth || !f.afford(len(text)+16) {
		return f.c.Hole(shell.Unseen, "$(…)")
	}
	f.depth++
	defer func() { f.depth-- }()
	var b strings.Builder
	for {
		before, after, _ := strings.Cut(text, "$")
		if b.WriteString(before); after == "" {
			return b.String()
		}
		switch after[0] {
		case '$':
			b.WriteByte('$')
			text = after[1:]
		case '(', '{':
			end := indexOutside(after[1:], ")}")
			if end < 0 {
				return b.String()
			}
			b.WriteString(f.reference(after[1 : 1+end]))
			text = after[end+2:]
		default:
			b.WriteString(f.value(after[:1]))
			text = after[1:]
		}
	}
}

// indexOutside finds the first of some bytes that is outside all brackets.
func indexOutside(s, bytes string) int {
	depth := 0
	for i := range len(s) {
		switch b := s[i]; {
		case depth == 0 && strings.IndexByte(bytes, b) >= 0:
			return i
		case b == '(' || b == '{':
			depth++
		case depth > 0 && (b == ')' || b == '}'):
			depth--
		}
	}
	return -1
}

func splitArguments(s string) (arguments []string) {
	for {
		i := indexOutside(s, ",")
		if i < 0 {
			return append(arguments, s)
		}
		arguments, s = append(arguments, s[:i]), s[i+1:]
	}
}

func (f *File) value(name string) string {
	v, defined := f.vars[name]
	switch {
	case defined && v.simple && f.afford(len(v.text)):
		return v.text
	case defined:
		return f.expand(v.text)
	case f.testing:
		return f.c.Getenv(name)
	}
	return cmp.Or(f.c.Getenv(name), f.c.Hole(shell.Unseen, "$("+name+")"))
}

// reference works out what is between the brackets of $(...).
func (f *File) reference(inner string) string {
	i := indexOutside(inner, ": \t")
	switch {
	case i < 0:
		return f.value(f.expand(inner))
	case inner[i] != ':':
		return f.function(inner[:i], strings.TrimSpace(inner[i:]))
	}
	from, to, _ := strings.Cut(f.expand(inner[i+1:]), "=")
	if !strings.Contains(from, "%") {
		from, to = "%"+from, "%"+to
	}
	return f.substitute(from, to, f.value(f.expand(inner[:i])))
}

func (f *File) function(name, text string) string {
	if name == "shell" {
		return f.shell(f.expand(text))
	}
	args := splitArguments(text)
	for i, arg := range args {
		if name != "foreach" || i < 2 {
			args[i] = f.expand(arg)
		}
	}
	switch {
	case name == "info" || name == "warning" || name == "error":
		return ""
	case name == "wildcard" && !f.testing, name == "strip", name == "sort", name == "abspath", name == "realpath":
		return args[0] // a wildcard is left for the shell to match
	case name == "patsubst" && len(args) == 3:
		return f.substitute(strings.TrimSpace(args[0]), strings.TrimSpace(args[1]), args[2])
	case name == "addprefix" && len(args) == 2:
		return f.substitute("%", args[0]+"%", args[1])
	case name == "addsuffix" && len(args) == 2:
		return f.substitute("%", "%"+args[0], args[1])
	case name == "call":
		for i, arg := range args {
			f.vars[strconv.Itoa(i)] = variable{text: arg, simple: true}
		}
		return f.value(strings.TrimSpace(args[0]))
	}
	return f.guess(name+" "+text, strings.Join(args, " "))
}

func (f *File) shell(line string) string {
	output := f.c.Capture(func(c *shell.Command) { c.Script(line) })()
	if _, fresh := f.c.From(output, shell.Fresh); fresh || shell.Known(output) {
		return strings.Join(strings.Fields(output), " ")
	}
	return f.guess("shell "+line, line)
}

// guess returns a hole for a function that we don't evaluate. Such lists are
// nearly always of the project's own files, unless the arguments show otherwise.
func (f *File) guess(call, arguments string) string {
	for word := range strings.FieldsSeq(arguments) {
		word = strings.TrimLeft(word, `"'`)
		absolute := strings.HasPrefix(word, "/") && word != "/dev/null" && !effect.Inside(word, f.c.Dir())
		if absolute || strings.HasPrefix(word, "~") || strings.Contains(word, "HOME") || strings.Contains("/"+word+"/", "/../") {
			return f.c.Hole(shell.Unseen, "$("+call+")")
		}
	}
	return f.c.Names(effect.Filter{})
}

func (f *File) substitute(from, to, text string) string {
	words := strings.Fields(text)
	if !f.afford(len(words) * len(to)) {
		return f.c.Hole(shell.Unseen, "$(…)")
	}
	for i, word := range words {
		if stem, ok := match(from, word); ok {
			words[i] = strings.Replace(to, "%", stem, 1)
		}
	}
	return strings.Join(words, " ")
}

// match returns what the % of a pattern stands for in word.
func match(pattern, word string) (stem string, ok bool) {
	prefix, suffix, wild := strings.Cut(pattern, "%")
	if !wild {
		return "", pattern == word
	}
	if stem, ok = strings.CutPrefix(word, prefix); !ok {
		return "", false
	}
	return strings.CutSuffix(stem, suffix)
}
