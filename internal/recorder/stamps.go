package recorder

import (
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"backstay/internal/effect"
)

// stamps hold how the command has left its files. Once it is done with one, any change to that is somebody else's.
type stamps struct {
	// busy holds the files that it may still be changing, and when that was last seen.
	busy map[string]time.Time
	left map[string]stamp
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

// await is for a file that the command is changing.
func (s *stamps) await(path string) {
	delete(s.left, path)
	s.busy[path] = time.Now()
}

// carry is for a folder that the command is moving. That may fail, so its files are awaited in both places.
func (s *stamps) carry(from, to string) {
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(s.busy)), maps.Keys(s.left)) {
		if effect.Inside(path, from) {
			s.await(path)
			s.await(to + path[len(from):])
		}
	}
}

// due returns the files that have had no call for a while, and that are not among those which the command holds.
func (s *stamps) due(holdings func() map[string]bool) (paths []string) {
	holdings = sync.OnceValue(holdings)
	for path, since := range s.busy {
		if time.Since(since) < stampDelay {
			continue
		} else if _, held := holdings()[path]; held {
			s.busy[path] = time.Now()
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
