// Package recorder saves what a watched program is about to change.
//
// It has two ends. A [Watcher] lives in the process above each command, lets pass what needs no saving, and
// decides which entry a change belongs to. A [Recorder] lives in the user's daemon, and has the store.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/examine"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/shell"
	"backstay/internal/watch"
)

// A request is for one entry. It says all that a recorder needs, so that a new one can take over from one that was killed.
type request struct {
	// Entry is zero if one is to be begun, and Job says that it is then a background job's.
	Entry ledger.EntryID
	Job   bool
	// Continues, if it is not zero, is the entry of the command that a new one is for.
	Continues ledger.EntryID

	// At most one of these is set. With none, what has been saved is made durable.
	Save  *watch.Touch
	Cover *examine.Request
	Reach *history.Connection
	End   bool
	// Amend is an entry that has ended, and that others wrote to meanwhile.
	Amend ledger.EntryID
	// Login is a known client's connection to its database.
	Login *history.Connection
	// Theirs, beside Save, End or Amend, are files that somebody else has or may have written to.
	Theirs []string
	// Sweep, beside Save, is the program that is removing many files.
	Sweep *examine.Request
	// Touched, beside End, is all that the entry has touched, if that is known.
	Touched checkpoint.Touched
	// Connections, beside End, counts by address those that the entry has made, if that is known.
	Connections map[string]int
	// Successor, beside End, is the entry that has saved the files in Held, which are still open.
	Successor ledger.EntryID
	Held      []string
}

type reply struct {
	Entry  ledger.EntryID
	Folder savedFolder
	// Fresh says that the path, with all below it, or the server need not be saved again: the entry is making it, or has a copy.
	Fresh bool
	// Overtaken is one of their files of which the entry has an earlier version. Nothing was saved then.
	Overtaken string
	// Twins are the other names of a file that is about to be changed.
	Twins            []string
	Message, Failure string
}

// A Recorder saves for one watch, into one entry at a time.
type Recorder struct {
	ctx      context.Context
	examiner examine.Examiner
	order    history.Order

	mu        sync.Mutex
	entry     ledger.EntryID
	job       bool
	continues ledger.EntryID
	sieve     *sieve
	spell     *spell
}

// A spell is a short time with the store open. Between two, gc can run and the entry shows all that was saved.
type spell struct {
	*history.Files
	entries   *ledger.Ledger
	recording *checkpoint.Recording
	excludes  func(path string) bool
	timer     *time.Timer
}

// A spell ends by writing every root, so the more there are, the longer it lasts.
const (
	spellTime    = 3 * time.Second
	jobSpellTime = spellTime / 6 // a job's changes may be undone while it runs
	spellPerRoot = 200 * time.Microsecond
)

func newRecorder(ctx context.Context, examiner *examine.Examiner, order history.Order) *Recorder {
	r := &Recorder{ctx: context.WithoutCancel(ctx), examiner: *examiner, order: order, sieve: newSieve(examiner.Places())}
	r.examiner.Patient = true
	return r
}

func (r *Recorder) ask(q request) (a reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := func() (err error) {
		defer history.RecoverInto(&err)
		if err := r.turnTo(q.Entry); err != nil {
			return err
		}
		switch r.job, r.continues = q.Job, q.Continues; {
		case q.Save != nil:
			if a.Overtaken, err = r.saveTheirs(q.Theirs); a.Overtaken != "" || err != nil {
				return err
			}
			if a.Fresh, err = r.save(*q.Save); err == nil {
				a.Twins, err = r.saveTwins(*q.Save)
			}
			if err == nil && q.Sweep != nil {
				a.Folder = r.saveFolder(*q.Sweep, q.Save.Path)
			}
		case q.Cover != nil:
			err = r.cover(*q.Cover)
		case q.Reach != nil:
			a.Fresh, err = r.reach(*q.Reach)
		case q.Login != nil:
			err = r.logIn(*q.Login)
		case q.Amend != 0:
			err = r.amend(q.Amend, q.Theirs)
		case q.End:
			a.Message, err = r.end(q)
		default:
			err = r.endSpell()
		}
		return err
	}()
	if a.Entry = r.entry; err != nil {
		a.Failure = err.Error()
		_ = r.endSpell() // so that the next try reads the config again; the journal stays if this fails
	}
	return a
}

func (r *Recorder) turnTo(entry ledger.EntryID) error {
	if entry == r.entry {
		return nil
	}
	err := r.endSpell()
	r.entry, r.sieve = entry, newSieve(r.sieve.places)
	return err
}

// save saves what a call would change.
func (r *Recorder) save(t watch.Touch) (fresh bool, err error) {
	unlinks := t.Op&(watch.Unlink|watch.Replace) != 0
	needs := r.sieve.needs(t)
	if len(needs) == 0 && r.entry == 0 || isNameless(t.Path) {
		return false, nil
	}
	if err := r.beginSpell(); err != nil {
		return false, fmt.Errorf("%s can't be saved first (%w)", t.Path, err)
	}
	recording := r.spell.recording
	// To note that an excluded file was written would only mark each entry as incomplete.
	if !unlinks && t.Op&watch.Move == 0 && r.spell.excludes(t.Path) {
		return false, nil
	}
	if unlinks {
		err = recording.Follow(t.Path, checkpoint.Unlinked)
	} else if t.Op&watch.Write != 0 {
		err = recording.Follow(t.Path, checkpoint.Whole)
	}
	for _, n := range needs {
		if err == nil {
			err = recording.Save(n.path, n.depth)
		}
	}
	// A write by a file's new name causes no event in its own folder, so it must not be judged by those.
	if err == nil && t.Links() && !checkpoint.HoldsGitState(effect.Parent(t.Path)) {
		err = recording.SingleOut([]string{t.Path})
	}
	if err != nil && !effect.InsideAny(t.Path, r.order.Unsaved) {
		return false, r.advise(err)
	}
	made := t.Op&watch.Create != 0 && (r.sieve.isFresh(t.Path) || recording.WasMissing(t.Path))
	return !recording.Follows() && (made || recording.HasCopy(t.Path)), nil
}

// saveTwins saves the other names of a file that is about to be changed in place, and returns them.
func (r *Recorder) saveTwins(t watch.Touch) ([]string, error) {
	info, err := os.Stat(t.Path)
	if err != nil || !changesTwins(t, info) || r.entry == 0 || r.sieve.searched[idOf(info)] {
		return nil, nil //nolint:nilerr // then the call fails too
	}
	if err := r.beginSpell(); err != nil {
		return nil, err
	}
	began := time.Now()
	twins, err := r.spell.recording.SaveOtherNames(info, began.Add(checkpoint.SearchTime-r.sieve.searchTime), r.sieve.isFresh)
	r.sieve.searched[idOf(info)], r.sieve.searchTime = err == nil, r.sieve.searchTime+time.Since(began)
	return twins, r.advise(err)
}

func (r *Recorder) saveTheirs(paths []string) (overtaken string, err error) {
	if r.entry == 0 || len(paths) == 0 {
		return "", nil
	} else if err := r.beginSpell(); err != nil {
		return "", err
	}
	for _, path := range paths {
		delete(r.sieve.built, path)
		if is, err := r.spell.recording.SaveTheirs(path); err != nil {
			return "", r.advise(err)
		} else if is {
			return path, nil
		}
	}
	return "", nil
}

// cover saves the workspace, its databases and the paths that a program names, before one whose changes the watch can't see.
func (r *Recorder) cover(program examine.Request) error {
	if err := r.savePending(history.Connection{Env: program.Env}); err != nil {
		return err
	}
	roots, err := r.examiner.Roots(program)
	for _, root := range roots {
		if err == nil {
			err = r.beginSpell()
		}
		if err == nil {
			err = r.advise(r.spell.recording.Cover(root))
		}
	}
	if err == nil && len(roots) > 0 {
		err = r.spell.SaveNamedServers(r.ctx, r.current(), program.Dir)
	}
	return err
}

// current returns the command's entry, under the ID that its changes now go to.
func (r *Recorder) current() ledger.Entry {
	e := r.order.Entry
	e.ID = r.entry
	return e
}

// advise adds the way out to the error of a file that could not be saved.
func (r *Recorder) advise(err error) error {
	gap, ok := errors.AsType[*checkpoint.GapError](err)
	if !ok {
		return err
	}
	room := ""
	if gap.Gap == checkpoint.NoRoom {
		room = "`backstay gc` makes room. "
	}
	return fmt.Errorf("%w. %sIf it need not be saved, a person can run: backstay exclude %s", err, room, shell.Quote([]string{gap.Path}))
}

func (r *Recorder) end(q request) (message string, err error) {
	if err := r.disown(q.Touched, q.Theirs); err != nil {
		return "", err
	}
	if r.spell != nil {
		err = r.spell.recording.SingleOut(q.Held)
	}
	if err = errors.Join(err, r.endSpell()); err == nil && r.entry != 0 {
		archive := r.examiner.Archive
		archive.Connections, archive.Successor = q.Connections, q.Successor
		message, _, err = archive.Settle(r.ctx, r.entry)
	}
	return message, errors.Join(err, r.turnTo(0))
}

// beginSpell begins a spell, unless one is under way.
func (r *Recorder) beginSpell() error {
	if r.spell != nil {
		return nil
	}
	files, err := r.examiner.Open(r.ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	s := &spell{Files: files}
	if err := r.resume(s); err != nil {
		s.Close()
		return err
	}
	length := spellTime
	if r.spell = s; r.job {
		length = jobSpellTime
	}
	s.timer = time.AfterFunc(length+time.Duration(s.recording.Len())*spellPerRoot, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.spell == s {
			_ = r.endSpell() // the journal stays, and the next spell recovers it or fails
		}
	})
	return nil
}

// resume carries on with the entry's checkpoint or, if the entry is over, begins another.
func (r *Recorder) resume(s *spell) (err error) {
	if s.entries, err = s.Ledger(); err != nil {
		return err
	}
	if err := s.RecoverWatches(r.ctx, s.entries); err != nil {
		return err
	}
	entry, err := s.entries.Entry(r.ctx, r.entry)
	switch {
	case errors.Is(err, ledger.ErrNotFound) || err == nil && !entry.Open():
		entry, err = r.beginEntry(s, "")
		r.entry = entry.ID
	case err == nil && entry.Unconfirmed && entry.ID == r.order.Entry.ID:
		err = s.entries.Confirm(r.ctx, entry.ID)
	}
	if err != nil {
		return err
	}
	budget := s.Budget([]string{"/"})
	s.excludes = budget.Exclude
	s.recording, err = r.record(s.Files, entry, budget)
	return err
}

// record begins to extend an entry's checkpoint.
func (r *Recorder) record(files *history.Files, entry ledger.Entry, budget checkpoint.Budget) (*checkpoint.Recording, error) {
	before, err := files.Store.Snapshot(entry.Before)
	if err != nil {
		return nil, err
	}
	return files.Store.Record(r.ctx, entry.ID.String(), before, budget)
}

// beginEntry begins a further entry of the same command.
func (r *Recorder) beginEntry(s *spell, before string) (ledger.Entry, error) {
	e, places := r.order.Entry, r.order.Places
	if r.continues != 0 {
		if earlier, err := s.entries.Entry(r.ctx, r.continues); err == nil { // or else it is the watch's
			e, places = earlier, []string{earlier.Workspace, earlier.Dir}
		}
	}
	if r.job {
		e.JobStarted = e.Started
	}
	e.ID, e.Started, e.Ended, e.Unconfirmed, e.Before = 0, time.Now(), time.Time{}, false, before
	err := s.entries.Begin(r.ctx, &e, places)
	return e, err
}

// endSpell ends the spell, if there is one. All that it saved is then durable, and in the entry.
func (r *Recorder) endSpell() error {
	s := r.spell
	if s == nil {
		return nil
	}
	r.spell = nil
	s.timer.Stop()
	defer s.Close()
	return s.recording.Close(func(before *checkpoint.Snapshot) error {
		if err := s.entries.Extend(r.ctx, r.entry, before.ID.String()); err != nil {
			return err
		}
		if entry, err := s.entries.Entry(r.ctx, r.entry); err == nil && entry.Before == before.ID.String() {
			return nil
		}
		_, err := r.beginEntry(s, before.ID.String()) // somebody has ended the entry meanwhile, and what was saved must be in one
		return err
	})
}
