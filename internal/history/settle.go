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

// Settle records what an admitted request changed, unless its watch has. If it changed nothing, its
// entry is kept only if it ran after a decision, and kept is false. The message is for the user, if it destroyed something.
func (a Archive) Settle(ctx context.Context, id ledger.EntryID) (message string, kept bool, err error) {
	defer RecoverInto(&err)
	TellWatcher(a.Paths, LeaveEntry, id)
	s, err := a.Open(ctx, checkpoint.Open)
	if err != nil {
		return "", true, err
	}
	message, kept, err = s.settleByID(ctx, id)
	due := s.upkeepDue()
	s.Close()
	if err == nil && due != nil {
		err = a.upkeep(ctx, due)
	}
	return message, kept, err
}

func (s *Files) settleByID(ctx context.Context, id ledger.EntryID) (message string, kept bool, err error) {
	l, err := s.Ledger()
	if err != nil {
		return "", true, err
	}
	if err := s.RecoverWatches(ctx, l); err != nil {
		return "", true, err
	}
	entry, err := l.Entry(ctx, id)
	switch {
	case errors.Is(err, ledger.ErrNotFound): // its watch has found that it changed nothing
		return "", false, nil
	case err == nil:
		err = acceptUncovered(ctx, l, entry)
	}
	if err != nil {
		return "", true, err
	}
	var changes []checkpoint.Change
	if !entry.Open() {
		changes, err = s.changesOf(entry)
	} else if changes, err = s.settle(ctx, l, &entry); err != nil && entry.Unconfirmed { // it stays open, but it did run
		err = errors.Join(err, l.Confirm(ctx, id))
	}
	others, othersErr := s.announceResources(ctx, l, entry)
	message = strings.Join(slices.DeleteFunc([]string{s.announce(entry, changes), others}, func(m string) bool { return m == "" }), "; ")
	return message, len(changes) > 0 || entry.Summary.Resources != "" || err != nil, errors.Join(err, othersErr)
}

func (s *Files) changesOf(ended ledger.Entry) ([]checkpoint.Change, error) {
	before, err := s.Store.Snapshot(ended.Before)
	if err != nil {
		return nil, err
	}
	after, err := s.Store.Snapshot(ended.After)
	if err != nil {
		return nil, err
	}
	return checkpoint.Changes(before, after)
}

// UncoveredSubject names the notice that a person has let a command run with some of a workspace unsaved, after which they are not asked again.
func UncoveredSubject(workspace string) string { return "uncovered " + workspace }

// acceptUncovered remembers such answers, once their command is known to have run.
func acceptUncovered(ctx context.Context, l *ledger.Ledger, entry ledger.Entry) (err error) {
	for _, subject := range entry.Question.Uncovered {
		if _, err = l.FirstNotice(ctx, subject, time.Now()); err != nil {
			break
		}
	}
	return err
}

func (s *Files) settle(ctx context.Context, l *ledger.Ledger, entry *ledger.Entry) ([]checkpoint.Change, error) {
	others, err := s.endResources(ctx, l, *entry)
	if err != nil {
		return nil, err
	}
	stays := entry.Decided() || len(others) > 0
	if entry.Before == "" && !stays {
		return nil, l.Drop(ctx, entry.ID)
	}
	before, err := s.Store.Snapshot(entry.Before)
	if err != nil {
		return nil, err
	}
	saver := before.Revisit(s.Budget(before.Roots()))
	defer saver.Abandon()
	// What we had no time to look at may have changed, so then the entry stays open.
	if looked, err := Glance(ctx, saver, before.Roots()); err != nil || !looked {
		return nil, cmp.Or(err, errors.New("there was no time to look at every file again"))
	}
	if s.Successor != 0 {
		successor, err := l.Entry(ctx, s.Successor)
		if later, failure := s.Store.Snapshot(successor.Before); err == nil && failure == nil { // or else the two only overlap
			saver.EndWhere(later)
		}
	}
	after, err := saver.Commit()
	if err != nil {
		return nil, err
	}
	changes, err := checkpoint.Changes(before, after)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 && !stays {
		return nil, l.Drop(ctx, entry.ID)
	}
	entry.Ended, entry.After, entry.Summary = time.Now(), after.ID.String(), summarise(changes, others)
	entry.Summary.Files = nameFiles(changes, entry.Workspace, s.Paths.Home)
	return changes, l.End(ctx, *entry, pathsOf(changes))
}

func summarise(changes []checkpoint.Change, others []resource.Change) ledger.Summary {
	sum := ledger.Summary{Resources: listChanges(others), Destroyed: slices.ContainsFunc(others, destroys)}
	for _, c := range changes {
		sum.Destroyed = sum.Destroyed || c.Destroys()
		switch {
		case c.Kind == checkpoint.GitScratch:
		case c.GitDir != "":
			sum.Git++
		case isMove(c):
			sum.Moved++
		case c.Before == nil && c.MovedFrom != "":
		case c.Before == nil:
			sum.Created++
		case c.After == nil:
			sum.Deleted++
		default:
			sum.Changed++
		}
		if c.GitDir == "" && c.Before.IsFile() {
			sum.Bytes += c.Before.Size
		}
	}
	return sum
}

// announce tells of deleted files and of discarded edits. Ordinary edits pass in silence.
func (s *Files) announce(entry ledger.Entry, changes []checkpoint.Change) string {
	discards := slices.ContainsFunc(entry.Effects, func(e effect.Effect) bool { return e.Kind == effect.Delete })
	opaque := slices.ContainsFunc(entry.Effects, func(e effect.Effect) bool { return e.Kind == effect.Unknown })
	var kept, lost effect.Tally
	var paths []string
	for _, c := range changes {
		switch {
		case c.GitDir != "" || !c.Before.IsFile() || !discards && (!opaque || c.After != nil):
		case s.Store.Holds(c.Before):
			kept.Add(c.Path, c.Before.Size)
			paths = append(paths, c.Path)
		case c.MovedTo == "": // a large file is moved back without a copy
			lost.Add(effect.Relative(c.Path, entry.Dir), c.Before.Size)
		}
	}
	var lines []string
	if kept.Files > 0 {
		size := effect.Size(kept.Bytes)
		if count := s.uncommitted(paths, changes); count > 0 {
			size += fmt.Sprintf(", %d never committed", count)
		}
		lines = append(lines, fmt.Sprintf("kept %s (%s) before `%s`. To bring %s back: %s",
			effect.Count(kept.Files, "file"), size, text.FirstLine(entry.Command), map[bool]string{true: "it", false: "them"}[kept.Files == 1], s.undoCommand(entry.ID)))
	}
	if lost.Files > 0 {
		lines = append(lines, fmt.Sprintf("the checkpoint did not cover %s, now gone or changed: %s", lost, lost.List()))
	}
	return strings.Join(lines, "; ")
}

// Cancel drops the entry of an admitted request that did not run after all.
func (a Archive) Cancel(ctx context.Context, id ledger.EntryID) error {
	TellWatcher(a.Paths, LeaveEntry, id)
	s, err := a.Open(ctx, checkpoint.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	l, err := s.Ledger()
	if err != nil {
		return err
	}
	return l.Drop(ctx, id)
}
