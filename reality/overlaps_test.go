//go:build peers && linux

package reality

import (
	_ "embed"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var overlapCount = flag.Int("overlaps", 24, "how many of the overlaps are played; 0 plays them all")

//go:embed testdata/overlaps.txt
var overlapParts string

// overlaps returns the steps of a case for each way to take one of each part.
func overlaps() []string {
	all := []string{"STEPS"}
	for _, part := range strings.Split(strings.TrimSpace(overlapParts), "\n\n")[1:] {
		lines := strings.Split(part, "\n")
		word, _, _ := strings.Cut(lines[0], ":")
		var filled []string
		for _, steps := range all {
			for _, choice := range lines[1:] {
				filled = append(filled, strings.Replace(steps, word, strings.ReplaceAll(choice, " | ", "\n"), 1))
			}
		}
		all = filled
	}
	return all
}

// TestOverlaps has the person work in a folder to which commands make two changes. Random lines seldom meet in one place three times.
func TestOverlaps(t *testing.T) {
	all := slices.DeleteFunc(overlaps(), func(steps string) bool { return !strings.Contains(strings.ReplaceAll(steps, "\n", " "), *onlyLine) })
	rand.New(rand.NewPCG(*firstSeed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if *overlapCount > 0 {
		all = all[:min(*overlapCount, len(all))]
	}
	mounts := furnish(t)
	for worker := range *workers {
		t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
			if !enter(t, mounts) {
				return
			}
			r := newRound(watched, 0)
			r.begin(t)
			for i := worker; i < len(all); i += *workers {
				r.playCase(t, i, "an overlap", all[i])
			}
		})
	}
}
