package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/effect"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/text"
)

type diffResult struct {
	Entry   ledger.Entry           `json:"entry"`
	Run     *history.RunSummary    `json:"run,omitempty"`
	Changes []history.ChangeReport `json:"changes"`
}

func diffCommand(out *output) *cobra.Command {
	var namesOnly, reveal bool
	var run ledger.EntryID
	cmd := &cobra.Command{
		Use:   "diff [ID | --run ID] [PATH...]",
		Short: "Show what a command or a whole run changed",
		Long: `Show what an entry of the log changed. With no ID, that is this workspace's latest.
With --run, show what a whole run came to: its net change to files and rows, what
it touched outside the project, and what was held.`,
		Example:           "  backstay diff\n  backstay diff c-12 src/main.go\n  backstay diff --run c-9 --name-only",
		ValidArgsFunction: completeEntry,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHistory(cmd.Context(), func(h *history.History) (err error) {
				id, compare := run, h.DiffRun
				if run == 0 {
					compare = h.Diff
					if id, args, err = h.EntryAndPaths(cmd.Context(), args); err != nil {
						return err
					}
				}
				diff, err := compare(cmd.Context(), id, args)
				if err != nil {
					return err
				}
				result := diffResult{diff.Entry, diff.Run, make([]history.ChangeReport, len(diff.Items))}
				for i, item := range diff.Items {
					result.Changes[i] = h.Describe(item, detailOf(!namesOnly, reveal))
				}
				return out.report(result, func() { printDiff(out, result) })
			})
		},
	}
	cmd.Flags().BoolVar(&namesOnly, "name-only", false, "list what changed, without the content")
	cmd.Flags().Func("run", "show the run that the entry with this `ID` belongs to", func(text string) error { return run.UnmarshalText([]byte(text)) })
	_ = cmd.RegisterFlagCompletionFunc("run", completeEntry) // the flag is there
	revealFlag(cmd, &reveal)
	return out.reports(cmd)
}

func revealFlag(cmd *cobra.Command, reveal *bool) {
	cmd.Flags().BoolVar(reveal, "reveal", false, "show the values in .env files, keys and secret columns")
}

func detailOf(content, reveal bool) history.Detail {
	switch {
	case !content:
		return history.NamesOnly
	case reveal:
		return history.Revealed
	}
	return history.Masked
}

func completeEntry(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		_ = withHistory(cmd.Context(), func(h *history.History) error { // completion has nowhere to report
			entries, err := h.Log(cmd.Context(), history.Search{Limit: 20})
			for _, e := range entries {
				ids = append(ids, e.ID.String()+"\t"+text.Visible(text.FirstLine(e.Command)))
			}
			return err
		})
	}
	return ids, cobra.ShellCompDirectiveKeepOrder
}

func printDiff(out *output, d diffResult) {
	if d.Run != nil {
		printRunSummary(out, *d.Run, d.Changes)
	} else if out.line("%s  %s  %s", yellow.of(d.Entry.ID), faint.of(when(d.Entry.Started)), text.FirstLine(d.Entry.Command)); d.Entry.Open() {
		out.say("its end was not seen, so this is all that has changed since it started")
	}
	if d.Run == nil && len(d.Changes) == 0 {
		out.say("there is no change to show")
	}
	for _, c := range d.Changes {
		printChange(out, c)
	}
	sayIfMasked(out, slices.ContainsFunc(d.Changes, func(c history.ChangeReport) bool { return c.Masked }))
}

func printChange(out *output, c history.ChangeReport) {
	if c.Undone {
		c.Note = strings.TrimSpace(c.Note + " (undone)")
	}
	out.line("%s %s  %s", bold.of(fmt.Sprintf("%-7s", c.Change)), c.Name, faint.of(c.Note))
	out.patch(c.Patch)
}

func sayIfMasked(out *output, masked bool) {
	if masked {
		out.say("secret values are hidden; --reveal shows them")
	}
}

func printRunSummary(out *output, run history.RunSummary, changes []history.ChangeReport) {
	printRun(out, run.Run, false)
	for _, held := range run.Held {
		out.line("%s %s  %s", yellow.of(fmt.Sprintf("%-8s", held.Outcome)), text.FirstLine(held.Command), faint.of(held.Why))
	}
	for _, lasting := range run.Lasting {
		out.line("%s %s", red.of("for good"), lasting)
	}
	for _, c := range changes {
		if c.Outside {
			out.line("%s %s", yellow.of("outside "), c.Name)
		}
	}
	for _, id := range run.Damaged {
		out.say("%s is left out, as its checkpoint is damaged: backstay diff %[1]s", id)
	}
	for _, id := range run.Unfinished {
		out.say("%s is left out, as it may still be running: backstay diff %[1]s", id)
	}
	out.line("")
	out.line("It comes to %s.", effect.Count(len(changes), "change"))
}
