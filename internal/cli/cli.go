// Package cli is the command line: one file for each command, and the rules for output in output.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/api"
	"backstay/internal/checkpoint"
	"backstay/internal/durable"
	"backstay/internal/history"
	"backstay/internal/wire"
)

// exitIncomplete says that there was nothing to do, or that not all of it could
// be done. The other exit codes are the gate's, or the command's own.
const exitIncomplete = 1

// exit is an error that only sets the exit code: all has been said.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// Main runs the command line, and returns the exit code.
func Main(argv []string) int {
	out := &output{stdout: os.Stdout, stderr: os.Stderr}
	defer followUpgrade(context.Background())()
	err := dispatch(context.Background(), out, filepath.Base(argv[0]), argv[1:])
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	if out.fail(durable.AdviseOnSpace(err)); checkpoint.IsLoss(err) {
		out.say(lossAdvice)
	}
	if errors.Is(err, history.ErrNothingToUndo) || errors.Is(err, history.ErrNoEntry) {
		return exitIncomplete
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Problem != wire.Invalid && refusal.Problem != wire.NotFound && refusal.Problem != wire.Internal {
		return api.ExitDenied
	}
	return api.ExitFailure
}

func dispatch(ctx context.Context, out *output, name string, args []string) error {
	if name == agent.ShellName {
		return runScript(ctx, out, args)
	}
	root := newRoot(out, args)
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// Commands returns the tree of commands, from which the manual is written.
func Commands() *cobra.Command { return newRoot(&output{}, nil) }

func newRoot(out *output, args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "backstay",
		Short: "Run commands unattended without losing anything",
		Long: `Backstay judges a command by what it would really destroy. It runs what is
harmless, checkpoints what can be taken back, holds the rest for a person, and
denies what is protected.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usage(cmd, "%w", err) })
	// The hook runs before every command of an agent, so it doesn't pay for setting up the others.
	if len(args) > 0 && args[0] == "hook" {
		root.AddCommand(hookCommand())
		return root
	}
	if len(args) > 1 && args[0] == "server" && (args[1] == "watcher" || args[1] == "shell") { // as do these
		root.AddCommand(group("server", "", watcherCommand(), shellCommand(out)))
		return root
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Setting up:", []*cobra.Command{installCommand(out), uninstallCommand(out), doctorCommand(out), serviceCommand(out), hookCommand(), mcpCommand(), llmCommand(out)}},
		{"Running:", []*cobra.Command{runCommand(out), watchCommand(out), explainCommand(out), verbCommand(out)}},
		{"Taking back:", []*cobra.Command{logCommand(out), diffCommand(out), showCommand(out), undoCommand(out), redoCommand(out), restoreCommand(out), excludeCommand(out), gcCommand(out), statsCommand(out)}},
		{"Deciding:", []*cobra.Command{uiCommand(out), atHub(accessCommand(out)), approvalCommand(out), rulesCommand(out), atHub(provisionalsCommand(out)), atHub(confirmCommand(out)), atHub(revertCommand(out)), atHub(extendDeadlineCommand(out)), freezeCommand(out)}},
		{"Brokering:", []*cobra.Command{serverCommand(), kubeconfigCommand(out), endpointCommand(out), atHub(auditCommand(out))}},
		{"Working as a team:", []*cobra.Command{hubCommand(out), joinCommand(out)}},
		{"Disk:", []*cobra.Command{diskCommand(out)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand(out))
	root.Version = version()
	return root
}

// usage returns an error for a command that was called wrongly.
func usage(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf(format+"; see `%s --help`", append(args, cmd.CommandPath())...)
}

// arguments checks that a command has between least and most arguments, which it calls what.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usage(cmd, "name %s", what)
		case len(args) > most:
			return usage(cmd, "unexpected argument %q", args[most])
		}
		return nil
	}
}

func workingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the working directory is gone; cd to one that exists: %w", err)
	}
	return dir, nil
}

// withHistory opens the record as seen from the working directory.
func withHistory(ctx context.Context, use func(*history.History) error) error {
	g, err := agent.NewExaminer()
	if err != nil {
		return err
	}
	dir, err := workingDir()
	if pwd := os.Getenv("PWD"); err != nil && pwd != "" { // deleting it may be what is to be undone
		dir, err = pwd, nil
	}
	if err != nil {
		return err
	}
	history, err := g.History(ctx, dir)
	if err != nil {
		return err
	}
	defer history.Close()
	return use(history)
}
