package wintext

import (
	"slices"
	"strings"
	"testing"
)

func FuzzNothingLaterHidesAStatement(f *testing.F) {
	f.Add("(a \"$(b '", false)
	f.Add("rem ^\n%x%(\"", true)
	f.Fuzz(func(t *testing.T, later string, isCmd bool) {
		split := map[bool]func(string, Expander) []Statement{false: PowerShell, true: Cmd}[isCmd]
		if all := split("del notes\n"+later, marked); !slices.Equal(all[0].Words, []string{"del", "notes"}) || all[0].Nested {
			t.Errorf("it is read as %s", show(all))
		}
	})
}

func FuzzPowerShellsQuotedWordStaysOne(f *testing.F) {
	f.Add("it's $(a) ; `\n’")
	// These are all the marks that PowerShell takes for a single quote.
	double := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
	f.Fuzz(func(t *testing.T, word string) {
		for _, quote := range []string{"'", "‘", "’", "‚", "‛"} {
			if all := PowerShell("echo '"+double.Replace(word)+quote+"; del notes", marked); len(all) != 2 || len(all[0].Words) != 2 || show(all[1:]) != "del·notes" {
				t.Errorf("with %s, it is read as %s", quote, show(all))
			}
		}
	})
}
