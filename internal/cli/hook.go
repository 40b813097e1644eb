package cli

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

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
		Use:               "hook AGENT",
		Short:             "Answer one hook event from an agent",
		Long:              "Answer one hook event, read from standard input. The agent calls this, once `backstay install` has set it up.",
		Example:           "  backstay hook claude < event.json",
		ValidArgsFunction: completeAgent,
		RunE: func(cmd *cobra.Command, args []string) error {
			putOffCollecting()
			client, err := oneAgent(cmd, args)
			if err == nil {
				err = client.Hook(cmd.Context(), os.Stdin, os.Stdout)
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

// putOffCollecting lets the heap reach 24 MB, and not 4, before its first garbage collection, so that most checkpoints need none.
func putOffCollecting() {
	usual := debug.SetGCPercent(600)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func oneAgent(cmd *cobra.Command, args []string) (agent.Client, error) {
	if len(args) == 1 {
		if client, ok := agent.Find(args[0]); ok {
			return client, nil
		}
	}
	return agent.Client{}, usage(cmd, "name the agent, which can be: %s", strings.Join(agentNames(), ", "))
}

func agentNames() (names []string) {
	for _, client := range agent.Clients() {
		names = append(names, client.Name)
	}
	return names
}

func completeAgent(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return agentNames(), cobra.ShellCompDirectiveNoFileComp
}
