package shell

import (
	"io"
	"runtime"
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
