package recorder

import (
	"os"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/evidence"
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

// blame notes a file as somebody else's, unless it is one of the command's own.
func (s *suspects) blame(path string, own ...fileID) {
	if s.mayHoldWork(path, own) {
		s.theirs[path] = s.theirs[path] || !s.unsure
	}
}

// doubt notes a file that may be somebody else's. It is saved before the command destroys it, but undo takes it for the command's.
func (s *suspects) doubt(path string) {
	if _, known := s.theirs[path]; !known && s.mayHoldWork(path, nil) {
		s.theirs[path] = false
	}
}

// mayHoldWork is also true of a file that can't be looked at. A database has its own way to tell whose a change is.
func (s *suspects) mayHoldWork(path string, own []fileID) bool {
	if s.isUncounted(path) || checkpoint.IsGitsBookkeeping(path) {
		return false
	}
	file, err := os.Lstat(path)
	if evidence.IsAbsent(err) || err == nil && (!file.Mode().IsRegular() || file.Size() == 0 || slices.Contains(own, idOf(file))) {
		return false
	}
	return !s.skips(path) && !checkpoint.IsOfDatabase(path)
}

// compareStamp blames a file if it no longer has its stamp.
func (s *suspects) compareStamp(path string) {
	if may, sure := s.isStale(path); may && sure {
		s.blame(path)
	} else if may {
		s.doubt(path)
	}
}
