package datasource

import (
	"maps"
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func TestASoundFileIsReadAsTheLibraryReadsItWhole(t *testing.T) {
	testbed.Seed(t)
	textOf := func(pieces ...string) *rapid.Generator[string] {
		pieces = append(pieces, "x", "B=", " ", "#", "$A", "${B}", "${AB}", `\$A`, "$", "$a")
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(all []string) string { return strings.Join(all, "") })
	}
	statement := rapid.Custom(func(t *rapid.T) string {
		quote := rapid.SampledFrom([]string{"", "'", `"`}).Draw(t, "quote")
		value := map[string]*rapid.Generator[string]{"": textOf(), "'": textOf("\n", `"`), `"`: textOf("\n", `\n`, `\"`, "'")}[quote]
		return rapid.SampledFrom([]string{"A=", "export B=", "AB = ", "  a: ", "# A=\n\nB="}).Draw(t, "name") + quote + value.Draw(t, "value") + quote +
			rapid.SampledFrom([]string{"\n", " # it's\n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(statement, 0, 6).Draw(t, "statements"), "")
		if want, err := godotenv.Unmarshal(text); err != nil || !maps.Equal(dotenv(text), want) {
			t.Fatalf("%q is read as %q, not as %q: %v", text, dotenv(text), want, err)
		}
	})
}

func TestALineThatCannotBeReadCostsNoOther(t *testing.T) {
	got := dotenv("HOST=a\nnot a pair!\nOPEN=\"never closed\nURL=mysql://${HOST}/x\nKEY=\"one\ntwo\"\n")
	if want := map[string]string{"HOST": "a", "URL": "mysql://a/x", "KEY": "one\ntwo"}; !maps.Equal(got, want) {
		t.Errorf("the variables are %q", got)
	}
}

func TestACommentEndsAtAnyLineBreak(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		if got := dotenv("# local" + ending + "A=1" + ending + "B=2" + ending); got["A"] != "1" || got["B"] != "2" {
			t.Errorf("with %q, the variables are %v", ending, got)
		}
	}
}
