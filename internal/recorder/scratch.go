package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/watch"
)

const (
	// userCaches are the tools' folders within the user's cache folder. The rest of that may be anything.
	userCaches = "go-build gopls goimports golangci-lint staticcheck pip uv pypoetry/cache yarn pnpm node-gyp deno ccache sccache zig fontconfig"
	// homeCaches are those within the home folder.
	homeCaches = "go/pkg/mod go/pkg/sumdb .config/go/telemetry .npm/_cacache .npm/_logs .npm/_update-notifier-last-checked .bun/install/cache .cargo/registry .gradle/caches"
	// cacheVariables name a cache wherever it lies.
	cacheVariables = "GOCACHE GOMODCACHE PIP_CACHE_DIR UV_CACHE_DIR CCACHE_DIR SCCACHE_DIR"
	// diaries are what shells and agents write as they go. No undo should rewind them.
	diaries = ".bash_history .zsh_history .claude.json .claude/history.jsonl .claude/projects .claude/todos .claude/debug .claude/statsig " +
		".claude/shell-snapshots .codex/history.jsonl .codex/sessions .codex/log .gemini/tmp"
)

// scratch is the places whose changes are no part of a command's work.
type scratch struct{ caches, diaries, temporary, engines []string }

func newScratch(places evidence.Places, outputs []string) (s scratch) {
	within := func(dir, names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(dir, name))
		}
		return paths
	}
	s.caches, s.diaries = append(within(places.Home, homeCaches), "/proc", "/sys"), append(within(places.Home, diaries), outputs...)
	s.engines = engineFolders(places.Home)
	s.temporary = []string{evidence.Canonical(os.TempDir()), "/tmp", "/var/tmp", "/dev/shm"}
	if dir, err := os.UserCacheDir(); err == nil {
		s.caches = append(s.caches, within(evidence.Canonical(dir), userCaches)...)
	}
	for name := range strings.FieldsSeq(cacheVariables) {
		if dir := os.Getenv(name); filepath.IsAbs(dir) && !places.TooWide(evidence.Canonical(dir)) {
			s.caches = append(s.caches, evidence.Canonical(dir))
		}
	}
	return s
}

// has reports whether t can pass unseen. To remove a diary is not to write in it.
func (s scratch) has(t watch.Touch) bool {
	return effect.InsideAny(t.Path, s.caches) && !isNameless(t.Path) || t.Op&(watch.Unlink|watch.Rmdir|watch.Move) == 0 && effect.InsideAny(t.Path, s.diaries) ||
		isEnginesOwn(t, s.engines)
}

// isTemporary reports whether path lies directly in a folder for temporary files, other than the one in which a command works.
func (s scratch) isTemporary(path, workingDir string) bool {
	dir := filepath.Dir(path)
	return dir != workingDir && slices.Contains(s.temporary, dir)
}
