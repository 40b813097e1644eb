package shell

import (
	"strings"
	"sync"
)

// A Stream is what flows through a pipe, holes included. It is worked out only
// if something reads it, so a command that only prints costs nothing.
type Stream func() string

// Text returns a stream of s.
func Text(s string) Stream { return func() string { return s } }

// output collects what commands print.
type output struct {
	pieces []Stream
	// forked is set when the pieces may be alternatives rather than a sequence.
	forked bool
}

func (o *output) print(s Stream) { o.pieces = append(o.pieces, s) }

func (a *analysis) stream(o *output) Stream {
	return sync.OnceValue(func() string {
		var b strings.Builder
		printed := 0
		for _, piece := range o.pieces {
			text := piece()
			if text != "" {
				printed++
			}
			if b.WriteString(text); b.Len() > MaxSource || !a.spend(len(text)>>9) {
				return a.holes.derived(b.String(), "…")
			}
		}
		if o.forked && printed > 1 {
			return a.holes.derived(b.String(), "…")
		}
		return b.String()
	})
}
