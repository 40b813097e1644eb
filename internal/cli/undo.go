package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/action/undo"
	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/text"
)

type undoResult struct {
	Entry ledger.Entry `json:"entry"`
	// Through is set with --to and --run: it is Entry and the others that are taken back.
	Through []ledger.Entry `json:"through,omitempty"`
	// OtherRuns are those that --to takes back beside Entry's own.
	OtherRuns []history.Run `json:"other_runs,omitempty"`
	// Lasting is what no undo takes back.
	Lasting []string `json:"lasting,omitempty"`
	// Handle is the undo's own entry.
	Handle   ledger.EntryID       `json:"handle,omitempty"`
	Applied  bool                 `json:"applied"`
	Complete bool                 `json:"complete"`
	Steps    []history.StepReport `json:"steps"`
}

type undoFlags struct {
	yes, force, dryRun, redo bool
	to, run                  string
}

func undoCommand(out *output) *cobra.Command {
	var flags undoFlags
	cmd := takeBack(out, &flags, &cobra.Command{
		Use:   "undo {[ID] [PATH...] | --run ID | --to ID}",
		Short: "Take back what a command did to files",
		Long: `Take back what a command did to files and to git's state. With no ID, that is
this workspace's latest entry that has not been undone. With --run, it is all
that one session of an agent did here, and nothing that others did. With --to,
it is that entry and all that came after it, whoever made them.

It shows its plan first. It keeps later edits, and leaves alone what may be
someone else's work. It exits 1 if anything was left. An undo is checkpointed
too, so ` + "`backstay redo`" + ` takes it back.`,
		Example: "  backstay undo\n  backstay undo c-12 data/results.csv\n  backstay undo --run c-9\n  backstay undo --to c-9",
	})
	cmd.Flags().StringVar(&flags.to, "to", "", "take the workspace back to before the entry with this `ID`")
	cmd.Flags().StringVar(&flags.run, "run", "", "take back the run that the entry with this `ID` belongs to")
	for _, flag := range []string{"to", "run"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, completeEntry) // the flag is there
	}
	return cmd
}

func redoCommand(out *output) *cobra.Command {
	return takeBack(out, &undoFlags{redo: true}, &cobra.Command{
		Use:     "redo [ID] [PATH...]",
		Short:   "Take back an undo",
		Long:    "Take back an undo: with no ID, this workspace's latest. It restores files, and runs no command again.",
		Example: "  backstay redo",
	})
}

func (f *undoFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVarP(&f.dryRun, "dry-run", "n", false, "only show the plan")
}

func takeBack(out *output, flags *undoFlags, cmd *cobra.Command) *cobra.Command {
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&flags.force, "force", false, "also overwrite later work, and changes that may be someone else's")
	cmd.ValidArgsFunction = completeEntry
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := flags.request(cmd, args)
		if err != nil {
			return err
		}
		return withHistory(cmd.Context(), func(h *history.History) error {
			if request.ID == 0 {
				if request.ID, request.Paths, err = h.EntryAndPaths(cmd.Context(), args); err != nil {
					return err
				}
			}
			return takeBackAt(cmd, out, h, *flags, request)
		})
	}
	return out.reports(cmd)
}

func (f *undoFlags) request(cmd *cobra.Command, args []string) (history.UndoRequest, error) {
	request := history.UndoRequest{Force: f.force, Redo: f.redo, Rewind: cmd.Flags().Changed("to"), Run: cmd.Flags().Changed("run")}
	if !request.Rewind && !request.Run {
		return request, nil
	}
	var ok bool
	if request.ID, ok = ledger.ParseEntryID(f.to + f.run); !ok || len(args) > 0 || request.Rewind && request.Run {
		return request, usage(cmd, "either --run or --to takes one entry, such as c-12, and no paths")
	}
	return request, nil
}

// errOnlyShown ends a dry run.
var errOnlyShown = errors.New("the plan was only to be shown")

func takeBackAt(cmd *cobra.Command, out *output, h *history.History, flags undoFlags, request history.UndoRequest) error {
	result := undoResult{Applied: !flags.dryRun, Steps: []history.StepReport{}}
	worthShowing := func(plan *history.Undo) bool { return !out.json && (len(result.Steps) == 0 || len(plan.Reports()) > 0) }
	var planned []history.StepReport
	lift := func() {}
	defer func() { lift() }()
	err := undo.TakeBack(cmd.Context(), h, request, undo.Reader{
		Before: func(plan *history.Undo) (*policy.Consent, error) {
			collectSoonerFor(plan)
			if worthShowing(plan) {
				printPlan(out, plan, flags.dryRun)
			}
			if flags.dryRun {
				result.add(plan)
				return nil, errOnlyShown
			}
			planned = plan.Reports()
			if err := out.confirm(flags.yes || !slices.ContainsFunc(planned, isTaken), "Go ahead?"); err != nil {
				return nil, err
			}
			lift = shield(func() { out.say("finishing the undo first; interrupt it again to stop halfway") })
			return undo.Agree(plan), nil
		},
		After: func(plan *history.Undo, handle ledger.EntryID) error {
			lift()
			if result.Handle = cmp.Or(handle, result.Handle); worthShowing(plan) {
				printOutcome(out, plan, planned, len(request.Paths) > 0)
			}
			result.add(plan)
			return nil
		},
	})
	if err != nil && !errors.Is(err, errOnlyShown) {
		return err
	}
	if err := out.report(result, func() {}); err != nil || result.Complete {
		return err
	}
	return exit(exitIncomplete)
}

// collectSoonerFor keeps garbage from doubling the memory that a large plan takes.
func collectSoonerFor(plan *history.Undo) {
	const large = 10_000
	if len(plan.Steps) > large {
		debug.SetGCPercent(30)
	}
}

func (r *undoResult) add(plan *history.Undo) {
	r.Entry, r.Through, r.Complete = plan.Entry, plan.Through, plan.Complete()
	r.OtherRuns, r.Lasting = plan.OtherRuns(), plan.Lasting()
	r.Steps = append(r.Steps, plan.Reports()...)
}

func isTaken(s history.StepReport) bool { return s.Taken }

// printPlan shows the first steps of each sort, so that none that needs a second look is lost in a crowd.
func printPlan(out *output, plan *history.Undo, whole bool) {
	const shownOfEach = 25
	for _, passed := range plan.Passed {
		out.say("passed over %s", passed)
	}
	out.line("%s  %s  %s", yellow.of(plan.Entry.ID), faint.of(when(plan.Entry.Started)), text.FirstLine(plan.Entry.Command))
	if len(plan.Through) > 1 {
		printLater(out, plan.Through[1:], whole)
	}
	for _, run := range plan.OtherRuns() {
		out.line("%s", yellow.of(fmt.Sprintf("This includes %s of another run: %s.", effect.Count(len(run.Entries), "command"), run.Name())))
	}
	for _, lasting := range plan.Lasting() {
		out.line("  %s %s", red.of("for good "), lasting)
	}
	shown, hidden := map[string]int{}, 0
	for _, s := range plan.Notable() {
		action, colour, note := string(s.Action), green, s.Mark
		switch {
		case s.Problem != "":
			action, colour, note = "can't", red, s.Problem
		case !s.Taken:
			action, colour = "leave", yellow
		}
		if shown[action+note]++; shown[action+note] > shownOfEach && !whole {
			hidden++
			continue
		}
		if s.From != "" {
			s.Name += " from " + s.From
		}
		out.line("  %s %s  %s", colour.of(fmt.Sprintf("%-9s", action)), s.Name, yellow.of(note))
	}
	if hidden > 0 {
		out.line("  and %d more like these, which --dry-run lists", hidden)
	}
}

// printLater lists the entries that a rewind passes through.
func printLater(out *output, entries []ledger.Entry, whole bool) {
	const shown = 10
	for i, e := range entries {
		if i == shown && !whole {
			out.line("and %d more, up to %s, which --dry-run lists", len(entries)-i, entries[len(entries)-1].ID)
			return
		}
		out.line("%s  %s  %s", yellow.of(e.ID), faint.of(when(e.Started)), text.FirstLine(e.Command))
	}
}

func printOutcome(out *output, plan *history.Undo, planned []history.StepReport, narrowed bool) {
	var done, left, impossible int
	meant := map[string]bool{}
	for _, s := range planned {
		meant[s.Name] = meant[s.Name] || s.Taken
	}
	steps := plan.Reports()
	for _, s := range steps {
		if s.Problem != "" && meant[s.Name] {
			out.say("could not %s %s: %s", s.Action, s.Name, s.Problem)
		}
	}
	for _, s := range plan.Notable() {
		switch {
		case s.Problem != "":
			impossible++
		case !s.Taken:
			left++
		default:
			done++
		}
	}
	again := plan.Reversal()
	switch {
	case done > 0 && plan.Restores() && left+impossible > 0:
		out.say("restored a part of it. To get back what was there: backstay redo")
	case done > 0 && plan.Restores():
		out.say("restored it. To get back what was there: backstay redo")
	case len(steps) == 0 && plan.Restores():
		out.say("it is already as it was then")
	case done > 0:
		out.say("took back %s. To change your mind: %s", effect.Count(done, "change"), again)
	case slices.ContainsFunc(planned, isTaken) && impossible == 0:
		out.say("took back changes to git's own files. To change your mind: %s", again)
	case len(steps) == 0 && narrowed:
		out.say("there is nothing to take back at those paths; `backstay diff %s` shows what it changed", plan.Entry.ID)
	case len(steps) == 0 && len(plan.Lasting()) == 0:
		out.say("all is already as it was before %s", plan.Entry.ID)
	}
	if len(plan.Lasting()) > 0 {
		out.say("what is marked \"for good\" is in no checkpoint, so undo can't bring it back")
	}
	if handle := plan.Entry.Handle; strings.HasPrefix(handle, "p-") {
		out.say("it ran with a rollback, which `backstay revert %s` runs unless it has been confirmed", handle)
	}
	if impossible > 0 {
		out.say("%s could not be taken back", effect.Count(impossible, "change"))
	}
	if slices.ContainsFunc(plan.Steps, func(s history.Step) bool { return checkpoint.IsLoss(s.Problem) }) {
		out.say(lossAdvice)
	}
	if left > 0 {
		out.say("left %s, so as to lose no work. To go ahead anyway: backstay undo %s --force", effect.Count(left, "change"), plan.Target())
	}
}
