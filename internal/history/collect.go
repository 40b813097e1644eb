package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/durable"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
	"backstay/internal/resource/settings"
)

// A Collection is the result of a gc.
type Collection struct {
	Expired int   `json:"expired"` // entries dropped for their age
	Evicted int   `json:"evicted"` // entries dropped for room, none of which had destroyed anything
	Purged  int   `json:"purged"`  // stored copies removed on request
	Damaged int   `json:"damaged"` // files of the store that were rid of damage
	Freed   int64 `json:"freed_bytes"`
	Entries int   `json:"entries"`
	Size    int64 `json:"size_bytes"`
	MaxSize int64 `json:"max_size_bytes"`
	// Largest says what takes the most room.
	Largest []checkpoint.Holding `json:"largest"`
}

// Collect frees what has expired, is not needed or is damaged, and removes every stored copy of what is to be purged: paths, and databases by their URLs.
func (a Archive) Collect(ctx context.Context, purge []string) (Collection, error) {
	c, err := a.collectAll(ctx, purge)
	if err != nil && a.isFull(ctx) && ledger.Reserve(a.Paths.State).Release() {
		c, err = a.collectAll(ctx, purge)
	}
	return c, err
}

func (a Archive) isFull(ctx context.Context) bool {
	store, err := checkpoint.Peek(ctx, a.Paths.Store())
	if err != nil {
		return false
	}
	defer store.Close()
	free, err := store.Free()
	return err == nil && free < ledger.ReserveSize
}

func (a Archive) collectAll(ctx context.Context, purge []string) (Collection, error) {
	found, err := a.Verify(ctx) // first, as it is slow and need keep nobody out
	if err != nil {
		return Collection{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s, err := a.Open(waiting, checkpoint.OpenAlone)
	if err != nil {
		return Collection{}, err
	}
	defer s.Close()
	if len(found.Damaged) > 0 {
		if found, err = s.verify(ctx); err == nil {
			err = s.Store.DropDamaged()
		}
		if err != nil {
			return Collection{}, err
		}
	}
	c, err := s.collect(ctx, time.Now(), purge, true)
	if c.Damaged = len(found.Damaged); err == nil && (c.Purged > 0 || !found.Sound()) {
		err = s.acceptLosses(ctx)
	}
	if err == nil {
		c.Largest, err = s.largest(ctx)
	}
	return c, err
}

func (s *Files) largest(ctx context.Context) ([]checkpoint.Holding, error) {
	const enough = 8
	l, err := s.Ledger()
	if err != nil {
		return nil, err
	}
	entries, err := l.Entries(ctx, ledger.Query{})
	var snapshots []*checkpoint.Snapshot
	for _, entry := range entries {
		for _, name := range []string{entry.Before, entry.After} {
			if snapshot, err := s.Store.Snapshot(name); err == nil { // one that is lost, or not made yet, takes no room
				snapshots = append(snapshots, snapshot)
			}
		}
	}
	holdings := s.Store.Holdings(snapshots)
	return append([]checkpoint.Holding{}, holdings[:min(len(holdings), enough)]...), err
}

// collect drops what had expired by a time.
func (s *Files) collect(ctx context.Context, by time.Time, purge []string, thorough bool) (c Collection, err error) {
	l, err := s.Ledger()
	if err != nil {
		return c, err
	}
	if err := l.CheckPages(ctx); err != nil { // what an entry that can't be seen needs would go as garbage
		return c, err
	}
	if err := s.RecoverWatches(ctx, l); err != nil {
		return c, err
	}
	entries, err := l.Entries(ctx, ledger.Query{})
	if err != nil {
		return c, err
	}
	drop := func(goes func(ledger.Entry) bool) (int, error) {
		var ids []ledger.EntryID
		entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool {
			if goes(e) {
				ids = append(ids, e.ID)
			}
			return goes(e)
		})
		return len(ids), l.Drop(ctx, ids...)
	}
	size, now := s.Store.Usage(), time.Now()
	cutoff := by.Add(-time.Duration(s.Settings.Keep))
	if c.Expired, err = drop(func(e ledger.Entry) bool { return e.Started.Before(cutoff) && e.Ended.Before(cutoff) }); err != nil {
		return c, err
	}
	if c.Purged, err = s.sweep(ctx, l, entries, cutoff, purge, thorough); err != nil {
		return c, err
	}
	// Room is made only from caches, and from entries that destroyed nothing.
	if s.tight() {
		if c.Evicted, err = drop(func(e ledger.Entry) bool { return !e.Open() && !e.Summary.Destroyed }); err != nil {
			return c, err
		}
		if _, err = s.sweep(ctx, l, entries, now.Add(-time.Hour), nil, true); err != nil {
			return c, err
		}
	}
	capacity := s.Capacity()
	c.Entries, c.Size, c.MaxSize = len(entries), capacity.Used, capacity.Limit
	c.Freed = max(size-c.Size, 0)
	s.keepReserve()
	return c, errors.Join(removeOlder(filepath.Join(s.Paths.State, callDir), cutoff), removeOlder(filepath.Join(s.Paths.State, orderDir), cutoff), s.stamp())
}

func (s *Files) sweep(ctx context.Context, l *ledger.Ledger, entries []ledger.Entry, headsSince time.Time, purge []string, thorough bool) (purged int, err error) {
	if err := l.ForgetLatest(ctx, headsSince); err != nil {
		return 0, err
	}
	records, err := l.Records(ctx)
	if err != nil {
		return 0, err
	}
	collector := s.Store.NewCollector()
	going, paths := databasesIn(purge, records)
	for _, r := range records {
		if !going[r.Record.Identity] {
			collector.KeepRecord(r.Record)
		}
	}
	purged = len(going)
	var snapshots []*checkpoint.Snapshot
	for _, entry := range entries {
		ends, err := s.keep(collector, entry)
		if err != nil { // we can't tell what it needs, so nothing may go
			return 0, fmt.Errorf("nothing was freed, because %s can't be read: %w", entry.ID, err)
		}
		snapshots = append(snapshots, ends...)
	}
	for _, path := range paths {
		for _, name := range []string{filepath.Join(evidence.Canonical(filepath.Dir(path)), filepath.Base(path)), evidence.Canonical(path)} {
			count, err := collector.Purge(name, snapshots)
			if purged += count; err != nil {
				return purged, err
			}
		}
	}
	if err := collector.KeepHeads(headsSince); err != nil {
		return purged, err
	}
	if !thorough { // a thorough sweep follows a check of everything
		if err := collector.Scrub(dailyShare); err != nil {
			return purged, durable.Advise(err, s.Paths.Store())
		}
	}
	// A copy that nothing refers to any more can't be found by its path, so a purge takes all garbage.
	return purged, durable.Advise(collector.Sweep(thorough || len(purge) > 0), s.Paths.Store())
}

// databasesIn returns the identities of the saved databases that some paths and URLs name, and the paths with those databases' files.
func databasesIn(names []string, all []ledger.Saved) (identities map[string]bool, paths []string) {
	identities, paths = map[string]bool{}, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !filepath.IsAbs(name) })
	for _, name := range names {
		if filepath.IsAbs(name) {
			name = evidence.Canonical(name)
		}
		for _, saved := range all {
			if id := saved.Record.Identity; id != "" && !identities[id] && settings.Names(name, saved.Locator) {
				identities[id], paths = true, append(paths, saved.Record.Files...)
			}
		}
	}
	return identities, paths
}

// keep marks what an entry needs, and returns those of its snapshots that are not lost.
func (s *Files) keep(collector *checkpoint.Collector, entry ledger.Entry) ([]*checkpoint.Snapshot, error) {
	before, err := s.Store.Snapshot(entry.Before)
	if checkpoint.IsLoss(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !entry.Open() {
		if after, err := s.Store.Snapshot(entry.After); err == nil {
			return []*checkpoint.Snapshot{before, after}, collector.Keep(before, after)
		} else if !checkpoint.IsLoss(err) {
			return nil, err
		}
	}
	return []*checkpoint.Snapshot{before}, collector.Keep(before, nil)
}

// tight reports whether the store is near a limit.
func (s *Files) tight() bool {
	free, err := s.Store.Free()
	return s.Capacity().Tight() || err == nil && free < int64(s.Settings.MinFree)
}

func removeOlder(dir string, cutoff time.Time) (err error) {
	entries, _ := os.ReadDir(dir) // it may not have been needed yet
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && info.ModTime().Before(cutoff) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
