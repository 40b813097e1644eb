package watch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"backstay/internal/effect"

	"golang.org/x/sys/unix"
)

// A sequence keeps one thread from changing what another's path means between our reading of it and the kernel's.
// Such a call is a redirection: it makes, moves or removes a symlink, moves a folder, or changes a working directory that threads share.
// A call whose folder is missing goes as one too, since that may be just about to be made. Other calls take turns only if they meet at one path.
type sequence struct {
	mu sync.Mutex
	// admitted holds the threads whose calls have been let through since the last redirection, and when.
	admitted map[int]time.Time
	// claims holds the latest call on each path.
	claims     map[string]claim
	mostClaims int
	// inHand holds the threads whose calls are with the handler.
	inHand map[int]bool
	// redirections counts those so far, and redirecting is the thread of the last, while that may be under way.
	redirections uint64
	redirecting  int
	// redirected holds what the latest ones touched, each under its number modulo the length.
	redirected [64][]Touch
}

type claim struct {
	thread int
	since  time.Time
	// renames is set if the call takes the name away, or gives it to another file.
	renames bool
}

func newSequence() *sequence {
	return &sequence{admitted: map[int]time.Time{}, claims: map[string]claim{}, inHand: map[int]bool{}}
}

// many is how often what is too old to matter is dropped.
const many = 1024

// longestDelay is how long a call that has been let through is taken to wait for a processor, at most.
const longestDelay = 2 * time.Second

// begin comes before a thread's paths are read. Its result is for [sequence.admit].
func (s *sequence) begin(thread int) (redirections uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redirecting != 0 && s.redirecting != thread {
		awaitCall(s.redirecting, time.Now())
	}
	s.redirecting = 0
	delete(s.admitted, thread)
	return s.redirections
}

// unmoved returns the touches whose paths have kept their meaning, since there had been so many redirections.
func (s *sequence) unmoved(touches []Touch, since uint64) []Touch {
	s.mu.Lock()
	defer s.mu.Unlock()
	const remembered = uint64(len(s.redirected))
	if s.redirections-since > remembered {
		return nil
	}
	for ; since < s.redirections; since++ {
		for _, moved := range s.redirected[since%remembered] {
			below := func(path string) bool { return effect.Inside(path, moved.Path) }
			touches = slices.DeleteFunc(touches, func(t Touch) bool { return below(t.Path) || below(t.To) || below(t.From) })
		}
	}
	return touches
}

// claim comes before the handler is told of a call. If that has to wait for another on one of its paths, they must be read again.
func (s *sequence) claim(thread int, touches []Touch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	renames := func(t Touch) bool { return t.To != "" || t.Op&(Unlink|Rmdir|Replace) != 0 || t.Op == Create }
	for _, t := range touches {
		other, ok := s.claims[t.Path]
		if !ok || other.thread == thread || !other.renames && !renames(t) || time.Since(other.since) > longestDelay {
			continue
		}
		if since, admitted := s.admitted[other.thread]; admitted {
			awaitCall(other.thread, since)
			delete(s.claims, t.Path)
			return false
		} else if s.inHand[other.thread] {
			s.mu.Unlock()
			time.Sleep(time.Millisecond)
			s.mu.Lock()
			return false
		}
	}
	s.inHand[thread] = true
	for _, t := range touches {
		if s.claims[t.Path] = (claim{thread, time.Now(), renames(t)}); len(s.claims) > s.mostClaims {
			maps.DeleteFunc(s.claims, func(_ string, c claim) bool { return time.Since(c.since) > longestDelay })
			s.mostClaims = 2*len(s.claims) + many
		}
	}
	return true
}

// refuse is in place of [sequence.admit].
func (s *sequence) refuse(thread int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inHand, thread)
}

// admit lets a call through, unless its paths have to be read again. A redirection goes alone.
func (s *sequence) admit(w waiting, redirections uint64, r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.inHand, int(w.thread)); s.redirections != redirections {
		return false
	}
	if r.redirects && len(s.admitted) > 0 {
		for thread, since := range s.admitted {
			awaitCall(thread, since)
		}
		clear(s.admitted)
		return false
	}
	if r.redirects {
		s.redirected[redirections%uint64(len(s.redirected))] = slices.Clone(r.touches)
		s.redirections, s.redirecting = redirections+1, int(w.thread)
	} else if s.admitted[int(w.thread)] = time.Now(); len(s.admitted)%many == 0 {
		maps.DeleteFunc(s.admitted, func(_ int, since time.Time) bool { return time.Since(since) > longestDelay })
	}
	w.proceed()
	return true
}

// awaitCall waits until a thread is past the paths of the call that it was let through with. No event
// tells us that, but it is so once the thread has stopped running, or has run for longer than those take.
func awaitCall(thread int, since time.Time) {
	const enough, pause = 200 * time.Microsecond, 20 * time.Microsecond
	for start := time.Duration(-1); time.Since(since) < longestDelay && isRunnable(thread); {
		ran, known := timeRun(thread)
		if start < 0 {
			start = ran
		}
		if ran-start > enough || !known && time.Since(since) > 50*enough {
			return
		}
		_ = unix.Nanosleep(new(unix.NsecToTimespec(pause.Nanoseconds())), nil) // Go's own sleep takes a millisecond
	}
}

func isRunnable(thread int) bool {
	text, _ := os.ReadFile(fmt.Sprint(procOf(thread), "/task/", thread, "/stat")) // it may have gone
	return bytes.HasPrefix(text[bytes.LastIndexByte(text, ')')+1:], []byte(" R"))
}

// timeRun returns a thread's processor time, which some kernels don't keep.
func timeRun(thread int) (ran time.Duration, known bool) {
	text, _ := os.ReadFile(procOf(thread) + "/schedstat")
	_, err := fmt.Sscan(string(text), (*int64)(&ran))
	return ran, err == nil && ran > 0
}

// leadsElsewhere reports whether other paths go through this one.
func leadsElsewhere(path string) bool {
	var file unix.Stat_t
	return unix.Lstat(path, &file) == nil && (file.Mode&unix.S_IFMT == unix.S_IFDIR || file.Mode&unix.S_IFMT == unix.S_IFLNK)
}

// chdir matters only in a process with several threads.
func (r *request) chdir() {
	const ofOneThread = 3 // a folder has two links, and one for each folder in it
	var threads unix.Stat_t
	r.redirects = unix.Stat(r.proc()+"/task", &threads) == nil && threads.Nlink > ofOneThread
}
