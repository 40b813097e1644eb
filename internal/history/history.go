package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
)

// ErrNoEntry is returned when a workspace has no entry of the kind asked for.
var ErrNoEntry = errors.New("nothing is recorded for this workspace; `backstay log --all` lists every workspace")

// A History is the open record of what ran. It keeps gc away until it is closed.
type History struct {
	*Files
	Entries *ledger.Ledger
	dir     string
}

// History opens the record, as seen from dir.
func (a Archive) History(ctx context.Context, dir string) (*History, error) {
	TellWatcher(a.Paths, CatchUp, 0)
	s, err := a.Open(ctx, checkpoint.Open)
	if err != nil {
		return nil, err
	}
	l, err := s.Ledger()
	if err == nil {
		err = s.RecoverWatches(ctx, l)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	h := &History{Files: s, Entries: l, dir: evidence.Canonical(dir)}
	if err := h.follow(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("bring the history of this folder from its old place: %w", err)
	}
	return h, nil
}

// Dir returns the canonical form of the folder that the history is seen from.
func (h *History) Dir() string { return h.dir }

// StandAt moves the history to an entry's workspace, for a caller who is in none.
func (h *History) StandAt(ctx context.Context, id ledger.EntryID) error {
	entry, err := h.Entries.Entry(ctx, id)
	if err == nil {
		entry, err = h.locate(ctx, entry, true)
	}
	if err == nil {
		h.dir = entry.Workspace
	}
	return err
}

// EntryAndPaths reads the arguments of diff and undo. The first may name an entry, by its own ID or by the handle of its hold, provisional or cleanup.
func (h *History) EntryAndPaths(ctx context.Context, args []string) (ledger.EntryID, []string, error) {
	if len(args) == 0 {
		return 0, nil, nil
	}
	if id, ok := ledger.ParseEntryID(args[0]); ok {
		return id, args[1:], nil
	}
	entry, err := h.Entries.EntryOf(ctx, strings.ToLower(args[0]))
	if errors.Is(err, ledger.ErrNotFound) {
		return 0, args, nil
	}
	return entry.ID, args[1:], err
}

// here answers q for this workspace. Nobody can stand in a folder that is gone
// to ask about it, so it also answers for those below this one or, if nothing
// ever ran here, beside it.
func (h *History) here(ctx context.Context, q ledger.Query) ([]ledger.Entry, error) {
	known, err := h.Entries.Places(ctx)
	if err != nil {
		return nil, err
	}
	q.Places, q.Telling = h.enclosing(), true
	root := h.Places.Repository(h.dir)
	unused := !slices.ContainsFunc(known, func(place string) bool { return slices.Contains(q.Places, place) })
	for _, place := range known {
		if (effect.Inside(place, h.dir) || unused && filepath.Dir(place) == filepath.Dir(cmp.Or(root, h.dir))) && isGone(place) {
			q.Places = append(q.Places, place)
		}
	}
	return h.Entries.Entries(ctx, q)
}

// enclosing returns the folder that we stand in, and those above it that may be its workspace.
func (h *History) enclosing() []string {
	dirs, root := []string{h.dir}, h.Places.Repository(h.dir)
	for dir := h.dir; dir != root && !h.Places.TooWide(filepath.Dir(dir)); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// candidates returns the entry with the given ID or, with none, this workspace's latest of the given kinds.
func (h *History) candidates(ctx context.Context, id ledger.EntryID, kinds []ledger.EntryKind) ([]ledger.Entry, error) {
	const enough = 50
	if id != 0 {
		entry, err := h.Entries.Entry(ctx, id)
		return []ledger.Entry{entry}, err
	}
	entries, err := h.here(ctx, ledger.Query{Kinds: kinds, Limit: enough, NoJobs: true})
	if err != nil {
		return nil, err
	}
	jobs, err := h.here(ctx, ledger.Query{Kinds: kinds, Limit: enough, Jobs: true})
	for _, job := range slices.Backward(jobs) {
		entries = slices.Insert(entries, placeOf(job, entries), job)
	}
	if err == nil && len(entries) == 0 {
		err = ErrNoEntry
	}
	return entries, err
}

// placeOf returns where a job's entry goes among others, newest first: with the command that started it, and
// not by its own time, so that a server never gets ahead of later commands. It follows its command if that destroyed something too.
func placeOf(job ledger.Entry, entries []ledger.Entry) int {
	at := slices.IndexFunc(entries, func(e ledger.Entry) bool {
		started := cmp.Or(e.JobStarted, e.Started)
		return started.Before(job.JobStarted) || started.Equal(job.JobStarted) && (e.IsJob() || !e.Summary.Destroyed)
	})
	if at < 0 {
		return len(entries)
	}
	return at
}

// absolute resolves the folders of each path, but not a symlink at its end, which may be what is meant. A folder may have become
// a symlink only lately, so a path stays as it is if that is how it was last changed, up to an entry or, if that is zero, up to now.
func (h *History) absolute(ctx context.Context, upTo ledger.EntryID, paths ...string) []string {
	lastChange := func(path string) ledger.EntryID {
		q := ledger.Query{File: path, Limit: 1}
		if upTo != 0 {
			q.Before = upTo + 1
		}
		if entries, _ := h.Entries.Entries(ctx, q); len(entries) > 0 { // the next query reports a ledger that can't be read
			return entries[0].ID
		}
		return 0
	}
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(h.dir, path)
		}
		path = filepath.Clean(path)
		resolved[i] = filepath.Join(evidence.Canonical(filepath.Dir(path)), filepath.Base(path))
		if resolved[i] != path && lastChange(path) >= max(lastChange(resolved[i]), 1) {
			resolved[i] = path
		}
	}
	return resolved
}
