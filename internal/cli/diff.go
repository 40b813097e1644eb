package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/text"
)

// largestDiff is the size of file past which only the fact of a change is shown.
const largestDiff = 1 << 20

type changeResult struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	Git    string `json:"git,omitempty"`
	Note   string `json:"note,omitempty"`
	Patch  string `json:"patch,omitempty"`
	name   string
}

func diffCommand(out *output) *cobra.Command {
	var namesOnly bool
	cmd := &cobra.Command{
		Use:               "diff [ID] [PATH...]",
		Short:             "Show what a command changed",
		Long:              "Show what an entry of the log changed. With no ID, that is this workspace's latest.",
		Example:           "  backstay diff\n  backstay diff c-12 src/main.go",
		ValidArgsFunction: completeEntry,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHistory(cmd.Context(), func(h *gate.History) error {
				id, paths := entryAndPaths(args)
				diff, err := h.Diff(cmd.Context(), id, paths)
				if err != nil {
					return err
				}
				diff.Changes = slices.DeleteFunc(diff.Changes, isBookkeeping)
				changes := make([]changeResult, len(diff.Changes))
				for i, c := range diff.Changes {
					changes[i] = describeChange(h, c, !namesOnly)
				}
				return out.report(map[string]any{"entry": diff.Entry, "changes": changes}, func() { printDiff(out, diff.Entry, changes) })
			})
		},
	}
	cmd.Flags().BoolVar(&namesOnly, "name-only", false, "list what changed, without the content")
	return out.reports(cmd)
}

func entryAndPaths(args []string) (ledger.EntryID, []string) {
	if len(args) > 0 {
		if id, ok := ledger.ParseEntryID(args[0]); ok {
			return id, args[1:]
		}
	}
	return 0, args
}

func completeEntry(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		_ = withHistory(cmd.Context(), func(h *gate.History) error { // completion has nowhere to report
			entries, err := h.Log(cmd.Context(), false, 20)
			for _, e := range entries {
				ids = append(ids, e.ID.String()+"\t"+text.Visible(gate.FirstLine(e.Command)))
			}
			return err
		})
	}
	return ids, cobra.ShellCompDirectiveKeepOrder
}

func printDiff(out *output, entry ledger.Entry, changes []changeResult) {
	out.line("%s  %s  %s", yellow.of(entry.ID), faint.of(when(entry.Started)), gate.FirstLine(entry.Command))
	if entry.Open() {
		out.say("its end was not seen, so this is all that has changed since it started")
	}
	for _, c := range changes {
		out.line("%s %s  %s", bold.of(fmt.Sprintf("%-7s", c.Change)), c.name, faint.of(c.Note))
		out.patch(c.Patch)
	}
}

// subject names what changed, as the user would.
func subject(c checkpoint.Change, dir string) string {
	if name := gitSubject(c); name != "" {
		if repo := strings.TrimSuffix(c.GitDir, string(filepath.Separator)+".git"); !effect.Inside(dir, repo) {
			name += " in " + gate.Relative(repo, dir)
		}
		return name
	}
	if cmp.Or(c.Before, c.After).IsDir() {
		return gate.Relative(c.Path, dir) + string(filepath.Separator)
	}
	return gate.Relative(c.Path, dir)
}

func gitSubject(c checkpoint.Change) string {
	switch c.Kind {
	case checkpoint.GitRef:
		return strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ", "refs/remotes/", "remote branch ").Replace(c.Ref)
	case checkpoint.GitIndex:
		return "git's index"
	case checkpoint.GitStash:
		return "git's stashes"
	case checkpoint.GitObjects:
		return "git's pruned objects"
	}
	return ""
}

func describeChange(h *gate.History, c checkpoint.Change, withPatch bool) changeResult {
	r := changeResult{Path: c.Path, Change: "changed", Git: gitSubject(c), name: subject(c, h.Dir())}
	switch {
	case c.Unseen && c.Before != nil || c.Unseen && c.Kind == checkpoint.GitRef:
		r.Note = "not all of it could be read"
	case c.Kind == checkpoint.GitRef && c.Old != "" && c.New != "":
		r.Note = fmt.Sprintf("%.12s to %.12s", c.Old, c.New)
	case c.Kind == checkpoint.GitRef && c.Old == "":
		r.Change, r.Note = "created", fmt.Sprintf("at %.12s", c.New)
	case c.Kind == checkpoint.GitRef:
		r.Change, r.Note = "deleted", fmt.Sprintf("was %.12s", c.Old)
	case c.Kind != checkpoint.File:
	case c.Before == nil:
		r.Change = "created"
	case c.After == nil:
		r.Change = "deleted"
	case c.Before.Mode != c.After.Mode:
		r.Note = fmt.Sprint(c.Before.Mode, " to ", c.After.Mode)
	}
	if withPatch && c.Kind == checkpoint.File && !c.Before.IsDir() && !c.After.IsDir() {
		var err error
		if r.Patch, err = patch(h, c, text.Visible(r.name)); err != nil {
			r.Note = strings.TrimSpace(r.Note + " (" + err.Error() + ")")
		}
	}
	return r
}

func patch(h *gate.History, c checkpoint.Change, name string) (string, error) {
	var sides [2]string
	for i, n := range []*checkpoint.Node{c.Before, c.After} {
		if n != nil && n.Size > largestDiff {
			return "", errors.New(effect.Size(n.Size) + ", too large to show")
		}
		content, err := h.Content(n)
		if err != nil {
			return "", err
		}
		if bytes.IndexByte(content, 0) >= 0 {
			return "", errors.New("binary")
		}
		sides[i] = string(content)
	}
	return udiff.Unified("before/"+name, "after/"+name, sides[0], sides[1]), nil
}
