package recorder

import (
	"os"
	"slices"

	"backstay/internal/checkpoint"
)

// suspects are the files that somebody else has written to, since the command last touched them.
type suspects struct {
	stamps
	// theirs says of each whether that is sure.
	theirs map[string]bool
	// unsure is set once the entry has started a program whose calls are not seen.
	unsure bool
	// skips reports whether the command's calls at a path pass unseen.
	skips func(path string) bool
}

func newSuspects(skips func(path string) bool) suspects {
	return suspects{stamps: newStamps(), theirs: map[string]bool{}, skips: skips}
}

// blame notes a file as somebody else's, unless it is one of the command's own. A database has its own way to tell whose a change is.
func (s *suspects) blame(path string, own ...fileID) {
	if s.isUncounted(path) || checkpoint.IsGitsBookkeeping(path) {
		return
	}
	if file, err := os.Lstat(path); err == nil && file.Mode().IsRegular() && file.Size() > 0 && !slices.Contains(own, idOf(file)) && !s.skips(path) && !checkpoint.IsOfDatabase(path) {
		s.theirs[path] = s.theirs[path] || !s.unsure
	}
}

// compareStamp blames a file if it no longer has its stamp.
func (s *suspects) compareStamp(path string) {
	if s.isStale(path) {
		s.blame(path)
	}
}
