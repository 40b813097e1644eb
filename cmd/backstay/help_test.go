package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestEveryCommandShowsAnExample(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	listed := regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	var visit func(path ...string)
	visit = func(path ...string) {
		help := h.Must("backstay", append(slices.Clone(path), "--help")...)
		_, lists, _ := strings.Cut(help, "Usage:")
		subcommands := listed.FindAllStringSubmatch(lists, -1)
		_, examples, _ := strings.Cut(help, "Examples:")
		if name := "backstay " + strings.Join(path, " "); subcommands == nil && !strings.Contains(examples, name) {
			t.Errorf("the help of %s has no example of it:\n%s", name, help)
		}
		for _, match := range subcommands {
			if name := match[1]; name != "help" && name != "completion" { // cobra writes these
				visit(append(slices.Clone(path), name)...)
			}
		}
	}
	visit()
}
