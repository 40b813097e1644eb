package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/agent"
	"backstay/internal/checkpoint"
	"backstay/internal/config"
	"backstay/internal/effect"
)

func gcCommand(out *output) *cobra.Command {
	var purge []string
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free expired checkpoints, or purge a file from them all",
		Long: `Free the checkpoints that have expired. This also happens by itself, once a day.
It reads the whole store first, removes what is damaged, and shows what takes
the most room.

Checkpoints include ignored files, such as .env. --purge removes every stored
copy of a file, a folder or a database, after which undo can't bring it back.
Name a server's database by its URL, with no password. To keep a file out from
then on, add it to ~/.config/backstay/config.yaml:

  checkpoints:
    exclude: [.env, "*.pem"]`,
		Example: "  backstay gc\n  backstay gc --purge .env\n  backstay gc --purge postgres://localhost:5432/shop",
		Args:    arguments(0, 0, ""),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for i, path := range purge {
				if path == "" {
					return usage(cmd, "--purge needs a path, or a database's URL")
				}
				if strings.Contains(path, "://") {
					continue
				}
				if purge[i], err = filepath.Abs(path); err != nil {
					return err
				}
			}
			g, err := agent.NewExaminer()
			if err != nil {
				return err
			}
			c, err := g.Collect(cmd.Context(), purge)
			if err != nil {
				return err
			}
			return out.report(c, func() {
				if len(purge) > 0 && c.Purged == 0 {
					out.line("Purged nothing: no checkpoint has a copy at that path.")
				} else if len(purge) > 0 {
					out.line("Purged %s. What still exists is saved again, unless %s excludes it.", effect.Count(c.Purged, "stored file"), g.Paths.File())
				}
				if c.Damaged > 0 {
					out.line("Removed what was damaged in %s of the store. `backstay doctor --verify` shows what is lost.", effect.Count(c.Damaged, "file"))
				}
				out.line("Freed %s, and dropped %s. The store holds %s in %s, of at most %s.",
					effect.Size(c.Freed), effect.Count(c.Expired+c.Evicted, "checkpoint"), effect.Count(c.Entries, "checkpoint"), effect.Size(c.Size), effect.Size(c.MaxSize))
				showLargest(out, c.Largest, g.Paths)
			})
		},
	}
	cmd.Flags().StringArrayVar(&purge, "purge", nil, "remove every stored copy of `PATH`, or of the database at a URL (can be repeated)")
	return out.reports(cmd)
}

func showLargest(out *output, holdings []checkpoint.Holding, paths config.Paths) {
	if len(holdings) == 0 {
		return
	}
	out.line("What takes the most room:")
	for _, h := range holdings {
		out.line("%9s  %s  %s", effect.Size(h.Bytes), effect.FromHome(h.Path, paths.Home), faint.of(effect.Count(h.Copies, "stored file")))
	}
	out.line("To give up every saved copy of one: backstay gc --purge PATH. For more room, raise max_size in %s.", effect.FromHome(paths.File(), paths.Home))
}
