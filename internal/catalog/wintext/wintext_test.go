package wintext

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func marked(source string) string { return "‹" + source + "›" }

func show(statements []Statement) string {
	var lines []string
	for _, s := range statements {
		line := strings.Join(s.Words, "·")
		for _, file := range s.Outputs {
			line += ">" + file
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " ; ")
}

func TestPowerShell(t *testing.T) {
	for code, want := range map[string]string{
		"a 'it''s' \"x`\"y\" C:\\dir\\ b# c # d\ne": `a·it's·x"y·C:\dir\·b#·c ; e`,
		"a `\r\n -b <# c\n d #> e 2>&1 *> log":      "a·-b·e>log",
		`a (b $c) -d "x$(e "f")y"`:                  "b·‹$c› ; e·f ; a·‹(…)›·-d·x‹(…)›y",
		"$x = @'\nrm a\n'@; $y=b c":                 "‹$x›·= ; rm a ; ‹$y›·= ; b·c",
		"a b, c ${env:My Dir}\\x @rest @types/node": `a·b·,c·‹$env:My Dir›\x·‹@rest›·@types/node`,
		"if ($a) { b } else { c --d=e }":            "‹$a› ; b ; c·--d=e ; if·‹(…)›·‹{…}›·else·‹{…}›",
		"a –b “c d”":                                "a·-b·c d",
		"a { b (":                                   "b·‹(…)› ; a·‹{…}›",
	} {
		if got := show(PowerShell(code, marked)); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", code, got, want)
		}
	}
}

func TestCmd(t *testing.T) {
	for code, want := range map[string]string{
		`a 'b c' "d & e" ^& f & g # h`:        "a·'b·c'·d & e·&·f ; g·#·h",
		"@rd/s %TEMP%\\x\r\nrem a & b\n:: c":  `rd·/s·‹%TEMP%›\x`,
		`for %%f in (*.txt) do del %%f 2>nul`: "*.txt ; for·‹%›‹%f›·in·do·del·‹%›‹%f›>nul",
		"echo it's \"open\nb":                 "echo·it's·open ; b",
	} {
		if got := show(Cmd(code, marked)); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", code, got, want)
		}
	}
}

func TestAnyTextEndsAndQuotedTextIsOneWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a $@%!^`'\"#<>&|;,=(){}:/\\\n"))).Draw(t, "text")
		Cmd(text, marked)
		PowerShell(text, marked)
		if got := show(PowerShell("a '"+strings.ReplaceAll(text, "'", "''")+"'", marked)); got != "a·"+text {
			t.Fatalf("got %q", got)
		}
	})
}
