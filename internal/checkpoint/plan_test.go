package checkpoint

import "testing"

func TestALargeFileIsCarriedByItselfAndByACopyThatAnUndoMade(t *testing.T) {
	large := func(inode uint64) *Node { return &Node{Mode: 0o644, Size: 1 << 30, Gap: TooBig, inode: inode} }
	for _, c := range []struct {
		name       string
		after, now uint64
		want       bool
	}{
		{"it was moved there", 1, 1, true},
		{"a copy has taken its place", 1, 2, true},
		{"it has taken another's place since", 2, 1, true},
		{"another was moved there", 2, 2, false},
	} {
		removal := &Step{Change: Change{After: large(c.after)}, Action: Remove, Now: large(c.now)}
		if got := removal.Carries(&Step{Change: Change{Before: large(1)}}); got != c.want {
			t.Errorf("%s: Carries is %v", c.name, got)
		}
	}
}
