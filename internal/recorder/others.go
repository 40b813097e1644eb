package recorder

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/watch"
)

// An entry has one earlier version of each file. If a command is about to destroy a second, which somebody else has written meanwhile,
// the entry ends there and another begins. Two programs may take turns at a file for ever, so each has a rate, which a person stays below.
const breaksAtOnce, breakInterval = 100, 10 * time.Second

// Events that are left to wait get merged, or overflow their queue. Those of a new file are the first to be merged.
const usualPause, pauseAfterCreation = 50 * time.Millisecond, time.Millisecond

// keepUp learns of others' writes while the command makes no call.
func (w *Watcher) keepUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	done := w.writers.due(func() map[string]bool { return holdings(descendants()) })
	w.writers.catchUp() // their closes may be among the events
	for _, path := range done {
		w.writers.leave(path)
	}
	if w.pausing = w.writers.isActive(); w.pausing {
		w.pause.Reset(usualPause)
	}
}

// endangered returns the files that a call would destroy or carry off, and that may have somebody else's work in them.
func (w *Watcher) endangered(t watch.Touch, info fs.FileInfo) (paths []string) {
	if w.writers.catchUp(); t.Op == watch.Move && info != nil && info.IsDir() {
		w.writers.inspectBelow(t.Path)
	}
	if t.Op == watch.Move && t.From != "" { // the other half of an exchange is told next, by when its folders have been claimed
		w.writers.inspectBelow(t.From)
	}
	w.writers.inspect(t.Path, info)
	if paths = w.contestedRefs(t); info == nil || t.Op.OnlyAppends() {
		return paths
	}
	if _, is := w.writers.theirs[t.Path]; is {
		paths = append(paths, t.Path)
	}
	if t.Op == watch.Move && info.IsDir() || changesTwins(t, info) {
		for path := range w.writers.theirs {
			if path != t.Path && (effect.Inside(path, t.Path) || !info.IsDir() && isNameOf(path, t.Path)) {
				paths = append(paths, path)
			}
		}
	}
	switch {
	case w.trail.lost:
	case info.IsDir() && t.Op == watch.Move:
		_ = filepath.WalkDir(t.Path, func(path string, d fs.DirEntry, err error) error { // the move does not destroy what can't be read
			if err == nil && holdsWork(d.Type()) && !w.trail.touched.Has(path) {
				paths = append(paths, path)
			}
			return nil
		})
	case holdsWork(info.Mode()) && t.Op != watch.Create && !w.trail.touched.Has(t.Path) && !w.sweep.hasSaved(t.Path, info):
		paths = append(paths, t.Path)
	}
	return paths
}

// contestedRefs is for a call that may begin one of git's operations, so that the entry can end before that and not in its midst.
// It returns the repository's refs that somebody else has moved since the command did, and the branch that is checked out, if only they can have moved it.
func (w *Watcher) contestedRefs(t watch.Touch) (refs []string) {
	above, _, isBelowGit := strings.Cut(t.Path, ".git/")
	if !isBelowGit || w.trail.lost || !checkpoint.HoldsGitState(effect.Parent(t.Path)) {
		return nil
	}
	for path := range w.writers.theirs {
		if strings.HasPrefix(path, above+".git/") && checkpoint.IsRef(path) && w.trail.touched.Has(path) {
			refs = append(refs, path)
		}
	}
	if t.Opens && filepath.Base(t.Path) == "index.lock" {
		if branch := checkpoint.BranchFile(effect.Parent(t.Path)); branch != "" && !w.trail.touched.Has(branch) {
			refs = append(refs, branch)
		}
	}
	return refs
}

func holdsWork(mode fs.FileMode) bool { return mode.Type()&^fs.ModeSymlink == 0 }

func isNameOf(path, other string) bool {
	a, errA := os.Lstat(path)
	b, errB := os.Stat(other) // it may be a descriptor's link
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// saveBeside is [Watcher.save] for a call that endangers what may be others' work.
func (w *Watcher) saveBeside(t watch.Touch, theirs []string) error {
	overtaken, err := w.save(t, theirs)
	if overtaken != "" && !w.mayBreak(t, overtaken) {
		_, err = w.save(t, nil)
		return err
	} else if overtaken != "" {
		if w.writers.blame(overtaken); w.joined {
			w.continues, w.joined = w.entry, false
		}
		if _, err = w.handOver(); err == nil {
			_, err = w.save(t, nil)
		}
	}
	for _, path := range theirs {
		delete(w.writers.theirs, path)
	}
	return err
}

// mayBreak reports whether the entry can be ended for a file's sake. An undo needs none of that, as it looks at each file again itself.
func (w *Watcher) mayBreak(t watch.Touch, path string) bool {
	if w.breaks[path] == nil {
		w.breaks[path] = rate.NewLimiter(rate.Every(breakInterval), breaksAtOnce)
	}
	return (!w.joined || !isBackstay(t.Pid)) && w.breaks[path].Allow()
}

// disputed returns the files that others have written to, and begins anew.
func (w *Watcher) disputed() []string {
	defer clear(w.writers.theirs)
	defer w.writers.forgetTimes()
	return w.surelyTheirs()
}

func (w *Watcher) surelyTheirs() []string {
	w.writers.catchUp()
	w.writers.inspectAll()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.writers.theirs)), func(path string) bool { return !w.writers.theirs[path] })
}

// conclude sends an entry's last request. What others write while that is answered may be in the entry too.
func (w *Watcher) conclude(last request) (reply, error) {
	a, err := w.link.ask(last)
	if theirs := w.surelyTheirs(); err == nil && last.End && len(theirs) > 0 {
		_, err = w.link.ask(request{Entry: w.entry, Amend: last.Entry, Theirs: theirs})
	}
	w.writers.unsure = false
	return a, err
}

// amend marks files as disputed in an entry that has just ended, unless that changed nothing and is gone.
func (r *Recorder) amend(id ledger.EntryID, theirs []string) error {
	files, err := r.examiner.Open(r.ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	defer files.Close()
	entries, err := files.Ledger()
	if err != nil {
		return err
	}
	entry, err := entries.Entry(r.ctx, id)
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	recording, err := r.record(files, entry, files.Budget([]string{"/"}))
	if err != nil {
		return err
	}
	return errors.Join(recording.Dispute(theirs), recording.Close(func(before *checkpoint.Snapshot) error { return entries.Amend(r.ctx, id, before.ID.String()) }))
}

// disown keeps others' work out of the entry. If that fails, the entry stays open, and its undo is the warier for that.
func (r *Recorder) disown(touched checkpoint.Touched, theirs []string) error {
	if r.entry == 0 || len(touched) == 0 && len(theirs) == 0 {
		return nil
	} else if err := r.beginSpell(); err != nil {
		return err
	} else if len(touched) == 0 {
		return r.spell.recording.Dispute(theirs)
	}
	again, err := r.spell.recording.Disown(touched, theirs)
	if !again || err != nil {
		return err
	}
	if err = r.endSpell(); err == nil {
		err = r.beginSpell()
	}
	if err == nil {
		_, err = r.spell.recording.Disown(touched, theirs)
	}
	return err
}
