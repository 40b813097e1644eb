package recorder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/examine"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/watch"
)

// A Watcher is the [watch.Handler] of one command, and of all that outlives it.
type Watcher struct {
	order history.Order
	state string
	// protected holds what no program may take away, since undo could then not bring it back.
	protected []string
	scratch   scratch

	mu   sync.Mutex
	link link
	// entry is zero until there is something to save.
	entry ledger.EntryID
	// joined is set if the entry is that of a Backstay inside the watch, which will end it.
	joined bool
	// continues is such an entry that had to be ended early, for as long as its command goes on in ours.
	continues ledger.EntryID
	// fresh holds the paths that the entry has made, or has a copy of.
	fresh map[string]bool
	// temporary holds the temporary files that the command has made, which are in no entry.
	temporary map[string]bool
	sweep     sweep
	job       job
	trail     trail
	servers   servers
	writers   writers
	// pause is the time until the next [Watcher.keepUp], while pausing is set.
	pause   *time.Timer
	pausing bool
	// breaks limits how often an entry is ended for others' work in each file.
	breaks map[string]*rate.Limiter
}

// NewWatcher returns the watcher for an order.
func NewWatcher(ctx context.Context, examiner *examine.Examiner, order history.Order, dial Dialer) *Watcher {
	places := examiner.Places()
	w := &Watcher{
		order: order, state: places.Own[0], protected: slices.Concat(places.Own[:1], places.Own[2:], order.Protected), scratch: newScratch(places, order.Outputs),
		link: link{ctx: ctx, examiner: examiner, order: order, dial: dial}, entry: order.Entry.ID, fresh: map[string]bool{}, temporary: map[string]bool{},
		servers: servers{saved: map[string]client{}, counts: map[string]int{}}, breaks: map[string]*rate.Limiter{},
	}
	w.writers.suspects = newSuspects(func(path string) bool { return w.skips(watch.Touch{Path: path}) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pause = time.AfterFunc(usualPause, w.keepUp)
	return w
}

// skips reports whether a call needs nothing saved, for where it is.
func (w *Watcher) skips(t watch.Touch) bool {
	return w.scratch.has(t) || effect.Inside(t.Path, w.state)
}

// Before implements [watch.Handler].
func (w *Watcher) Before(t watch.Touch) (err error) {
	defer history.RecoverInto(&err)
	if effect.Inside(t.Path, w.state) || w.threatens(t) {
		return w.guardOwn(t)
	} else if w.scratch.has(t) {
		return nil
	}
	info, missing := os.Lstat(t.Path)
	if isIdle(t, info, missing) && !isNameless(t.Path) {
		return nil
	} else if err := w.spareLiveData(t); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.saveFor(t, info); err != nil {
		return fmt.Errorf("refused a change: %w", err)
	}
	// Only now is it known which entry the call belongs to.
	c := newCall(t, info)
	w.trail.note(c)
	w.writers.expect(c)
	if info == nil && t.Opens {
		w.pause.Reset(pauseAfterCreation)
	} else if !w.pausing {
		w.pause.Reset(usualPause)
	}
	w.pausing = true
	return nil
}

// guardOwn answers a call on Backstay's own files. It must not wait for the lock: the caller may have the store or the ledger, which the holder wants.
func (w *Watcher) guardOwn(t watch.Touch) error {
	if effect.Inside(t.Path, w.state) && w.takeCue(t) || t.Op == watch.Create || isBackstay(t.Pid) {
		return nil
	}
	return fmt.Errorf("refused a change to %s, which Backstay needs to keep work safe", t.Path)
}

// saveFor saves what a call puts at risk, unless the entry has that already. Info is that of its path, or nil.
func (w *Watcher) saveFor(t watch.Touch, info fs.FileInfo) error {
	theirs := w.endangered(t, info)
	if t.Op == watch.Move && !w.isFresh(t) {
		clear(w.fresh) // a large file is not copied for a move, so what then becomes of it must be seen
		if w.writers.skips(t.To) || w.isFresh(watch.Touch{Path: t.To}) {
			t.To = "" // it is going out of sight
		}
	}
	if isLog := t.Op.OnlyAppends() && w.job.running; (w.isFresh(t) && len(theirs) == 0 || isLog) && !changesTwins(t, info) {
		return nil
	}
	if err := w.saveBeside(t, theirs); err != nil && !t.Op.OnlyAppends() {
		return err
	}
	w.job.note(t)
	return nil
}

func (w *Watcher) threatens(t watch.Touch) bool {
	return slices.ContainsFunc(w.protected, func(path string) bool {
		return path == t.Path || t.Op&(watch.Move|watch.Replace) != 0 && effect.Inside(path, t.Path)
	})
}

// isFresh reports whether t is at or below a path that the entry has made, or makes a temporary file that nobody named.
func (w *Watcher) isFresh(t watch.Touch) bool {
	for path := range effect.Climb(t.Path) {
		if w.fresh[path] || w.temporary[path] {
			return true
		}
	}
	named := func(e effect.Effect) bool { return effect.Inside(e.Target.Path, t.Path) }
	if t.Op&watch.Create == 0 || t.Op&watch.Replace != 0 || !w.scratch.isTemporary(t.Path, w.order.Entry.Dir) || slices.ContainsFunc(w.order.Entry.Effects, named) {
		return false
	}
	if _, err := os.Lstat(t.Path); os.IsNotExist(err) {
		w.temporary[t.Path] = true
	}
	return w.temporary[t.Path]
}

func (w *Watcher) save(t watch.Touch, theirs []string) (overtaken string, err error) {
	saved, program := w.sweep.follow(t)
	if saved && len(theirs) == 0 {
		return "", nil
	}
	began := time.Now()
	a, err := w.ask(request{Save: &t, Sweep: program, Theirs: theirs})
	if program != nil {
		w.sweep.saved, w.sweep.since = a.Folder, began
	}
	if a.Fresh {
		w.fresh[t.Path] = true
	}
	for _, twin := range a.Twins {
		w.trail.note(call{Touch: watch.Touch{Path: twin, Op: watch.Write}})
		if file, err := os.Lstat(twin); err == nil {
			w.writers.expectTwins(file, t.Path, twin)
		}
	}
	return a.Overtaken, err
}

func (w *Watcher) ask(q request) (reply, error) {
	q.Entry, q.Job, q.Continues = w.entry, w.job.running, w.continues
	a, err := w.link.ask(q)
	if a.Entry != w.entry {
		w.turnTo(a.Entry, false)
	}
	if w.job.running && w.entry != 0 {
		w.job.arm(w.rotate)
	}
	return a, err
}

// turnTo makes another entry the one that changes go to, and forgets what was saved for the last.
func (w *Watcher) turnTo(entry ledger.EntryID, joined bool) {
	w.entry, w.joined, w.fresh, w.sweep = entry, joined, map[string]bool{}, sweep{}
	w.servers.saved = map[string]client{}
}

// Executing implements [watch.Handler].
func (w *Watcher) Executing(e watch.Exec) (err error) {
	defer history.RecoverInto(&err)
	w.servers.noteArguments(e)
	if !e.Privileged && !slices.Contains(strings.Fields(engines), filepath.Base(e.Program)) {
		return nil
	}
	argv := e.Argv()
	program := examine.Request{Argv: append([]string{filepath.Base(e.Program)}, argv[min(1, len(argv)):]...), Dir: e.Dir, Env: os.Environ()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writers.catchUp()
	w.trail, w.servers.uncounted, w.writers.unsure = trail{lost: true}, true, true
	if _, err := w.ask(request{Cover: &program}); err != nil {
		return fmt.Errorf("did not start %s, whose changes can't be watched: %w", e.Program, err)
	}
	return nil
}

// takeCue reports whether t was a cue from a Backstay inside the watch, and follows it.
func (w *Watcher) takeCue(t watch.Touch) bool {
	var cue history.Cue
	var id ledger.EntryID
	if _, err := fmt.Sscanf(filepath.Base(t.Path), history.CueFormat, &cue, &id); err != nil || t.Op != watch.Rmdir {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// Whatever fails here, the journal has all that was saved.
	switch {
	case cue == history.WakeDaemon:
		if conn, err := w.link.dial(w.link.ctx); err == nil {
			_ = conn.Close()
		}
	case cue == history.JoinEntry:
		w.leave()
		w.turnTo(id, true)
		w.continues = 0
	case cue == history.LeaveEntry && id == w.continues:
		w.leave()
		w.continues = 0
	case cue == history.LeaveEntry && id == w.entry, cue == history.CatchUp && !w.joined:
		w.leave()
	case cue == history.CatchUp:
		_, _ = w.ask(request{})
	}
	return true
}

// leave is done with the entry, and ends it if it is our own. If that fails, the entry stays open with all that was saved.
func (w *Watcher) leave() {
	entry, joined := w.entry, w.joined
	w.turnTo(0, false)
	last := request{Entry: entry, End: !joined, Touched: w.touched(), Theirs: w.disputed(), Connections: w.servers.takeCounts()}
	if entry != 0 {
		_, _ = w.conclude(last)
	}
}

// touched ends the trail, and returns it with the places that pass unseen.
func (w *Watcher) touched() checkpoint.Touched {
	touched := w.trail.take()
	if touched != nil {
		for _, path := range slices.Concat(w.scratch.caches, w.scratch.diaries, []string{w.state}) {
			touched[path] = checkpoint.AllBelow
		}
	}
	return touched
}

// Ended implements [watch.Handler].
func (w *Watcher) Ended() string {
	for deadline := time.Now().Add(w.order.Linger); len(descendants()) > 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.job.running = true
	message, err := w.handOver()
	if err != nil {
		return "the command's end could not be recorded: " + err.Error()
	} else if !w.order.Announce {
		return ""
	}
	return message
}

// rotate ends a job's entry. Its later changes go to another.
func (w *Watcher) rotate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.job.disarm()
	_, _ = w.handOver() // the entry then stays open, with all that was saved
}

// handOver ends the entry. What the processes that go on may still be writing is first saved again, for the next.
// Their calls are past refusing, so if that fails the entry stays open, and its copies go on covering them.
func (w *Watcher) handOver() (message string, err error) {
	ending, joined, clients := w.entry, w.joined, w.servers.saved
	w.turnTo(0, false)
	left, touched := descendants(), w.touched()
	if ending == 0 {
		return "", nil
	} else if len(left) == 0 && w.link.conn == nil {
		w.link.doWithoutDaemon() // none need start only to hear that nothing has changed
	}
	unclosed, open := w.writers.unclosed(), holdings(left) // in this order, so that no close of theirs has been counted yet
	for path := range open {
		w.writers.isOpen(path)
	}
	var held []string
	for _, t := range w.job.underWay(left, open, unclosed) {
		if w.skips(t) {
			continue
		}
		if w.trail.note(call{Touch: t}); t.Opens {
			held = append(held, t.Path)
		}
		if _, err := w.save(t, nil); err != nil {
			w.leave()
			w.turnTo(ending, joined)
			w.trail, w.servers.saved = trail{lost: true}, clients
			w.job.arm(w.rotate)
			return "", fmt.Errorf("its entry stays open, as a background job is still writing and %w", err)
		}
	}
	last := request{Entry: ending, End: !joined, Touched: touched, Theirs: w.disputed(), Connections: w.servers.takeCounts(), Successor: w.entry, Held: held}
	notCarried := w.carryOver(clients, left) // first, or a write between the two would be in neither entry
	a, err := w.conclude(last)
	if err = errors.Join(err, notCarried); w.entry == 0 && w.job.running {
		w.writers.stop()
		w.link.close()
	}
	return a.Message, err
}

// Close implements [watch.Handler].
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.job.disarm(); w.entry != 0 {
		awaitExits()
	}
	w.leave()
	w.link.close()
}
