package text

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func TestVisible(t *testing.T) {
	for _, c := range []struct{ text, visible, lines string }{
		{"José's 日本語 🙂", "José's 日本語 🙂", "José's 日本語 🙂"},
		{"a\n\tb", `a\n\tb`, "a\n\tb"},
		{"safe\rrm", `safe\rrm`, `safe\rrm`},
		{"\x1b[2J\u009b", `\x1b[2J\u009b`, `\x1b[2J\u009b`},
		{"txt.\u202eexe", `txt.\u202eexe`, `txt.\u202eexe`},
		{"caf\xe9", `caf\xe9`, `caf\xe9`},
	} {
		if visible, lines := Visible(c.text), Lines(c.text); visible != c.visible || lines != c.lines {
			t.Errorf("%q is shown as %q and in lines as %q, want %q and %q", c.text, visible, lines, c.visible, c.lines)
		}
	}
}

func TestVisibleIsSafeAndStable(t *testing.T) {
	testbed.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		shown := Visible(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) || Visible(shown) != shown {
			t.Fatalf("it is shown as %q", shown)
		}
	})
}

func TestBoundedKeepsTheStartAndCountsTheRest(t *testing.T) {
	b := NewBounded(5)
	for _, step := range []struct{ write, want string }{
		{"abcd", "abcd"},
		{"éfg", "abcd\uFFFD\n[backstay: truncated, 3 more bytes]\n"},
		{"h", "abcd\uFFFD\n[backstay: truncated, 4 more bytes]\n"},
	} {
		// A short count would stop the command that is writing.
		if n, err := fmt.Fprint(b, step.write); n != len(step.write) || err != nil || b.String() != step.want {
			t.Errorf("writing %q gave %d, %v and %q, want %q", step.write, n, err, b, step.want)
		}
	}
}
