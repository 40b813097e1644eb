//go:build peers && linux

package reality

import (
	"flag"
	"testing"

	"backstay/internal/catalog"
	"backstay/internal/evidence"
	"backstay/internal/shell"
)

var drawCount = flag.Int("draws", 3000, "how many lines are drawn, to run those that are taken for reads")

// TestLinesTakenForReads runs only the lines that would get no watch. A line is judged far sooner than it is run, so many more can be tried.
func TestLinesTakenForReads(t *testing.T) {
	if !enter(t, furnish(t)) {
		return
	}
	r := newRound(watched, *firstSeed)
	r.begin(t)
	ctx := shell.Context{View: evidence.View{}, Programs: catalog.Judge, Sockets: catalog.JudgeSocket, Dir: project, Env: r.env}
	seen := map[string]bool{}
	for i := range *drawCount {
		s := r.newScene(t, i)
		l := s.draw("last line")
		if result, err := shell.Line(ctx, l.text); err != nil || len(result.Effects) > 0 || result.MayDoMore || seen[l.text] {
			continue
		}
		seen[l.text] = true
		s.play(plot{"a line that is taken for a read", func(s *scene) { s.runAndUndo(l) }}, false)
		if r.now == nil {
			r.renew(t)
		}
	}
	if t.Logf("%d of %d lines were taken for reads", len(seen), *drawCount); len(seen) == 0 {
		t.Error("none was run")
	}
}
