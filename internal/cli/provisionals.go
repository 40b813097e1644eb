package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"backstay/internal/api"
	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/queue"
	"backstay/internal/text"
	"backstay/internal/wire"
)

func provisionalsCommand(out *output) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "provisionals [HANDLE]", Short: "List the changes that will revert, or that need a person", Args: arguments(0, 1, ""),
		Long:    "List the changes that have run and are neither confirmed nor rolled back yet, or show one in full.",
		Example: "  backstay provisionals\n  backstay provisionals p-4xw9mc",
		RunE: func(cmd *cobra.Command, args []string) error {
			return withService(cmd, func(s api.Service) error {
				if len(args) == 1 {
					p, err := s.Provisional(cmd.Context(), args[0])
					if err != nil {
						return err
					}
					return out.report(p, func() { printProvisional(out, p) })
				}
				found, err := s.Provisionals(cmd.Context(), all)
				if err != nil {
					return err
				}
				return out.report(map[string]any{"provisionals": list(found)}, func() {
					if len(found) == 0 {
						out.say("no change is waiting to be confirmed")
					}
					for _, p := range found {
						printStanding(out, p)
					}
				})
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the closed ones too")
	return operated(out.reports(cmd))
}

func confirmCommand(out *output) *cobra.Command {
	return resolveCommand(out, api.Service.Confirm, queue.Confirmed, &cobra.Command{
		Use: "confirm HANDLE", Short: "Keep a provisional change", Example: "  backstay confirm p-4xw9mc",
		Long: "Keep a provisional change, so that it is not rolled back. If that is too late, it says when the rollback ran, and exits 1.",
	})
}

func revertCommand(out *output) *cobra.Command {
	var force bool
	revert := func(s api.Service, ctx context.Context, handle, shown string) (queue.Provisional, error) { //nolint:revive // it stands in for a method
		return s.Revert(ctx, handle, shown, force)
	}
	cmd := resolveCommand(out, revert, queue.Reverted, &cobra.Command{
		Use: "revert HANDLE", Short: "Roll a provisional change back now", Example: "  backstay revert p-4xw9mc",
		Long: `Roll a provisional change back now, or try a failed rollback again. A caller can revert their own.
It exits 1 if the change was confirmed, and 125 if the rollback fails or would overwrite someone's later change.`,
	})
	cmd.Flags().BoolVar(&force, "force", false, "overwrite what has been changed since; only for an operator")
	return cmd
}

func extendDeadlineCommand(out *output) *cobra.Command {
	more := seconds{most: gate.MaxWindow}
	extend := func(s api.Service, ctx context.Context, handle, shown string) (queue.Provisional, error) { //nolint:revive // it stands in for a method
		return s.Extend(ctx, handle, api.Extension{Shown: wire.Shown{Fingerprint: shown}, For: cmp.Or(more.limit, gate.DefaultWindow)})
	}
	cmd := resolveCommand(out, extend, queue.Armed, &cobra.Command{
		Use: "extend HANDLE", Short: "Put off the deadline of a provisional change", Example: "  backstay extend p-4xw9mc --for 30m",
		Long: "Put off the deadline of a provisional change, to at most a day from now. If it has been decided already, this exits 1.",
	})
	cmd.Flags().Var(&more, "for", "how much time to add, such as 30m (default 300)")
	return cmd
}

func resolveCommand(out *output, resolve func(api.Service, context.Context, string, string) (queue.Provisional, error), want queue.ProvisionalState, cmd *cobra.Command) *cobra.Command {
	cmd.Args = arguments(1, 1, "the provisional")
	shown := cmd.Flags().String("fingerprint", "", "only if it has this `DIGEST`, which each further write changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withService(cmd, func(s api.Service) error {
			p, err := resolve(s, cmd.Context(), args[0], *shown)
			if err == nil {
				err = out.report(p, func() {
					if printStanding(out, p); p.State == queue.RevertFailed {
						printWrites(out, p.Writes)
						printTranscript(out, p.Rollback)
					}
				})
			}
			switch {
			case err == nil && p.Queued:
				return exit(api.ExitHeld)
			case err != nil || p.State == want:
				return err
			case p.State == queue.RevertFailed:
				return exit(api.ExitFailure)
			}
			return exit(exitIncomplete)
		})
	}
	return operated(out.reports(cmd))
}

func printStanding(out *output, p queue.Provisional) {
	out.line("%s  %s  %s", yellow.of(p.Ref()), bold.of(p.State), text.FirstLine(p.Command))
	out.line("%s%s", padded("", len(p.Ref())+2), standing(p))
	printProgress(out, p.Origin)
}

// standing tells an envelope that did what it was armed to do from a fault.
func standing(p queue.Provisional) string {
	at := p.Decided.Local().Format(time.DateTime)
	switch {
	case p.State == queue.Armed && p.Detail != "":
		return fmt.Sprintf("%s; its deadline is now %s", p.Detail, p.Deadline.Local().Format(time.DateTime))
	case p.State == queue.Armed:
		return fmt.Sprintf("its deadline is in %d seconds, at %s", max(time.Until(p.Deadline).Round(time.Second)/time.Second, 0), p.Deadline.Local().Format(time.DateTime))
	case p.State == queue.Reverted && p.DecidedBy == queue.ByDeadline:
		return fmt.Sprintf("the automatic rollback ran at %s, after its window of %s elapsed: %s", at, effect.Count(p.Window, "second"), p.Detail)
	case p.State == queue.Reverted && p.DecidedBy == queue.ByFailure:
		return fmt.Sprintf("the rollback ran at %s, because %s", at, p.Detail)
	case p.State == queue.Confirmed && p.DecidedBy == queue.ByCheck:
		return "kept at " + at + ", when its check passed"
	case p.State == queue.Reverted || p.State == queue.Confirmed:
		return fmt.Sprintf("%s by %s at %s", p.State, p.DecidedBy, at)
	case p.State == queue.NeedsOperator || p.State == queue.RevertFailed:
		return fmt.Sprintf("%s. No timer is armed: backstay revert %s, or backstay confirm %[2]s", p.Detail, p.Handle)
	case p.State == queue.NotStarted:
		return p.Detail
	}
	return "since " + p.Created.Local().Format(time.DateTime)
}

func printProvisional(out *output, p queue.Provisional) {
	printStanding(out, p)
	printReview(out, p.Review)
	out.timeField("started", p.Created, p.Caller)
	out.timeField("deadline", p.Deadline, "")
	printWrites(out, p.Writes)
	printTranscript(out, p.Rollback)
}

func printWrites(out *output, writes []queue.Write) {
	for _, w := range writes {
		out.field(string(w.State), w.Summary+"\n"+w.Detail)
		out.field("  change", w.Preview)
	}
}
