package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"backstay/internal/effect"
)

// state is a shell at one point of one path through the line. A state is never
// changed once it is shared: each method returns a copy.
type state struct {
	dir    string
	pushed []string // pushd's stack
	name   string   // $0
	params []string
	vars   map[string]expand.Variable
	funcs  map[string]*syntax.Stmt
	onExit string // the EXIT trap
	// vouched is the latest note whose command succeeded on this path.
	vouched *note
	// bare is set below env -i, where no variable is inherited.
	bare bool
	options
}

type options struct{ errExit, allExport, dotGlob, noCaseGlob bool }

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (s *state) with(change func(*state)) *state {
	next := *s
	change(&next)
	return &next
}

// put returns s with a variable replaced.
func (a *analysis) put(s *state, name string, v expand.Variable) *state {
	a.spend(len(s.vars) >> 5)
	return s.with(func(s *state) {
		if s.vars = maps.Clone(s.vars); s.vars == nil {
			s.vars = map[string]expand.Variable{}
		}
		s.vars[name] = v
	})
}

// set is put, but a variable that was exported stays so.
func (a *analysis) set(s *state, name string, v expand.Variable) *state {
	if s.vars[name].Kind == expand.NameRef {
		return a.setThrough(s, name, v)
	}
	_, inherited := a.env[name]
	v.Exported = v.Exported || inherited && !s.bare || s.allExport || s.vars[name].Exported
	return a.put(s, name, v)
}

// unset returns s with a variable known to have no value, here and in the shells that s starts.
func (a *analysis) unset(s *state, name string) *state {
	return a.put(s, name, expand.Variable{Exported: true})
}

// forget returns s with a variable set to a value that we don't know.
func (a *analysis) forget(s *state, name string) *state {
	return a.set(s, name, scalar(a.holes.unseen("$"+name)))
}

// child returns the state in which a new shell started from s begins.
func (s *state) child(name string, params []string) *state {
	vars := maps.Clone(s.vars)
	maps.DeleteFunc(vars, func(_ string, v expand.Variable) bool { return !v.Exported })
	return &state{dir: s.dir, name: name, params: params, vars: vars, vouched: s.vouched, bare: s.bare}
}

func sameVariable(x, y expand.Variable) bool {
	return x.Set == y.Set && isRef(x) == isRef(y) && x.Exported == y.Exported && x.Str == y.Str && slices.Equal(x.List, y.List)
}

func (s *state) equal(t *state) bool {
	return s == t || s.dir == t.dir && s.options == t.options && s.onExit == t.onExit && s.vouched == t.vouched &&
		slices.Equal(s.params, t.params) && slices.Equal(s.pushed, t.pushed) &&
		maps.Equal(s.funcs, t.funcs) && maps.EqualFunc(s.vars, t.vars, sameVariable)
}

// union returns the distinct states of all sets, merged into one if there are too many.
func (a *analysis) union(sets ...[]*state) []*state {
	var all []*state
	for _, set := range sets {
		for _, s := range set {
			if !slices.ContainsFunc(all, s.equal) {
				all = append(all, s)
			}
			if len(all) > maxStates {
				all = []*state{a.merge(all)}
			}
		}
	}
	return all
}

// merge returns one state that stands for all: where they differ, it has a hole.
func (a *analysis) merge(all []*state) *state {
	merged := all[0]
	for _, s := range all[1:] {
		for _, vars := range []map[string]expand.Variable{merged.vars, s.vars} {
			for name := range vars {
				if !sameVariable(merged.vars[name], s.vars[name]) {
					merged = a.mergeVariable(merged, name, s.vars[name])
				}
			}
		}
		merged = merged.with(func(m *state) {
			if m.dir != s.dir {
				m.dir = a.holes.unseen("$PWD")
			}
			if !slices.Equal(m.params, s.params) {
				m.params = []string{a.holes.unseen("$@")}
			}
			if !slices.Equal(m.pushed, s.pushed) {
				m.pushed = nil
			}
			if !maps.Equal(m.funcs, s.funcs) {
				funcs := map[string]*syntax.Stmt{}
				maps.Copy(funcs, m.funcs)
				maps.Copy(funcs, s.funcs)
				m.funcs = funcs
			}
			if m.onExit == "" {
				m.onExit = s.onExit
			}
			if m.vouched != s.vouched {
				m.vouched = nil
			}
			m.noCaseGlob = m.noCaseGlob || s.noCaseGlob
			m.errExit = m.errExit && s.errExit
			m.dotGlob = m.dotGlob || s.dotGlob
		})
	}
	return merged
}

func (a *analysis) mergeVariable(s *state, name string, other expand.Variable) *state {
	either := a.holes.derived(s.vars[name].Str+other.Str, "$"+name)
	if isRef(s.vars[name]) || isRef(other) {
		return a.put(s, name, refTo(either))
	}
	return a.set(s, name, scalar(either))
}

// outcome is the states in which a command may end, by its exit status.
type outcome struct{ ok, failed []*state }

func succeeds(s ...*state) outcome { return outcome{ok: s} }
func fails(s ...*state) outcome    { return outcome{failed: s} }
func either(s ...*state) outcome   { return outcome{s, s} }

func (o outcome) all() []*state { return slices.Concat(o.ok, o.failed) }

func (a *analysis) join(x, y outcome) outcome {
	return outcome{a.union(x.ok, y.ok), a.union(x.failed, y.failed)}
}

// each applies change to every state of o.
func (o outcome) each(change func(*state) *state) outcome {
	apply := func(states []*state) (changed []*state) {
		for _, s := range states {
			changed = append(changed, change(s))
		}
		return changed
	}
	return outcome{apply(o.ok), apply(o.failed)}
}

// frame is what a command inherits from the constructs around it.
type frame struct {
	stdin   Stream
	stdout  *output
	depth   int
	chained int // the &&, || and | around it

	place    *Place      // nil on this machine
	only     effect.Kind // if set, no other kind of effect is recorded
	resource string      // see [Command.DoToResource]
	elevated bool
	lifeline bool // see [Command.OnLifeline]
	// programs counts the command and those that start it, but for any that pass the environment on as it is.
	programs int
	inScript bool // the code comes from a file, not from the line itself
	tested   bool // its status is being tested, so that set -e doesn't apply
	// noMatches follows the case in which each filter lets no line through.
	noMatches bool

	loop    *jumps
	call    *call
	carrier *carrier
	exits   *[]*state
}

// carrier is a running script or task.
type carrier struct {
	key   []string
	outer *carrier
}

// jumps collects the states that leave a loop's body early.
type jumps struct {
	broke, continued []*state
	outer            *jumps
}

// call is a running function or sourced file.
type call struct {
	body     *syntax.Stmt
	locals   []string
	returned outcome
	outer    *call
}
