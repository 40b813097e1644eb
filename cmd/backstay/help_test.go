package main

import (
	"regexp"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// allHelp returns the help of each command, by its name, such as "backstay disk scan".
func allHelp(t *testing.T) map[string]string {
	h := testbed.NewHome(t)
	listed := regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	helps := map[string]string{}
	var visit func(command string)
	visit = func(command string) {
		helps[command] = h.Must("backstay", append(strings.Fields(command)[1:], "--help")...)
		_, lists, _ := strings.Cut(helps[command], "Usage:")
		for _, match := range listed.FindAllStringSubmatch(lists, -1) {
			if name := match[1]; name != "help" && name != "completion" { // cobra writes these
				visit(command + " " + name)
			}
		}
	}
	visit("backstay")
	return helps
}

func TestEveryCommandShowsAnExample(t *testing.T) {
	t.Parallel()
	for command, help := range allHelp(t) {
		if _, examples, _ := strings.Cut(help, "Examples:"); !strings.Contains(help, "[command]") && !strings.Contains(examples, command) {
			t.Errorf("the help of %s has no example of it:\n%s", command, help)
		}
	}
}
