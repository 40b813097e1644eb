package watch

import (
	"slices"
	"testing"
)

// A call that is read again may have the same paths, and mean other files. The handler must then hear of it again.
func TestATouchIsNewsAgainOnceItsFolderHasMoved(t *testing.T) {
	s := newSequence()
	s.redirections, s.redirected[4] = 5, []Touch{{Path: "/a", Op: Move, To: "/b"}}
	beside := Touch{Path: "/ab/file", Op: Write}
	told := []Touch{{Path: "/a/file", Op: Write}, {Path: "/c", Op: Move, To: "/a/c"}, beside}
	if left := s.unmoved(slices.Clone(told), 4); !slices.Equal(left, []Touch{beside}) {
		t.Errorf("after the move, these are known: %v", left)
	}
	if left := s.unmoved(slices.Clone(told), 5); !slices.Equal(left, told) {
		t.Errorf("with no move since, these are known: %v", left)
	}
	if s.redirections = 500; len(s.unmoved(told, 4)) > 0 {
		t.Error("some are known after more moves than are remembered")
	}
}
