package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (a *analysis) forClause(f frame, s *state, clause *syntax.ForClause) outcome {
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		return a.repeat(f, a.arithmetic(f, s, clause.Loop), nil, false, clause.Do)
	}
	items := s.params
	if iter.InPos.IsValid() {
		items = a.fields(f, s, iter.Items...)
	}
	return a.iterate(f, s, items, clause.Do, func(s *state, item string) *state {
		if isRef(s.vars[iter.Name.Value]) { // a loop points it at each item in turn
			return a.put(s, iter.Name.Value, refTo(item))
		}
		return a.set(s, iter.Name.Value, scalar(item))
	})
}

func (a *analysis) whileClause(f frame, s *state, clause *syntax.WhileClause) outcome {
	if out, ok := a.optionLoop(f, s, clause); ok {
		return out
	}
	read := readCall(clause.Cond)
	if read == nil || clause.Until {
		return a.repeat(f, s, clause.Cond, clause.Until, clause.Do)
	}
	reader := a.prepare(f, s, read)
	f.stdin = Text("")
	return a.iterate(f, s, records(reader), clause.Do, func(s *state, record string) *state {
		return assignRecord(reader, s, record)
	})
}

// readCall finds the read in "while read x" and "while read x || [ -n "$x" ]".
func readCall(cond []*syntax.Stmt) *syntax.CallExpr {
	if len(cond) != 1 || len(cond[0].Redirs) > 0 {
		return nil
	}
	cmd := cond[0].Cmd
	if or, ok := cmd.(*syntax.BinaryCmd); ok && or.Op == syntax.OrStmt && isTest(or.Y.Cmd) {
		cmd = or.X.Cmd
	}
	if call, ok := cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "read" {
		return call
	}
	return nil
}

func isTest(cmd syntax.Command) bool {
	if call, ok := cmd.(*syntax.CallExpr); ok {
		return len(call.Args) > 0 && (call.Args[0].Lit() == "[" || call.Args[0].Lit() == "test")
	}
	_, ok := cmd.(*syntax.TestClause)
	return ok
}

// iterate follows body once for each item. An item with a hole may stand for
// any number of items, none included.
func (a *analysis) iterate(f frame, s *state, items []string, body []*syntax.Stmt, bind func(*state, string) *state) outcome {
	loop := &jumps{outer: f.loop}
	f.loop = loop
	states := []*state{s}
	turn := func(item string) []*state {
		bound := succeeds(states...).each(func(s *state) *state { return bind(s, item) })
		loop.continued = nil
		out := a.list(f, bound.ok, body)
		return a.union(out.ok, out.failed, loop.continued)
	}
	for _, item := range items {
		if Known(item) {
			states = turn(item)
			continue
		}
		states = a.union(states, turn(item))
		states = a.union(states, turn(item))
	}
	return either(a.union(states, loop.broke)...)
}

// repeat follows a loop whose number of turns is unknown: once as it starts,
// then with a hole in whatever a turn changes, until that changes nothing more.
func (a *analysis) repeat(f frame, s *state, cond []*syntax.Stmt, until bool, body []*syntax.Stmt) outcome {
	loop := &jumps{outer: f.loop}
	f.loop = loop
	var ends []*state
	for turn := 0; a.err == nil; turn++ {
		made := len(a.overlay.paths)
		test := a.condition(f, []*state{s}, cond)
		if until {
			test = outcome{test.failed, test.ok}
		}
		loop.continued = nil
		out := a.list(f, test.ok, body)
		ends = a.union(ends, test.failed)
		next := a.union(out.ok, out.failed, loop.continued)
		if len(next) == 0 {
			break
		}
		// A loop that eats its arguments is followed exactly, while they last.
		if len(next) == 1 && len(next[0].params) < len(s.params) {
			s = next[0]
			continue
		}
		merged := a.merge(slices.Concat([]*state{s}, next))
		// The second turn meets the files that the first has made.
		if merged.equal(s) && (turn > 0 || len(a.overlay.paths) == made) {
			break
		}
		s = merged
	}
	if ends = a.union(ends, loop.broke); len(ends) == 0 {
		ends = []*state{s}
	}
	return either(ends...)
}

// records splits the input of a read or mapfile command.
func records(c *Command) []string {
	separator := "\n"
	if i := slices.IndexFunc(c.Args, func(arg string) bool { return isFlag(arg) && strings.HasSuffix(arg, "d") }); i > 0 && i+1 < len(c.Args) {
		separator = (c.Args[i+1] + "\x00")[:1]
	}
	input := c.Stdin()
	if input == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(input, separator), separator)
}
