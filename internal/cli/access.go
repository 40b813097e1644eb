package cli

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"backstay/internal/api"
	"backstay/internal/gate"
	"backstay/internal/queue"
	"backstay/internal/text"
)

func accessCommand(out *output) *cobra.Command {
	return operated(group("access", "Decide holds, and ask for or manage grants",
		accessListCommand(out), showHoldCommand(out, "access"), revealCommand(out), approveCommand(out), denyCommand(out),
		requestCommand(out), extendCommand(out), revokeCommand(out), saveCommand(out), issueCommand(out)))
}

func accessListCommand(out *output) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list [WORD...]", Short: "List the open holds and grants", Example: "  backstay access list\n  backstay access list --all kubectl",
		Long: "List the open holds, and then the open grants, oldest first. A broker shows a caller their own, and an operator all.\n" +
			"Words narrow the list to the requests that mention them.",
		RunE: func(cmd *cobra.Command, words []string) error {
			return withService(cmd, func(s api.Service) error {
				holds, err := s.Holds(cmd.Context(), all)
				if err != nil {
					return err
				}
				holds = slices.DeleteFunc(holds, func(h api.Hold) bool { return !h.Mentions(strings.Join(words, " ")) })
				return out.report(map[string]any{"requests": list(holds)}, func() {
					if len(holds) == 0 {
						out.say("nothing is waiting")
					}
					for _, h := range holds {
						out.line("%s  %s%s  %s  %s", yellow.of(h.Ref()), padded(string(h.State), 12), faint.of(when(h.Created)), h.Asker(), text.FirstLine(h.Command))
						printProgress(out, h.Origin)
						if why := h.Fate().Why; why != "" {
							out.line("%s%s", padded("", len(h.Ref())+2), faint.of(why))
						}
					}
				})
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the closed and the saved ones too")
	return out.reports(cmd)
}

// onHold makes cmd act on one hold and report it. After a wait, it exits as the wait ended.
func onHold(out *output, cmd *cobra.Command, act func(api.Service, []string) (api.Hold, error), human func(api.Hold)) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = arguments(1, 1, "the request")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withService(cmd, func(s api.Service) error {
			h, err := act(s, args)
			if err == nil {
				err = out.report(h, func() { human(h) })
			}
			if err == nil && h.Queued {
				return exit(api.ExitHeld)
			} else if err == nil && h.Outcome != "" {
				return exit(h.Outcome.ExitCode())
			}
			return err
		})
	}
	return out.reports(cmd)
}

func showHoldCommand(out *output, parent string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "show REQUEST", Short: "Show a hold or a grant, and what came of it", Example: "  backstay " + parent + " show h-7f3kq2 --wait=300",
		Long: `Show a hold: what is frozen in it, its notes and, once it has run, its transcript.

With --wait it exits 0 if the hold has run, 127 if it is armed or still waiting,
126 if it was denied or has expired, and 125 if it could not run.`,
	}
	wait := waitFlag(cmd, "wait this long for a decision")
	return onHold(out, cmd, func(s api.Service, args []string) (api.Hold, error) {
		return s.Hold(cmd.Context(), args[0], wait.limit)
	},
		func(h api.Hold) { printHold(out, h) })
}

func revealCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use: "reveal HOLD", Short: "Show an open hold with nothing masked or cut", Example: "  backstay access reveal h-7f3kq2", Args: arguments(1, 1, "the hold"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withService(cmd, func(s api.Service) error {
				exact, err := s.Reveal(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return out.report(exact, func() {
					out.field("command", exact.Command)
					out.field("input", exact.Stdin)
					out.field("revert", exact.Revert)
					out.field("check", exact.Check)
				})
			})
		},
	})
}

func approveCommand(out *output) *cobra.Command {
	var answer api.Answer
	cmd := &cobra.Command{
		Use: "approve REQUEST", Short: "Approve a hold or a grant",
		Example: "  backstay access approve h-7f3kq2 --once\n  backstay access approve gr-9c2mxw --for 8h --uses 3",
		Long: "Approve a hold. That arms it and runs nothing: its requester resumes it, once.\nAn API request that is waiting goes ahead.\nWith --wait it exits as `access show --wait` does, which for an armed hold is 127.\n\n" +
			"Or approve a request for a grant: for an hour and any number of uses, unless you say otherwise.",
	}
	extentFlags(cmd, &answer)
	cmd.Flags().BoolVar(&answer.Always, "always", false, "for a hold: this run, and from now on the same effect of the same command in this project")
	cmd.Flags().StringVar(&answer.Fingerprint, "fingerprint", "", "approve only if the request has this `DIGEST`")
	wait := waitFlag(cmd, "report the outcome, waiting this long at most")
	return onHold(out, cmd, func(s api.Service, args []string) (api.Hold, error) {
		answer.Wait = wait.limit
		return s.Approve(cmd.Context(), args[0], answer)
	}, func(h api.Hold) {
		if h.Grant != nil {
			printHold(out, h)
		} else if printState(out, h); h.State == queue.Approved && h.Binding != nil {
			out.say("it goes ahead now if its request is still waiting, and otherwise when that is made again")
		} else if h.State == queue.Approved && h.Agent != "" {
			out.say("tell %s to try the same again; it will pass once", h.Agent)
		} else if h.State == queue.Approved {
			out.say("its requester can now run it, once: backstay approval resume %s", h.Handle)
		}
		if answer.Always {
			out.say("you won't be asked this again; `backstay rules` lists and removes such answers")
		}
	})
}

func denyCommand(out *output) *cobra.Command {
	var answer api.Answer
	cmd := &cobra.Command{Use: "deny REQUEST", Short: "Deny a hold, or a request for a grant", Example: "  backstay access deny h-7f3kq2 --reason 'outside the task'"}
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "`TEXT` for the requester")
	cmd.Flags().StringVar(&answer.Fingerprint, "fingerprint", "", "deny only if the request has this `DIGEST`")
	return onHold(out, cmd, func(s api.Service, args []string) (api.Hold, error) { return s.Deny(cmd.Context(), args[0], answer) },
		func(h api.Hold) { printState(out, h) })
}

func printState(out *output, h api.Hold) {
	state := string(h.State)
	if h.Outcome != "" {
		state = string(h.Outcome)
	}
	out.line("%s  %s  %s", yellow.of(h.Ref()), bold.of(state), text.FirstLine(h.Command))
	printProgress(out, h.Origin)
}

// printProgress says what an answer at a hub still waits for.
func printProgress(out *output, o queue.Origin) {
	if o.Progress != "" {
		out.line("  %s", faint.of(o.Progress))
	}
}

func onMachine(o queue.Origin) string {
	if o.Machine == "" {
		return ""
	}
	return "on " + o.Machine + " "
}

// field prints a named value, if there is one. Each of its lines is indented, so that none can pose as another field.
func (o *output) field(name, value string) {
	margin := padded(name+":", 14)
	for line := range strings.Lines(value) {
		o.line("%s%s", faint.of(margin), verbatim(text.Lines(strings.TrimSuffix(line, "\n"))))
		margin = padded("", 14)
	}
}

func (o *output) timeField(name string, t time.Time, by string) {
	if by != "" {
		by = " by " + by
	}
	if !t.IsZero() {
		o.field(name, t.Local().Format(time.DateTime)+by)
	}
}

func printReview(out *output, r queue.Review) {
	out.field("machine", r.Machine)
	out.field("command", r.Command)
	out.field("input", r.Stdin)
	out.field("change", r.Preview)
	out.field("why", strings.Join(gate.Grounds(r.Reasons), "\n"))
	out.field("source", string(r.Source))
	out.field("verb", r.Verb)
	out.field("grant", r.GrantHandle)
	out.field("target", strings.Join(r.Destinations, "\n"))
	out.field("directory", r.Dir)
	out.field("program", r.Binary)
	out.field("secrets", strings.Join(slices.Sorted(maps.Keys(r.Secrets)), " "))
	out.field("revert", r.Revert)
	out.field("check", r.Check)
	out.field("control path", r.ControlPath)
	out.field("fingerprint", r.Fingerprint)
}

func printTranscript(out *output, t queue.Transcript) {
	if t.ExitCode != nil {
		out.line("%s%d", faint.of(padded("exit status:", 14)), *t.ExitCode)
	}
	out.field("stdout", t.Stdout)
	out.field("stderr", t.Stderr)
}

func printHold(out *output, h api.Hold) {
	if printState(out, h); h.Grant != nil {
		printGrant(out, *h.Grant, h.Fingerprint)
		return
	}
	printReview(out, h.Review)
	if h.Partial && h.State == queue.Pending {
		out.field("hidden", "some of this is masked or cut; an operator "+onMachine(h.Origin)+"sees it all with: backstay access reveal "+h.Handle)
	}
	if len(h.Always) > 0 && h.State == queue.Pending {
		out.field("for good", "backstay access approve "+h.Handle+" --always")
	}
	out.field("consequence", h.Consequence)
	out.timeField("asked", h.Created, h.Asker())
	if h.State == queue.Pending || h.State == queue.Approved || h.State == queue.Expired {
		out.timeField("expires", h.Expires, "")
	}
	for _, note := range h.Notes {
		out.field("note", note.Author+": "+note.Text)
	}
	out.timeField("decided", h.Decided, h.DecidedBy)
	out.field("detail", h.Detail)
	out.field("provisional", h.Provisional)
	printTranscript(out, h.Transcript)
}
