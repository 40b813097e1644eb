package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"backstay/internal/gate"
	"backstay/internal/ledger"
)

func logCommand(out *output) *cobra.Command {
	var all bool
	var limit int
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List the commands that changed this workspace",
		Long:    "List the commands that changed this workspace, newest first. One that changed nothing has no entry.",
		Example: "  backstay log\n  backstay log --all -n 100",
		Args:    arguments(0, 0, ""),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withHistory(cmd.Context(), func(h *gate.History) error {
				entries, err := h.Log(cmd.Context(), all, limit)
				if err != nil {
					return err
				}
				return out.report(map[string]any{"entries": list(entries)}, func() { printLog(out, entries, all) })
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every workspace")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "list at most `N` entries; 0 for no limit")
	return out.reports(cmd)
}

func printLog(out *output, entries []ledger.Entry, all bool) {
	switch {
	case len(entries) == 0 && all:
		out.say("nothing is recorded yet")
	case len(entries) == 0:
		out.say("%v", gate.ErrNoEntry)
	}
	for _, e := range entries {
		out.line("%s  %s  %s", yellow.of(e.ID), faint.of(when(e.Started)), gate.FirstLine(e.Command))
		facts := []string{describeSummary(e)}
		if e.Undone {
			facts = append(facts, "undone")
		}
		if e.Agent != "" {
			facts = append(facts, "by "+e.Agent)
		}
		if all {
			facts = append(facts, "in "+e.Workspace)
		}
		out.line("%s  %s", strings.Repeat(" ", len(e.ID.String())), faint.of(strings.Join(facts, "; ")))
	}
}

func when(t time.Time) string {
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan _2 15:04")
}

func describeSummary(e ledger.Entry) string {
	switch {
	case e.Open() && e.Asked:
		return "you were asked, and it was not seen to run"
	case e.Open():
		return "still running, or its end was not seen"
	}
	var parts []string
	for i, count := range []int{e.Summary.Deleted, e.Summary.Changed, e.Summary.Created} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, []string{" deleted", " changed", " created"}[i]))
		}
	}
	if e.Summary.Git > 0 {
		parts = append(parts, "git's state changed")
	}
	return strings.Join(parts, ", ")
}
