package history

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/secret"
)

// A Side is one of an entry's two moments.
type Side string

// The sides.
const (
	Before Side = "before"
	After  Side = "after"
)

// A Revision is what one entry did to a file, or within a folder.
type Revision struct {
	Entry ledger.Entry `json:"entry"`
	// Change is nil if the entry changed only what is below the path, or if its checkpoint is damaged.
	Change *ChangeReport `json:"change,omitempty"`
	// Saved has the sides at which the file existed, and can be restored from.
	Saved []Side `json:"saved"`
}

// Revisions returns the history of a path, newest first, whichever workspace's commands made it.
func (h *History) Revisions(ctx context.Context, path string, s Search, detail Detail) ([]Revision, error) {
	if err := h.listFiles(ctx); err != nil {
		return nil, err
	}
	path = h.absolute(ctx, 0, path)[0]
	entries, err := h.Entries.Entries(ctx, ledger.Query{File: path, Before: s.Before, Limit: s.Limit})
	if err != nil {
		return nil, err
	}
	open, err := h.openAt(ctx, path, s.Before)
	entries = ledger.Newest(append(entries, open...), s.Limit)
	all := make([]Revision, len(entries))
	for i, e := range entries {
		if err == nil {
			all[i], err = h.revision(ctx, e, path, detail)
		}
	}
	return all, err
}

// openAt returns the latest entries that have no end, and so no list of their files, and that saved a path which has changed since.
func (h *History) openAt(ctx context.Context, path string, before ledger.EntryID) ([]ledger.Entry, error) {
	const enough = 50
	open, err := h.Entries.Entries(ctx, ledger.Query{Open: true, Telling: true, Before: before, Limit: enough})
	return slices.DeleteFunc(open, func(e ledger.Entry) bool {
		n, err := h.version(e, path, Before)
		return err != nil || n.IsStillAt(path)
	}), err
}

func (h *History) revision(ctx context.Context, e ledger.Entry, path string, detail Detail) (Revision, error) {
	r := Revision{Entry: e, Saved: []Side{}}
	for _, side := range []Side{Before, After} {
		if n, err := h.version(e, path, side); err == nil && h.Store.Holds(n) {
			r.Saved = append(r.Saved, side)
		}
	}
	if e.Open() {
		return r, nil
	}
	changes, err := h.changesAt(ctx, e, []string{path})
	if checkpoint.IsLoss(err) {
		return r, nil
	}
	i := slices.IndexFunc(changes, func(c checkpoint.Change) bool { return isMove(c) && c.MovedTo == path })
	if own := slices.IndexFunc(changes, func(c checkpoint.Change) bool { return c.Path == path }); own >= 0 && (i < 0 || changes[own].Before != nil) {
		i = own
	}
	if i >= 0 {
		r.Change = new(h.Describe(Item{Change: changes[i]}, detail))
	}
	return r, err
}

func (h *History) snapshotAt(e ledger.Entry, side Side) (*checkpoint.Snapshot, error) {
	switch {
	case side == Before:
		return h.Store.Snapshot(e.Before)
	case side != After:
		return nil, fmt.Errorf("a version is from %s or %s an entry", Before, After)
	case e.Open():
		return nil, fmt.Errorf("the end of %s was not seen, so nothing was saved after it", e.ID)
	}
	return h.Store.Snapshot(e.After)
}

// version returns what was at a path at one side of an entry. It fails if nothing was.
func (h *History) version(e ledger.Entry, path string, side Side) (*checkpoint.Node, error) {
	snapshot, err := h.snapshotAt(e, side)
	if err != nil {
		return nil, err
	}
	n, seen, err := snapshot.Lookup(path)
	if err != nil || n != nil {
		return n, err
	}
	name, what := effect.Relative(path, h.dir), "was not saved"
	if seen {
		what = "did not exist"
	} else if slices.ContainsFunc(snapshot.Roots(), func(root string) bool { return effect.Inside(root, path) }) {
		return nil, fmt.Errorf("only a part of %q was saved %s %s; `backstay undo %[3]s PATH` takes back what that did in it", name, side, e.ID)
	}
	return nil, fmt.Errorf("%q %s %s %s; `backstay log PATH` lists a file's versions", name, what, side, e.ID)
}

// A Version is a file as it was at one side of an entry.
type Version struct {
	Entry ledger.Entry

	path  string
	node  *checkpoint.Node
	store *checkpoint.Store
}

// Version fails if there was no file at the path then, or if it was not saved.
func (h *History) Version(ctx context.Context, id ledger.EntryID, path string, side Side) (v Version, err error) {
	v = Version{path: h.absolute(ctx, id, path)[0], store: h.Store}
	if v.Entry, err = h.Entries.Entry(ctx, id); err != nil {
		return v, err
	}
	if v.node, err = h.version(v.Entry, v.path, side); err == nil && v.node.IsDir() {
		err = fmt.Errorf("%s was a folder; `backstay diff %s %[1]s` shows what changed in it", path, id)
	}
	return v, err
}

// Write writes the file's exact bytes.
func (v Version) Write(w io.Writer) error { return v.store.WriteContent(w, v.node) }

// Text returns the file's content, if it is text and of a size to be shown. Even if it is not, masked says whether the file has values that are hidden.
func (v Version) Text(detail Detail) (text string, masked bool, err error) {
	content, err := textOf(v.store, v.node)
	if detail == Revealed {
		return content, false, err
	}
	credentials := effect.IsCredential(v.path)
	text = strings.Join(secret.MaskLines(v.path, content, credentials), "")
	return text, credentials || text != content, err
}
