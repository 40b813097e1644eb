package regenerable

import "strings"

// cacheKinds serve all of a user's projects. In their places, $CACHES stands for each system's folder of caches.
var cacheKinds = []*Kind{
	{
		Name: "go-build-cache", Rebuild: "go build", Clean: goCleanCache, Tools: []string{"go"},
		places: []string{"$GOCACHE", "$CACHES/go-build"}, Markers: []string{"trim.txt", "README"}, confirm: isGoBuildCache,
		makes: []string{"[0-9a-f][0-9a-f]/*-[ad]", "README", "trim.txt", "testexpire.txt"}, downloads: true,
	},
	{
		Name: "go-module-cache", Rebuild: "go mod download", Clean: goCleanMods, Tools: []string{"go"},
		places: []string{"$GOMODCACHE", "$GOPATH/pkg/mod", "$HOME/go/pkg/mod"}, Markers: []string{"cache/download"},
		origin: fetchedByGo, downloads: true,
	},
	{
		Name: "npm-cache", Rebuild: "npm install", Clean: npmClean, Tools: []string{"npm", "npx"},
		places:  []string{"$npm_config_cache/_cacache", "$NPM_CONFIG_CACHE/_cacache", "$HOME/.npm/_cacache", "$LOCALAPPDATA/npm-cache/_cacache"},
		Markers: []string{"index-v5", "content-v2"}, makes: []string{"index-v5", "content-v2", "tmp", "_lastverified", "CACHEDIR.TAG"}, downloads: true,
	},
	{
		Name: "pnpm-store", Rebuild: "pnpm install", Tools: []string{"pnpm"},
		places: []string{
			"$npm_config_store_dir", "$pnpm_config_store_dir", "$PNPM_HOME/store", "$XDG_DATA_HOME/pnpm/store",
			"$HOME/.local/share/pnpm/store", "$HOME/Library/pnpm/store", "$HOME/.pnpm-store", "$LOCALAPPDATA/pnpm/store",
		},
		Markers: []string{"v11/files", "v10/files", "v3/files"}, linkers: []string{"."},
		makes: []string{"v*/files", "v*/index*", "v*/links", "v*/projects", "v*/tmp"}, downloads: true, mayHost: true, hosts: hostsVirtualStore,
	},
	{
		Name: "yarn-cache", Rebuild: "yarn install", Clean: yarnClean, Tools: []string{"yarn"},
		places:  []string{"$YARN_CACHE_FOLDER", "$HOME/.cache/yarn", "$XDG_CACHE_HOME/yarn", "$HOME/Library/Caches/Yarn", "$LOCALAPPDATA/Yarn/Cache"},
		Markers: []string{"v6/.tmp", "v6"}, makes: []string{"v[0-9]/npm-*", "v[0-9]/.tmp"}, downloads: true, mayHost: true,
	},
	{
		Name: "yarn-berry-cache", Rebuild: "yarn install", Tools: []string{"yarn"},
		places:  []string{"$YARN_GLOBAL_FOLDER/cache", "$XDG_DATA_HOME/yarn/berry/cache", "$HOME/.yarn/berry/cache", "$LOCALAPPDATA/Yarn/Berry/cache"},
		confirm: hasYarnArchive, makes: []string{"*-*-*.zip", ".gitignore"}, downloads: true, mayHost: true, hosts: hostsPlugAndPlay,
	},
	{
		Name: "cargo-registry", Rebuild: "cargo fetch", Tools: []string{"cargo", "rustc"},
		places: []string{"$CARGO_HOME/registry", "$HOME/.cargo/registry"}, Markers: []string{"CACHEDIR.TAG", "index"},
		makes: []string{"CACHEDIR.TAG", "index", "cache/*/*.crate", "src"}, clones: []string{"index"}, origin: fetchedByCargo, downloads: true,
	},
	{
		Name: "pip-cache", Rebuild: "pip install", Clean: pipPurge, Tools: []string{"pip"},
		places:  []string{"$PIP_CACHE_DIR", "$CACHES/pip", "$LOCALAPPDATA/pip/cache"},
		Markers: []string{"http-v2", "http", "selfcheck"}, makes: []string{"http*/[0-9a-f]", "wheels/[0-9a-f][0-9a-f]", "selfcheck*"}, downloads: true,
	},
	{
		Name: "uv-cache", Rebuild: "uv sync", Clean: uvClean, Tools: []string{"uv", "uvx"},
		places:  []string{"$UV_CACHE_DIR", "$HOME/.cache/uv", "$XDG_CACHE_HOME/uv", "$LOCALAPPDATA/uv/cache"},
		Markers: []string{"CACHEDIR.TAG"}, linkers: []string{"."},
		makes: []string{"CACHEDIR.TAG", ".gitignore", ".lock", ".tmp*", "*-v[0-9]*/*"}, clones: []string{"sdists-v*", "git-v*"}, downloads: true,
		mayHost: true, hosts: hostsLinkedEnvironments,
	},
	{
		Name: "gradle-user-cache", Rebuild: "gradle build", Tools: []string{"gradle", "gradlew"},
		places: []string{"$GRADLE_USER_HOME/caches", "$HOME/.gradle/caches"}, Markers: []string{"modules-2", "journal-1"},
		makes: []string{"CACHEDIR.TAG", "*-[0-9]*/*", "[0-9]*.[0-9]*/*"}, downloads: true,
	},
	{
		Name: "xcode-derived-data", Rebuild: "xcodebuild", Tools: []string{"Xcode", "xcodebuild"},
		places: []string{"$HOME/Library/Developer/Xcode/DerivedData"}, confirm: hasXcodeWorkspace,
		makes: []string{"*.noindex", "*/info.plist", "*/*.noindex", "*/*.plist", "*/Build", "*/Index", "*/Logs", "*/SourcePackages", "*/SymbolCache", "*/TextIndex"},
	},
	{
		Name: "homebrew-cache", Rebuild: "brew fetch", Clean: brewCleanup, Tools: []string{"brew"},
		places: []string{"$HOMEBREW_CACHE", "$CACHES/Homebrew"}, Markers: []string{"downloads", "api"},
		makes: []string{"downloads", "api*", "bootsnap", "Cask", "*_cache", "*--*", "*.txt", "*.json", ".cleaned"}, clones: []string{"*--git", "*_cache"}, downloads: true,
	},
}

// dockerKinds have no folder that we may look into. Images have no Clean: one may exist nowhere else.
var dockerKinds = []*Kind{
	{Name: "docker-build-cache", Rebuild: "docker build", Clean: dockerPrune},
	{Name: "docker-images", Rebuild: "docker pull"},
}

func isGoBuildCache(dir string) bool    { return strings.Contains(read(dir, "README"), "Go build") }
func hasYarnArchive(dir string) bool    { return has(dir, "*-npm-*.zip") }
func hasXcodeWorkspace(dir string) bool { return has(dir, "ModuleCache.noindex", "*/info.plist") }

// fetchedByGo relies on Go making a module's files read-only, so that an edit starts with a chmod.
func fetchedByGo(p *Proof, f File) Origin {
	module, rest, versioned := strings.Cut(f.Path, "@")
	version, _, _ := strings.Cut(rest, "/")
	switch {
	case strings.HasPrefix(f.Path, "cache/") || versioned && f.Mode&0o200 == 0:
		return Made
	case versioned:
		return f.madeBy(p.written("cache/download/"+module+"/@v", version+".ziphash"))
	}
	return Foreign
}

// fetchedByCargo relies on Cargo writing .cargo-ok once it has unpacked a crate.
func fetchedByCargo(p *Proof, f File) Origin {
	if !strings.HasPrefix(f.Path, "src/") {
		return Made
	}
	return f.madeBy(p.written(leading(f.Path, 3), ".cargo-ok"))
}

// leading returns the first n names of a path, or all if it has fewer.
func leading(path string, n int) string {
	for i := range len(path) {
		if path[i] == '/' {
			if n--; n == 0 {
				return path[:i]
			}
		}
	}
	return path
}
