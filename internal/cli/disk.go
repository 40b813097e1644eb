package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"backstay/internal/config"
	"backstay/internal/disk"
	"backstay/internal/disk/scan"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/policy"
)

func diskCommand(out *output) *cobra.Command {
	cmd := group("disk", "Free disk space without deleting anyone's work",
		diskScanCommand(out), diskFreeCommand(out), diskPickCommand(out), diskExplainCommand(out), diskExecuteCommand(out),
		diskStatusCommand(out), diskPlanCommand(out), autopilotCommand(out))
	cmd.Long = `Find build output and caches, and delete those that a tool can make again.

  AUTO_SAFE  proved to be a tool's work, and not in use
  ASK        deleted only with your consent to it as it is now
  PROTECTED  never deleted`
	cmd.Example = "  backstay disk scan\n  backstay disk free --target 20%\n  backstay disk pick ~/code"
	return cmd
}

// A diskSession is what a disk command works with.
type diskSession struct {
	*disk.Cleaner
	*output
	home string
	// progressing is set while a line of progress is on the terminal.
	progressing bool
}

// diskAction makes a command report, and run do. The first interrupt lets a deletion end; a second doesn't.
func diskAction(out *output, cmd *cobra.Command, do func(ctx context.Context, s *diskSession, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths, err := config.Locate()
		if err != nil {
			return err
		}
		s := &diskSession{output: out, home: paths.Home}
		if home, err := filepath.EvalSymlinks(s.home); err == nil {
			s.home = home
		}
		options := disk.Options{State: paths.State, Settings: paths, Scan: scan.Options{Home: paths.Home, Env: os.Getenv}, Observe: s.showCleanup}
		if isTerminal(out.stderr) && os.Getenv("TERM") != "dumb" {
			options.Scan.Progress = s.showProgress
		}
		s.Cleaner = disk.New(options)
		defer s.Close()
		defer s.clearProgress()
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		if err = do(ctx, s, args); err != nil && ctx.Err() != nil {
			return exit(exitIncomplete)
		}
		return err
	}
	return out.reports(cmd)
}

const eraseLine = "\r\x1b[K"

func (s *diskSession) showProgress(files, bytes int64) {
	s.progressing = true
	fmt.Fprintf(s.stderr, "%sLooking: %s in %s", eraseLine, effect.Size(bytes), effect.Count(int(files), "file"))
}

func (s *diskSession) clearProgress() {
	if s.progressing {
		s.progressing = false
		fmt.Fprint(s.stderr, eraseLine)
	}
}

func (s *diskSession) report(result any, human func()) error {
	s.clearProgress()
	return s.output.report(result, human)
}

func (s *diskSession) survey(ctx context.Context, args []string) (disk.Survey, error) {
	dirs, err := s.Dirs(args)
	if err != nil {
		return disk.Survey{}, err
	}
	defer s.clearProgress()
	return s.Survey(ctx, dirs)
}

func (s *diskSession) short(path string) string { return effect.FromHome(path, s.home) }

func (s *diskSession) shortAll(paths []string) string {
	short := make([]string, len(paths))
	for i, path := range paths {
		short[i] = s.short(path)
	}
	return strings.Join(short, ", ")
}

// rebuild says how to get something back.
func (s *diskSession) rebuild(command, dir string) string {
	if dir == "" {
		return "refills by itself, as with `" + command + "`"
	}
	return "`" + command + "` in " + s.short(dir)
}

// wayBack says how much of a cleanup can be made again, and how.
func (s *diskSession) wayBack(c ledger.Cleanup) string {
	if aftermath := disk.Aftermath(c.Reasons); aftermath != "" {
		return aftermath + "; for the tool's own files: " + s.rebuild(c.Rebuild, c.RebuildIn)
	}
	return s.rebuild(c.Rebuild, c.RebuildIn)
}

// listLost names every file that a cleanup would lose for good.
func listLost(w *os.File, c disk.Candidate) {
	for _, file := range c.Lost {
		writeLine(w, "%-9s%s %s", []any{"loses:", file.Name, faint.of("(" + file.Why + ")")})
	}
}

func classTint(route policy.Route) tint {
	return map[policy.Route]tint{policy.Run: green, policy.Hold: yellow, policy.Deny: red}[route]
}

// idle spells how long ago something was written, in at most four characters.
func idle(since time.Time) string {
	switch hours := int(time.Since(since).Hours()); {
	case hours < 1:
		return "now"
	case hours < 48:
		return fmt.Sprint(hours, "h")
	case hours < 2*365*24:
		return fmt.Sprint(hours/24, "d")
	default:
		return fmt.Sprint(hours/24/365, "y")
	}
}

// showCleanup prints each result as it comes, as the next may be slow. A refusal is left to its command.
func (s *diskSession) showCleanup(c ledger.Cleanup) {
	if s.clearProgress(); s.json {
		return
	}
	switch c.State {
	case ledger.Freed:
		s.line("%s %7s  %s  %s", green.of("freed"), effect.Size(c.Bytes), s.short(c.Path), faint.of("("+s.wayBack(c)+")"))
	case ledger.Planned:
		s.line("would free %7s  %4s  %s", effect.Size(c.Bytes), idle(c.LastUsed), s.short(c.Path))
	case ledger.CleanupAborted:
		s.line("%s %s: %s (%s)", yellow.of("kept"), s.short(c.Path), c.Detail, c.Abort)
	case ledger.CleanupFailed:
		s.line("%s %s, after freeing %s: %s", red.of("failed"), s.short(c.Path), effect.Size(c.Bytes), c.Detail)
	}
}

// stopWords says why a run went no further.
func stopWords(stop disk.Stop) string {
	return map[disk.Stop]string{
		disk.TargetReached:              "the target is reached",
		disk.NothingLeft:                "nothing else may be deleted without asking",
		disk.TooRecent:                  "the rest is newer than --older-than",
		disk.Interrupted:                "it was interrupted",
		disk.Revoked:                    "the envelope was revoked or replaced",
		disk.Stop(policy.BelowPressure): "the disk is below the envelope's pressure floor",
		disk.Stop(policy.ActionBudget):  "the budget of actions is spent",
		disk.Stop(policy.TimeBudget):    "the budget of time is spent",
		disk.Stop(policy.ByteBudget):    "the rest would exceed the budget of bytes",
	}[stop]
}

func (s *diskSession) summarize(r disk.Report) {
	if r.Stopped == "" {
		s.line("Freed %s.", effect.Size(r.Freed))
	} else {
		s.line("Freed %s, and stopped as %s.", effect.Size(r.Freed), stopWords(r.Stopped))
	}
	if r.Unrecorded {
		s.say("this is not in the ledger, whose disk is still full")
	}
}

// allFreed returns the exit for a run of which some part may not have gone through.
func allFreed(r disk.Report) error {
	for _, c := range r.Cleanups {
		if c.State != ledger.Freed {
			return exit(exitIncomplete)
		}
	}
	if r.Stopped == disk.Interrupted {
		return exit(exitIncomplete)
	}
	return nil
}
