package shell

import (
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A program's entry may print more lines than the program would, and in another
// order. That is sound for whatever takes them all. The functions here keep it
// so for what takes one of them, or would act differently on none.

// Some returns text, and says that the command prints only some of its lines, perhaps none.
func (c *Command) Some(text string) string {
	c.a.guesses++
	return text
}

// AnyOf returns one word that stands for any of paths.
func (c *Command) AnyOf(paths []string) string {
	a := c.a
	dir, _ := path.Split(paths[0])
	for _, each := range paths {
		for !strings.HasPrefix(each, dir) {
			dir, _ = path.Split(strings.TrimSuffix(dir, "/"))
		}
	}
	escapes := func(each string) bool {
		rest := each[len(dir):]
		return path.IsAbs(rest) || strings.Contains(rest, "..") || !a.holes.onlyNames(rest)
	}
	if dir == "/" || slices.ContainsFunc(paths, escapes) {
		return a.holes.derived(strings.Join(paths, ""), "…")
	}
	var detours []string
	for _, each := range paths {
		if a.spend(1) && !effect.Inside(c.Resolve(each), c.Resolve(dir+".")) {
			detours = append(detours, each[len(dir):])
		}
	}
	return dir + a.holes.add(hole{origin: Names, text: "…", detours: strings.Join(detours, "\x00")})
}

// followDetours records an effect where a symlink may lead the names in word out of their folder.
func (c *Command) followDetours(kind effect.Kind, word string) {
	names, ok := c.a.holes.find(word, Names)
	if !ok {
		return
	}
	dir, rest, _ := strings.Cut(word, c.a.holes.add(names))
	for detour := range strings.SplitSeq(names.detours, "\x00") {
		if detour != "" {
			c.Do(kind, dir+detour+rest)
		}
	}
	if names.only.Git != 0 && strings.HasPrefix(rest, "/") && kind.Destroys() { // it goes through the name, which may be a link
		for _, link := range c.LinksBelow(dir + ".") {
			if c.IsDir(link) {
				c.Do(kind, link+"/")
			}
		}
	}
	// Git lists links too. Which of them it would list is not known, so this is only a precaution.
	if names.only.Git != 0 && rest == "" && (writes(kind) || kind == effect.Alter) {
		for _, link := range c.LinksBelow(dir + ".") {
			// Editing every tracked file is common, and must not cost a copy of each linked folder.
			if kind == effect.Alter || names.only.Git&effect.Tracked == 0 || !c.IsDir(link) {
				c.Do(effect.Create, link)
			}
		}
	}
}

// onlyNames reports whether each hole in s, if it has any, is one for names.
func (h *holes) onlyNames(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return isHole(r) && h.get(r).origin != Names })
}

// take reads output into a value, and reports whether it may have lines too many.
func (a *analysis) take(output Stream) (text string, guessed bool) {
	before := a.guesses
	text = output()
	if !a.holes.onlyNames(text) { // a hole already stands for anything, or nothing
		a.guesses = before
	}
	if lines := strings.TrimRight(text, "\n"); strings.Contains(lines, "\n") {
		a.lists[lines] = a.guesses > before
	}
	return text, a.guesses > before
}

// taken returns the output of a substitution. With whole set it is to stay one word.
func (x *expansion) taken(output Stream, whole bool) string {
	text, guessed := x.take(output)
	if !guessed {
		return text
	}
	isProse := func(line string) bool { return strings.Contains(line, " ") && Known(line) }
	switch lines := strings.Split(strings.TrimRight(text, "\n"), "\n"); {
	case x.frame.noMatches:
		return ""
	case whole && len(lines) > 1 && (!slices.ContainsFunc(lines, isProse) || x.spend(len(lines)>>3) && slices.ContainsFunc(lines, x.command().Exists)):
		return x.command().AnyOf(lines)
	}
	return text
}

// picked returns an array from which a word picks by position.
func (x *expansion) picked(items []string) []string {
	guessed, printed := x.lists[strings.Join(items, "\n")]
	if guessed {
		x.guesses++
	}
	switch {
	case !printed:
		return items
	case guessed && x.frame.noMatches:
		return nil
	}
	return slices.Repeat([]string{x.command().AnyOf(items)}, len(items))
}
