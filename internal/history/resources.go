package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/resource"
	"backstay/internal/text"
)

// ResourceTime bounds the saving of a command's resources, and their comparison afterwards, while an agent waits for its hook.
const ResourceTime = 15 * time.Second

// ProjectOf returns where an entry's command ran. Dir may be the folder of one of its programs.
func (a Archive) ProjectOf(e ledger.Entry, dir string) resource.Project {
	return resource.Project{Home: a.Paths.Home, Dirs: slices.Compact([]string{cmp.Or(dir, e.Dir), e.Dir, e.Workspace}), Env: a.Env}
}

// kind returns nil for a name that no kind has.
func (a Archive) kind(name string) resource.Kind {
	if i := slices.IndexFunc(a.Kinds, func(k resource.Kind) bool { return k.Name() == name }); i >= 0 {
		return a.Kinds[i]
	}
	return nil
}

// IsServer reports whether programs reach the resources of a kind by connecting to them.
func (a Archive) IsServer(kind string) bool {
	_, is := a.kind(kind).(resource.Server)
	return is
}

// Resource opens the resource at an address.
func (a Archive) Resource(at effect.Address, p resource.Project, store resource.Store) (resource.Resource, error) {
	if kind := a.kind(at.Kind); kind != nil {
		return kind.Open(at.Locator, p, store), nil
	}
	return nil, fmt.Errorf("this Backstay can't save or restore a resource of the kind %q", at.Kind)
}

// blobs returns the store's place for resources. Only what has been committed outlasts the files' closing.
func (s *Files) blobs() *checkpoint.Blobs {
	if s.openBlobs == nil {
		s.openBlobs = s.Store.Blobs(BudgetOf(s.Settings))
	}
	return s.openBlobs
}

// look has a resource make a record, which it then makes durable, and the latest.
func (s *Files) look(ctx context.Context, at effect.Address, p resource.Project, record func(resource.Resource) (resource.Record, error)) (resource.Record, error) {
	l, err := s.Ledger()
	if err != nil {
		return resource.Record{}, err
	}
	r, err := s.Resource(at, p, s.blobs())
	if err != nil {
		return resource.Record{}, err
	}
	made, err := record(r)
	if err == nil {
		err = s.blobs().Commit()
	}
	if err != nil {
		return made, err
	}
	return made, l.SetLatest(context.WithoutCancel(ctx), at, ledger.Latest{Record: made, At: time.Now()})
}

func isHurried(ctx context.Context) bool {
	_, hasDeadline := ctx.Deadline()
	return hasDeadline
}

// ErrTooSlow is returned for a resource that could not be saved in the time given.
var ErrTooSlow = errors.New("it takes too long to copy")

// SaveResource begins the record of a resource. As a precaution, one that has lately run out of time is not tried again.
func (s *Files) SaveResource(ctx context.Context, saved *ledger.Saved, p resource.Project) error {
	const rest = 24 * time.Hour
	l, err := s.Ledger()
	if err != nil {
		return err
	}
	latest, err := l.Latest(ctx, saved.Address)
	switch {
	case err != nil:
		return err
	case latest.TooSlow && !saved.Named && isHurried(ctx) && time.Since(latest.At) < rest:
		return ErrTooSlow
	case !s.Store.HoldsAll(latest.Record):
		latest.Record = resource.Record{}
	}
	began, claim := time.Now(), saved.Record.Claim
	saved.Record, err = s.look(ctx, saved.Address, p, func(r resource.Resource) (resource.Record, error) { return r.Save(ctx, latest.Record) })
	saved.Record.Began, saved.Record.Claim = began, claim
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		latest.At, latest.TooSlow = time.Now(), true
		return errors.Join(ErrTooSlow, l.SetLatest(context.WithoutCancel(ctx), saved.Address, latest))
	}
	return err
}

// compared returns a resource of an entry with its record ended, which is by the present unless it has been before.
func (s *Files) compared(ctx context.Context, e ledger.Entry, saved ledger.Saved) (ledger.Saved, error) {
	if saved.Changes != nil {
		return saved, nil
	}
	ended, now, p := saved, time.Now(), s.ProjectOf(e, saved.Dir)
	for address, count := range s.Connections {
		if s.IsServer(saved.Kind) && isAt(ctx, saved.Locator, address, p) {
			p.Connections += count
		}
	}
	_, err := s.look(ctx, saved.Address, p, func(r resource.Resource) (_ resource.Record, err error) {
		ended.Record, ended.Changes, err = r.Compare(ctx, saved.Record)
		return ended.Record, err
	})
	if err != nil {
		return saved, err
	}
	ended.Record.Began, ended.Record.Ended, ended.Record.Claim = saved.Record.Began, now, saved.Record.Claim
	return ended, nil
}

func notCompared(saved ledger.Saved) resource.Change {
	return resource.Change{Name: saved.Locator, What: "it was saved first, but what became of it is not known", Destroys: saved.Named}
}

// endResources ends the records of an entry, and returns what has changed. One that can't be looked at now stays as it is, for an undo to try.
func (s *Files) endResources(ctx context.Context, l *ledger.Ledger, e ledger.Entry) (changes []resource.Change, err error) {
	all, err := l.Resources(ctx, e.ID)
	bounded, cancel := context.WithTimeout(ctx, ResourceTime)
	defer cancel()
	if s.Patient {
		bounded = ctx
	}
	for _, saved := range all {
		var failure error
		if s.mayHaveChanged(e, saved.Record.Files) {
			saved, failure = s.compared(bounded, e, saved)
		}
		if failure == nil && e.IsJob() && len(saved.Changes) > 0 {
			saved = s.withoutOthers(ctx, l, e, saved)
		}
		switch {
		case failure != nil:
			changes = append(changes, notCompared(saved))
		case len(saved.Changes) == 0:
			err = cmp.Or(err, l.DropResource(ctx, e.ID, saved.Address))
		default:
			changes, err = append(changes, saved.Changes...), cmp.Or(err, l.PutResource(ctx, e.ID, saved))
		}
	}
	return changes, err
}

// withoutOthers leaves what changed during a job's entry to the commands, and the later entries of jobs, that had the same resource then.
// If that fails, it all stays the job's too.
func (s *Files) withoutOthers(ctx context.Context, l *ledger.Ledger, job ledger.Entry, saved ledger.Saved) ledger.Saved {
	const longestCommand = 24 * time.Hour
	var theirs []resource.Record
	entries, _ := l.Overlapping(ctx, job, time.Now(), longestCommand)
	for _, e := range slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.Unconfirmed }) {
		has, _ := l.Resources(ctx, e.ID)
		for _, other := range has {
			r := other.Record
			overlaps := r.Began.Before(saved.Record.Ended) && (e.Open() || r.Ended.After(saved.Record.Began))
			if other.IsSame(saved) && overlaps && (!e.IsJob() || r.Began.After(saved.Record.Began)) {
				theirs = append(theirs, r)
			}
		}
	}
	d := s.divisible(job, saved)
	if len(theirs) == 0 || d == nil {
		return saved
	}
	record, changes, err := resource.Without(d, saved.Record, theirs)
	if err != nil {
		return saved
	}
	for i := range changes {
		changes[i].Shared = saved.Changes[0].Shared
	}
	saved.Record, saved.Changes = record, changes
	return saved
}

// divisible returns nil for a resource that is not.
func (s *Files) divisible(e ledger.Entry, saved ledger.Saved) resource.Divisible {
	r, _ := s.Resource(saved.Address, s.ProjectOf(e, saved.Dir), s.blobs())
	d, _ := r.(resource.Divisible)
	return d
}

func isShared(c resource.Change) bool { return c.Shared }

// mayHaveChanged is false for a resource that is kept in files, if the entry has saved none of those. Under a watch, its command then left them alone.
func (s *Files) mayHaveChanged(e ledger.Entry, files []string) bool {
	before, err := s.Store.Snapshot(e.Before)
	return files == nil || err != nil || slices.ContainsFunc(files, func(path string) bool {
		_, seen, err := before.Lookup(path)
		return seen || err != nil
	})
}

func destroys(c resource.Change) bool { return c.Destroys }

// listChanges names the first few changes.
func listChanges(changes []resource.Change) string {
	const named = 3
	var parts []string
	for _, c := range changes[:min(len(changes), named)] {
		parts = append(parts, text.Visible(c.String()))
	}
	if len(changes) > named {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-named))
	}
	return strings.Join(parts, "; ")
}

// announceResources tells of what a command destroyed, or may have: a busy dev server must not hide a wipe.
func (s *Files) announceResources(ctx context.Context, l *ledger.Ledger, e ledger.Entry) (string, error) {
	all, err := l.Resources(ctx, e.ID)
	var lost []resource.Change
	format := "kept what `%s` changed (%s). To bring it back: %s"
	for _, saved := range all {
		for _, c := range saved.Changes {
			if !c.Destroys {
				continue
			}
			if lost = append(lost, c); c.Shared {
				format = "kept what changed during `%s` (%s), which may be another client's work. To bring it back: %s"
			}
		}
	}
	if len(lost) == 0 {
		return "", err
	}
	return fmt.Sprintf(format, text.FirstLine(e.Command), listChanges(lost), s.undoCommand(e.ID)), err
}
