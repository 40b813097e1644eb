package catalog

import "testing"

func TestAbbreviatedFlags(t *testing.T) {
	newHome(t).check([]check{
		{"rm --recur src", "delete src"},
		{"rm -- --recur", "delete --recur"},
		{"sed --in-pl d README.md", "overwrite README.md"},
		{"sort --out=README.md", "overwrite README.md"},
		{"curl --req DELETE example.com/x", "remote-destroy"},
		{"curl --head example.com", ""},
		{"psql --comm 'drop table t'", "remote-destroy"},
		{"git reset --har", "delete within . (git), delete within . (tracked)"},
		{"git clean --dry -f", ""},
		{"git clean -nf --no-dry", "delete within . (untracked)"},
	})
}
