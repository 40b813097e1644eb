package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/ledger"
)

// History follows a workspace that is renamed or moved: its entries are rewritten
// for the new place the first time that the history is seen from there.

// follow claims the entries that were made in the folder that we stand in, or in one above it, under another name.
func (h *History) follow(ctx context.Context) error {
	folders, err := h.Entries.Folders(ctx)
	if err != nil {
		return err
	}
	for _, dir := range h.enclosing() {
		id := evidence.FolderID(dir)
		for _, f := range folders {
			moved := false
			if f.Path != dir && id != "" && f.ID == id {
				moved = evidence.FolderID(f.Path) != id // or else it is mounted at both
			} else if isGone(f.Path) {
				moved = h.wasCopied(ctx, f, dir)
			}
			if moved {
				err = errors.Join(err, h.relocate(ctx, f, dir))
			}
		}
	}
	return err
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// wasCopied reports whether a folder that is gone seems to be at dir, as after a move to
// another disk. It is not if a command deleted it and dir is only an older copy.
func (h *History) wasCopied(ctx context.Context, f ledger.Folder, dir string) bool {
	latest, err := h.Entries.Entries(ctx, ledger.Query{Places: []string{f.Path}, Limit: 1})
	if err != nil || len(latest) == 0 {
		return false
	}
	before, after, err := h.ends(latest[0])
	switch {
	case err != nil:
		return false
	case after.Lacks(f.Path):
		return before.Lacks(dir) && before.Resembles(f.Path, dir)
	}
	return after.Resembles(f.Path, dir)
}

// wasRemoved reports whether a workspace is gone because its latest entry took it away.
func (h *History) wasRemoved(ctx context.Context, workspace string) bool {
	if !isGone(workspace) {
		return false
	}
	latest, err := h.Entries.Entries(ctx, ledger.Query{Places: []string{workspace}, Limit: 1, Telling: true})
	if err != nil || len(latest) == 0 {
		return false
	}
	_, after, err := h.ends(latest[0])
	return err == nil && after.Lacks(workspace)
}

// ends returns an entry's two snapshots. For one that is open, both are the first.
func (h *History) ends(e ledger.Entry) (before, after *checkpoint.Snapshot, err error) {
	if before, err = h.Store.Snapshot(e.Before); err != nil || e.Open() {
		return before, before, err
	}
	after, err = h.Store.Snapshot(e.After)
	return before, after, err
}

// relocate rewrites the entries that were made in a folder, for its new path.
func (h *History) relocate(ctx context.Context, f ledger.Folder, path string) error {
	from, to := f.Path, path
	for filepath.Base(from) == filepath.Base(to) && isGone(filepath.Dir(from)) { // it moved with a folder above it
		from, to = filepath.Dir(from), filepath.Dir(to)
	}
	query := ledger.Query{Places: []string{f.Path}}
	if !isGone(f.Path) { // what came later happened in the folder that has taken its name
		query.Before = f.Latest + 1
	}
	return h.rewrite(ctx, query, from, to, path)
}

// rewrite changes from to to in the paths of some entries. One that saw path, the new place, stays as it is, and is found from there.
func (h *History) rewrite(ctx context.Context, query ledger.Query, from, to, path string) error {
	rename := renaming(from, to)
	entries, err := h.Entries.Entries(ctx, query)
	if err != nil {
		return err
	}
	var moving []ledger.Entry
	var movers []ledger.EntryID
	var snapshots []*checkpoint.Snapshot
	for _, e := range entries {
		switch before, after, err := h.ends(e); {
		case err != nil && !checkpoint.IsLoss(err):
			return err
		case err != nil || reachesInto(before, path):
			movers = append(movers, e.ID) // it saw both places, as the command that moved the folder did
		default:
			moving, snapshots = append(moving, e), append(snapshots, before, after)
		}
	}
	names, err := h.Store.Renamed(snapshots, rename)
	if err != nil {
		return err
	}
	for i := range moving {
		if moving[i].Before = names[2*i]; !moving[i].Open() {
			moving[i].After = names[2*i+1]
		}
	}
	return h.Entries.Relocate(ctx, moving, rename, movers, path)
}

func renaming(from, to string) func(path string) string {
	return func(path string) string {
		if effect.Inside(path, from) {
			return to + path[len(from):]
		}
		return path
	}
}

func reachesInto(s *checkpoint.Snapshot, dir string) bool {
	return slices.ContainsFunc(s.Roots(), func(root string) bool { return effect.Inside(root, dir) })
}

// followBack is for a workspace that an undo has moved back piece by piece, and of which some has stayed behind. Its history goes with the larger part.
func (u *Undo) followBack(ctx context.Context) error {
	h := u.history
	workspaces := sync.OnceValues(func() ([]ledger.Folder, error) { return h.Entries.Folders(ctx) })
	for _, s := range u.Steps {
		if !s.Taken() || !s.Before.IsDir() || s.MovedTo == "" || !holdsMore(s.Path, s.MovedTo) {
			continue
		}
		folders, err := workspaces()
		left := evidence.FolderID(s.MovedTo)
		if i := slices.IndexFunc(folders, func(f ledger.Folder) bool { return f.Path == s.MovedTo && f.ID == left }); i >= 0 {
			err = h.relocate(ctx, folders[i], s.Path)
		}
		if err == nil && slices.ContainsFunc(folders, func(f ledger.Folder) bool { return f.ID == left }) {
			err = h.Entries.ReplaceFolder(ctx, s.Path, left, evidence.FolderID(s.Path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holdsMore reports whether both folders can be read, and the first has more in it.
func holdsMore(dir, other string) bool {
	these, err := os.ReadDir(dir)
	those, otherErr := os.ReadDir(other)
	return err == nil && otherErr == nil && len(these) > len(those)
}

// unfollow is for a series of entries, oldest first. If one of them moved the workspace, it gives the earlier ones their old paths again.
func (h *History) unfollow(entries []ledger.Entry) error {
	for i, mover := range slices.Backward(entries) {
		if mover.Summary.Moved == 0 || mover.Open() || i == 0 {
			continue
		}
		changes, err := h.changesOf(mover)
		for _, c := range changes {
			for j := 0; err == nil && j < i && c.After.IsDir() && c.Before == nil && c.MovedFrom != ""; j++ {
				if effect.Inside(entries[j].Workspace, c.Path) {
					err = h.moveBack(&entries[j], c.Path, c.MovedFrom)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *History) moveBack(e *ledger.Entry, from, to string) error {
	before, after, err := h.ends(*e)
	if err != nil || after.Lacks(from) && !before.Lacks(from) { // it made room there, and was not followed
		return err
	}
	rename := renaming(from, to)
	names, err := h.Store.Renamed([]*checkpoint.Snapshot{before, after}, rename)
	if err != nil {
		return err
	}
	if e.Workspace, e.Before = rename(e.Workspace), names[0]; !e.Open() {
		e.After = names[1]
	}
	for i := range e.Effects {
		e.Effects[i].Target.Path = rename(e.Effects[i].Target.Path)
	}
	return nil
}

// locate returns an entry as it is once its workspace has been followed. It fails if that is gone and can't be found.
func (h *History) locate(ctx context.Context, e ledger.Entry, force bool) (ledger.Entry, error) {
	if !isGone(e.Workspace) && (e.Folder == "" || e.Folder == evidence.FolderID(e.Workspace)) {
		return h.followRepository(ctx, e)
	}
	before, after, err := h.ends(e)
	if err != nil || e.Before == "" || after.Lacks(e.Workspace) || before.Lacks(e.Workspace) { // the entry itself took it away
		return e, err
	}
	if path := h.find(e); path != "" {
		folders, err := h.Entries.Folders(ctx)
		if i := slices.IndexFunc(folders, func(f ledger.Folder) bool { return f.Path == e.Workspace && f.ID == e.Folder }); i >= 0 {
			err = h.relocate(ctx, folders[i], path)
		}
		if err != nil {
			return e, err
		}
		return h.Entries.Entry(ctx, e.ID)
	}
	if isGone(e.Workspace) && !force && !e.Open() && reachesInto(before, e.Workspace) {
		return e, fmt.Errorf("%s ran in %s, which is gone. If it was moved, undo from its new place; "+
			"to put the files back at the old one: backstay undo %[1]s --force", e.ID, e.Workspace)
	}
	return e, nil
}

// followRepository returns an entry of a linked work tree as it is once the repository, which may move without it, has been followed.
func (h *History) followRepository(ctx context.Context, e ledger.Entry) (ledger.Entry, error) {
	before, _, err := h.ends(e)
	if err != nil {
		return e, nil //nolint:nilerr // planning reports it
	}
	from, to := before.SharedGitDir(e.Workspace), evidence.SharedGitDir(e.Workspace)
	if from == "" || to == "" || !isGone(from) || isGone(to) || !reachesInto(before, from) {
		return e, nil
	}
	if err := h.rewrite(ctx, ledger.Query{Places: []string{e.Workspace}}, from, to, to); err != nil {
		return e, err
	}
	return h.Entries.Entry(ctx, e.ID)
}

// find looks for an entry's workspace beside its old place, and in the home folder.
func (h *History) find(e ledger.Entry) string {
	if e.Folder == "" {
		return ""
	}
	return evidence.FindFolder(e.Folder, filepath.Dir(e.Workspace), h.Places.Home)
}
