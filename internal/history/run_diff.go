package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
	"backstay/internal/policy"
)

// A RunSummary is what there is to tell of a run beside its changes.
type RunSummary struct {
	Run
	// Held is oldest first. Lasting is what no undo takes back.
	Held    []Held   `json:"held"`
	Lasting []string `json:"lasting,omitempty"`
	// Unfinished are the entries whose end was not seen, and Damaged those whose checkpoint is. Their changes are left out.
	Unfinished []ledger.EntryID `json:"unfinished,omitempty"`
	Damaged    []ledger.EntryID `json:"damaged,omitempty"`
}

// Held is a request of a run that was held or denied.
type Held struct {
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Why     string    `json:"why"`
	// Outcome is "denied", "approved" if it then ran, or else "held".
	Outcome string `json:"outcome"`
	Handle  string `json:"handle,omitempty"`
}

// DiffRun returns the net change of the run that an entry belongs to, at or below paths or in all. What has been undone is left out.
func (h *History) DiffRun(ctx context.Context, id ledger.EntryID, paths []string) (diff Diff, err error) {
	member, err := h.Entries.Entry(ctx, id)
	if err == nil {
		member, err = h.locate(ctx, member, true)
	}
	if err != nil {
		return diff, err
	} else if member.Agent == "" {
		return diff, fmt.Errorf("%s belongs to no agent's run; `backstay diff %[1]s` shows it by itself", id)
	}
	entries, err := h.Entries.Entries(ctx, ledger.Query{Run: &member})
	if err != nil {
		return diff, err
	}
	slices.Reverse(entries)
	summary := &RunSummary{}
	if summary.Run, err = h.wholeRun(ctx, member); err != nil {
		return diff, err
	}
	if summary.Held, err = h.heldIn(ctx, summary.Run, entries); err != nil {
		return diff, err
	}
	diff, paths = Diff{Entry: entries[0], Run: summary}, h.absolute(ctx, entries[len(entries)-1].ID, paths...)
	net, counted, err := h.netOfRun(ctx, summary, entries)
	if err != nil || len(counted) == 0 {
		return diff, err
	}
	var changes []checkpoint.Change
	for _, c := range net.Changes() {
		if changes = append(changes, c); isMove(c) {
			if edit, ok := net.Edited(c); ok {
				changes = append(changes, edit)
			}
		}
	}
	diff.Items, err = h.items(ctx, counted, changes, paths)
	for i, item := range diff.Items {
		diff.Items[i].interrupted = net.Interrupted[item.Path]
	}
	return diff, err
}

// netOfRun joins the changes of those entries that still stand, and returns them too.
func (h *History) netOfRun(ctx context.Context, summary *RunSummary, entries []ledger.Entry) (_ *checkpoint.Net, counted []ledger.Entry, _ error) {
	net := checkpoint.NewNet()
	for _, e := range entries {
		if !e.Unconfirmed {
			summary.Lasting = append(summary.Lasting, e.Lasting...)
		}
		if e.Undone || e.Unconfirmed && e.Asked {
			continue
		} else if e.Open() {
			summary.Unfinished = append(summary.Unfinished, e.ID)
			continue
		}
		changes, err := h.changesOf(e)
		if checkpoint.IsLoss(err) {
			summary.Damaged, err = append(summary.Damaged, e.ID), nil
		}
		if err == nil && e.PartlyUndone {
			var back map[string]bool
			back, err = h.takenBack(ctx, e.ID)
			changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return back[c.Path] })
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.ID, err)
		}
		net.Add(changes)
		counted = append(counted, e)
	}
	return net, counted, nil
}

func (h *History) heldIn(ctx context.Context, run Run, entries []ledger.Entry) ([]Held, error) {
	events, err := h.Entries.EventsOf(ctx, run.Agent, run.Session)
	ran := slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return !e.Decided() || e.Unconfirmed })
	all := []Held{}
	for _, event := range slices.Backward(events) { // of two tries at one command, it was the later that ran
		if event.Route < policy.Hold || !effect.Inside(evidence.Canonical(event.Dir), run.Workspace) {
			continue
		}
		held := Held{Time: event.Time, Command: event.Command, Why: event.Detail, Outcome: "held", Handle: event.Handle}
		i := slices.IndexFunc(ran, func(e ledger.Entry) bool {
			return e.Handle == event.Handle && (e.Handle != "" || e.Command == event.Command)
		})
		if event.Route == policy.Deny {
			held.Outcome = "denied"
		} else if i >= 0 {
			held.Outcome, ran = "approved", slices.Delete(ran, i, i+1)
		}
		all = append(all, held)
	}
	slices.Reverse(all)
	return all, err
}
