package cli

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"backstay/internal/api"
	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/text"
	"backstay/internal/wire"
)

// capturedLimit bounds each of the command's streams in run's JSON.
const capturedLimit = 4 << 20

// runFlags are the flags of run and of verb run.
type runFlags struct {
	sub               wire.Submission
	window, wait, ttl seconds
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.window.most = gate.MaxWindow
	flags := cmd.Flags()
	flags.StringVar(&f.sub.Revert, "revert", "", "the shell `LINE` that rolls the change back")
	flags.StringVar(&f.sub.Check, "confirm-check", "", "a shell `LINE`, run at the deadline, that keeps the change if it exits 0")
	flags.StringVar(&f.sub.ControlPath, "revert-control-path", "", "`TEXT` that says what the check and the rollback depend on")
	flags.Var(&f.window, "confirm-within", "the time from the command's end to its deadline (default 300)")
	flags.VarPF(&f.wait, "wait-approval", "", "if it is held, wait for approval and then run it").NoOptDefVal = "unbounded"
	flags.Var(&f.ttl, "approval-ttl", "how long a hold lasts, or unbounded (default 3600)")
	flags.StringArrayVar(&f.sub.Secrets, "secret", nil, "have the secret of this `NAME` injected (can be repeated)")
	flags.BoolVar(&f.sub.Reevaluate, "reevaluate", false, "ask the model afresh, past a cached verdict or a learned deny")
}

// submit runs the submission, which by now has its command.
func (f *runFlags) submit(cmd *cobra.Command, out *output) (err error) {
	if cmd.Flags().Changed("revert") && f.sub.Revert == "" || cmd.Flags().Changed("confirm-check") && f.sub.Check == "" {
		return usage(cmd, "--revert and --confirm-check must each be a command")
	}
	if f.sub.Dir, err = workingDir(); err != nil {
		return err
	}
	f.sub.Env, f.sub.Window, f.sub.TTL, f.sub.Wait = os.Environ(), int(f.window.limit), f.ttl.limit, f.wait.limit
	return attend(cmd, out, func(s api.Service, stdio api.Stdio) (api.Outcome, error) { return s.Run(cmd.Context(), f.sub, stdio) })
}

// isWait reports whether an argument is the value of --wait-approval. That is
// optional, so one that follows a space arrives as an argument.
func (f *runFlags) isWait(arg string) bool {
	return f.wait.limit == wire.Unbounded && (isNumber(arg) || arg == "unbounded")
}

func runCommand(out *output) *cobra.Command {
	var command commandFlags
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run {-c LINE | [--] PROGRAM [ARG...]}",
		Short: "Run a command through the gate",
		Long: `Run a command through the same gate as an agent's. It exits as the command did,
or with 127 if the command is held, 126 if it is denied, and 125 if Backstay failed.

With --revert, a change that could be taken back runs at once, and is rolled
back at its deadline unless a check or an operator confirms it.`,
		Example: `  backstay run -- rm -rf build
  backstay run -c 'git stash && git clean -fdx'
  backstay run --revert 'systemctl stop app' --confirm-check 'systemctl is-active app' systemctl start app`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 && flags.isWait(args[0]) {
				if err := cmd.Flags().Parse(append([]string{"--wait-approval=" + args[0]}, args[1:]...)); err != nil {
					return usage(cmd, "%w", err)
				}
				args = cmd.Flags().Args()
			}
			request, err := command.request(cmd, args)
			if err != nil {
				return err
			}
			flags.sub.Line, flags.sub.Argv = request.Line, request.Argv
			return flags.submit(cmd, out)
		},
	}
	command.add(cmd)
	flags.add(cmd)
	return brokered(out.reports(cmd))
}

// attend connects a command to this process's streams and signals, and reports what became of it.
func attend(cmd *cobra.Command, out *output, run func(api.Service, api.Stdio) (api.Outcome, error)) error {
	return withService(cmd, func(service api.Service) error {
		_, remote := service.(*api.Client)
		stdio := api.Stdio{
			In: os.Stdin, Interactive: isTerminal(os.Stdin), Out: out.stdout, Err: out.stderr,
			Held: func(held api.Outcome) {
				printOutcomeOfRun(out, held)
				out.say("waiting for a decision on %s", held.Handle)
			},
			Started: func(send func(os.Signal)) func() { return forwardSignals(send, remote) },
		}
		stdout, stderr := text.NewBounded(capturedLimit), text.NewBounded(capturedLimit)
		if out.json {
			stdio.Out, stdio.Err = stdout, stderr
		}
		outcome, err := run(service, stdio)
		if err != nil {
			return err
		}
		for _, message := range outcome.Messages {
			out.say("%s", message)
		}
		err = out.report(struct {
			api.Outcome
			Stdout string `json:"stdout"`
			Stderr string `json:"stderr"`
		}{outcome, stdout.String(), stderr.String()}, func() { printOutcomeOfRun(out, outcome) })
		if err != nil {
			return err
		}
		return exit(outcome.ExitCode)
	})
}

// forwardSignals passes our signals on until it is told to stop: we outlive the
// command, to record what it did. A terminal sends ^C to our own children by itself.
func forwardSignals(send func(os.Signal), remote bool) (stop func()) {
	signals, done := make(chan os.Signal, 4), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		for {
			select {
			case sig := <-signals:
				if remote || sig == syscall.SIGTERM || sig == syscall.SIGHUP || !inForeground() {
					send(sig)
				}
			case <-done:
				return
			}
		}
	}()
	// Later signals are ignored: what is left to do is short, and must be done.
	return func() { close(done) }
}

// printOutcomeOfRun says what became of a command, unless it simply ran.
func printOutcomeOfRun(out *output, o api.Outcome) {
	field := func(name, format string, args ...any) { writeLine(out.stderr, padded(name+":", 8)+format, args) }
	heading := strings.ToUpper(string(o.Status))
	switch o.Status {
	case api.StatusExecuted:
	case api.StatusProvisional:
		verdict := "is rolled back unless it is confirmed"
		if o.Check != "" {
			verdict = "is kept if its check passes, and otherwise rolled back,"
		}
		writeLine(out.stderr, "%s  %s %s in %s, at %s (--confirm-within sets that)",
			[]any{yellow.of(heading), o.Handle, verdict, effect.Count(o.Window, "second"), o.Deadline.Local().Format(time.DateTime + " MST")})
		field("revert", "%s", o.Revert)
		field("next", "backstay confirm %s, or backstay revert %[1]s", o.Handle)
	case api.StatusReverted:
		writeLine(out.stderr, "%s  %s, so the rollback of %s has run", []any{yellow.of(heading), o.Detail, o.Handle})
	case api.StatusContainmentFailed:
		writeLine(out.stderr, "%s  %s; no auto-revert timer is armed", []any{red.of(heading), o.Detail})
		field("next", "backstay revert %s; or an operator can leave things as they are with backstay confirm %[1]s", o.Handle)
	case api.StatusHeld, api.StatusTimedOut:
		printRuling(out.stderr, heading, o.Ruling)
		if o.Handle != "" {
			field("next", "backstay access approve %s --once", o.Handle)
			field("then", "backstay approval resume %s", o.Handle)
		}
		if o.Revert == "" && !o.Irreversible() {
			field("or", "give a rollback with --revert, and it runs at once")
		}
	default:
		if o.Route == policy.Deny {
			printRuling(out.stderr, heading, o.Ruling)
			field("appeal", "%s", o.Appeal)
		} else {
			writeLine(out.stderr, "%s  %s: %s", []any{red.of(heading), o.Handle, o.Detail})
		}
	}
}

func padded(s string, width int) string { return s + strings.Repeat(" ", max(width-len(s), 1)) }
