package shell

import (
	"io"
	"runtime"

	"mvdan.cc/sh/v3/syntax"
)

// maxParserFrames is far more than [MaxDepth] levels of any construct need.
const maxParserFrames = 4000

// shallowReader feeds the parser, and fails once the parser has recursed too
// deep. The parser has no limit of its own, and Go can't recover from a stack
// overflow. It reads in small chunks, so the stack is checked often.
type shallowReader struct{ rest string }

func (r *shallowReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	var frame [1]uintptr
	if runtime.Callers(maxParserFrames, frame[:]) > 0 {
		return 0, ErrTooDeep
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// maxHeight is more than [maxChain] commands need.
const maxHeight = 10_000

// isTooTall finds the chains, such as 1+1+…, that the parser reads in a loop, and all that follows it by recursion.
func isTooTall(file *syntax.File) (tooTall bool) {
	height := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			height--
		} else {
			height++
		}
		tooTall = tooTall || height > maxHeight
		return !tooTall
	})
	return tooTall
}
