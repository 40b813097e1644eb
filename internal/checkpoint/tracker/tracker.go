// Package tracker knows which folders have not changed, with all that is below them, since they were last read.
//
// It errs on one side only: whatever it can't follow counts as changed.
package tracker

import (
	"sync"

	"backstay/internal/effect"
)

// A Tracker is safe for concurrent use.
type Tracker struct {
	mu      sync.Mutex
	events  *events
	byPath  map[string]*folder
	byWatch map[int]*folder
	// checks holds, by folder, a way to find the changes there that would cause no event.
	checks map[string]func() (same bool)
	// vital holds the watches at whose every event all is forgotten.
	vital map[int]bool
	// clock counts the events, and reset is when all was last forgotten.
	clock, reset Time
}

// A Time is a place in the order of events.
type Time uint64

// A Version is the caller's name for what it has read in a folder. The zero value is none.
type Version struct {
	Listing [32]byte
	Inode   uint64
}

type folder struct {
	path    string
	changed Time
	settled Version
}

// New returns nil where changes can't be followed.
func New() *Tracker {
	e, err := openEvents()
	if err != nil {
		return nil
	}
	return &Tracker{events: e, byPath: map[string]*folder{}, byWatch: map[int]*folder{}, vital: map[int]bool{}, checks: map[string]func() bool{}}
}

// Close gives the system its watches back. Nothing is unchanged afterwards.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events.close()
	t.forget()
}

// CatchUp takes in every change that was made at or below root before it was called.
// All is forgotten if anything in one of the vital folders has been changed or removed.
func (t *Tracker) CatchUp(root string, vital ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	complete := t.events.drain(func(watch int, gone bool) {
		if t.vital[watch] {
			t.forget()
		} else if f := t.byWatch[watch]; f != nil {
			t.disturb(f.path)
		}
		if gone {
			delete(t.byWatch, watch)
			delete(t.vital, watch)
		}
	})
	for _, dir := range vital {
		watch, err := t.events.watchLosses(dir)
		if complete = complete && t.vital[watch]; err == nil {
			t.vital[watch] = true
		}
	}
	if !complete {
		t.forget()
	}
	for path, same := range t.checks {
		if effect.Inside(path, root) && !same() {
			t.disturb(path)
		}
	}
}

func (t *Tracker) forget() {
	t.clock++
	t.reset = t.clock
	clear(t.byPath)
	clear(t.checks)
}

func (t *Tracker) disturb(path string) {
	t.clock++
	for below := ""; path != below; below, path = path, effect.Parent(path) {
		if f := t.byPath[path]; f != nil {
			f.changed, f.settled = t.clock, Version{}
			delete(t.checks, path)
		}
	}
}

// Follow must be called before a folder is read. It returns the time to give to [Tracker.Settle], which is zero if the folder can't be followed.
func (t *Tracker) Follow(path string) Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	watch, err := t.events.watchChanges(path, len(t.byWatch))
	if err != nil || t.vital[watch] {
		delete(t.byPath, path)
		return 0
	}
	if known := t.byWatch[watch]; known != nil && known.path != path { // it has been moved
		t.disturb(known.path)
	}
	if t.byPath[path] == nil {
		t.byPath[path] = &folder{path: path}
	}
	t.byWatch[watch] = t.byPath[path]
	t.clock++
	return t.clock
}

// Settle records what was read in a folder, unless that has changed since a time. Each folder in it must be unchanged too.
// From then on it also has to pass a check, unless that is nil.
func (t *Tracker) Settle(path string, since Time, read Version, inner map[string]Version, check func() (same bool)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.byPath[path]
	if f == nil || since <= max(f.changed, t.reset) {
		return
	}
	for path, version := range inner {
		if below := t.byPath[path]; below == nil || below.settled != version {
			return
		}
	}
	if f.settled = read; check != nil {
		t.checks[path] = check
	}
}

// Unchanged reports whether a folder is still as it was read, as of the last [Tracker.CatchUp].
func (t *Tracker) Unchanged(path string, read Version) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.byPath[path]
	return f != nil && read != Version{} && f.settled == read
}
