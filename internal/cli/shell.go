package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/history"
	"backstay/internal/watch"
)

// runScript is this program as an agent's prefix: it runs the script as the shell would, under the watch that the hook has ordered for it.
func runScript(ctx context.Context, out *output, args []string) error {
	if len(args) != 1 {
		return errors.New(agent.ShellName + " takes one script. An agent starts it, once `backstay install` has set that up")
	}
	script := agent.ReadScript(args[0], nil)
	if client, ok := script.Hook(); ok {
		return answerHook(ctx, client)
	}
	g, err := agent.NewExaminer()
	if err != nil {
		return err
	}
	dir, _ := os.Getwd() // a script may run in a folder that is gone
	order, err := script.Order(g, dir)
	p := newWatched(out, script.Argv())
	// Watches don't nest. The outer one would not wait for a pending database.
	if err == nil && order != nil && order.Pending == nil && history.Watched(g.Paths) && !watch.Available() {
		order, err = nil, g.HandOrderOn(order)
	}
	if order == nil && err == nil {
		return syscall.Exec(p.Argv[0], p.Argv, os.Environ())
	}
	code := 0
	if err == nil {
		p.Order = *order
		code, err = p.Run(ctx, g)
	}
	if err != nil {
		return fmt.Errorf("this did not run, because its watch could not start: %w. Run it again", errors.Join(err, g.GiveUpWatching(order)))
	}
	return exit(code)
}

// shellCommand is where a client's startup file sends its shell. The hook has taken a checkpoint, so without a watch the command runs under that.
func shellCommand(out *output) *cobra.Command {
	return &cobra.Command{Use: "shell", Hidden: true, Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, argv []string) error {
		ctx, p := cmd.Context(), newWatched(out, argv)
		g, err := agent.NewExaminer()
		var order *history.Order
		if err == nil && watch.Available() {
			order, err = g.ClaimOrder(os.Getenv(agent.CallVariable), "")
		}
		if order == nil || err != nil {
			return syscall.Exec(argv[0], argv, os.Environ())
		}
		_ = g.DropCheckpoint(ctx, order.Entry.ID) // then the entry has it beside what the watch saves
		p.Order = *order
		code, err := p.Run(ctx, g)
		if err != nil {
			return fmt.Errorf("this did not run, because its watch could not start: %w", err)
		}
		return exit(code)
	}}
}
