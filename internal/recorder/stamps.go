package recorder

import (
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"backstay/internal/effect"
	"backstay/internal/evidence"
)

// stamps hold how the command has left its files. Once it is done with one, any change to that is somebody else's.
type stamps struct {
	// busy holds the files that it may still be changing.
	busy map[string]activity
	left map[string]stamp
	// moved holds folders, with when they came to their place. That time stands for the stamp of each file in them that has none.
	moved map[string]time.Time
	// unheard is when events were lost. A file that changed then, and has no stamp, was changed by somebody else.
	unheard period
}

type period struct{ from, to time.Time }

func (p *period) isEmpty() bool        { return p.to.IsZero() }
func (p *period) has(t time.Time) bool { return t.After(p.from) && t.Before(p.to) }

func (p *period) extend(from, to time.Time) {
	if p.isEmpty() {
		p.from = from
	}
	p.to = to
}

func newStamps() stamps {
	return stamps{busy: map[string]activity{}, left: map[string]stamp{}, moved: map[string]time.Time{}}
}

type activity struct {
	seen time.Time
	// counted is set if the file's events still show which of them the command has caused.
	counted bool
}

type stamp struct {
	id             fileID
	size, modified int64
}

// stampDelay gives the kernel time to carry out a call that has been let through.
const stampDelay = time.Second / 4

// stampOf returns the zero stamp for all but a file with one name. Another name could be written to with no call on this one.
func stampOf(path string) stamp {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && namesOf(info) == 1 {
		return stamp{idOf(info), info.Size(), info.ModTime().UnixNano()}
	}
	return stamp{}
}

func (s *stamps) has(path string) bool {
	_, isBusy := s.busy[path]
	_, isLeft := s.left[path]
	return isBusy || isLeft
}

// movedAt returns when the nearest of the moved folders above a path came there.
func (s *stamps) movedAt(path string) (at time.Time, is bool) {
	for dir := range effect.Climb(path) {
		if at, is = s.moved[dir]; is || len(s.moved) == 0 {
			break
		}
	}
	return at, is
}

// goesByTime reports whether a change to a file would be taken for somebody else's, unless it is awaited.
func (s *stamps) goesByTime(path string) bool {
	_, inMoved := s.movedAt(path)
	return inMoved || s.has(path) || !s.unheard.isEmpty()
}

// isStale reports whether a file may have changed since the command left it, and whether that is sure. If it has a stamp, it gets a new one.
func (s *stamps) isStale(path string) (may, sure bool) {
	if was, has := s.left[path]; has {
		s.left[path] = stampOf(path)
		return was != s.left[path], true
	} else if s.has(path) || !s.goesByTime(path) {
		return false, false
	}
	info, err := os.Lstat(path)
	if err != nil {
		return !evidence.IsAbsent(err), true
	} else if at, inMoved := s.movedAt(path); inMoved && changedAt(info).After(at) {
		return true, true
	}
	return s.unheard.has(changedAt(info)), namesOf(info) == 1 // the command may have written by another name
}

// forgetTimes is for when all that they tell has been learnt.
func (s *stamps) forgetTimes() {
	clear(s.moved)
	s.unheard = period{}
}

// await is for a file that the command is changing.
func (s *stamps) await(path string, counted bool) {
	delete(s.left, path)
	s.busy[path] = activity{time.Now(), counted && !s.isUncounted(path)}
}

func (s *stamps) isUncounted(path string) bool {
	a, isBusy := s.busy[path]
	return isBusy && !a.counted
}

// carry is for a folder that the command is moving. That may fail, so its files are awaited in both places.
func (s *stamps) carry(from, to string) {
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(s.busy)), maps.Keys(s.left)) {
		if effect.Inside(path, from) {
			counted := s.busy[path].counted
			s.await(path, counted)
			s.await(to+path[len(from):], counted)
		}
	}
}

// due returns the files that have had no call for a while, and that are not among those which the command holds.
func (s *stamps) due(holdings func() map[string]bool) (paths []string) {
	holdings = sync.OnceValue(holdings)
	for path, a := range s.busy {
		if time.Since(a.seen) < stampDelay {
			continue
		} else if _, held := holdings()[path]; held {
			s.await(path, a.counted)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

// leave is for a file that the command is done with.
func (s *stamps) leave(path string) {
	delete(s.busy, path)
	if now := stampOf(path); now != (stamp{}) {
		s.left[path] = now
	}
}
