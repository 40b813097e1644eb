package shell_test

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	home := newHome(t)
	put(t, home+"/app/again", "script again")
	put(t, home+"/app/sourced", ". ./sourced")
	repeat := strings.Repeat
	for _, test := range []struct {
		name, line string
		want       error
	}{
		{"long line", "echo " + repeat("a", shell.MaxSource), shell.ErrTooLong},
		{"doubling variable", "a=x;" + repeat("a=$a$a;", 64), shell.ErrTooLong},
		{"doubling array", "a=(x);" + repeat(`a=("${a[@]}" "${a[@]}");`, 64), shell.ErrTooComplex},
		{"repeated value", "a=x;" + repeat("a=$a$a;", 19) + "echo " + repeat("$a", 5000), shell.ErrTooComplex},
		{"nested blocks", repeat("{ ", shell.MaxDepth) + ":" + repeat("; }", shell.MaxDepth), shell.ErrTooDeep},
		{"nested substitutions", repeat("$(", 100_000), shell.ErrTooDeep},
		{"nested wrappers", repeat("command ", 100) + ":", shell.ErrTooDeep},
		{"self-calling function", "f() { f | f & }; f", shell.ErrTooDeep},
		{"self-calling eval", `x='eval "$x"'; eval "$x"`, shell.ErrTooDeep},
		{"self-calling script", "script again", shell.ErrTooDeep},
		{"self-sourcing script", ". ./sourced", shell.ErrTooDeep},
		{"braces", "echo " + repeat("{a,b}", 40), shell.ErrTooComplex},
		{"nested loops", repeat("for a in 1 2 3 4 5 6; do ", 12) + ":" + repeat("; done", 12), shell.ErrTooComplex},
		{"many words", "del" + repeat(" a", 400_000), shell.ErrTooComplex},
		{"long chain", repeat(": && ", 100_000) + ":", shell.ErrTooComplex},
		{"long pipeline", repeat(": | ", 100_000) + ":", shell.ErrTooComplex},
	} {
		if _, err := shell.Line(contextIn(home), test.line); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, err, test.want)
		}
	}
}

func TestUnparseableLineIsRefused(t *testing.T) {
	if _, err := shell.Line(contextIn(newHome(t)), `echo "a`); err == nil || !strings.Contains(err.Error(), "can't be parsed") {
		t.Errorf("got %v", err)
	}
}

func TestExplodingWordsStayUnknown(t *testing.T) {
	home := newHome(t)
	for i := range 50 {
		put(t, fmt.Sprintf("%s/app/wide/%d/file", home, i), "")
	}
	for line, want := range map[string]string{
		"del wide/" + strings.Repeat("*/../", 8) + "*":            "delete wide",
		"a=x;" + strings.Repeat("a=$a$a;", 16) + "del ${a//x/$a}": "delete ?",
	} {
		result, err := shell.Line(contextIn(home), line)
		if got := describe(home, result.Effects); err != nil || got != want {
			t.Errorf("%s: got %.80s (error: %v), want %s", line, got, err, want)
		}
	}
}

func TestAnyLineIsAnsweredWithCleanPaths(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	ctx := contextIn(newHome(t))
	piece := rapid.SampledFrom(strings.Fields(
		`a src / .. * ** ~ ~+ x= x=~ : \~ '' "" "$@" $x $1 $$ ${x%/} ${x:=a} ${x:1:-2} ${#x} ${!x} ${x[1]} ${x//a/$x} {a,} @(a) [ - -e -- 0 % é $'\0' $(cat) $((x/0)) <(:) ` + "\U00100005"))
	word := rapid.Map(rapid.SliceOfN(piece, 1, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	program := rapid.SampledFrom(strings.Fields(
		"del cd pushd popd echo printf read mapfile getopts set shift unset export local eval . trap alias command exec test [ break return f sh link move folder x=a >"))
	shape := rapid.SampledFrom([]string{"%s", "%s", "(%s)", "f() { %s; }", "while %s; do :; done", "for x in * $y; do %s; done", "%s | cat", "x=$(%s)", "! %s || :"})
	statement := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(shape.Draw(t, "shape"), program.Draw(t, "program")+" "+strings.Join(rapid.SliceOfN(word, 0, 3).Draw(t, "words"), " "))
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, line := range rapid.SliceOfN(rapid.SliceOfN(statement, 1, 4), 10, 10).Draw(t, "lines") {
			result, _ := shell.Line(ctx, strings.Join(line, "\n")) // a refusal is an answer too
			for _, e := range result.Effects {
				path := e.Target.Path
				placed := filepath.IsAbs(path) && filepath.Clean(path) == path || path == "" && e.Target.Extent == effect.Unresolved
				if e.Kind.OnFiles() && !placed || !shell.Known(path+e.Command+e.Target.Text) {
					t.Fatalf("%q has the effect %+v", line, e)
				}
			}
		}
	})
}
