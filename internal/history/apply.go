package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/resource"
)

// Plan returns the whole undo: it opens an entry of its own, takes back the files and then each other resource, and ends that entry.
func (u *Undo) Plan() *resource.Plan {
	plans := []*resource.Plan{resource.NewPlan(fmt.Sprint(u.Target(), " ", len(u.Through)), nil, u.begin), u.filesPlan()}
	for _, p := range u.parts {
		plans = append(plans, p.plan)
	}
	return resource.Join(append(plans, resource.NewPlan("", nil, u.end))...)
}

// Fingerprint is a digest of the steps, and of what each would overwrite.
func (u *Undo) Fingerprint() string { return u.Plan().Fingerprint() }

// Apply takes the steps that are not left, and returns the undo's own entry,
// or zero if there was no step to take. A step that fails gets a Problem.
func (u *Undo) Apply(ctx context.Context, approval policy.Approval) (ledger.EntryID, error) {
	err := u.Plan().Apply(ctx, approval)
	return u.own.ID, err
}

func (u *Undo) filesPlan() *resource.Plan {
	own := slices.DeleteFunc(slices.Clone(u.Steps), func(s Step) bool { return s.foreign || isBookkeeping(s.Change) })
	steps, overwritten := make([]*resource.Step, len(own)), sha256.New()
	for i, s := range own {
		steps[i] = &resource.Step{Name: s.Path, Action: string(s.Action), Mark: s.Mark, Left: s.Left, Problem: s.Problem}
		fmt.Fprintf(overwritten, "%q\n", s.Now.Version())
	}
	return resource.NewPlan(string(overwritten.Sum(nil)), steps, func(context.Context) error {
		if taken := u.takenSteps(); len(taken) > 0 {
			TellWatcher(u.history.Paths, JoinEntry, u.own.ID)
			u.history.Store.Apply(taken)
			TellWatcher(u.history.Paths, LeaveEntry, u.own.ID)
		}
		for i, s := range own {
			steps[i].Problem = s.Problem
		}
		return nil
	})
}

func (u *Undo) takenSteps() (steps []*checkpoint.Step) {
	for _, s := range u.Steps {
		if s.Taken() {
			steps = append(steps, s.Step)
		}
	}
	return steps
}

// begin opens the undo's own entry, if it has a step to take.
func (u *Undo) begin(ctx context.Context) error {
	h := u.history
	others, err := u.saveResources(ctx)
	if err != nil {
		return err
	}
	checkpoint.Recheck(u.takenSteps()) // a file may have been written or opened while the user read the plan
	if err := u.holdTogether(ctx); err != nil {
		return err
	}
	steps := u.takenSteps()
	if len(steps)+len(others) == 0 {
		return nil
	}
	u.own = ledger.Entry{
		Kind: ledger.Undo, Workspace: u.Entry.Workspace, Folder: evidence.FolderID(u.Entry.Workspace),
		Dir: h.dir, Started: time.Now(), Before: u.now.ID.String(), Reverts: u.Entry.ID,
	}
	if u.Redoes() {
		u.own.Kind = ledger.Redo
	}
	if u.own.Command = u.command(); u.Restores() {
		u.own.Reverts = 0
	}
	var paths []string
	for _, s := range steps {
		paths = append(paths, s.Touches()...)
	}
	for _, saved := range others {
		paths = append(paths, saved.Record.Files...)
	}
	u.own.Effects = overwriting(paths)
	places := []string{u.own.Workspace}
	if here := h.Places.Workspace(h.dir); here != "" {
		places = append(places, here)
	}
	if err := u.checkRoom(steps); err != nil {
		return err
	}
	return h.Entries.BeginWith(ctx, &u.own, places, others)
}

// checkRoom is there because half an undo is worse than none. Force tries anyway, as a disk that compresses holds more than it has free.
func (u *Undo) checkRoom(steps []*checkpoint.Step) error {
	if err := u.history.Store.TryWrite(); err != nil || u.request.Force {
		return err
	}
	return checkpoint.CheckRoom(steps)
}

// overwriting returns the effects of an undo. In a large one a folder stands for what is in it, as every reader of the log reads them.
func overwriting(paths []string) (effects []effect.Effect) {
	const many = 1000
	folded := map[string]bool{}
	if len(paths) > many {
		for _, path := range paths {
			folded[path] = true
		}
	}
	for _, path := range paths {
		if !folded[filepath.Dir(path)] {
			effects = append(effects, effect.Effect{Kind: effect.Overwrite, Target: effect.Target{Path: path}})
		}
	}
	return effects
}

// command spells the request as the log shows it.
func (u *Undo) command() string {
	const named = 3
	words := []string{"backstay", string(u.own.Kind), u.Target()}
	if u.Restores() {
		words = []string{"backstay restore", u.Target()}
	}
	for _, path := range u.request.Paths[:min(len(u.request.Paths), named)] {
		words = append(words, effect.Relative(path, u.history.dir))
	}
	if len(u.request.Paths) > named {
		words = append(words, "…")
	}
	if u.request.Restore == After {
		words = append(words, "--after")
	}
	return strings.Join(words, " ")
}

// Reversal returns the command that takes this plan back once it is applied. After a redo, a bare undo
// would take back one whole command, and so the redo is named unless that is just what it brought back.
func (u *Undo) Reversal() string {
	switch {
	case !u.Redoes():
		return "backstay redo"
	case u.Entry.Command == "backstay undo "+u.Entry.Reverts.String() && !u.Entry.Open() && !u.request.Force:
		return "backstay undo"
	}
	return "backstay undo " + u.own.ID.String()
}

// leavesSome reports whether some of the entry still stands, after this undo of a few paths and any earlier ones.
func (u *Undo) leavesSome(ctx context.Context) (bool, error) {
	if e := u.Entry; u.own.ID == 0 || e.Open() || e.Summary.Git > 0 || e.Summary.Resources != "" {
		return true, nil
	}
	changes, err := u.history.changesOf(u.Entry)
	if err != nil {
		return true, err
	}
	back, err := u.history.takenBack(ctx, u.Entry.ID)
	return slices.ContainsFunc(pathsOf(changes), func(path string) bool { return !back[path] }), err
}

// end settles the undo's own entry, and marks what has been taken back.
func (u *Undo) end(ctx context.Context) error {
	if u.own.ID == 0 {
		return u.markUndone(ctx)
	} else if _, err := u.history.settle(ctx, u.history.Entries, &u.own); err != nil {
		return err
	}
	return errors.Join(u.markUndone(ctx), u.followBack(ctx))
}

func (u *Undo) markUndone(ctx context.Context) error {
	h := u.history
	switch {
	case u.Through != nil:
		return u.markRewound(ctx, u.own.ID)
	case u.Restores() || u.Reveals() || slices.ContainsFunc(u.resourceSteps(), needsPassword):
		return nil
	case len(u.request.Paths) > 0:
		if left, err := u.leavesSome(ctx); left || err != nil {
			return err
		}
	case !u.Complete():
		return h.Entries.CountTry(ctx, u.Entry.ID)
	}
	return h.Entries.MarkUndone(ctx, u.Entry.ID)
}
