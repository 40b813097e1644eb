package checkpoint

import (
	"path/filepath"
	"testing"
)

func TestAnUndoIsRefusedOnlyForRoomThatItIsSureToNeed(t *testing.T) {
	dir := t.TempDir()
	free, err := freeSpace(dir)
	if err != nil {
		t.Fatal(err)
	}
	large, vast := &Node{Size: free / 10}, &Node{Size: free * 10}
	step := func(action Action, name string, before, now *Node) *Step {
		return &Step{Action: action, Now: now, Change: Change{Path: filepath.Join(dir, name), Before: before}}
	}
	var many []*Step
	for _, folder := range "abcdefghijklmnopqrstuvwxyz" {
		many = append(many, step(Restore, string(folder)+"/gone/file", large, nil))
	}
	for name, c := range map[string]struct {
		steps []*Step
		fits  bool
	}{
		"a large file":                 {many[:1], true},
		"many, in missing folders":     {many, false},
		"a vast file":                  {[]*Step{step(Restore, "a", vast, nil)}, false},
		"beside one that goes last":    {[]*Step{step(Restore, "a", vast, nil), step(Remove, "b", nil, vast)}, false},
		"after one that is in the way": {[]*Step{step(Revert, "a", vast, nil), step(Remove, "a/b", nil, vast)}, true},
		"in place of as much":          {[]*Step{step(Revert, "a", vast, vast)}, true},
		"moved back":                   {[]*Step{step(MoveBack, "a", vast, nil)}, true},
		"given its mode":               {[]*Step{step(Reset, "a", vast, large)}, true},
		"with holes":                   {[]*Step{step(Restore, "a", &Node{Size: vast.Size, flags: sparse}, nil)}, true},
		"kept as a link":               {[]*Step{step(Restore, "a", &Node{Size: vast.Size, flags: linked}, nil)}, true},
		"with another name":            {[]*Step{step(Restore, "a", &Node{Size: vast.Size, names: 2}, nil)}, true},
	} {
		if err := CheckRoom(c.steps); (err == nil) != c.fits {
			t.Errorf("%s: got %v, want it to fit: %v", name, err, c.fits)
		}
	}
}
