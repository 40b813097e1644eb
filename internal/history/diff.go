package history

import (
	"context"
	"slices"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// A Diff is what one entry changed, or a whole run.
type Diff struct {
	// Entry is the first one of a run.
	Entry ledger.Entry
	// Items has the changes to what is not a file first.
	Items []Item
	Run   *RunSummary
}

// An Item is one change of a [Diff]. [History.Describe] reports it.
type Item struct {
	checkpoint.Change
	// resource is set in place of Change for what is not a file, and net has its rows if it is a table.
	resource *resource.Change
	net      *rows.Net

	undone, outside, interrupted bool
}

// Diff returns the changes at or below paths, or all, made by an entry. With
// no ID it takes this workspace's latest. An open entry is compared with the present.
func (h *History) Diff(ctx context.Context, id ledger.EntryID, paths []string) (diff Diff, err error) {
	entries, err := h.candidates(ctx, id, nil)
	if err != nil {
		return diff, err
	}
	if diff.Entry, err = h.locate(ctx, entries[0], true); err != nil {
		return diff, err
	}
	paths = h.absolute(ctx, diff.Entry.ID, paths...)
	changes, err := h.changesAt(ctx, diff.Entry, paths)
	if err != nil {
		return diff, err
	}
	if diff.Items, err = h.items(ctx, []ledger.Entry{diff.Entry}, changes, paths); err != nil {
		return diff, err
	}
	back, err := h.takenBack(ctx, diff.Entry.ID)
	for i, item := range diff.Items {
		diff.Items[i].undone = diff.Entry.Undone || back[item.Path]
	}
	return diff, err
}

// changesAt returns an entry's changes, and may leave out those that don't concern any of paths.
func (h *History) changesAt(ctx context.Context, e ledger.Entry, paths []string) ([]checkpoint.Change, error) {
	before, err := h.Store.Snapshot(e.Before)
	if err == nil && len(paths) == 1 && e.Summary.Moved == 0 && !e.Open() {
		before, err = before.Only(paths[0])
	}
	if err != nil {
		return nil, err
	}
	after, err := h.after(ctx, e, before)
	if err != nil {
		return nil, err
	}
	return checkpoint.Changes(before, after)
}

func (h *History) after(ctx context.Context, entry ledger.Entry, before *checkpoint.Snapshot) (*checkpoint.Snapshot, error) {
	if !entry.Open() {
		return h.Store.Snapshot(entry.After)
	}
	saver := before.Revisit(h.Budget(before.Roots()))
	defer saver.Abandon()
	if _, err := Glance(ctx, saver, before.Roots()); err != nil {
		return nil, err
	}
	return saver.Commit()
}

// items returns those changes of some entries that are worth showing and, if there are paths, concern one of them.
func (h *History) items(ctx context.Context, entries []ledger.Entry, changes []checkpoint.Change, paths []string) (items []Item, err error) {
	if len(paths) == 0 {
		items, err = h.resourceItems(ctx, entries)
	}
	changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
		return isBookkeeping(c) || len(paths) > 0 && !effect.InsideAny(c.Path, paths) && !effect.InsideAny(c.MovedTo, paths) && !effect.InsideAny(c.MovedFrom, paths)
	})
	for _, c := range withMovesAsOne(changes, func(c checkpoint.Change) checkpoint.Change { return c }) {
		inside := func(path string) bool { return path == "" || effect.Inside(path, entries[0].Workspace) }
		items = append(items, Item{Change: c, outside: c.GitDir == "" && (!inside(c.Path) || !inside(c.MovedTo))})
	}
	return items, err
}

// resourceItems returns what some entries, which are oldest first, did to their resources in all.
func (h *History) resourceItems(ctx context.Context, entries []ledger.Entry) (items []Item, err error) {
	var groups [][]ledger.Saved
	for _, e := range entries {
		all, err := h.Entries.Resources(ctx, e.ID)
		if err != nil {
			return nil, err
		}
		for _, saved := range all {
			var failure error
			if e.Open() {
				saved, failure = h.compared(ctx, e, saved)
			}
			switch i := slices.IndexFunc(groups, func(g []ledger.Saved) bool { return g[0].IsSame(saved) }); {
			case failure != nil || !e.Open() && saved.Changes == nil:
				items = append(items, Item{resource: new(notCompared(saved))})
			case len(saved.Changes) == 0:
			case i < 0:
				groups = append(groups, []ledger.Saved{saved})
			default:
				groups[i] = append(groups[i], saved)
			}
		}
	}
	for _, group := range groups {
		for _, net := range h.netsOf(group, h.ProjectOf(entries[0], group[0].Dir)) {
			for _, c := range net.Changes {
				items = append(items, Item{resource: &c, net: &net})
			}
		}
	}
	return items, nil
}

// netsOf joins the records of one resource, or keeps apart the parts of a single one. Where its rows can't be read, the ledger still has each record's changes.
func (h *History) netsOf(group []ledger.Saved, p resource.Project) (nets []rows.Net) {
	var records []resource.Record
	var listed rows.Net
	for _, saved := range group {
		records, listed.Changes = append(records, saved.Record.Own()...), append(listed.Changes, saved.Changes...)
	}
	r, _ := h.Resource(group[0].Address, p, h.blobs()) // then it is no database
	database, ok := r.(rows.Database)
	if !ok {
		return []rows.Net{listed}
	}
	together := len(records)
	if len(group) == 1 {
		together = 1
	}
	for some := range slices.Chunk(records, together) {
		net, err := database.Net(some)
		if err != nil {
			return []rows.Net{listed}
		}
		nets = append(nets, net)
	}
	return nets
}

func (h *History) takenBack(ctx context.Context, id ledger.EntryID) (map[string]bool, error) {
	paths, err := h.Entries.TakenBack(ctx, id)
	back := make(map[string]bool, len(paths))
	for _, path := range paths {
		back[path] = true
	}
	return back, err
}
