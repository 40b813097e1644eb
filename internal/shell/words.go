package shell

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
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
	// met collects the values with holes that went into the word.
	met string
	// assigned holds what ${NAME:=x} and $((i++)) set.
	assigned map[string]expand.Variable
}

func (a *analysis) expansion(f frame, s *state, word *syntax.Word) *expansion {
	x := &expansion{analysis: a, frame: f, state: s}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.ArithmExp:
			x.lossy = true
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
	v, ok := x.assigned[name]
	if !ok {
		v, ok = x.lookup(x.frame, x.state, name)
	}
	// A script sees only exported variables, and those we see as well.
	if !ok && (!x.frame.inScript && !isExportedIfSet(name) || !slices.Contains(x.defaulted, name)) {
		v = scalar(x.holes.unseen("$" + name))
	}
	for _, value := range append([]string{v.Str}, v.List...) {
		// The library reads PWD for its own use, in every word.
		if !Known(value) && (name != "PWD" || x.lossy) {
			x.met += value
		}
	}
	return v
}

func isExportedIfSet(name string) bool { return name == "TMPDIR" || strings.HasPrefix(name, "XDG_") }

// lookup returns a variable, or false if we can't see whether it is set.
func (a *analysis) lookup(f frame, s *state, name string) (expand.Variable, bool) {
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
	case "$", "!", "?", "-", "RANDOM", "PPID", "BASHPID", "SECONDS", "LINENO", "UID", "EUID", "EPOCHSECONDS", "HOSTNAME":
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
	if value, ok := a.env[name]; ok && f.place == nil {
		return scalar(disarm(value)), true
	}
	// "HOME name" is how the library asks for ~name; it looks the user up if that is unset.
	return expand.Variable{}, strings.HasPrefix(name, "HOME ") || a.WholeEnv && f.place == nil
}

var errGlobLimit = errors.New("too many names")

func (x *expansion) config() *expand.Config {
	cfg := &expand.Config{
		Env: x, GlobStar: true, ExtGlob: true, DotGlob: x.state.dotGlob,
		CmdSubst: func(w io.Writer, subst *syntax.CmdSubst) error {
			text := x.substitute(subst)
			if !Known(text) {
				x.met += text
			}
			_, err := io.WriteString(w, text)
			return err
		},
		ProcSubst: func(subst *syntax.ProcSubst) (string, error) {
			return x.overlay.pipe(x.capture(x.frame, x.state, subst.Stmts...)), nil
		},
	}
	if x.frame.place == nil {
		cfg.ReadDir2 = func(dir string) ([]fs.DirEntry, error) {
			if x.globbed > maxGlobEntries {
				return nil, errGlobLimit
			}
			entries, err := x.View.ReadDir(dir)
			x.globbed += 8 + len(entries)
			return entries, err
		}
	}
	return cfg
}

func (x *expansion) substitute(subst *syntax.CmdSubst) string {
	if len(subst.Stmts) == 1 && subst.Stmts[0].Cmd == nil { // $(<file)
		f, _ := x.redirect(x.frame, x.state, subst.Stmts[0])
		return f.stdin()
	}
	return x.capture(x.frame, x.state, subst.Stmts...)()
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

func (x *expansion) fields(word *syntax.Word) (fields []string) {
	cfg := x.config()
	for field, err := range expand.FieldsSeq(cfg, tildeAfterEquals(word)) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) || x.globbed > maxGlobEntries {
			return x.unglobbed(cfg, word)
		}
		if fields = append(fields, x.sound(word, field, err)); len(fields)%8 == 0 && !x.spend(1) {
			break
		}
	}
	if len(fields) == 0 && x.met != "" && x.lossy {
		return []string{x.sound(word, "", nil)}
	}
	return fields
}

// unglobbed expands a word whose glob failed, with a hole from its first wildcard on.
func (x *expansion) unglobbed(cfg *expand.Config, word *syntax.Word) (fields []string) {
	cfg.ReadDir2 = nil
	for field, err := range expand.FieldsSeq(cfg, word) {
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

// tildeAfterEquals spells out the tilde that bash expands in an argument such as of=~/file.
func tildeAfterEquals(word *syntax.Word) *syntax.Word {
	lit, ok := word.Parts[0].(*syntax.Lit)
	if !ok {
		return word
	}
	name, rest, ok := strings.Cut(lit.Value, "=~/")
	if !ok || !syntax.ValidName(name) {
		return word
	}
	home := &syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.ParamExp{Param: &syntax.Lit{Value: "HOME"}}}}
	parts := []syntax.WordPart{&syntax.Lit{Value: name + "="}, home, &syntax.Lit{Value: "/" + rest}}
	return &syntax.Word{Parts: append(parts, word.Parts[1:]...)}
}

func (a *analysis) expandWith(how func(*expand.Config, *syntax.Word) (string, error), f frame, s *state, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	x := a.expansion(f, s, word)
	text, err := how(x.config(), word)
	return x.sound(word, text, err)
}

// literal expands word as the value of an assignment.
func (a *analysis) literal(f frame, s *state, word *syntax.Word) string {
	return a.expandWith(expand.Literal, f, s, word)
}

func (a *analysis) pattern(f frame, s *state, word *syntax.Word) string {
	return a.expandWith(expand.Pattern, f, s, word)
}
