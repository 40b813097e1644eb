package history

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/resource"
	"backstay/internal/text"
)

// A Search picks entries. Its zero value picks all of this workspace's.
type Search struct {
	// All widens it to every workspace, and Workspace names another one.
	All       bool
	Workspace string
	// Text has words, each of which is in an entry's command, or in the name of a file or a table that it changed.
	Text string
	// Before picks those that are older than this one.
	Before ledger.EntryID
	Limit  int
}

const mostWords = 8

// Log returns the entries that a search picks, newest first.
func (h *History) Log(ctx context.Context, s Search) ([]ledger.Entry, error) {
	q := ledger.Query{Words: strings.Fields(s.Text), Before: s.Before, Limit: s.Limit, Telling: true}
	if len(q.Words) > mostWords {
		return nil, fmt.Errorf("a search takes at most %d words", mostWords)
	}
	if err := h.listFiles(ctx); err != nil && len(q.Words) > 0 { // a full disk must not hide the plain log
		return nil, err
	}
	if s.Workspace != "" {
		q.Places = []string{s.Workspace}
	} else if !s.All {
		return h.here(ctx, q)
	}
	return h.Entries.Entries(ctx, q)
}

// FilesFound returns the first few files that some entries changed, and whose names hold a word of a search.
func (h *History) FilesFound(ctx context.Context, entries []ledger.Entry, search string) (found []string, err error) {
	const enough = 10
	words := strings.Fields(strings.ToLower(search))
	for _, e := range entries {
		if len(words) == 0 || len(found) == enough {
			break
		}
		paths, err := h.Entries.Files(ctx, e.ID)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			lower := strings.ToLower(path)
			inName := func(word string) bool {
				at := strings.LastIndex(lower, word)
				return at >= 0 && at+len(word) > len(filepath.Dir(lower))+1
			}
			if len(found) < enough && slices.ContainsFunc(words, inName) && !slices.Contains(found, path) {
				found = append(found, path)
			}
		}
	}
	return found, nil
}

// Workspaces returns every folder that has an entry, the one with the latest first.
func (h *History) Workspaces(ctx context.Context) (paths []string, err error) {
	folders, err := h.Entries.Folders(ctx)
	slices.SortFunc(folders, func(a, b ledger.Folder) int { return cmp.Compare(b.Latest, a.Latest) })
	seen := map[string]bool{"": true}
	for _, f := range folders {
		if !seen[f.Path] {
			paths, seen[f.Path] = append(paths, f.Path), true
		}
	}
	return paths, err
}

// listFiles lets every entry that has ended be found by its files.
func (h *History) listFiles(ctx context.Context) error {
	entries, err := h.Entries.Unlisted(ctx)
	if err != nil || len(entries) == 0 {
		return err
	}
	paths := map[ledger.EntryID][]string{}
	for i, e := range entries {
		changes, err := h.changesOf(e)
		if err != nil && !checkpoint.IsLoss(err) {
			return fmt.Errorf("list the files of %s: %w", e.ID, err)
		}
		if e.Summary == ledger.LostSummary && err == nil {
			if entries[i].Summary, err = h.summariseAgain(ctx, e.ID, changes); err != nil {
				return err
			}
		}
		paths[e.ID], entries[i].Summary.Files = pathsOf(changes), nameFiles(changes, e.Workspace, h.Paths.Home)
	}
	return h.Entries.List(ctx, entries, paths)
}

func (h *History) summariseAgain(ctx context.Context, id ledger.EntryID, changes []checkpoint.Change) (ledger.Summary, error) {
	all, err := h.Entries.Resources(ctx, id)
	var others []resource.Change
	for _, saved := range all {
		others = append(others, saved.Changes...)
	}
	return summarise(changes, others), err
}

// pathsOf returns the paths by which an entry can be found.
func pathsOf(changes []checkpoint.Change) (paths []string) {
	for _, c := range changes {
		if c.Kind == checkpoint.File && !isBookkeeping(c) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// nameFiles names the first few of an entry's files. A folder stands for all that came or went with it.
func nameFiles(changes []checkpoint.Change, workspace, home string) string {
	const named = 3
	var names, folders []string
	for _, c := range changes {
		if c.GitDir != "" || c.Before == nil && c.MovedFrom != "" || effect.InsideAny(c.Path, folders) {
			continue
		} else if len(names) == named {
			return strings.Join(names, ", ") + " and more"
		}
		name := effect.FromHome(effect.Relative(c.Path, workspace), home)
		if c.Before.IsDir() != c.After.IsDir() {
			name, folders = name+string(filepath.Separator), append(folders, c.Path)
		}
		names = append(names, text.Visible(name))
	}
	return strings.Join(names, ", ")
}
