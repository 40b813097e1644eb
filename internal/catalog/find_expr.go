package catalog

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"backstay/internal/shell"
)

// A findExpr is an operator, a test or an action in find's language.
type findExpr struct {
	op       string
	operands []*findExpr
	args     []string
	glob     string // the pattern of a test on names, as for path.Match
	together bool   // -exec ... +
}

func (e *findExpr) arg() string {
	if len(e.args) == 0 {
		return ""
	}
	return e.args[0]
}

// fill puts a match in the place of an -exec's placeholders.
func (e *findExpr) fill(arg, match string) string {
	if e.op == "-fd-exec" {
		return fillPathParts(arg, match)
	}
	return strings.ReplaceAll(arg, "{}", match)
}

const (
	findActions = "-print -print0 -printf -ls -fprint -fprint0 -fprintf -fls -delete " + findExecs
	findExecs   = "-exec -execdir -ok -okdir -fd-exec"
	findValued  = "-name -iname -path -ipath -wholename -iwholename -lname -ilname -regex -iregex -regextype -type -xtype -size -perm " +
		"-user -group -uid -gid -links -inum -samefile -fstype -newer* -anewer -cnewer -used -atime -ctime -mtime -Btime -amin -cmin -mmin " +
		"-maxdepth -mindepth -printf -fprint -fprint0 -fls -flags -context -files0-from"
)

// findParser reads an expression. It accepts anything, since a wrong one only makes find fail.
type findParser struct {
	rest    []string
	nesting int

	actions, names      []*findExpr
	minDepth, maxDepth  int
	follows, depthFirst bool
}

func (p *findParser) parse() *findExpr {
	expr := p.alternatives()
	for p.accept(", )") {
		expr = &findExpr{op: "-a", operands: []*findExpr{{op: ",", operands: []*findExpr{expr}}, p.alternatives()}}
	}
	if len(p.actions) == 0 {
		p.actions = []*findExpr{{op: "-print"}}
		expr = &findExpr{op: "-a", operands: []*findExpr{expr, p.actions[0]}}
	}
	return expr
}

func (p *findParser) sees(words string) bool { return len(p.rest) > 0 && among(p.rest[0], words) }

func (p *findParser) accept(words string) bool { return p.sees(words) && len(p.take(1)) > 0 }

func (p *findParser) take(n int) (taken []string) {
	n = min(n, len(p.rest))
	taken, p.rest = p.rest[:n], p.rest[n:]
	return taken
}

func (p *findParser) alternatives() *findExpr {
	either := &findExpr{op: "-o"}
	for more := true; more; more = p.accept("-o -or") {
		all := &findExpr{op: "-a"}
		for len(p.rest) > 0 && !p.sees("-o -or , )") {
			if !p.accept("-a -and") {
				all.operands = append(all.operands, p.term())
			}
		}
		either.operands = append(either.operands, all)
	}
	return either
}

func (p *findParser) term() *findExpr {
	p.nesting++
	defer func() { p.nesting-- }()
	switch {
	case len(p.rest) == 0 || p.nesting > shell.MaxDepth:
		return &findExpr{args: p.take(1)}
	case p.accept("! -not"):
		return &findExpr{op: "!", operands: []*findExpr{p.term()}}
	case p.accept("("):
		defer p.accept(")")
		return p.alternatives()
	}
	e := &findExpr{op: p.take(1)[0]}
	switch {
	case among(e.op, findExecs):
		for len(p.rest) > 0 && !e.together && !p.accept(";") {
			e.args = append(e.args, p.take(1)...)
			e.together = e.args[len(e.args)-1] == "{}" && p.accept("+")
		}
	case e.op == "-fprintf":
		e.args = p.take(2)
	case among(e.op, findValued):
		e.args = p.take(1)
	}
	p.note(e)
	return e
}

// note keeps what a term says about the whole search.
func (p *findParser) note(e *findExpr) {
	depth, err := strconv.Atoi(e.arg())
	switch e.op {
	case "-maxdepth":
		if err == nil {
			p.maxDepth = depth
		}
	case "-mindepth":
		p.minDepth = depth
	case "-follow":
		p.follows = true
	case "-depth", "-delete":
		p.depthFirst = true
	case "-name", "-iname":
		if e.glob = findGlob(e); e.glob != "" {
			p.names = append(p.names, e)
		}
	case "-path", "-ipath", "-wholename", "-iwholename":
		e.glob = maskSlashes(findGlob(e))
	}
	if among(e.op, findActions) {
		p.actions = append(p.actions, e)
	}
}

// findGlob returns a test's pattern as Go reads them, or "" if it has no such form.
func findGlob(e *findExpr) string {
	glob, folds := strings.ReplaceAll(e.arg(), "[!", "[^"), strings.HasPrefix(e.op, "-i")
	if _, err := path.Match(glob, ""); err != nil || !shell.Known(glob) || strings.Contains(glob, "[:") || folds && strings.ContainsAny(glob, `[\`) {
		return ""
	}
	if !folds {
		return glob
	}
	var folded strings.Builder
	for _, r := range glob {
		if unicode.IsLetter(r) {
			folded.WriteString(string([]rune{'[', unicode.ToLower(r), unicode.ToUpper(r), ']'}))
		} else {
			folded.WriteRune(r)
		}
	}
	return folded.String()
}

// maskSlashes lets a * match across folders, as it does in -path.
func maskSlashes(s string) string { return strings.ReplaceAll(s, "/", "\x00") }

// findTruth has a third value for the tests that we don't model, so that
// negating one doesn't hide a match.
type findTruth int

const (
	findNo findTruth = iota
	findMaybe
	findYes
)

func findTruthOf(b bool) findTruth {
	if b {
		return findYes
	}
	return findNo
}

func (e *findExpr) test(c *shell.Command, name string, entry fs.DirEntry) findTruth {
	switch {
	case e.glob != "":
		subject := maskSlashes(name)
		if e.op == "-name" || e.op == "-iname" {
			subject = path.Base(name)
		}
		matched, _ := path.Match(e.glob, subject) // findGlob has checked it
		return findTruthOf(matched)
	case e.op == "-type" && slices.Contains([]string{"f", "d", "l"}, e.arg()):
		return findTruthOf(e.arg() == "f" && entry.Type().IsRegular() || e.arg() == "d" && entry.IsDir() || e.arg() == "l" && entry.Type() == fs.ModeSymlink)
	case e.op == "-empty" && entry.IsDir():
		if entries, _ := c.ReadDir(name); slices.ContainsFunc(entries, func(child fs.DirEntry) bool { return !child.IsDir() }) {
			return findNo
		}
	case e.op == "-empty":
		if info, err := entry.Info(); err == nil {
			return findTruthOf(info.Size() == 0)
		}
	}
	return findMaybe
}

// A findVisit is the evaluation of an expression for one file.
type findVisit struct {
	test   func(*findExpr) findTruth
	reach  func(action *findExpr)
	pruned bool
}

// eval follows e, which find is either sure to get to or only may.
func (v *findVisit) eval(e *findExpr, sure bool) findTruth {
	switch e.op {
	case "-a":
		all := findYes
		for i := 0; i < len(e.operands) && all != findNo; i++ {
			all = min(all, v.eval(e.operands[i], sure && all == findYes))
		}
		return all
	case "-o":
		either := findNo
		for i := 0; i < len(e.operands) && either != findYes; i++ {
			either = max(either, v.eval(e.operands[i], sure && either == findNo))
		}
		return either
	case "!":
		return findYes - v.eval(e.operands[0], sure)
	case ",":
		v.eval(e.operands[0], sure)
	case "-prune":
		v.pruned = v.pruned || sure
	case "-false":
		return findNo
	case "-true", "-maxdepth", "-mindepth", "-depth", "-follow", "-xdev", "-mount":
	default:
		if e.glob == "" && e.op != "-type" && among(e.op, findActions) {
			v.reach(e)
			return findMaybe
		}
		return v.test(e)
	}
	return findYes
}
