package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// truth is the value of a test. Only tests on known text are decided: files
// may change before the line runs, so both branches of a test on one are followed.
type truth uint8

const (
	no truth = iota
	maybe
	yes
)

func certain(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth { return yes - t }

func (t truth) outcome(s *state) outcome {
	return [...]outcome{fails(s), either(s), succeeds(s)}[t]
}

func matches(pat, word string) truth {
	if pat == "*" {
		return yes
	}
	expr, err := pattern.Regexp(pat, pattern.EntireString)
	if err != nil || !Known(pat+word) || strings.Contains(pat, "(") {
		return maybe
	}
	matched, err := regexp.MatchString(expr, word)
	if err != nil {
		return maybe
	}
	return certain(matched)
}

// decide evaluates the arguments of test.
func (c *Command) decide(args ...string) truth {
	if len(args) > 1 && args[0] == "!" {
		return c.decide(args[1:]...).not()
	}
	if !Known(strings.Join(args, "")) {
		return maybe
	}
	switch {
	case len(args) == 1, len(args) == 2 && args[0] == "-n":
		return certain(args[len(args)-1] != "")
	case len(args) == 2 && args[0] == "-z":
		return certain(args[1] == "")
	case len(args) == 2 && args[1] == "" && slices.Contains([]string{"-e", "-f", "-d", "-s", "-r", "-w", "-x"}, args[0]):
		return no
	case len(args) == 2 && (args[0] == "-L" || args[0] == "-h") && c.isRunningScript(args[1]):
		return no // scripts loop on this to find their own folder
	case len(args) != 3:
		return maybe
	case args[1] == "=" || args[1] == "==":
		return certain(args[0] == args[2])
	case args[1] == "!=":
		return certain(args[0] != args[2])
	}
	x, errX := strconv.Atoi(args[0])
	y, errY := strconv.Atoi(args[2])
	result, ok := map[string]bool{"-eq": x == y, "-ne": x != y, "-lt": x < y, "-le": x <= y, "-gt": x > y, "-ge": x >= y}[args[1]]
	if !ok || errX != nil || errY != nil {
		return maybe
	}
	return certain(result)
}

// isRunningScript reports whether word names the running script itself, and not through a link.
func (c *Command) isRunningScript(word string) bool {
	info := c.Lstat(word)
	return word == c.state.name && info != nil && info.Mode().IsRegular()
}

func (a *analysis) testClause(f frame, s *state, expr syntax.TestExpr) outcome {
	return a.truthOf(f, s, expr).outcome(s)
}

// truthOf evaluates the inside of [[ ]].
func (a *analysis) truthOf(f frame, s *state, expr syntax.TestExpr) truth {
	c := &Command{a: a, frame: f, state: s}
	text := func(expr syntax.TestExpr) string {
		if word, ok := expr.(*syntax.Word); ok {
			return a.literal(f, s, word)
		}
		a.truthOf(f, s, expr)
		return a.holes.unseen("…")
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		return c.decide(text(expr))
	case *syntax.ParenTest:
		return a.truthOf(f, s, expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return a.truthOf(f, s, expr.X).not()
		}
		return c.decide(expr.Op.String(), text(expr.X))
	case *syntax.BinaryTest:
		word, isWord := expr.Y.(*syntax.Word)
		switch {
		case expr.Op == syntax.AndTest:
			return min(a.truthOf(f, s, expr.X), a.truthOf(f, s, expr.Y))
		case expr.Op == syntax.OrTest:
			return max(a.truthOf(f, s, expr.X), a.truthOf(f, s, expr.Y))
		case isWord && (expr.Op == syntax.TsMatch || expr.Op == syntax.TsMatchShort):
			return matches(a.pattern(f, s, word), text(expr.X))
		case isWord && expr.Op == syntax.TsNoMatch:
			return matches(a.pattern(f, s, word), text(expr.X)).not()
		}
		return c.decide(text(expr.X), expr.Op.String(), text(expr.Y))
	}
	return maybe
}
