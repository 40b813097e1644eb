package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/ledger"
)

type undoResult struct {
	Entry ledger.Entry `json:"entry"`
	// Handle is the undo's own entry.
	Handle   ledger.EntryID `json:"handle,omitempty"`
	Applied  bool           `json:"applied"`
	Complete bool           `json:"complete"`
	Steps    []stepResult   `json:"steps"`
}

type stepResult struct {
	Path    string            `json:"path"`
	Git     string            `json:"git,omitempty"`
	Action  checkpoint.Action `json:"action"`
	Taken   bool              `json:"taken"`
	Mark    string            `json:"mark,omitempty"`
	Problem string            `json:"problem,omitempty"`
}

type undoFlags struct{ yes, force, dryRun, redo bool }

func undoCommand(out *output) *cobra.Command {
	return takeBack(out, undoFlags{}, &cobra.Command{
		Use:   "undo [ID] [PATH...]",
		Short: "Take back what a command did to files",
		Long: `Take back what a command did to files and to git's state. With no ID, that is
this workspace's latest entry that has not been undone.

It shows its plan first, and leaves alone what has changed since or may be
someone else's work. It exits 1 if anything was left. An undo is checkpointed
too, so ` + "`backstay redo`" + ` takes it back.`,
		Example: "  backstay undo\n  backstay undo c-12 data/results.csv",
	})
}

func redoCommand(out *output) *cobra.Command {
	return takeBack(out, undoFlags{redo: true}, &cobra.Command{
		Use:     "redo [ID] [PATH...]",
		Short:   "Take back an undo",
		Long:    "Take back an undo: with no ID, this workspace's latest. It restores files, and runs no command again.",
		Example: "  backstay redo",
	})
}

func takeBack(out *output, flags undoFlags, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVar(&flags.force, "force", false, "also overwrite later work, and changes that may be someone else's")
	cmd.Flags().BoolVarP(&flags.dryRun, "dry-run", "n", false, "only show the plan")
	cmd.ValidArgsFunction = completeEntry
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHistory(cmd.Context(), func(h *gate.History) error { return undo(cmd, out, h, flags, args) })
	}
	return out.reports(cmd)
}

func undo(cmd *cobra.Command, out *output, h *gate.History, flags undoFlags, args []string) error {
	id, paths := entryAndPaths(args)
	plan, err := h.PlanUndo(cmd.Context(), gate.UndoRequest{ID: id, Paths: paths, Force: flags.force, Redo: flags.redo})
	if err != nil {
		return err
	}
	planned := slices.DeleteFunc(slices.Clone(plan.Steps), func(s gate.Step) bool { return !s.Taken() })
	if !out.json {
		printPlan(out, plan, h.Dir(), flags.dryRun)
	}
	result := undoResult{Entry: plan.Entry, Applied: !flags.dryRun}
	if !flags.dryRun {
		if err := out.confirm(flags.yes || len(planned) == 0, "Go ahead?"); err != nil {
			return err
		}
		if result.Handle, err = plan.Apply(cmd.Context()); err != nil {
			return err
		}
	}
	result.Complete, result.Steps = plan.Complete(), make([]stepResult, len(plan.Steps))
	for i, s := range plan.Steps {
		result.Steps[i] = stepResult{Path: s.Path, Git: gitSubject(s.Change), Action: s.Action, Taken: s.Taken(), Mark: s.Mark}
		if s.Problem != nil {
			result.Steps[i].Problem = s.Problem.Error()
		}
	}
	err = out.report(result, func() {
		if !flags.dryRun {
			printOutcome(out, plan, planned, result, h.Dir())
		}
	})
	if err == nil && !result.Complete {
		return exit(exitIncomplete)
	}
	return err
}

// printPlan shows every step that needs a second look, and the first of the others.
func printPlan(out *output, plan *gate.Undo, dir string, whole bool) {
	const plainShown = 25
	out.line("%s  %s  %s", yellow.of(plan.Entry.ID), faint.of(when(plan.Entry.Started)), gate.FirstLine(plan.Entry.Command))
	plain := 0
	for _, s := range plan.Steps {
		action, colour, note := string(s.Action), green, s.Mark
		switch {
		case s.Problem != nil:
			action, colour, note = "can't", red, s.Problem.Error()
		case s.Left:
			action, colour = "leave", yellow
		case isBookkeeping(s):
			continue
		case s.Mark == "":
			if plain++; plain > plainShown && !whole {
				continue
			}
		}
		out.line("  %s %s  %s", colour.of(fmt.Sprintf("%-9s", action)), subject(s.Change, dir), yellow.of(note))
	}
	if plain > plainShown && !whole {
		out.line("  and %d more, which --dry-run lists", plain-plainShown)
	}
}

// isBookkeeping reports whether a step is on a file that git keeps only for itself.
func isBookkeeping(s gate.Step) bool {
	return s.Kind == checkpoint.GitScratch || s.GitDir != "" && cmp.Or(s.Before, s.After).IsDir() && s.Kind == checkpoint.File
}

func printOutcome(out *output, plan *gate.Undo, planned []gate.Step, result undoResult, dir string) {
	done := 0
	for _, s := range planned {
		if s.Problem != nil {
			out.say("could not %s %s: %v", s.Action, subject(s.Change, dir), s.Problem)
		} else if !isBookkeeping(s) {
			done++
		}
	}
	again := "backstay redo"
	if plan.Entry.Kind == ledger.Undo {
		again = "backstay undo"
	}
	switch {
	case done > 0:
		out.say("took back %s. To change your mind: %s", effect.Count(done, "change"), again)
	case len(plan.Steps) == 0:
		out.say("all is already as it was before %s", plan.Entry.ID)
	}
	if left := len(slices.DeleteFunc(slices.Clone(result.Steps), func(s stepResult) bool { return s.Taken || s.Problem != "" })); left > 0 {
		out.say("left %s that may be later work. To take those back too: backstay undo %s --force", effect.Count(left, "change"), plan.Entry.ID)
	}
}
