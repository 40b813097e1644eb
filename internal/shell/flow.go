package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// shell follows stmts in a shell of their own, to its exit.
func (a *analysis) shell(f frame, s *state, stmts []*syntax.Stmt) {
	var exits []*state
	f.loop, f.call, f.exits = nil, nil, &exits
	if s.onExit != "" {
		s = s.with(func(s *state) { s.onExit = "" })
	}
	ends := a.union(a.list(f, []*state{s}, stmts).all())
	a.runTraps(f, append(ends, exits...))
}

// capture follows stmts in a subshell, and returns what they print.
func (a *analysis) capture(f frame, s *state, stmts ...*syntax.Stmt) Stream {
	f.stdout = new(output)
	a.shell(f, s, stmts)
	return a.stream(f.stdout)
}

func (a *analysis) deeper(f frame) frame {
	if f.depth++; f.depth > MaxDepth {
		a.fail(ErrTooDeep)
	}
	return f
}

// list follows a sequence of statements from each of the given states.
func (a *analysis) list(f frame, states []*state, stmts []*syntax.Stmt) outcome {
	f = a.deeper(f)
	out := succeeds(states...)
	for _, stmt := range stmts {
		out = a.from(f, a.union(out.ok, out.failed), stmt)
		if _, chain := stmt.Cmd.(*syntax.BinaryCmd); !f.tested && !chain && !stmt.Negated && isSimple(stmt) {
			out.failed = slices.DeleteFunc(slices.Clone(out.failed), func(s *state) bool {
				if s.errExit {
					f.exit(s)
				}
				return s.errExit
			})
		}
	}
	return out
}

// isSimple reports whether set -e is sure to end the shell when stmt fails.
func isSimple(stmt *syntax.Stmt) bool {
	_, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok
}

func (a *analysis) from(f frame, states []*state, stmt *syntax.Stmt) (out outcome) {
	if len(states) > 1 {
		f.stdout.forked = true
	}
	for _, s := range states {
		out = a.join(out, a.stmt(f, s, stmt))
	}
	return out
}

func (a *analysis) stmt(f frame, s *state, stmt *syntax.Stmt) outcome {
	if !a.spend(1) {
		return outcome{}
	}
	f.tested = f.tested || stmt.Negated
	f, finish := a.redirect(f, s, stmt)
	out := a.command(f, s, stmt.Cmd)
	finish()
	switch {
	case stmt.Background || stmt.Coprocess || stmt.Disown:
		a.result.Background = true
		return succeeds(s)
	case stmt.Negated:
		return outcome{out.failed, out.ok}
	case slices.ContainsFunc(stmt.Redirs, mayFail):
		return outcome{out.ok, a.union(out.failed, []*state{s})}
	}
	return out
}

func (a *analysis) command(f frame, s *state, cmd syntax.Command) outcome {
	switch cmd := cmd.(type) {
	case nil:
		return succeeds(s)
	case *syntax.CallExpr:
		return a.simple(f, s, cmd)
	case *syntax.BinaryCmd:
		return a.binary(f, s, cmd)
	case *syntax.Block:
		return a.list(f, []*state{s}, cmd.Stmts)
	case *syntax.Subshell:
		a.shell(f, s, cmd.Stmts)
	case *syntax.IfClause:
		return a.ifClause(f, []*state{s}, cmd)
	case *syntax.CaseClause:
		return a.caseClause(f, s, cmd)
	case *syntax.ForClause:
		return a.forClause(f, s, cmd)
	case *syntax.WhileClause:
		return a.whileClause(f, s, cmd)
	case *syntax.FuncDecl:
		return succeeds(a.define(s, cmd))
	case *syntax.DeclClause:
		(&Command{a: a, frame: f, state: s}).printDeclared(cmd)
		return succeeds(a.declare(f, s, cmd))
	case *syntax.TestClause:
		return a.testClause(f, s, cmd.X)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return a.list(f, []*state{s}, []*syntax.Stmt{cmd.Stmt})
		}
	case *syntax.CoprocClause:
		a.result.Background = true
		a.capture(f, s, cmd.Stmt)
	default:
		s = a.arithmetic(f, s, cmd)
	}
	return either(s)
}

func (a *analysis) binary(f frame, s *state, cmd *syntax.BinaryCmd) outcome {
	if f.chained++; f.chained > maxChain {
		a.fail(ErrTooComplex)
	}
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		f.stdin = a.capture(frameAbove(f), s, cmd.X)
		a.shell(f, s, []*syntax.Stmt{cmd.Y})
		return either(s)
	}
	tested := f
	tested.tested = true
	left := a.stmt(tested, s, cmd.X)
	if cmd.Op == syntax.AndStmt {
		return a.join(a.from(f, left.ok, cmd.Y), fails(left.failed...))
	}
	f.stdout.forked = f.stdout.forked || len(left.ok) > 0 && len(left.failed) > 0
	return a.join(a.from(f, left.failed, cmd.Y), succeeds(left.ok...))
}

// frameAbove keeps a long pipeline, which parses as a deep tree, from counting as nesting.
func frameAbove(f frame) frame {
	f.depth--
	return f
}

func (a *analysis) condition(f frame, states []*state, stmts []*syntax.Stmt) outcome {
	f.tested = true
	return a.list(f, states, stmts)
}

func (a *analysis) ifClause(f frame, states []*state, clause *syntax.IfClause) (out outcome) {
	for ; clause != nil && len(states) > 0; clause = clause.Else {
		cond := a.condition(f, states, clause.Cond)
		if len(cond.ok) > 0 && len(cond.failed) > 0 {
			f.stdout.forked = true
		}
		out = a.join(out, a.list(f, cond.ok, clause.Then))
		states = cond.failed
	}
	return a.join(out, succeeds(states...))
}

func (a *analysis) caseClause(f frame, s *state, clause *syntax.CaseClause) (out outcome) {
	word := a.literal(f, s, clause.Word)
	fallsIn := no
	for _, item := range clause.Items {
		match := fallsIn
		for _, pattern := range item.Patterns {
			match = max(match, matches(a.pattern(f, s, pattern), word))
		}
		if match == no {
			continue
		}
		f.stdout.forked = f.stdout.forked || match == maybe
		out = a.join(out, a.list(f, []*state{s}, item.Stmts))
		fallsIn = min(match, certain(item.Op == syntax.Fallthrough))
		if match == yes && item.Op == syntax.Break {
			return out
		}
	}
	return a.join(out, succeeds(s))
}

func (a *analysis) define(s *state, decl *syntax.FuncDecl) *state {
	a.spend(len(s.funcs) >> 5)
	funcs := make(map[string]*syntax.Stmt, len(s.funcs)+1)
	maps.Copy(funcs, s.funcs)
	for _, name := range append([]*syntax.Lit{decl.Name}, decl.Names...) {
		if name != nil {
			funcs[name.Value] = decl.Body
		}
	}
	return s.with(func(s *state) { s.funcs = funcs })
}

// arithmetic follows the substitutions in node, and forgets each variable that it may assign.
func (a *analysis) arithmetic(f frame, s *state, node syntax.Node) *state {
	forget := func(x syntax.ArithmExpr) {
		if word, ok := x.(*syntax.Word); ok && syntax.ValidName(word.Lit()) {
			s = a.set(s, word.Lit(), scalar(a.holes.add(hole{origin: Number, text: "$" + word.Lit()})))
		}
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			a.capture(f, s, node.Stmts...)
			return false
		case *syntax.UnaryArithm:
			forget(node.X)
		case *syntax.BinaryArithm:
			forget(node.X)
		}
		return true
	})
	return s
}
