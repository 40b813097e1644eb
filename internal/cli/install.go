package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/config"
	"backstay/internal/evidence"
)

type installResult struct {
	Agent    string `json:"agent"`
	Settings string `json:"settings"`
	Changed  bool   `json:"changed"`
	Warning  string `json:"warning,omitempty"`
}

func installCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use:       "install AGENT",
		Short:     "Send an agent's commands and edits through Backstay",
		Long:      "Add Backstay's hook to an agent's user settings. Your other settings are kept.",
		Example:   "  backstay install claude",
		Args:      oneAgent,
		ValidArgs: []string{"claude"},
		RunE: func(*cobra.Command, []string) error {
			program, err := lastingPath()
			if err != nil {
				return err
			}
			return changeSettings(out, func(home string) (agent.Change, error) { return agent.InstallClaude(home, program) }, func(change agent.Change, paths config.Paths) {
				if change.Old == change.New {
					out.line("The hook is already in %s.", change.Path)
				} else {
					out.line("Added the hook to %s. Claude Code's commands and edits now go through Backstay.", change.Path)
					out.line("Checkpoints are kept in %s, which only you can read.", paths.Store())
					out.line("They include ignored files such as .env: see `backstay gc --help` to leave those out.")
				}
				if change.Warning != "" {
					out.say("%s", change.Warning)
				}
			})
		},
	})
}

func uninstallCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use:       "uninstall AGENT",
		Short:     "Take the hook out of an agent's settings",
		Long:      "Take Backstay's hook out of an agent's user settings. Your other settings, and your checkpoints, are kept.",
		Example:   "  backstay uninstall claude",
		Args:      oneAgent,
		ValidArgs: []string{"claude"},
		RunE: func(*cobra.Command, []string) error {
			return changeSettings(out, agent.UninstallClaude, func(change agent.Change, paths config.Paths) {
				if change.Old == change.New {
					out.line("The hook is not in %s.", change.Path)
				} else {
					out.line("Removed the hook from %s. Your checkpoints are still in %s.", change.Path, paths.State)
				}
			})
		},
	})
}

func changeSettings(out *output, plan func(home string) (agent.Change, error), tell func(agent.Change, config.Paths)) error {
	paths, err := config.Locate()
	if err != nil {
		return err
	}
	change, err := plan(paths.Home)
	if err == nil {
		err = change.Save()
	}
	if err != nil {
		return err
	}
	return out.report(installResult{"claude", change.Path, change.Old != change.New, change.Warning}, func() { tell(change, paths) })
}

// lastingPath returns the path by which an agent should start this program.
// The one on PATH is preferred: a package manager's link outlives an upgrade.
func lastingPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("backstay"); err == nil && filepath.IsAbs(onPath) && evidence.Canonical(onPath) == evidence.Canonical(program) {
		return onPath, nil
	}
	switch {
	case strings.Contains(program, string(filepath.Separator)+"go-build"):
		return "", errors.New("this copy was made by `go run` and will not last; run `go install ./cmd/backstay`, then install from that")
	case !strings.Contains(strings.ToLower(program), "backstay"):
		return "", errors.New("the hook is recognised by its name; rename this program to backstay")
	}
	return program, nil
}
