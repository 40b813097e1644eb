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

func TestWhichOfGitsFilesShowWork(t *testing.T) {
	for path, want := range map[string]struct{ bookkeeping, ref bool }{
		"HEAD": {false, true}, "worktrees/w/HEAD": {false, true}, "modules/lib/HEAD": {false, true}, "config": {false, false},
		"refs/stash": {false, true}, "refs/heads/a/b": {false, true}, "refs/heads/main.lock": {false, false}, "hooks/pre-push": {false, false},
		"index": {true, false}, "logs/HEAD": {true, false}, "refs/remotes/origin/HEAD": {true, false}, "worktrees/w/logs/HEAD": {true, false},
	} {
		path := filepath.Join(t.TempDir(), ".git", path)
		if IsGitsBookkeeping(path) != want.bookkeeping || IsRef(path) != want.ref {
			t.Errorf("%s should be %+v", path, want)
		}
	}
}
