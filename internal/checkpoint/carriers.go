package checkpoint

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"unicode"
)

// Carriers returns the steps that would revert a file into which the command may have moved what one of the stranded
// can't bring back, each with that one. A text has to have gained a line that the other lost, or any line if that has
// shrunk and can't be read. An archive can't be seen into.
func Carriers(steps, stranded []*Step) map[*Step]*Step {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool {
		return s.Action != Revert || s.GitDir != "" || s.Database != "" || !s.After.IsFile()
	})
	if len(steps) == 0 {
		return nil
	}
	var removed, unread *Step
	seed, lost, carriers := maphash.MakeSeed(), map[uint64]*Step{}, map[*Step]*Step{}
	for _, s := range stranded {
		for line := range s.from.linesNotIn(s.to, s.Path) {
			lost[maphash.Bytes(seed, line)] = s
		}
		if s.Before.IsFile() && s.Before.Size > 0 && (!s.After.IsFile() || s.After.Size == 0) {
			removed = s
		}
		if s.Before.IsFile() && (!s.After.IsFile() || s.After.Size < s.Before.Size) && !s.from.canRead(s.Path) {
			unread = s
		}
	}
	for _, s := range steps {
		if _, isText := s.to.textAt(s.Path); !isText && removed != nil {
			carriers[s] = removed
		}
		for line := range s.to.linesNotIn(s.from, s.Path) {
			if other := cmp.Or(lost[maphash.Bytes(seed, line)], unread); other != nil {
				carriers[s] = other
			}
		}
	}
	return carriers
}

// Duplicates returns the steps that remove a file whose content another of them restores.
func Duplicates(steps []*Step) map[*Step]bool {
	isStored := func(n *Node) bool { return n.IsFile() && n.Gap == Saved && n.flags&linked == 0 }
	restored, duplicates := map[ID]bool{}, map[*Step]bool{}
	for _, s := range steps {
		if s.Action == Restore && isStored(s.Before) {
			restored[s.Before.id] = true
		}
	}
	for _, s := range steps {
		if s.Action == Remove && isStored(s.Now) && restored[s.Now.id] {
			duplicates[s] = true
		}
	}
	return duplicates
}

func (s *Snapshot) textAt(path string) (text []byte, ok bool) {
	return newMerger(s.store).text(s.at(path))
}

func (s *Snapshot) canRead(path string) bool {
	_, ok := newMerger(s.store).content(s.at(path))
	return ok
}

// linesNotIn yields the lines of a text that say something, and that it does not have in another snapshot.
func (s *Snapshot) linesNotIn(other *Snapshot, path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		text, ok := s.textAt(path)
		if !ok {
			return
		}
		there := map[string]bool{}
		otherText, _ := other.textAt(path) // then it has none of them
		for line := range bytes.Lines(otherText) {
			there[string(bytes.TrimSpace(line))] = true
		}
		saysSomething := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); !there[string(line)] && bytes.ContainsFunc(line, saysSomething) && !yield(line) {
				return
			}
		}
	}
}
