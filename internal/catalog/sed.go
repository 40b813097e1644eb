package catalog

import (
	"slices"
	"strings"

	"backstay/internal/shell"
)

func sed(c *shell.Command) {
	a := grammar{valued: "-e --expression -f --file -l --line-length", attached: "-i -I"}.parse(c.Args[1:])
	inPlace, suffix, files := a.has("-i -I --in-place"), a.value("-i -I --in-place"), a.operands
	// BSD takes the suffix as a word of its own. No script is empty or starts with a dot.
	if first := a.operand(0); inPlace && suffix == "" && len(files) > 1 && (first == "" || first[0] == '.' && !c.Exists(first) && !strings.Contains(first, "/")) {
		suffix, files = first, files[1:]
	}
	source := strings.Join(a.values("-e --expression"), "\n")
	if len(files) > 0 && !a.has("-e --expression -f --file") {
		source, files = files[0], files[1:]
	}
	for _, file := range a.values("-f --file") {
		source += "\n" + c.Content(file)()
	}

	script := readSed(source)
	input := readerInput(c, files)
	output := func() string { return c.Some(input()) }
	switch {
	case len(script.substitutions) == 1 && script.substitutions[0].replacement == `\1`:
		output = func() string { return c.Picked(input()) }
	case script.rewrites:
		output = func() string { return c.Resembling(input(), script.sketch(c, input())) }
	case script.trims:
		output = pickedNames(c, input)
	}
	c.Print(output)
	for _, file := range script.writes {
		c.Write(file, output)
	}
	if script.executes || a.has("-f --file") && !shell.Known(source) {
		c.Opaque()
	}
	if inPlace {
		if a.has("--follow-symlinks") {
			files = slices.Clone(files)
			for i, file := range files {
				if isSymlink(c, file) {
					files[i] = c.Resolve(file)
				}
			}
		}
		editInPlace(c, files, suffix)
	}
}

// sedScript is what a script does besides choosing lines.
type sedScript struct {
	writes   []string
	executes bool
	trims    bool // removes parts of lines
	rewrites bool // prints text of its own

	substitutions []sedSubstitution

	rest string // not read yet
}

type sedSubstitution struct{ pattern, replacement string }

// sketch returns roughly what the script makes of input. Only a substitution
// at an end of the line, or of all of it, is worked out.
func (s sedScript) sketch(c *shell.Command, input string) string {
	lines := linesOf(input)
	if !c.Spend(len(lines) * len(s.substitutions) >> 4) {
		return ""
	}
	var others []string
	for _, sub := range s.substitutions {
		filled := func(match string) string {
			return strings.NewReplacer(`\&`, "&", `\/`, "/", "&", match, `\1`, match, `\2`, match).Replace(sub.replacement)
		}
		var edit func(line string) string
		switch strings.Trim(sub.pattern, `^$\()`) {
		case "":
			edit = func(line string) string { return filled("") + line }
			if sub.pattern == "$" {
				edit = func(line string) string { return line + filled("") }
			}
		case ".*", ".+":
			edit = filled
		default:
			others = append(others, filled(c.Hole(shell.Unseen, "…")))
			continue
		}
		for i, line := range lines {
			if lines[i] = edit(line); !c.Spend(len(lines[i]) >> 8) {
				return ""
			}
		}
	}
	return asLines(append(lines, others...))
}

func readSed(source string) sedScript {
	s := sedScript{rest: source, rewrites: !shell.Known(source)}
	for s.rest != "" {
		switch s.next() {
		case '/':
			s.until('/')
		case '\\':
			s.until(s.next())
		case 's':
			delimiter := s.next()
			sub := sedSubstitution{pattern: s.until(delimiter), replacement: s.until(delimiter)}
			s.substitutions = append(s.substitutions, sub)
			s.rewrites = s.rewrites || sub.replacement != ""
			s.trims = true
			flags := s.rest
			s.rest = strings.TrimLeft(s.rest, "gpiImMe0123456789")
			s.executes = s.executes || strings.Contains(flags[:len(flags)-len(s.rest)], "e")
		case 'y':
			delimiter := s.next()
			s.until(delimiter)
			s.until(delimiter)
			s.rewrites = true
		case 'w', 'W':
			s.writes = append(s.writes, strings.TrimSpace(s.until('\n')))
		case 'e':
			s.until('\n')
			s.executes, s.rewrites = true, true
		case 'a', 'i', 'c', 'r', 'R':
			s.until('\n')
			s.rewrites = true
		case '#':
			s.until('\n')
		case ':', 'b', 't', 'T':
			s.rest = s.rest[strings.IndexAny(s.rest+"\n", ";\n"):]
		}
	}
	return s
}

func (s *sedScript) next() (b byte) {
	if s.rest != "" {
		b, s.rest = s.rest[0], s.rest[1:]
	}
	return b
}

// until reads past the next delimiter that is not escaped, and returns what came before it.
func (s *sedScript) until(delimiter byte) string {
	text := s.rest
	for s.rest != "" {
		switch s.next() {
		case delimiter:
			return text[:len(text)-len(s.rest)-1]
		case '\\':
			s.next()
		}
	}
	return text
}
