package secret

import (
	"io"
	"strings"
)

// Redact is what a Redactor would make of text.
func Redact(text string, values []string) string {
	var b strings.Builder
	r := NewRedactor(&b, values)
	_, _ = io.WriteString(r, text) // a Builder can't fail
	_ = r.Flush()
	return b.String()
}

// A Redactor is a writer that puts Masked in the place of known values and of
// their usual encodings, however the stream is cut into writes. Values that overlap share one mask.
//
// It catches a program that prints a secret, not one that sets out to disguise it.
// It serves one stream, and one goroutine at a time.
type Redactor struct {
	w        io.Writer
	patterns *automaton // nil if there is nothing to hide
	state    state

	done    int64  // how much of the stream has been passed on or masked
	held    []byte // the rest of it
	matches []span // those not yet masked, in order and apart
	out     []byte // reused, so that each Write makes at most one of its own
}

// A span is a range of the stream.
type span struct{ start, end int64 }

// NewRedactor returns a writer to w that hides values. Call Flush when the stream ends.
func NewRedactor(w io.Writer, values []string) *Redactor {
	var patterns []string
	for _, value := range values {
		patterns = append(patterns, spellings(value)...)
	}
	if len(patterns) == 0 {
		return &Redactor{w: w}
	}
	return &Redactor{w: w, patterns: newAutomaton(patterns)}
}

// Write passes on all of p but an ending that may turn out to be the start of a value.
func (r *Redactor) Write(p []byte) (int, error) {
	if r.patterns == nil {
		return r.w.Write(p)
	}
	end := r.done + int64(len(r.held))
	for _, b := range p {
		end++
		r.state = r.patterns.next(r.state, b)
		if length := r.patterns.matched(r.state); length > 0 {
			r.note(span{end - length, end})
		}
	}
	r.held = append(r.held, p...)
	if err := r.release(end - r.patterns.undecided(r.state)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Flush ends the stream, and passes on what was held back.
func (r *Redactor) Flush() error {
	r.state = root
	return r.release(r.done + int64(len(r.held)))
}

// note records the latest match, which absorbs those that it overlaps.
func (r *Redactor) note(match span) {
	n := len(r.matches)
	for ; n > 0 && r.matches[n-1].end > match.start; n-- {
		match.start = min(match.start, r.matches[n-1].start)
	}
	r.matches = append(r.matches[:n], match)
}

// release writes out what is certain, given that no later match can start before settled.
// A mask is certain as soon as its start is: a later match can only lengthen what it stands for.
func (r *Redactor) release(settled int64) error {
	r.out = r.out[:0]
	for ; len(r.matches) > 0 && r.matches[0].start <= settled; r.matches = r.matches[1:] {
		match := r.matches[0]
		if match.start >= r.done { // otherwise the last mask stands for it too
			r.out = append(append(r.out, r.take(match.start)...), Masked...)
		}
		r.take(match.end)
	}
	if r.out = append(r.out, r.take(max(settled, r.done))...); len(r.out) == 0 {
		return nil
	}
	_, err := r.w.Write(r.out)
	return err
}

// take removes and returns the held bytes before end.
func (r *Redactor) take(end int64) []byte {
	taken := r.held[:end-r.done]
	r.held, r.done = r.held[len(taken):], end
	return taken
}
