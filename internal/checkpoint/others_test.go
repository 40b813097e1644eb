package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"backstay/internal/testbed"
)

func TestOnlyGitsOwnFoldersHoldItsState(t *testing.T) {
	top := t.TempDir()
	testbed.Check(t, os.Mkdir(filepath.Join(top, "bare.git"), 0o700))
	testbed.Check(t, os.WriteFile(filepath.Join(top, "bare.git", "HEAD"), nil, 0o600))
	for dir, want := range map[string]bool{
		"app": false, "app/.github": false, "app/.git": true, "app/.git/rebase-merge": true, "app/.git/hooks": false, "app/.git/trees/main": false,
		"bare.git": true, "bare.git/refs/remotes": true, "bare.git/main/refs": false, "bare.git/main/vendored/.git/logs/refs": true,
		"app/.git/refs": false, "app/.git/refs/heads/topic": false, "app/.git/modules/lib/refs/tags": false,
		"notes.git": false, "notes.git/logs": false,
	} {
		if got := HoldsGitState(filepath.Join(top, dir)); got != want {
			t.Errorf("%s: got %v", dir, got)
		}
	}
}
