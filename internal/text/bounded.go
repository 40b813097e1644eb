package text

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
)

// Bounded is a writer that keeps only the start of what it is given.
type Bounded struct {
	mu             sync.Mutex
	kept           []byte
	limit, dropped int
}

// NewBounded returns a writer that keeps limit bytes.
func NewBounded(limit int) *Bounded { return &Bounded{limit: limit} }

func (b *Bounded) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(p), b.limit-len(b.kept))
	b.kept, b.dropped = append(b.kept, p[:n]...), b.dropped+len(p)-n
	return len(p), nil
}

// String returns what was kept, and says at its end if more was not.
func (b *Bounded) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := strings.ToValidUTF8(string(b.kept), "\uFFFD")
	if b.dropped == 0 {
		return kept
	}
	// The word that was cut goes too: half of a secret would no longer be recognised.
	const longestWord = 512
	whole := strings.LastIndexAny(kept, " \t\n") + 1
	if whole == 0 || len(kept)-whole > longestWord {
		whole = len(kept)
	}
	return kept[:whole] + fmt.Sprintf("\n[backstay: truncated, %d more bytes]\n", b.dropped+len(kept)-whole)
}

// Whole reports whether String is exactly what was written.
func (b *Bounded) Whole() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped == 0 && utf8.Valid(b.kept)
}
