package daemon

import (
	"cmp"
	"context"
	"errors"

	"backstay/internal/action/undo"
	"backstay/internal/api"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/userapi"
	"backstay/internal/wire"
)

// Bounds on one answer. The command line has none.
const (
	usualEntries, mostEntries = 50, 1000
	mostPatchBytes            = 256 << 10
	// mostDiffedBytes bounds the patches that are made only to be found too large.
	mostDiffedBytes = 4 << 20
)

// withHistory opens the history in the workspace of the entry that a call names or, if it names none, in the home folder.
func withHistory[T any](t User, do func(request, *history.History, ledger.EntryID, T) (any, error)) func(request, T) (any, error) {
	return func(c request, body T) (any, error) {
		id, ok := ledger.ParseEntryID(c.handle)
		if !ok && c.handle != "" {
			return nil, wire.Refuse(wire.NotFound, "%q is not an entry, such as c-12", c.handle)
		}
		h, err := t.Examiner.History(c.ctx, t.Examiner.Paths.Home)
		if err != nil {
			return nil, err
		}
		defer h.Close()
		if ok {
			err = h.StandAt(c.ctx, id)
		}
		if errors.Is(err, ledger.ErrNotFound) {
			return nil, wire.Refuse(wire.NotFound, "%v", err)
		} else if err != nil {
			return nil, err
		}
		return do(c, h, id, body)
	}
}

func checkLimit(limit int) error {
	if limit < 1 || limit > mostEntries {
		return wire.Refuse(wire.Invalid, "limit takes 1 to %d", mostEntries)
	}
	return nil
}

func journal(c request, h *history.History, _ ledger.EntryID, _ none) (_ any, err error) {
	s := history.Search{All: true, Workspace: c.http.FormValue("workspace"), Text: c.http.FormValue("text"), Limit: cmp.Or(api.Number(c.http, "limit"), usualEntries)}
	if text := c.http.FormValue("before"); text != "" && s.Before.UnmarshalText([]byte(text)) != nil {
		return nil, wire.Refuse(wire.Invalid, "before takes an entry such as c-12")
	}
	if err := checkLimit(s.Limit); err != nil {
		return nil, err
	}
	var result userapi.Journal
	if result.Journal, err = h.Journal(c.ctx, s); err != nil {
		return nil, err
	}
	if result.Workspaces, err = h.Workspaces(c.ctx); err != nil {
		return nil, err
	}
	files, err := h.FilesFound(c.ctx, result.Entries, s.Text)
	for _, path := range files {
		result.Files = append(result.Files, userapi.Path(path))
	}
	return result, err
}

func changes(c request, h *history.History, id ledger.EntryID, _ none) (any, error) {
	r, compare := userapi.ParseLook(c.http.URL.Query()), h.Diff
	if r.Run {
		compare = h.DiffRun
	}
	diff, err := compare(c.ctx, id, r.Paths())
	shown := diff.Items[min(r.Skip, len(diff.Items)):]
	shown = shown[:min(len(shown), userapi.MostChanges)]
	result := userapi.Changes{Entry: diff.Entry, Run: diff.Run, Changes: []userapi.Change{}, Omitted: max(len(diff.Items)-r.Skip-len(shown), 0)}
	patches := patchBudget{room: mostPatchBytes, effort: mostDiffedBytes}
	if len(shown) == 1 {
		patches.room = mostDiffedBytes
	}
	for _, item := range shown {
		change := userapi.Change{ChangeReport: h.Describe(item, patches.detail(r)), ExactPath: userapi.Path(item.Path)}
		change.Withheld = !patches.admit(&change.ChangeReport) && (item.Before.IsFile() || item.After.IsFile())
		result.Changes = append(result.Changes, change)
	}
	return result, err
}

// A patchBudget keeps the patches of one answer small, and quick to make.
type patchBudget struct{ room, effort int }

func (b *patchBudget) detail(r userapi.Look) history.Detail {
	if b.effort <= 0 {
		return history.NamesOnly
	}
	return r.Detail()
}

// admit reports whether a change keeps its patch.
func (b *patchBudget) admit(c *history.ChangeReport) bool {
	const leastEffort = 16 << 10 // reading even a small file takes time
	fits := b.effort > 0 && len(c.Patch) <= b.room
	if b.effort -= max(len(c.Patch), leastEffort); !fits {
		c.Patch = ""
	}
	b.room -= len(c.Patch)
	return fits
}

func revisions(c request, h *history.History, _ ledger.EntryID, _ none) (any, error) {
	r := userapi.ParseLook(c.http.URL.Query())
	s := history.Search{Before: r.Before, Limit: cmp.Or(api.Number(c.http, "limit"), usualEntries)}
	if err := checkLimit(s.Limit); err != nil || r.Path == "" {
		return nil, cmp.Or(err, wire.Refuse(wire.Invalid, "say which path"))
	}
	all, err := h.Revisions(c.ctx, r.Path, s, r.Detail())
	patches := patchBudget{room: mostPatchBytes, effort: mostDiffedBytes}
	for _, revision := range all {
		if revision.Change != nil {
			patches.admit(revision.Change)
		}
	}
	return userapi.Revisions{Revisions: all}, err
}

func version(c request, h *history.History, id ledger.EntryID, _ none) (any, error) {
	r := userapi.ParseLook(c.http.URL.Query())
	v, err := h.Version(c.ctx, id, r.Path, r.Side)
	if err != nil {
		return nil, wire.Refuse(wire.NotFound, "%v", err)
	}
	result := userapi.Version{Entry: v.Entry}
	if result.Text, result.Masked, err = v.Text(r.Detail()); err != nil {
		result.Note = err.Error()
	}
	return result, nil
}

func takeBack(c request, h *history.History, id ledger.EntryID, r userapi.UndoRequest) (any, error) {
	request := history.UndoRequest{ID: id, Force: r.Force, Rewind: r.Rewind, Run: r.Run, Restore: r.Restore}
	for _, path := range append(r.ExactPaths, r.ExactPath) {
		if path != nil {
			request.Paths = append(request.Paths, string(path))
		}
	}
	if r.Rewind && r.Run || (r.Rewind || r.Run) && request.Paths != nil || r.Restore != "" && len(request.Paths) != 1 {
		return nil, wire.Refuse(wire.Invalid, "give only one of paths, a rewind and a run; a restore takes one path")
	}
	var result userapi.Undo
	consent := &policy.Consent{Fingerprint: r.Fingerprint}
	err := undo.TakeBack(context.WithoutCancel(c.ctx), h, request, undo.Reader{
		Before: func(plan *history.Undo) (*policy.Consent, error) {
			if result.Fingerprint != "" { // it is for a folder that the first plan has opened
				return undo.Agree(plan), nil
			}
			result = userapi.Undo{Entry: plan.Entry, Later: max(len(plan.Through)-1, 0), OtherRuns: plan.OtherRuns(), Lasting: plan.Lasting(), Fingerprint: plan.Fingerprint()}
			if r.Fingerprint == "" {
				result.Steps = plan.Notable()
				return nil, policy.ErrHeld
			}
			return consent, nil
		},
		After: func(plan *history.Undo, handle ledger.EntryID) error {
			result.Handle, result.Steps = cmp.Or(handle, result.Handle), append(result.Steps, plan.Notable()...)
			return nil
		},
	})
	switch {
	case errors.Is(err, policy.ErrHeld):
		return result, nil
	case errors.Is(err, policy.ErrChanged):
		return nil, wire.Refuse(wire.Conflict, "nothing was undone: the files have changed since you were shown the plan; look at it again")
	}
	return result, err
}
