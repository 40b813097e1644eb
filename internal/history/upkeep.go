package history

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/ledger"
)

func (s *Files) stampPath() string { return filepath.Join(s.Paths.State, "collected") }

func (s *Files) stamp() error {
	return os.WriteFile(s.stampPath(), []byte(time.Now().Format(time.RFC3339)), 0o600)
}

// keepReserve lets gc work on the day that a command fills the disk.
func (s *Files) keepReserve() {
	if free, err := s.Store.Free(); err == nil {
		ledger.Reserve(s.Paths.State).Keep(free)
	}
}

// upkeepRest is the time between collections, unless room is short.
const upkeepRest = 24 * time.Hour

// dailyShare is how much of the store one round reads back.
const dailyShare = 256 << 20

// upkeepDue returns the housekeeping that is due, or nil.
func (s *Files) upkeepDue() func(context.Context, *Files) error {
	info, err := os.Stat(s.stampPath())
	if err != nil {
		return func(_ context.Context, s *Files) error {
			s.keepReserve()
			return s.stamp()
		}
	}
	if since := time.Since(info.ModTime()).Abs(); since > upkeepRest || since > 10*time.Minute && s.tight() {
		// A long gap may be a clock that has jumped, so what expired in it is left for the next time.
		by := slices.MinFunc([]time.Time{time.Now(), info.ModTime().Add(2 * upkeepRest)}, time.Time.Compare)
		return func(ctx context.Context, s *Files) error {
			_, err := s.collect(ctx, by, nil, false)
			return errors.Join(err, s.stamp())
		}
	}
	if s.Store.Crowded() {
		return func(_ context.Context, s *Files) error { return s.Store.Merge() }
	}
	return nil
}

// upkeep does housekeeping if nobody else is using the store. If somebody is, a later command will.
func (a Archive) upkeep(ctx context.Context, job func(context.Context, *Files) error) error {
	waiting, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	s, err := a.Open(waiting, checkpoint.OpenAlone)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	defer s.Close()
	return job(ctx, s)
}
