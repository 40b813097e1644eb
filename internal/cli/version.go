package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is what the Go toolchain stamped: a tag, a commit, or "devel".
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func versionCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  backstay version",
		Args:    arguments(0, 0, ""),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return out.report(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform}, func() {
				out.line("backstay %s (%s, %s)", version(), runtime.Version(), platform)
			})
		},
	})
}
