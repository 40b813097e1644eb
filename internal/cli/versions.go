package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/shell"
	"backstay/internal/text"
)

// printRevisions is the log of one path.
func printRevisions(out *output, path string, revisions []history.Revision) {
	if len(revisions) == 0 {
		out.say("no command on record has changed %s", path)
	}
	masked := false
	for _, r := range revisions {
		if printEntry(out, r.Entry, "", false); r.Change != nil && (r.Change.Patch != "" || r.Change.To != "") {
			printChange(out, *r.Change)
			masked = masked || r.Change.Masked
		}
	}
	sayIfMasked(out, masked)
	if i := slices.IndexFunc(revisions, func(r history.Revision) bool { return slices.Contains(r.Saved, history.Before) }); i >= 0 {
		out.say("to see it as it was before %s: backstay show %[1]s %[2]s. To bring that back: backstay restore %[1]s %[2]s", revisions[i].Entry.ID, shell.Quote([]string{path}))
	}
	if n := len(revisions); n > 0 && revisions[n-1].Change != nil && revisions[n-1].Change.To != "" && !slices.Contains(revisions[n-1].Saved, history.Before) {
		out.say("for its history under its earlier name: backstay log %s", shell.Quote([]string{revisions[n-1].Change.Path}))
	}
}

// onVersion makes cmd act on a path as it was at one side of an entry.
func onVersion(cmd *cobra.Command, act func(h *history.History, id ledger.EntryID, path string, side history.Side) error) *cobra.Command {
	after := cmd.Flags().Bool("after", false, "take it as the command left it, and not as it found it")
	cmd.Args, cmd.ValidArgsFunction = arguments(2, 2, "an entry, such as c-12, and a path"), completeEntry
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, ok := ledger.ParseEntryID(args[0])
		if !ok {
			return usage(cmd, "%q is not an entry, such as c-12; `backstay log PATH` lists those of a file", args[0])
		}
		if args[1] == "" { // as from a variable that is not set, and never meant as this whole folder
			return usage(cmd, "the path is empty")
		}
		side := history.Before
		if *after {
			side = history.After
		}
		return withHistory(cmd.Context(), func(h *history.History) error { return act(h, id, args[1], side) })
	}
	return cmd
}

func showCommand(out *output) *cobra.Command {
	var reveal bool
	cmd := &cobra.Command{
		Use:     "show ID PATH",
		Short:   "Print a file as it was before a command",
		Long:    "Print a file as it was before an entry of the log. `backstay log PATH` lists the entries\nthat changed it. Into a file or a pipe, it writes the exact bytes.",
		Example: "  backstay show c-12 settings.yml\n  backstay show c-12 logo.png --after > logo-then.png",
	}
	revealFlag(cmd, &reveal)
	return onVersion(cmd, func(h *history.History, id ledger.EntryID, path string, side history.Side) error {
		version, err := h.Version(cmd.Context(), id, path, side)
		if err != nil {
			return err
		}
		content, masked, err := version.Text(detailOf(true, reveal))
		switch {
		case !isTerminal(out.stdout) && masked: // a masked copy would pass for the file
			return errors.New(path + " holds secrets, so it is written only with --reveal")
		case !isTerminal(out.stdout):
			return version.Write(out.stdout)
		case err == nil:
			_, err = io.WriteString(out.stdout, text.Lines(content))
			sayIfMasked(out, masked)
		}
		return err
	})
}

func restoreCommand(out *output) *cobra.Command {
	var flags undoFlags
	cmd := &cobra.Command{
		Use:   "restore ID PATH",
		Short: "Bring back a file as it was before a command",
		Long: `Make a file or a folder as it was before an entry of the log, whatever has been done
to it since. A folder keeps its newer files, and git's commits and branches stay.
What is there now is saved first, so ` + "`backstay redo`" + ` brings that back.
To take back one command and keep later edits, use ` + "`backstay undo ID PATH`" + `.`,
		Example: "  backstay restore c-12 settings.yml\n  backstay restore c-12 settings.yml --after",
	}
	flags.addTo(cmd)
	return out.reports(onVersion(cmd, func(h *history.History, id ledger.EntryID, path string, side history.Side) error {
		return takeBackAt(cmd, out, h, flags, history.UndoRequest{ID: id, Paths: []string{path}, Restore: side})
	}))
}
