// Package makefile works out which commands make would run, running none of them.
//
// It takes every target to be out of date. Past its limits it leaves commands
// out, so the caller must treat make as opaque as well.
package makefile

import (
	"path"
	"slices"
	"strings"

	"backstay/internal/shell"
)

const (
	maxDepth    = 32      // nested variables, includes and prerequisites
	maxText     = 8 << 20 // bytes read and expanded
	maxCommands = 2000
)

// A File is a makefile with those that it includes.
type File struct {
	c        *shell.Command
	vars     map[string]variable
	rules    map[string]*rule
	patterns []string // the targets that have a %
	first    string   // the default goal
	exported []string
	spent    int
	depth    int
	// testing is set in a condition, where a variable that nobody set is plainly empty.
	testing bool
}

type variable struct {
	text            string
	simple, imposed bool // expanded already; set on the command line
}

type rule struct {
	needs  []string
	recipe []string
}

// New returns an empty makefile for the command c, with the NAME=value words of its command line.
func New(c *shell.Command, assignments []string) *File {
	f := &File{c: c, rules: map[string]*rule{}, vars: map[string]variable{
		"MAKE": {text: "make"}, "RM": {text: "rm -f"}, "CC": {text: "cc"}, "CXX": {text: "c++"}, "AR": {text: "ar"},
		"CURDIR": {text: c.Dir(), simple: true}, "PWD": {text: c.Dir(), simple: true},
	}}
	for _, assignment := range assignments {
		name, text, _ := strings.Cut(assignment, "=")
		f.vars[name], f.exported = variable{text: text, imposed: true}, append(f.exported, name)
	}
	return f
}

// Read adds the rules and variables of a file, and reports whether it could be read.
func (f *File) Read(name string) bool {
	const opening = 16 << 10 // as many bytes as take the same time
	if f.depth > maxDepth || !f.afford(opening) {
		return false
	}
	src, ok := f.c.ReadFile(name)
	if !ok || !f.afford(len(src)) || f.c.RefuseDownload(src) {
		return false
	}
	f.depth++
	r := reader{File: f}
	for line := range strings.Lines(strings.NewReplacer("\\\r\n\t", " ", "\\\n\t", " ", "\\\r\n", " ", "\\\n", " ").Replace(src)) {
		r.line(strings.TrimRight(line, "\r\n"))
	}
	f.depth--
	return true
}

func (f *File) afford(size int) bool {
	f.spent += size
	return f.spent < maxText
}

// A reader is the state of one file as it is read.
type reader struct {
	*File
	current  []*rule // the rules to which a recipe line belongs
	branches []branch
	defining string // the variable between define and endef
	body     []string
}

// A branch is one open conditional.
type branch struct{ skipped, decided bool }

func (r *reader) skipping() bool { return len(r.branches) > 0 && r.branches[len(r.branches)-1].skipped }

func (r *reader) line(line string) {
	text, _, _ := strings.Cut(line, "#")
	keyword, rest := firstWord(text)
	switch {
	case r.defining != "" && keyword == "endef":
		if !r.skipping() {
			r.assign(r.defining, "", strings.Join(r.body, "\n"))
		}
		r.defining, r.body = "", nil
	case r.defining != "":
		r.body = append(r.body, line)
	case strings.HasPrefix(line, "\t") && r.current != nil:
		r.addRecipe(line[1:])
	case keyword == "define":
		r.defining, _ = firstWord(rest)
	case r.conditional(keyword, rest), r.skipping(), keyword == "":
	case keyword == "include" || keyword == "-include" || keyword == "sinclude":
		for name := range strings.FieldsSeq(r.expand(rest)) {
			r.Read(name)
		}
	case keyword == "export":
		name, _ := firstWord(strings.NewReplacer("=", " ", ":", " ", "?", " ").Replace(rest))
		r.exported = append(r.exported, name)
		r.statement(rest)
	case keyword == "override":
		r.statement(rest)
	default:
		r.statement(text)
	}
}

func firstWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexAny(s, " \t"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func (r *reader) addRecipe(line string) {
	if !r.skipping() && r.afford(16*len(r.current)) {
		for _, rule := range r.current {
			rule.recipe = append(rule.recipe, line)
		}
	}
}

// conditional follows ifeq and its like. When a condition is unknown, all its branches are read.
func (r *reader) conditional(keyword, rest string) bool {
	last := len(r.branches) - 1
	switch {
	case slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef"}, keyword):
		r.branches = append(r.branches, r.enter(branch{decided: r.skipping()}, keyword, rest))
	case keyword == "else" && last >= 0:
		keyword, rest = firstWord(rest)
		r.branches[last] = r.enter(r.branches[last], keyword, rest)
	case keyword == "endif" && last >= 0:
		r.branches = r.branches[:last]
	default:
		return false
	}
	return true
}

func (r *reader) enter(previous branch, keyword, condition string) branch {
	if previous.decided || keyword == "" {
		return branch{skipped: previous.decided, decided: true}
	}
	left, right := "$("+condition+")", ""
	if strings.HasSuffix(keyword, "eq") {
		sides := splitArguments(strings.TrimSuffix(strings.TrimPrefix(condition, "("), ")"))
		if len(sides) != 2 {
			return branch{}
		}
		left, right = sides[0], sides[1]
	}
	r.testing = true
	left, right = strings.TrimSpace(r.expand(left)), strings.TrimSpace(r.expand(right))
	r.testing = false
	if !shell.Known(left + right) {
		return branch{}
	}
	holds := (left == right) == (keyword == "ifeq" || keyword == "ifndef")
	return branch{skipped: !holds, decided: holds}
}

// statement reads an assignment or the head of a rule.
func (r *reader) statement(text string) {
	r.current = nil
	i := indexOutside(text, ":=")
	if i < 0 {
		return
	}
	head, tail := text[:i], strings.TrimLeft(text[i:], ":")
	if value, ok := strings.CutPrefix(tail, "="); ok {
		left := text[:len(text)-len(tail)]
		name := strings.TrimRight(left, ":?+!")
		r.assign(r.expand(strings.TrimSpace(name)), left[len(name):], strings.TrimSpace(value))
		return
	}
	needs, recipe, inline := strings.Cut(tail, ";")
	if indexOutside(needs, "=") >= 0 { // a target's own variable stands in for one that nobody else sets
		if name, value, _ := strings.Cut(needs, "="); !strings.HasSuffix(name, "+") {
			r.assign(strings.Trim(name, " \t:?"), "?", strings.TrimSpace(value))
		}
		return
	}
	prerequisites := strings.Fields(r.expand(needs))
	for target := range strings.FieldsSeq(r.expand(head)) {
		if !r.afford(16 * len(prerequisites)) {
			return
		}
		rule := r.ruleFor(target)
		rule.needs, r.current = append(rule.needs, prerequisites...), append(r.current, rule)
	}
	if inline {
		r.addRecipe(recipe)
	}
}

func (f *File) ruleFor(target string) *rule {
	if f.rules[target] == nil {
		f.rules[target] = new(rule)
		if strings.Contains(target, "%") {
			f.patterns = append(f.patterns, target)
		} else if f.first == "" && (target[0] != '.' || strings.Contains(target, "/")) {
			f.first = target
		}
	}
	return f.rules[target]
}

func (f *File) assign(name, operator, text string) {
	old, defined := f.vars[name]
	switch {
	case old.imposed, operator == "?" && (defined || f.c.Getenv(name) != ""):
	case operator == "!":
		f.vars[name] = variable{text: f.expand("$(shell " + text + ")"), simple: true}
	case strings.HasPrefix(operator, ":"):
		f.vars[name] = variable{text: f.expand(text), simple: true}
	case operator == "+" && defined:
		if old.simple {
			text = f.expand(text)
		}
		if f.afford(len(old.text)) {
			f.vars[name] = variable{text: old.text + " " + text, simple: old.simple}
		}
	default:
		f.vars[name] = variable{text: text}
	}
}

// Environment returns the variables that the commands inherit from the makefile.
func (f *File) Environment() map[string]string {
	env := map[string]string{}
	for _, name := range f.exported {
		if _, ok := f.vars[name]; ok {
			env[name] = f.value(name)
		}
	}
	return env
}

// Commands returns the shell lines that would build the goals, or else the default goal, in order.
func (f *File) Commands(goals []string) []string {
	if len(goals) == 0 {
		goals = []string{f.first}
		if _, ok := f.vars[".DEFAULT_GOAL"]; ok {
			goals = strings.Fields(f.value(".DEFAULT_GOAL"))
		}
	}
	b := build{File: f, done: map[string]bool{}}
	for _, goal := range goals {
		b.make(goal, 0)
	}
	return b.commands
}

type build struct {
	*File
	done     map[string]bool
	commands []string
}

func (b *build) make(target string, depth int) {
	if b.done[target] || depth > maxDepth || len(b.commands) > maxCommands {
		return
	}
	b.done[target] = true
	r, stem := b.find(target)
	for _, need := range r.needs {
		b.make(need, depth+1)
	}
	all := strings.Join(r.needs, " ")
	first, _ := firstWord(all)
	for name, text := range map[string]string{"@": target, "@D": path.Dir(target), "@F": path.Base(target), "<": first, "^": all, "?": all, "*": stem} {
		b.vars[name] = variable{text: text, simple: true}
	}
	var lines []string
	for _, recipe := range r.recipe {
		for line := range strings.SplitSeq(b.expand(recipe), "\n") {
			lines = append(lines, strings.TrimLeft(line, "@-+ \t"))
		}
	}
	if b.rules[".ONESHELL"] != nil {
		lines = []string{strings.Join(lines, "\n")}
	}
	b.commands = append(b.commands, lines...)
}

// find returns the rule for a target and, if it is a pattern rule, what its % stands for.
func (b *build) find(target string) (r rule, stem string) {
	if explicit := b.rules[target]; explicit != nil {
		r = *explicit
	}
	// A wildcard stands for files that we didn't list, and a bare % would match every source file.
	if r.recipe != nil || strings.Contains(target, "*") || !b.afford(16*len(b.patterns)) {
		return r, ""
	}
	for _, pattern := range b.patterns {
		if stem, ok := match(pattern, target); ok && pattern != "%" {
			found := rule{recipe: b.rules[pattern].recipe}
			for _, need := range b.rules[pattern].needs {
				if b.afford(len(need) + len(stem)) {
					found.needs = append(found.needs, strings.Replace(need, "%", stem, 1))
				}
			}
			found.needs = append(found.needs, r.needs...)
			return found, stem
		}
	}
	return r, ""
}
