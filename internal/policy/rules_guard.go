package policy

import (
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A likelihood says whether a pattern fits. Of two, min is "and", and max is "or".
type likelihood uint8

const (
	fitsNot likelihood = iota
	fitsPerhaps
	fitsSurely
)

func surelyIf(ok bool) likelihood {
	if ok {
		return fitsSurely
	}
	return fitsNot
}

func perhapsIf(ok bool) likelihood { return min(surelyIf(ok), fitsPerhaps) }

// A suspect is one command, taken apart once for all the deny and hold rules.
type suspect struct {
	effect.Invocation
	program  string
	dir      []string
	args     argumentBag
	holes    bool
	mentions []mention
	reaches  []reach
}

// suspects pairs commands with their file effects. An effect that no program has, such as a bare redirection's, stands alone.
func suspects(commands []effect.Invocation, findings []effect.Finding) (all []*suspect) {
	reaches := map[string][]reach{}
	for _, f := range findings {
		if f.Kind.OnFiles() {
			reaches[f.Command] = append(reaches[f.Command], reach{f.Effect, pathElements(f.Target.Path)})
		}
	}
	paired := map[string]bool{}
	for _, command := range commands {
		if len(command.Argv) > 0 {
			all, paired[command.Command] = append(all, newSuspect(command, reaches[command.Command])), true
		}
	}
	for _, f := range findings {
		if f.Kind.OnFiles() && !paired[f.Command] {
			all, paired[f.Command] = append(all, &suspect{Invocation: effect.Invocation{Command: f.Command}, reaches: reaches[f.Command]}), true
		}
	}
	return all
}

func newSuspect(command effect.Invocation, reaches []reach) *suspect {
	s := &suspect{Invocation: command, program: ProgramName(command.Argv[0]), dir: pathElements(command.Dir), args: bagOf(command.Argv[1:]), reaches: reaches}
	s.holes = hasHole(s.program) || slices.ContainsFunc(command.Argv[1:], hasHole)
	for i, arg := range command.Argv {
		if !hasHole(arg) && (i > 0 || arg != lastElement(arg)) {
			s.mentions = append(s.mentions, mentions(arg, command.Dir)...)
		}
	}
	return s
}

// catches matches a deny or hold rule generously.
func (m *matcher) catches(s *suspect) likelihood {
	fit := m.catchesWords(s)
	if fit != fitsNot {
		fit = min(fit, m.catchesDir(s), m.catchesPaths(s))
	}
	return fit
}

func (m *matcher) catchesWords(s *suspect) likelihood {
	switch {
	case len(m.Words) == 0:
		return fitsSurely
	case hasHole(s.program):
		return fitsPerhaps
	case s.program == "" || !fitsWildcard(m.program, s.program):
		return fitsNot
	}
	for _, word := range m.Words[1:] {
		if word != AnyFurther && !s.args.has(word) {
			return perhapsIf(s.holes)
		}
	}
	return fitsSurely
}

func (m *matcher) catchesDir(s *suspect) likelihood {
	if len(m.cwd) == 0 || slices.ContainsFunc(m.cwd, func(p pathPattern) bool { return p.contains(s.dir) }) {
		return fitsSurely
	}
	return perhapsIf(s.dir == nil)
}

func (m *matcher) catchesPaths(s *suspect) likelihood {
	if len(m.paths) == 0 {
		return fitsSurely
	}
	fit := perhapsIf(s.holes && !opensNoFile(s.program))
	for _, p := range m.paths {
		for _, r := range s.reaches {
			fit = max(fit, p.reachedBy(r))
		}
		for _, mention := range s.mentions {
			fit = max(fit, p.mentionedBy(mention))
		}
	}
	return fit
}

// opensNoFile spares the commands that scripts most often hand a variable.
func opensNoFile(program string) bool {
	return program == "echo" || program == "printf" || program == "test" || program == "["
}

// An argumentBag is a command's arguments and the parts into which its options split, sorted.
type argumentBag []string

func bagOf(args []string) (bag argumentBag) {
	for _, arg := range args {
		if hasHole(arg) {
			continue
		}
		bag = append(bag, arg)
		if name, value, ok := strings.Cut(arg, "="); ok && isOption(arg) {
			bag = append(bag, name, value)
		}
		if letters := shortOptions(arg); letters != "" {
			for _, letter := range letters {
				bag = append(bag, "-"+string(letter))
			}
			if len(arg) > 2 {
				bag = append(bag, arg[2:]) // the value in -nprod
			}
		}
	}
	slices.Sort(bag)
	return slices.Compact(bag)
}

// shortOptions returns the letters after a single dash. Only the program knows which of them are options.
func shortOptions(arg string) string {
	rest, ok := strings.CutPrefix(arg, "-")
	if !ok {
		return ""
	}
	return rest[:len(rest)-len(strings.TrimLeftFunc(rest, isASCIILetter))]
}

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// has reports whether a rule's word is in the bag, whole or in its parts.
func (b argumentBag) has(word string) bool {
	if b.hasWhole(word) {
		return true
	}
	if name, value, ok := strings.Cut(word, "="); ok && isOption(word) {
		return b.hasWhole(name) && b.hasWhole(value)
	}
	letters := shortOptions(word)
	for i, letter := range letters {
		// A letter that comes twice marks a long option with one dash, such as find's -delete.
		if !b.hasWhole("-"+string(letter)) || strings.ContainsRune(letters[:i], letter) {
			return false
		}
	}
	return letters != "" && letters == word[1:]
}

func (b argumentBag) hasWhole(word string) bool {
	prefix, _, wild := strings.Cut(word, "*")
	i, found := slices.BinarySearch(b, prefix)
	if !wild {
		return found
	}
	for ; i < len(b) && strings.HasPrefix(b[i], prefix); i++ {
		if fitsWildcard(word, b[i]) {
			return true
		}
	}
	return false
}
