package cli

import (
	"os"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/text"
)

// capturedLimit bounds each of the command's streams in run's JSON.
const capturedLimit = 4 << 20

type runResult struct {
	decisionResult
	Handle   string  `json:"handle,omitempty"`
	ExitCode int     `json:"exit_code"`
	Stdout   *string `json:"stdout,omitempty"`
	Stderr   *string `json:"stderr,omitempty"`
}

func runCommand(out *output) *cobra.Command {
	var flags commandFlags
	cmd := &cobra.Command{
		Use:   "run {-c LINE | [--] PROGRAM [ARG...]}",
		Short: "Run a command through the gate",
		Long: `Run a command through the same gate as an agent's. It exits as the command did,
or with 127 if the command is held, 126 if it is denied, and 125 if Backstay failed.`,
		Example: "  backstay run -- rm -rf build\n  backstay run -c 'git stash && git clean -fdx'",
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.request(cmd, args)
			if err != nil {
				return err
			}
			request.WholeEnv = true
			return run(cmd, out, request)
		},
	}
	flags.add(cmd)
	return out.reports(cmd)
}

func run(cmd *cobra.Command, out *output, request gate.Request) error {
	g, err := agent.NewGate()
	if err != nil {
		return err
	}
	verdict := g.Admit(cmd.Context(), request, false)
	result := runResult{decisionResult: resultOf(verdict.Decision)}
	approval, err := policy.Authorize(verdict.Decision)
	if err != nil {
		heading := "HELD"
		if result.ExitCode = exitHeld; result.Route == policy.Deny {
			heading, result.ExitCode = "DENIED", exitDenied
		}
		return finish(out, result, func() { printDecision(out.stderr, heading, verdict.Decision) })
	}
	for _, notice := range verdict.Notices {
		out.say("%s", notice)
	}
	stdio := gate.Stdio{In: os.Stdin, Out: out.stdout, Err: out.stderr}
	stdout, stderr := text.NewBounded(capturedLimit), text.NewBounded(capturedLimit)
	if out.json {
		stdio.Out, stdio.Err = stdout, stderr
	}
	result.ExitCode, err = gate.Execute(approval, request, stdio)
	result.Stdout, result.Stderr = new(stdout.String()), new(stderr.String())
	if verdict.Entry != 0 {
		result.Handle = verdict.Entry.String()
	}
	if verdict.Entry != 0 && !verdict.Background {
		told, kept, settleErr := g.Settle(cmd.Context(), verdict.Entry)
		if settleErr != nil {
			out.say("could not finish the record of this command, whose checkpoint is kept: %v", settleErr)
		} else if !kept {
			result.Handle = ""
		}
		if told != "" {
			out.say("%s", told)
		}
	}
	if err != nil {
		return err
	}
	return finish(out, result, func() {})
}

func finish(out *output, result runResult, human func()) error {
	if err := out.report(result, human); err != nil {
		return err
	}
	return exit(result.ExitCode)
}
