package cli

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/durable"
	"backstay/internal/hub/hubapi"
)

// A hub keeps only the digest of its own bearer, as an agent under its account can read all that it keeps.
const bearerDigestFile = "admin.digest"

func hubBearerCommand(out *output) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use: "bearer", Short: "Print a new admin bearer for the hub on this machine", Example: "  backstay hub bearer", Args: arguments(0, 0, ""),
		Long: "Print a new admin bearer for a hub that keeps its state in SQLite. The last one ends at once.\nThe hub keeps only a digest, so put the bearer where no agent can read it.",
		RunE: func(*cobra.Command, []string) (err error) {
			if dir, err = hubStateDir(dir); err != nil {
				return err
			}
			bearer := rand.Text()
			// The hub's account can read it even if root has made it.
			if err = durable.WriteFile(filepath.Join(dir, bearerDigestFile), []byte(hubapi.Digest(bearer)+"\n"), 0o644); err == nil {
				out.line("%s", bearer)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "state-dir", "", "the hub's `DIR` (default: hub, in Backstay's state folder)")
	return cmd
}

func keptBearerDigest(dir string) func() string {
	return func() string {
		digest, _ := os.ReadFile(filepath.Join(dir, bearerDigestFile)) // without it, no bearer fits
		return strings.TrimSpace(string(digest))
	}
}
