package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
)

// exitBlock is the one exit code that every agent takes for a refusal.
const exitBlock = 2

func hookCommand() *cobra.Command {
	block := func(_ *cobra.Command, err error) error {
		fmt.Fprintln(os.Stderr, "backstay:", err)
		return exit(exitBlock)
	}
	cmd := &cobra.Command{
		Use:       "hook AGENT",
		Short:     "Answer one hook event from an agent",
		Long:      "Answer one hook event, read from standard input. The agent calls this, once `backstay install` has set it up.",
		Example:   "  backstay hook claude < event.json",
		ValidArgs: []string{"claude"},
		RunE: func(cmd *cobra.Command, args []string) error {
			err := oneAgent(cmd, args)
			if err == nil {
				err = agent.Claude(cmd.Context(), os.Stdin, os.Stdout)
			}
			if err != nil {
				return block(cmd, err)
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(block)
	return cmd
}

func oneAgent(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] != "claude" {
		return usage(cmd, "name the agent, which can be: claude")
	}
	return nil
}
