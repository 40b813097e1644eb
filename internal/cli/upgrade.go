package cli

import (
	"context"
	"os"
	"path/filepath"

	"backstay/internal/agent"
	"backstay/internal/config"
	"backstay/internal/daemon"
)

// followUpgrade returns what to do once a command has ended. If that has upgraded the store,
// a daemon of the former release can no longer save what a rollback changes, and would not run it.
func followUpgrade(ctx context.Context) (atEnd func()) {
	paths, _ := config.Locate() // without a home there is no store
	format := func() string {
		text, _ := os.ReadFile(filepath.Join(paths.Store(), "format")) // as above
		return string(text)
	}
	before := format()
	return func() {
		if before == "" || format() == before {
			return
		}
		if g, err := agent.NewExaminer(); err == nil {
			daemon.User{Examiner: g, Version: version()}.TakeOver(ctx)
		}
	}
}
