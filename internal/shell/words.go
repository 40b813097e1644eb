package shell

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"backstay/internal/effect"
)

// expansion is the environment in which one word is expanded.
type expansion struct {
	*analysis
	frame frame
	state *state
	// defaulted names the variables that the word gives a default, as in ${NAME:-x}.
	defaulted []string
	// lossy is set if the word may cut or change a value, and so hide a hole in it.
	lossy bool
	// growth is how many times the word may multiply its text, as ${a//x/$b} does, and size how much text it has.
	growth, size int
	// globs is set if a value that goes into the word may be read as a pattern.
	globs bool
	// met collects the values with holes that went into the word.
	met string
	// picks is set if the word takes items of an array by their position.
	picks bool
	// whole is set if the word is not split. Otherwise only its quoted substitutions stay whole.
	whole  bool
	quoted []syntax.WordPart
	// substituted keeps what each substitution gave, as a word may be expanded again.
	substituted map[*syntax.CmdSubst]string
	// assigned holds what ${NAME:=x} and $((i++)) set.
	assigned map[string]expand.Variable
}

func (a *analysis) expansion(f frame, s *state, word *syntax.Word) *expansion {
	x := &expansion{analysis: a, frame: f, state: s}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.DblQuoted:
			x.quoted = append(x.quoted, node.Parts...)
		case *syntax.ArithmExp:
			x.lossy = true
		case *syntax.Lit:
			x.size += len(node.Value)
		case *syntax.SglQuoted:
			x.size += len(node.Value)
		case *syntax.ParamExp:
			x.note(node)
		}
		return true
	})
	return x
}

func (x *expansion) note(p *syntax.ParamExp) {
	if p.Excl || p.Length || p.Slice != nil || p.Repl != nil || p.Index != nil || p.Flags != nil || p.Modifiers != nil {
		x.lossy = true
	}
	if index, _ := p.Index.(*syntax.Word); p.Slice != nil || p.Index != nil && (index == nil || index.Lit() != "@" && index.Lit() != "*") {
		x.picks = true
	}
	if r := p.Repl; r != nil && r.All && r.With != nil && len(r.With.Parts) > 0 && (r.With.Lit() == "" || len(r.With.Lit()) > 16) {
		x.growth++
	}
	if p.Exp == nil || p.Param == nil {
		return
	}
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		x.defaulted = append(x.defaulted, p.Param.Value)
	default:
		x.lossy = true
	}
}

func (x *expansion) Each(func(string, expand.Variable) bool) {}

func (x *expansion) Set(name string, v expand.Variable) error {
	if x.assigned == nil {
		x.assigned = map[string]expand.Variable{}
	}
	x.assigned[name] = v
	return nil
}

func (x *expansion) Get(name string) expand.Variable {
	if x.err != nil {
		return expand.Variable{}
	}
	if target, ok := x.state.referent(name); ok && target != name {
		return refTo(target) // the library follows it, unless the word asks for the name
	}
	v, ok := x.assigned[name]
	if !ok {
		v, ok = x.lookup(x.frame, x.state, name)
	}
	// A script sees only exported variables, and those we see as well.
	if !ok && (!x.frame.inScript && !isExportedIfSet(name) || !slices.Contains(x.defaulted, name)) {
		v = scalar(x.holes.unseen("$" + name))
	}
	if (name == "PWD" || name == "IFS") && !x.lossy { // the library reads these for its own use, in every word
		return v
	}
	if x.picks && len(v.List) > 1 {
		v.List = x.picked(v.List)
	}
	if text := v.Str + strings.Join(v.List, " "); !x.admits(text) {
		return scalar(x.holes.derived(text, "$"+name))
	}
	return v
}

// admits charges for text that goes into the word, and reports whether the word can afford it.
func (x *expansion) admits(text string) bool {
	if !x.spendOn(text) || x.globs && !x.spend(globCost(text)) {
		return false
	}
	x.size += len(text)
	affordable := math.Pow(float64(x.size), float64(1+x.growth)) <= 32*MaxSource
	if !affordable {
		x.met += x.holes.unseen("…")
	}
	if !Known(text) {
		x.met += text
	}
	return affordable
}

func isExportedIfSet(name string) bool { return name == "TMPDIR" || strings.HasPrefix(name, "XDG_") }

// lookup returns a variable, or false if we can't see whether it is set.
func (a *analysis) lookup(f frame, s *state, name string) (expand.Variable, bool) {
	name, ok := s.referent(name)
	if !ok {
		return expand.Variable{}, false
	}
	if v, ok := s.vars[name]; ok {
		return v, true
	}
	switch name {
	case "PWD":
		return scalar(s.dir), true
	case "0", "BASH_SOURCE":
		return scalar(s.name), true
	case "@", "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: s.params}, true
	case "#":
		if Known(strings.Join(s.params, "")) {
			return scalar(strconv.Itoa(len(s.params))), true
		}
		fallthrough
	case "$", "?", "RANDOM", "PPID", "BASHPID", "SECONDS", "LINENO", "UID", "EUID", "EPOCHSECONDS":
		return scalar(a.holes.add(hole{origin: Number, text: "$" + name})), true
	case "!", "-", "HOSTNAME":
		return scalar(a.holes.add(hole{origin: Token, text: "$" + name})), true
	case "IFS":
		return expand.Variable{}, true
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		switch {
		case n <= len(s.params):
			return scalar(s.params[n-1]), true
		case len(s.params) > 0 && !Known(s.params[len(s.params)-1]):
			return scalar(s.params[len(s.params)-1]), true
		}
		return expand.Variable{}, true
	}
	if value, ok := a.env[name]; ok && f.place == nil && !s.bare {
		return scalar(Disarm(value)), true
	}
	if name == "TMPDIR" && f.place == nil { // the system exports it or nothing does, so the hook would have it too
		return expand.Variable{}, true
	}
	// "HOME name" is how the library asks for ~name; it looks the user up if that is unset.
	return expand.Variable{}, strings.HasPrefix(name, "HOME ") || a.WholeEnv && f.place == nil || s.bare
}

var errGlobLimit = errors.New("too many names")

func (x *expansion) config() *expand.Config {
	cfg := &expand.Config{
		Env: x, GlobStar: true, ExtGlob: true, DotGlob: x.state.dotGlob, NoCaseGlob: x.state.noCaseGlob,
		CmdSubst: func(w io.Writer, subst *syntax.CmdSubst) error {
			text := x.substitute(subst)
			if !x.admits(text) {
				text = x.holes.derived(text, "…")
			}
			_, err := io.WriteString(w, text)
			return err
		},
		ProcSubst: func(subst *syntax.ProcSubst) (string, error) {
			return x.overlay.pipe(x.capture(x.frame, x.state, subst.Stmts...)), nil
		},
	}
	if x.frame.place == nil {
		cfg.ReadDir2 = x.readDir
	}
	return cfg
}

// readDir lists a folder for a glob. The library gives a glob up at a folder
// that it can't list, where the shell only finds nothing there.
func (x *expansion) readDir(dir string) ([]fs.DirEntry, error) {
	if x.globbed > maxGlobEntries {
		return nil, errGlobLimit
	}
	onTheWay := effect.Inside(x.state.dir, dir) // as the working directory is when the line makes it
	var entries []fs.DirEntry
	var err error
	if len(x.overlay.names) > 0 {
		entries, err = x.listFolder(x.command().Resolve(dir))
	} else {
		entries, err = x.View.ReadDir(dir)
	}
	x.globbed += 8
	for _, entry := range entries {
		x.globbed += 1 + len(entry.Name())>>5
	}
	if onTheWay || errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	return entries, err
}

func (x *expansion) command() *Command {
	return &Command{a: x.analysis, frame: x.frame, state: x.state}
}

func (x *expansion) substitute(subst *syntax.CmdSubst) string {
	if text, ok := x.substituted[subst]; ok {
		return text
	}
	var output Stream
	if onlyReadsFile(subst) {
		f, _ := x.redirect(x.frame, x.state, subst.Stmts[0])
		output = f.stdin
	} else {
		output = x.capture(x.frame, x.state, subst.Stmts...)
	}
	if x.substituted == nil {
		x.substituted = map[*syntax.CmdSubst]string{}
	}
	x.substituted[subst] = x.taken(output, x.whole || slices.Contains(x.quoted, syntax.WordPart(subst)))
	return x.substituted[subst]
}

// onlyReadsFile reports whether a substitution is $(<file).
func onlyReadsFile(subst *syntax.CmdSubst) bool {
	if len(subst.Stmts) != 1 || subst.Stmts[0].Cmd != nil {
		return false
	}
	redirects := subst.Stmts[0].Redirs
	return len(redirects) == 1 && redirects[0].Op == syntax.RdrIn
}

// sound returns text, or a hole if text can't be trusted to show the holes that went into it.
func (x *expansion) sound(word *syntax.Word, text string, err error) string {
	x.spendOn(text)
	if err != nil || x.lossy && x.met != "" && Known(text) {
		return x.holes.derived(x.met, source(word))
	}
	return text
}

func source(node syntax.Node) string {
	var b strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&b, node) // a Builder can't fail
	return clip(b.String())
}

// fields expands words as the arguments of a command.
func (a *analysis) fields(f frame, s *state, words ...*syntax.Word) []string {
	fields, _ := a.fieldsAndState(f, s, words)
	return fields
}

// fieldsAndState also returns the state after any assignments inside the words.
func (a *analysis) fieldsAndState(f frame, s *state, words []*syntax.Word) ([]string, *state) {
	var all []string
	if !a.spend(len(words) >> 1) {
		return nil, s
	}
	for _, word := range words {
		if lit := word.Lit(); lit != "" && !strings.ContainsAny(lit, `*?[{~\`) {
			all = append(all, lit)
			continue
		}
		x := a.expansion(f, s, word)
		all = append(all, x.fields(word)...)
		for name, v := range x.assigned {
			s = a.set(s, name, scalar(x.sound(word, v.Str, nil)))
		}
	}
	return all, s
}

// Braces counts the braces of a word that may open an expansion.
func Braces(word *syntax.Word) (count int) {
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			count += strings.Count(lit.Value, "{")
		}
	}
	return count
}

// globCost is the steps that it takes to compile unquoted text, if it has wildcards.
func globCost(text string) int {
	if !strings.ContainsAny(text, "*?[") {
		return 0
	}
	return 4 + len(text)>>2
}

// affords charges for a word's own wildcards, and has those of its unquoted values charged as they come.
func (x *expansion) affords(word *syntax.Word) bool {
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			x.spend(globCost(part.Value))
		case *syntax.ParamExp, *syntax.CmdSubst:
			x.globs = true
		}
	}
	return x.err == nil
}

func (x *expansion) fields(word *syntax.Word) (fields []string) {
	cfg, listed, braces := x.config(), x.globbed, Braces(word)
	if braces > MaxBraces {
		x.fail(ErrTooComplex)
	}
	if !x.affords(word) {
		return nil
	}
	for field, err := range expand.FieldsSeq(cfg, x.asArgument(word)) {
		if err != nil || x.globbed > maxGlobEntries || len(fields) == maxMatches {
			return x.unglobbed(cfg, word)
		}
		if fields = append(fields, x.sound(word, field, nil)); !x.spend(1 - len(fields)%2 + braces>>2) {
			break
		}
	}
	if len(fields) == 0 && x.met != "" && x.lossy {
		return []string{x.sound(word, "", nil)}
	}
	if x.globbed > listed && (strings.Contains(source(word), "..") || slices.ContainsFunc(fields, climbs)) {
		return x.reglobbed(word, fields)
	}
	return fields
}

func climbs(path string) bool { return strings.Contains(path, "../") }

// reglobbed corrects the fields of a relative glob that has ".." after a symlink. The
// library cancels the two out, but leaves an absolute pattern for the kernel to follow.
func (x *expansion) reglobbed(word *syntax.Word, fields []string) []string {
	cfg := x.config()
	cfg.ReadDir2 = nil
	patterns, err := expand.Fields(cfg, x.asArgument(word))
	folderOf := func(pattern string) string {
		folder, _ := path.Split(pattern[:strings.IndexAny(pattern+"*", "*?[(")])
		return folder
	}
	misread := func(pattern string) bool {
		folder, c := folderOf(pattern), x.command()
		return !filepath.IsAbs(pattern) && climbs(folder) && c.Resolve(folder) != c.Resolve(filepath.Join(x.state.dir, folder))
	}
	if err != nil || !slices.ContainsFunc(patterns, misread) {
		return fields
	}
	fields = nil
	for _, pattern := range patterns {
		folder := folderOf(pattern)
		start := x.command().Resolve(cmp.Or(folder, ".")) + "/"
		for _, match := range x.fields(&syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: start}, &syntax.Lit{Value: pattern[len(folder):]}}}) {
			fields = append(fields, folder+strings.TrimPrefix(match, start))
		}
	}
	return fields
}

// unglobbed expands a word whose glob failed, with a hole from its first wildcard on.
func (x *expansion) unglobbed(cfg *expand.Config, word *syntax.Word) (fields []string) {
	cfg.ReadDir2 = nil
	for field, err := range expand.FieldsSeq(cfg, x.asArgument(word)) {
		if err != nil && strings.Contains(err.Error(), "brace expansion") {
			x.fail(ErrTooComplex)
		}
		if i := strings.IndexAny(field, "*?["); i >= 0 {
			start := strings.LastIndexByte(field[:i], '/') + 1
			field = field[:start] + x.holes.add(hole{origin: Names, text: x.holes.show(field[start:])})
		}
		if fields = append(fields, x.sound(word, field, err)); !x.spend(1) {
			break
		}
	}
	return fields
}

func (a *analysis) expandWith(how func(*expand.Config, *syntax.Word) (string, error), f frame, s *state, word *syntax.Word) string {
	x := a.expansion(f, s, word)
	text, err := how(x.config(), word)
	return x.sound(word, text, err)
}

// literal expands word as the value of an assignment.
func (a *analysis) literal(f frame, s *state, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	x := a.expansion(f, s, word)
	x.whole = true
	text, err := expand.Literal(x.config(), x.asValue(word))
	return x.sound(word, text, err)
}

func (a *analysis) pattern(f frame, s *state, word *syntax.Word) string {
	return a.expandWith(expand.Pattern, f, s, word)
}
