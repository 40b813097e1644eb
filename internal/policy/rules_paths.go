package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A pathPattern is the elements of a pattern before its **, and those after it.
type pathPattern struct{ head, tail []string }

func pathPatterns(patterns []string) (parsed []pathPattern) {
	for _, pattern := range patterns {
		p := pathPattern{head: pathElements(pattern)}
		if i := slices.Index(p.head, "**"); i >= 0 {
			p.head, p.tail = p.head[:i], p.head[i+1:]
		}
		parsed = append(parsed, p)
	}
	return parsed
}

// pathElements splits a path. The first element of an absolute one is its volume, which Unix leaves empty.
func pathElements(file string) []string {
	if file == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(path.Clean(effect.NameKey(filepath.ToSlash(file))), "/"), "/")
}

func isRooted(file string) bool { return filepath.IsAbs(file) || strings.HasPrefix(file, "/") }

// fitsElement also takes a pattern at its word, as a folder may be called [id].
func fitsElement(pattern, name string) bool {
	if pattern == name || !strings.ContainsAny(pattern, "*?[") {
		return pattern == name
	}
	ok, _ := path.Match(pattern, name) // a malformed pattern has only its literal meaning
	return ok
}

func startsWith(file, patterns []string) bool {
	return len(file) >= len(patterns) && slices.EqualFunc(patterns, file[:len(patterns)], fitsElement)
}

// names reports whether file itself fits the pattern.
func (p pathPattern) names(file []string) bool {
	between := len(file) - len(p.head) - len(p.tail)
	return (between == 0 || between > 0 && len(p.tail) > 0) && startsWith(file, p.head) && startsWith(file[len(file)-len(p.tail):], p.tail)
}

// contains reports whether file, or a folder above it, fits the pattern.
func (p pathPattern) contains(file []string) bool {
	if !startsWith(file, p.head) {
		return false
	}
	for rest := file[len(p.head):]; len(rest) >= len(p.tail); rest = rest[1:] {
		if startsWith(rest, p.tail) {
			return true
		}
	}
	return false
}

// liesBelow reports whether folder is above all that the pattern could match.
// Any folder might hold what follows a **, so that part is left out.
func (p pathPattern) liesBelow(folder []string) bool {
	return len(folder) > 0 && len(folder) <= len(p.head) && startsWith(folder, p.head[:len(folder)])
}

// mayEndIn reports whether a relative path has the last name that the pattern spells.
func (p pathPattern) mayEndIn(file []string) bool {
	elements := p.tail
	if len(elements) == 0 {
		elements = p.head
	}
	for _, last := range slices.Backward(elements) {
		if last != "*" {
			return slices.ContainsFunc(file, func(name string) bool { return fitsElement(last, name) })
		}
	}
	return false
}

// A mention is a path that an argument spells. It is adrift if it is relative to a directory that we don't know.
type mention struct {
	file   []string
	adrift bool
}

// mentions finds the paths in an argument: all of it, and the parts of -f/path, if=/path, @/path or /from:/to.
func mentions(arg, dir string) (found []mention) {
	parts := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("=:,@", r) })
	if len(parts) != 1 || parts[0] != arg {
		parts = append(parts, arg)
	}
	for _, part := range parts {
		if isOption(part) {
			if len(part) <= 2 || part[1] == '-' {
				continue
			}
			part = part[2:]
		}
		switch {
		case part == "":
		case isRooted(part):
			found = append(found, mention{file: pathElements(part)})
		case dir != "":
			found = append(found, mention{file: pathElements(filepath.Join(dir, part))})
		default:
			found = append(found, mention{file: append([]string{"", effect.Hole}, pathElements(part)...), adrift: true})
		}
	}
	return found
}

func (p pathPattern) mentionedBy(m mention) likelihood {
	if m.adrift && len(p.head) > 1 {
		return perhapsIf(p.mayEndIn(m.file[2:]))
	}
	return surelyIf(p.contains(m.file))
}

// A reach is a file effect, with its target taken apart.
type reach struct {
	effect.Effect
	target []string
}

func (p pathPattern) reachedBy(r reach) likelihood {
	switch {
	case p.contains(r.target):
		return fitsSurely
	case r.Kind == effect.Named || r.Kind == effect.Unknown:
		return fitsNot // or no unknown program could run in a folder above the path
	case r.Target.Extent == effect.Unresolved:
		return perhapsIf(r.target == nil || p.liesBelow(r.target) || startsWith(r.target, p.head))
	case r.Kind == effect.Create, r.Kind == effect.Overwrite && !r.NeedsCover():
		return fitsNot
	case r.Target.Only.Name != "" && len(p.tail) > 0:
		name, last := effect.NameKey(r.Target.Only.Name), p.tail[len(p.tail)-1]
		return perhapsIf((p.liesBelow(r.target) || startsWith(r.target, p.head)) && (fitsElement(name, last) || fitsElement(last, name)))
	case r.Target.Only != effect.Filter{}:
		return perhapsIf(p.liesBelow(r.target))
	}
	return surelyIf(p.liesBelow(r.target))
}
