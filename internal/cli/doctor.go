package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/checkpoint"
	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
	"backstay/internal/hub/link"
	"backstay/internal/ledger"
)

// A checkup is the state of one agent, or of one of our own files.
type checkup struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Cover is "watch" or "checkpoint", for an agent that is protected.
	Cover        string `json:"cover,omitempty"`
	Caveat       string `json:"caveat,omitempty"`
	Experimental bool   `json:"experimental,omitempty"`
}

type doctorResult struct {
	OK     bool      `json:"ok"`
	Agents []checkup `json:"agents"`
	State  []checkup `json:"state"`
	// Verified is set with --verify, if the store could be read.
	Verified *history.Verification `json:"verified,omitempty"`
	// Repaired is set if --repair has rebuilt the ledger.
	Repaired *ledger.Repaired `json:"repaired,omitempty"`
}

func doctorCommand(out *output) *cobra.Command {
	var verify, repair bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show which agents are protected, and how to fix the rest",
		Long: `Send an event through the hook of each agent that you have, and check the config,
the store and the ledger. Nothing is run or recorded. It exits 1 if anything needs
fixing, or if there is no agent.

With --verify it also reads every stored object and the whole ledger, and lists
the checkpoints and files that damage has hit. Then it needs no agent.

With --repair it first rebuilds a damaged ledger from all that can be read of it,
keeps a copy of the old one, and says what is lost. Then it verifies.`,
		Example: "  backstay doctor\n  backstay doctor --verify",
		Args:    arguments(0, 0, ""),
		RunE: func(cmd *cobra.Command, _ []string) error {
			paths, clients, err := chooseAgents(cmd, nil)
			if err != nil {
				return err
			}
			dir, err := workingDir()
			if err != nil {
				return err
			}
			ctx, workspace := cmd.Context(), evidence.Places{Home: paths.Home}.Workspace(dir)
			var repaired *ledger.Repaired
			if verify = verify || repair; repair {
				if repaired, err = repairLedger(ctx, paths); err != nil {
					return err
				}
			}
			result := checkState(ctx, paths, verify)
			if result.Repaired = repaired; repaired != nil {
				result.State = append(result.State, checkupOf(repaired))
			}
			if link.IsJoined(paths.State) {
				result.State = append(result.State, checkHub(ctx, paths.State))
			}
			for _, c := range clients {
				result.Agents = append(result.Agents, checkAgent(ctx, c, paths.Home, workspace))
			}
			all := slices.Concat(result.Agents, result.State)
			result.OK = (verify || len(clients) > 0) && !slices.ContainsFunc(all, func(c checkup) bool { return !c.OK })
			err = out.report(result, func() {
				if len(clients) == 0 {
					out.line("No agent was found, so nothing is protected. To name one: backstay install AGENT")
				}
				for _, c := range all {
					showCheckup(out, c)
				}
				if result.Verified != nil {
					showHits(out, result.Verified.Hits, dir)
				}
			})
			if err == nil && !result.OK {
				return exit(exitIncomplete)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "also check every stored object, and the whole ledger")
	cmd.Flags().BoolVar(&repair, "repair", false, "rebuild the ledger if it is damaged, and then verify")
	return out.reports(cmd)
}

func checkState(ctx context.Context, paths config.Paths, verify bool) doctorResult {
	result := doctorResult{Agents: []checkup{}, State: []checkup{checkConfig(paths), checkStore(ctx, paths)}}
	if !verify {
		result.State = append(result.State, checkLedger(ctx, paths))
		return result
	}
	objects, found := verifyObjects(ctx, paths)
	result.State, result.Verified = append(result.State, verifyLedger(ctx, paths), objects), found
	return result
}

func showCheckup(out *output, c checkup) {
	mark := green.of("ok  ")
	if !c.OK {
		mark = red.of("FAIL")
	}
	out.line("%s  %-8s  %s", mark, c.Name, c.Detail)
	if c.Fix != "" {
		out.line("%16sfix: %s", "", c.Fix)
	} else if c.Caveat != "" {
		out.line("%16s%s", "", faint.of(c.Caveat))
	}
}

func checkAgent(ctx context.Context, c agent.Client, home, workspace string) checkup {
	result := checkup{Name: c.Name, OK: true, Detail: titleOf(c) + " is protected", Caveat: c.Caveat, Experimental: c.Experimental}
	if fault := c.Check(ctx, home, workspace); fault != nil {
		result.OK, result.Detail, result.Fix = false, titleOf(c)+" is not protected: "+fault.Problem, fault.Fix
	} else if why := c.Unwatched(ctx, home, workspace); why != "" {
		result.Cover, result.Detail = "checkpoint", result.Detail+" by a checkpoint of the workspace before each command, and has no watch: "+why
	} else {
		result.Cover, result.Detail = "watch", result.Detail+" by a watch, which saves whatever a command changes"
	}
	return result
}

// checkFile examines path only if it exists, so that a checkup makes nothing.
func checkFile(name, path, fix string, examine func() (string, error)) checkup {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return checkup{Name: name, OK: true, Detail: "none yet at " + path}
	}
	detail, err := examine()
	if err != nil {
		return checkup{Name: name, Detail: err.Error(), Fix: fix}
	}
	return checkup{Name: name, OK: true, Detail: path + ": " + detail}
}

func checkConfig(paths config.Paths) checkup {
	return checkFile("config", paths.File(), "correct the file; until then every command is refused", func() (string, error) {
		_, err := config.Load(paths)
		return "valid", err
	})
}

func checkStore(ctx context.Context, paths config.Paths) checkup {
	return checkFile("store", paths.Store(), "if it lacks room, run `backstay gc`, which shows what takes it, or raise max_size in "+paths.File(), func() (string, error) {
		store, err := checkpoint.Peek(ctx, paths.Store())
		if err != nil {
			return "", err
		}
		defer store.Close()
		settings, _ := config.Load(paths) // a broken config has its own checkup, and gives the defaults
		budget := history.BudgetOf(settings.Checkpoints)
		capacity := store.Capacity(budget)
		detail := fmt.Sprintf("%s of %s used", effect.Size(capacity.Used), effect.Size(capacity.Limit))
		free, err := store.Free()
		switch {
		case err != nil:
			return "", err
		case free <= budget.MinFree:
			return "", fmt.Errorf("%s has no room for a checkpoint: its disk has %s free, and %s must stay free", paths.Store(), effect.Size(free), effect.Size(budget.MinFree))
		case capacity.Used >= capacity.Limit:
			return "", fmt.Errorf("%s has no room for a checkpoint: %s", paths.Store(), detail)
		case capacity.Tight():
			return "", fmt.Errorf("%s is nearly full: %s, and the last %s are only for what a command is known to destroy", paths.Store(), detail, effect.Size(capacity.Reserve()))
		}
		return detail, nil
	})
}

const namedFix = "mend what is named here, and run this again"

func checkLedger(ctx context.Context, paths config.Paths) checkup {
	return checkFile("ledger", paths.Ledger(), namedFix, func() (string, error) {
		l, err := ledger.Open(ctx, paths.Ledger())
		if err != nil {
			return "", err
		}
		defer l.Close()
		open, err := l.OpenRows(ctx)
		return fmt.Sprintf("readable; open holds and provisionals: %d", len(open)), err
	})
}
