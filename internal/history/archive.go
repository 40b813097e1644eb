// Package history keeps entries and their checkpoints: it ends them, shows them, plans their undo, and collects them.
package history

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
	"backstay/internal/resource"
	"backstay/internal/wire/relay"
)

// An Archive is one account's store and ledger. It opens nothing until it is used.
type Archive struct {
	Paths config.Paths
	// Kinds are the resources, beside files, that it can save and bring back.
	Kinds []resource.Kind
	// Brokered says that its user is a broker's caller, who reaches it only through `backstay run`.
	Brokered bool
	// Env, if set, holds the variables, in place of our own, by which its databases may be reached.
	Env []string
	// Connections, if set, counts by address those that the command which is ending has made.
	Connections map[string]int
	// Successor, if set, is the entry that has taken over from the one which is ending, and has saved what is still being written.
	Successor ledger.EntryID
	// Patient says that no agent's time limit applies, so that a large database may take as long as it needs.
	Patient bool
}

// undoCommand returns what its user types to take an entry back.
func (a Archive) undoCommand(id ledger.EntryID) string {
	if a.Brokered {
		return "backstay run -- backstay undo " + id.String() + " --yes"
	}
	return "backstay undo " + id.String()
}

// Places returns where the home folder and Backstay's own files are.
func (a Archive) Places() evidence.Places {
	p := evidence.Places{
		Home: evidence.Canonical(a.Paths.Home),
		Own:  []string{evidence.Canonical(a.Paths.State), evidence.Canonical(a.Paths.Config)},
	}
	if program, err := os.Executable(); err == nil {
		program = evidence.Canonical(program)
		p.Own = append(p.Own, program)
		if small := filepath.Join(filepath.Dir(program), relay.Program); evidence.Holds(filepath.Dir(small), relay.Program) {
			p.Own = append(p.Own, small)
		}
	}
	return p
}

// Files is the open config, store and ledger.
type Files struct {
	Archive
	Places   evidence.Places
	Settings config.Checkpoints
	Store    *checkpoint.Store
	// Ledger waits for the ledger, which opens while the store is at work.
	Ledger func() (*ledger.Ledger, error)

	openBlobs *checkpoint.Blobs
}

type storeOpener func(context.Context, string) (*checkpoint.Store, error)

// OpenStore opens the config and the store, but not the ledger.
func (a Archive) OpenStore(ctx context.Context, opener storeOpener) (*Files, error) {
	settings, err := config.Load(a.Paths)
	if err != nil {
		return nil, err
	}
	store, err := opener(ctx, a.Paths.Store())
	if err != nil {
		return nil, err
	}
	return &Files{Archive: a, Places: a.Places(), Settings: settings.Checkpoints, Store: store}, nil
}

// Open also opens the ledger, in the background.
func (a Archive) Open(ctx context.Context, opener storeOpener) (*Files, error) {
	s, err := a.OpenStore(ctx, opener)
	if err != nil {
		return nil, err
	}
	var opened *ledger.Ledger
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer RecoverInto(&err)
		opened, err = ledger.Open(context.WithoutCancel(ctx), a.Paths.Ledger())
	}()
	s.Ledger = func() (*ledger.Ledger, error) {
		<-done
		return opened, err
	}
	return s, nil
}

// Close releases the ledger and the store.
func (s *Files) Close() {
	if s.Ledger != nil {
		if l, err := s.Ledger(); err == nil {
			l.Close()
		}
	}
	if s.openBlobs != nil {
		s.openBlobs.Abandon()
	}
	s.Store.Close()
}

// RecoverInto turns a panic into an error. Agents take a crashed hook for permission.
func RecoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error, please report it: %v", cause)
	}
}

// Budget returns the store's bounds for a snapshot of roots.
func (s *Files) Budget(roots []string) checkpoint.Budget {
	budget := BudgetOf(s.Settings)
	own := s.Places.Own[0]
	if len(s.Settings.Exclude) > 0 || slices.ContainsFunc(roots, func(root string) bool { return effect.Inside(own, root) }) {
		budget.Exclude = func(path string) bool {
			return path == own || slices.ContainsFunc(s.Settings.Exclude, func(p config.Pattern) bool { return p.Matches(path) })
		}
	}
	return budget
}

const (
	// walkTime bounds the check of what earlier checkpoints saved.
	walkTime = 10 * time.Second
	// CoverTime bounds the saving of what must be saved. A hook has time for two of these.
	CoverTime = 20 * time.Second
	// A glance copies only what is quick to copy. It is for what nothing is about to destroy.
	glanceTime, glanceFile = 2 * time.Second, 100e6
)

// Glance notes all at and below roots, and copies what is quick to copy. It reports whether it got to look at all that earlier checkpoints had.
func Glance(ctx context.Context, saver *checkpoint.Saver, roots []string) (looked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, walkTime)
	defer cancel()
	err = add(ctx, saver, roots, checkpoint.Effort{MaxFile: glanceFile, Until: time.Now().Add(glanceTime)})
	return err == nil && ctx.Err() == nil, err
}

// SaveInFull saves roots whatever their size, and leaves the store its reserve.
func SaveInFull(ctx context.Context, saver *checkpoint.Saver, roots []string) error {
	ctx, cancel := context.WithTimeout(ctx, CoverTime)
	defer cancel()
	return add(ctx, saver, roots, checkpoint.Effort{MaxFile: math.MaxInt64, Until: time.Now().Add(CoverTime)})
}

func add(ctx context.Context, saver *checkpoint.Saver, roots []string, effort checkpoint.Effort) error {
	for _, root := range roots {
		if err := saver.Add(ctx, root, effort); err != nil {
			return err
		}
	}
	return nil
}

// Insist saves paths whatever their size, as far as the store has room.
func Insist(ctx context.Context, saver *checkpoint.Saver, paths []string, unlinking bool) error {
	ctx, cancel := context.WithTimeout(ctx, CoverTime)
	defer cancel()
	return add(ctx, saver, paths, checkpoint.Effort{Needed: true, Unlinking: unlinking, MaxFile: math.MaxInt64, Until: time.Now().Add(CoverTime)})
}

// BudgetOf returns the bounds that a config sets on the store's size.
func BudgetOf(settings config.Checkpoints) checkpoint.Budget {
	budget := checkpoint.Budget{MaxSize: checkpoint.FollowDisk, MinFree: int64(settings.MinFree)}
	if settings.MaxSize != nil {
		budget.MaxSize = int64(*settings.MaxSize)
	}
	return budget
}

// Capacity returns how large the store is, and how large it may get.
func (s *Files) Capacity() checkpoint.Capacity { return s.Store.Capacity(BudgetOf(s.Settings)) }
