//go:build peers && unix

package main

import (
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// The peer is started directly, as npx would only slow it.
func BenchmarkOtherGuard(b *testing.B) {
	h := newProject(b)
	peer := func(line string) testbed.Result {
		cmd := h.Command("cc-safety-net", "hook", "--coding-cli")
		cmd.Stdin = strings.NewReader(claudeEvent("before", h.Project, "call", "Bash", line))
		return testbed.Run(b, cmd)
	}
	if result := peer("git reset --hard"); !strings.Contains(result.Stdout, "deny") {
		b.Fatalf("cc-safety-net is not judging: %+v", result)
	}
	testbed.Compare(b,
		testbed.Side{Name: "hook", Run: func() { passHook(b, h, "before", readOnlyLine) }},
		testbed.Side{Name: "cc-safety-net", Run: func() {
			if result := peer(readOnlyLine); result != (testbed.Result{}) {
				b.Fatalf("cc-safety-net was not silent: %+v", result)
			}
		}})
}
