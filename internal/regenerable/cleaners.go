package regenerable

// A Cleaner is a tool's own cleanup command. These are the only programs that a cleanup runs.
//
// In Argv and Env, $DIR stands for a folder with all that was judged, and nothing else. $HOME stands for an empty folder, which is the tool's home while it runs.
type Cleaner struct {
	Argv, Env []string
	// Files are put in that home first, by name.
	Files map[string]string
	// Name is set for a tool that looks for a folder of that name, in the one that it is told of.
	Name string
	// Action is set where deleting the folder would be wrong, and names what is done instead. The tool then runs as the user would run it, and decides what stays.
	Action string
}

// pnpm and Yarn 2 have none here: `pnpm store prune` keeps a part of the store and looks into projects, and Yarn 2 cleans only from within one.
var (
	// Go has no variable that turns its telemetry off, but starts none where it can't keep the counts.
	goSettings   = []string{"GOENV=off", "GOTOOLCHAIN=local", "GO111MODULE=off", "XDG_CONFIG_HOME=/dev/null", "HOME=/dev/null"}
	goCleanCache = &Cleaner{Argv: []string{"go", "clean", "-cache"}, Env: append([]string{"GOCACHE=$DIR"}, goSettings...)}
	goCleanMods  = &Cleaner{Argv: []string{"go", "clean", "-modcache"}, Env: append([]string{"GOMODCACHE=$DIR"}, goSettings...)}

	// Cargo needs a manifest, and the project's own could choose a toolchain or another folder.
	cargoClean = &Cleaner{
		Argv: []string{"cargo", "clean", "--offline", "--manifest-path", "$HOME/Cargo.toml", "--target-dir", "$DIR"},
		Env:  []string{"CARGO_BUILD_BUILD_DIR=$DIR", "RUSTUP_AUTO_INSTALL=0"}, Files: map[string]string{"Cargo.toml": "[workspace]\n"},
	}
	npmClean = &Cleaner{
		Name: "_cacache",
		Argv: []string{"npm", "cache", "clean", "--force", "--cache", "$DIR/..", "--logs-dir", "$HOME", "--no-update-notifier"},
	}
	yarnClean = &Cleaner{
		Argv: []string{"yarn", "cache", "clean", "--no-default-rc", "--cache-folder", "$DIR"},
		Env:  []string{"YARN_IGNORE_PATH=1", "COREPACK_ENABLE_NETWORK=0"},
	}
	pipPurge = &Cleaner{Argv: []string{"pip", "--isolated", "--disable-pip-version-check", "--cache-dir", "$DIR", "cache", "purge"}}
	uvClean  = &Cleaner{Argv: []string{"uv", "cache", "clean", "--no-config", "--cache-dir", "$DIR"}}

	brewCleanup = &Cleaner{Action: "brew-cleanup", Argv: []string{"brew", "cleanup", "--prune=all"}, Env: []string{"HOMEBREW_CACHE=$DIR"}}
	dockerPrune = &Cleaner{Action: "docker-builder-prune", Argv: []string{"docker", "builder", "prune", "--all", "--force"}}
)
