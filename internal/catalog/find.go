package catalog

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// maxFindEntries bounds the walk that learns what a search really matches.
const maxFindEntries = 20_000

// A fileSearch is a run of find or fd.
type fileSearch struct {
	c            *shell.Command
	roots        []string
	followsRoots bool
	*findParser
	expr *findExpr

	walked bool
	// complete is set if the walk listed every match.
	complete bool
	guessed  bool
	visited  int
	matches  map[*findExpr][]string
}

func find(c *shell.Command) {
	argv := c.Args[1:]
	links := "-P"
	for len(argv) > 0 && among(argv[0], "-H -L -P -E -X -d -s -x -O* --") {
		if among(argv[0], "-H -L -P") {
			links = argv[0]
		}
		argv = argv[1:]
	}
	at := slices.IndexFunc(argv, func(arg string) bool { return among(arg, "-* ( !") })
	if at < 0 {
		at = len(argv)
	}
	roots := argv[:at]
	if i := slices.Index(argv, "-files0-from"); i >= 0 && i+1 < len(argv) {
		roots = linesOf(c.Content(argv[i+1])())
	}
	searchFiles(c, roots, argv[at:], links)
}

// searchFiles follows the symlinks that the option in links does: -L all, -H the roots, and -P none.
func searchFiles(c *shell.Command, roots, expression []string, links string) {
	if len(roots) == 0 {
		roots = []string{"."}
	}
	s := &fileSearch{c: c, roots: roots, followsRoots: links == "-H", findParser: &findParser{rest: expression, maxDepth: -1, follows: links == "-L"}}
	s.expr = s.parse()
	c.Print(shell.Text(""))
	for _, action := range s.actions {
		s.act(action)
	}
}

func (s *fileSearch) act(action *findExpr) {
	c, matches := s.c, func() []string { return s.reached(action) }
	switch action.op {
	case "-print":
		c.Print(func() string { return s.printed(asLines(matches())) })
	case "-print0":
		c.Print(func() string { return strings.Join(append(matches(), ""), "\x00") })
	case "-printf", "-ls":
		c.Print(func() string { return c.Derived("") })
	case "-fprint", "-fprint0", "-fprintf", "-fls":
		c.Write(action.arg(), shell.Text(c.Derived("")))
	case "-delete":
		s.delete(matches())
	default:
		s.execute(action, matches)
	}
}

// printed returns what the search prints, which is only some of text if it has a test that we don't model.
func (s *fileSearch) printed(text string) string {
	if s.guessed {
		return s.c.Some(text)
	}
	return text
}

// delete removes a folder only when all that is in it goes too.
func (s *fileSearch) delete(matches []string) {
	gone := map[string]bool{}
	for _, match := range slices.Backward(matches) {
		entries, _ := s.c.ReadDir(match) // a file has none
		stays := func(entry fs.DirEntry) bool { return !gone[findJoin(match, entry.Name())] }
		if gone[match] = isSymlink(s.c, match) || !slices.ContainsFunc(entries, stays); gone[match] {
			s.c.Do(effect.Delete, match)
		}
	}
}

func (s *fileSearch) execute(action *findExpr, matches func() []string) {
	if argv := action.args; onlyLooks(argv) {
		printLooks(s.c, argv, matches, func(c *shell.Command, items []string) { execEach(c, argv, items, action.fill) })
		return
	}
	met := matches()
	s.run(action, itemsOrFresh(s.c, met))
	// What the command makes, the search can meet: in a folder that it has yet to enter, or under a later root.
	for range s.roots {
		if !s.complete {
			return
		}
		s.walked, s.visited = false, 0
		fresh := slices.DeleteFunc(slices.Clone(matches()), func(path string) bool { return slices.Contains(met, path) })
		if len(fresh) == 0 || !s.complete {
			return
		}
		s.run(action, fresh)
		met = slices.Concat(met, fresh)
	}
}

func (s *fileSearch) run(action *findExpr, items []string) {
	argv, together := action.args, action.together
	switch at := slices.Index(argv, "{}"); {
	case strings.HasSuffix(action.op, "dir"):
		for _, item := range items {
			dir, name := path.Split(item)
			execEach(s.c.In(cmp.Or(dir, ".")), argv, []string{"./" + name}, action.fill)
		}
	case together && at >= 0:
		s.c.Exec(slices.Concat(argv[:at], items, argv[at+1:])...)
	default:
		execEach(s.c, argv, items, action.fill)
	}
}

// reached returns the paths on which an action may run.
func (s *fileSearch) reached(action *findExpr) []string {
	if !s.walked {
		s.walked, s.complete, s.matches = true, true, map[*findExpr][]string{}
		for _, root := range s.roots {
			s.searchRoot(root)
		}
	}
	return s.matches[action]
}

func (s *fileSearch) searchRoot(root string) {
	info := s.c.Lstat(root)
	if s.follows || s.followsRoots {
		info = s.c.Stat(root)
	}
	found := map[*findExpr][]string{}
	complete := s.c.Local() && shell.Known(s.c.Resolve(root)) && !s.c.Exists(root)
	if info != nil {
		complete = s.walk(root, fs.FileInfoToDirEntry(info), 0, found)
	}
	for _, action := range s.actions {
		if !complete || len(found[action]) > manyNames {
			found[action], s.complete = s.summary(root, action, info == nil), false
		}
		s.matches[action] = append(s.matches[action], found[action]...)
	}
}

// walk reports whether it saw everything at and below name.
func (s *fileSearch) walk(name string, entry fs.DirEntry, depth int, found map[*findExpr][]string) bool {
	if s.visited++; s.visited > maxFindEntries {
		return false
	}
	if s.follows && entry.Type()&fs.ModeSymlink != 0 {
		if info := s.c.Stat(name); info != nil {
			entry = fs.FileInfoToDirEntry(info)
		}
	}
	visit := findVisit{
		test: func(e *findExpr) findTruth {
			truth := e.test(s.c, name, entry)
			s.guessed = s.guessed || truth == findMaybe
			return truth
		},
		reach: func(action *findExpr) { found[action] = append(found[action], name) },
	}
	if depth >= s.minDepth {
		visit.eval(s.expr, true)
	}
	if !entry.IsDir() || depth == s.maxDepth || visit.pruned && !s.depthFirst {
		return true
	}
	entries, _ := s.c.ReadDir(name) // find could not list it either
	for _, child := range entries {
		if !s.walk(findJoin(name, child.Name()), child, depth+1, found) {
			return false
		}
	}
	return true
}

func findJoin(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// summary stands for the matches below root without listing them. It is
// narrowed to the expression's name patterns if no other file gets to the action.
func (s *fileSearch) summary(root string, action *findExpr, unseen bool) (words []string) {
	reaches := func(byName func(*findExpr) findTruth) (reached bool) {
		visit := findVisit{reach: func(e *findExpr) { reached = reached || e == action }, test: func(e *findExpr) findTruth {
			if slices.Contains(s.names, e) {
				return byName(e)
			}
			return findMaybe
		}}
		visit.eval(s.expr, true)
		return reached
	}
	if reaches(func(*findExpr) findTruth { return findNo }) {
		if unseen { // it may be a file, or a folder that the line fills first
			return []string{root}
		}
		return []string{namesBelow(s.c, root, effect.Filter{})}
	}
	for _, name := range s.names {
		matching := func(e *findExpr) findTruth {
			if e == name {
				return findYes
			}
			return findMaybe
		}
		if reaches(matching) {
			words = append(words, namesBelow(s.c, root, effect.Filter{Name: name.glob}))
		}
	}
	return words
}

// fd is judged as the find that matches at least as much.
func fd(c *shell.Command) {
	argv, action := c.Args[1:], []string{"-print"}
	if at := slices.IndexFunc(argv, func(arg string) bool { return among(arg, "-x --exec -X --exec-batch") }); at >= 0 {
		command, after := argv[at+1:], []string(nil)
		if end := slices.Index(command, ";"); end >= 0 {
			command, after = command[:end], command[end+1:]
		}
		action = slices.Concat([]string{"-fd-exec"}, withPlaceholder(command), []string{";"})
		argv = slices.Concat(argv[:at], after)
	}
	a := parse(argv, "-e --extension -t --type -d --max-depth --min-depth -E --exclude -S --size -j --threads -c --color -o --owner "+
		"--changed-within --changed-before --base-directory --search-path --max-results --ignore-file")
	expression := []string{"-mindepth", "1"}
	if depth := a.value("-d --max-depth"); depth != "" {
		expression = append(expression, "-maxdepth", depth)
	}
	if !a.has("-H --hidden -u --unrestricted") {
		expression = append(expression, "-name", ".*", "-prune", "-o")
	}
	switch pattern := a.operand(0); {
	case pattern == "" || a.has("-p --full-path"):
	case a.has("-g --glob") && !strings.Contains(pattern, "{"):
		expression = append(expression, "-iname", pattern)
	case !strings.ContainsAny(pattern, `\^$*+?()[]{}|`):
		expression = append(expression, "-iname", "*"+strings.ReplaceAll(pattern, ".", "?")+"*")
	}
	if extensions := a.values("-e --extension"); len(extensions) > 0 {
		expression = append(expression, "(", "-false")
		for _, extension := range extensions {
			expression = append(expression, "-o", "-iname", "*."+strings.TrimPrefix(extension, "."))
		}
		expression = append(expression, ")")
	}
	if types := a.values("-t --type"); len(types) == 1 && among(types[0], "f file d dir directory") {
		expression = append(expression, "-type", types[0][:1])
	}
	roots := append(a.values("--search-path"), a.from(1)...)
	searchFiles(c.In(cmp.Or(a.value("--base-directory"), ".")), roots, append(expression, action...), "-L")
}
