package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// AnyFurther is the last word of an allow rule that takes any further arguments.
const AnyFurther = "..."

// admits matches an allow rule's words strictly: each in its place.
func (m *matcher) admits(args []string, dir string) bool {
	words := m.Words[1:]
	open := len(words) > 0 && words[len(words)-1] == AnyFurther
	if open {
		words = words[:len(words)-1]
	}
	if len(args) < len(words) || !open && len(args) > len(words) {
		return false
	}
	for i, word := range words {
		if !admitsArgument(word, args[i]) || strings.Contains(word, "*") && !m.admitsPath(args[i], dir) {
			return false
		}
	}
	return !slices.ContainsFunc(args[len(words):], func(arg string) bool { return !m.admitsPath(arg, dir) })
}

// admitsArgument keeps a wildcard from bringing in an option, or a way out of the folder that the word names.
func admitsArgument(word, arg string) bool {
	return fitsWildcard(word, arg) && isOption(arg) == isOption(word) && climbs(arg) <= climbs(word)
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// climbs counts the .. elements in arg, also where a path starts after --option= or host:.
func climbs(arg string) (n int) {
	if len(arg) > 2 && isOption(arg) && strings.HasPrefix(arg[2:], "..") { // as in -C..
		arg = arg[2:]
	}
	for element := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(`/\=:,@`, r) }) {
		if element == ".." {
			n++
		}
	}
	return n
}

// admitsPath checks an argument that the rule leaves open against the rule's paths.
func (m *matcher) admitsPath(arg, dir string) bool {
	if len(m.paths) == 0 {
		return true
	}
	if isOption(arg) || climbs(arg) > 0 || dir == "" && !isRooted(arg) {
		return false
	}
	if !isRooted(arg) {
		arg = filepath.Join(dir, arg)
	}
	file := pathElements(arg)
	return slices.ContainsFunc(m.paths, func(p pathPattern) bool { return p.contains(file) })
}

// admitsDir leaves out the folders below the rule's: they have other files for a carrier to obey.
func (m *matcher) admitsDir(dir []string) bool {
	return len(m.cwd) == 0 || slices.ContainsFunc(m.cwd, func(p pathPattern) bool { return p.names(dir) })
}
