package gate

import (
	"context"
	"slices"
	"time"

	"backstay/internal/ledger"
)

// A Run is what one session of an agent did in one workspace.
type Run struct {
	Agent     string `json:"agent"`
	Session   string `json:"session,omitempty"`
	Workspace string `json:"workspace"`
	// Started and Latest are when its first and its last entry began.
	Started time.Time `json:"started"`
	Latest  time.Time `json:"latest"`
	// Entries are newest first. A rewind to First takes the whole run back.
	Entries []ledger.EntryID `json:"entries"`
	First   ledger.EntryID   `json:"first"`
	Undone  bool             `json:"undone"`
}

// Has reports whether an entry belongs to the run.
func (r Run) Has(e ledger.Entry) bool {
	return e.Agent == r.Agent && e.Session == r.Session && e.Workspace == r.Workspace
}

// A Journal is some of the latest entries, and the runs that they belong to. Both are newest first.
type Journal struct {
	Entries []ledger.Entry `json:"entries"`
	Runs    []Run          `json:"runs"`
}

// Journal is Log with the runs. Each run is described whole, even if the limit cuts off some of its entries.
func (h *History) Journal(ctx context.Context, all bool, limit int) (Journal, error) {
	entries, err := h.Log(ctx, all, 0)
	if limit <= 0 || limit > len(entries) {
		limit = len(entries)
	}
	j := Journal{Entries: append([]ledger.Entry{}, entries[:limit]...), Runs: []Run{}}
	for n, e := range entries {
		i := slices.IndexFunc(j.Runs, func(r Run) bool { return r.Has(e) })
		if i < 0 && n < limit && e.Agent != "" {
			i, j.Runs = len(j.Runs), append(j.Runs, Run{Agent: e.Agent, Session: e.Session, Workspace: e.Workspace, Latest: e.Started, Undone: true})
		}
		if i >= 0 {
			r := &j.Runs[i]
			r.Entries, r.First, r.Started, r.Undone = append(r.Entries, e.ID), e.ID, e.Started, r.Undone && e.Undone
		}
	}
	return j, err
}
