package regenerable

import (
	"strings"
	"time"

	"backstay/internal/effect"

	"github.com/tidwall/gjson"
)

const npmMarker = ".package-lock.json"

// unpackTime is how far apart the files of one package may be written.
const unpackTime = time.Minute

var (
	// nodeMarkers show that a package manager has finished a node_modules.
	nodeMarkers = []string{npmMarker, ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".bun"}
	// nodeRecords are the package managers' own files at the top of node_modules.
	nodeRecords = []string{npmMarker, ".modules.yaml", ".pnpm-workspace-state*", ".package-map.json", ".yarn-*"}
	// nodeScratch are the folders there that build tools fill long after the install.
	nodeScratch = []string{".cache", ".vite*", ".astro", ".prisma", ".tmp", ".vue-global-types"}
)

// installedByNode relies on package managers writing their marker last.
func installedByNode(p *Proof, f File) Origin {
	top, rest, nested := strings.Cut(f.Path, "/")
	switch {
	case !nested:
		return f.named(nodeRecords...)
	case top == ".bin":
		return f.madeBy(p.finished.Add(unpackTime))
	case top == ".pnpm" && rest == "lock.yaml":
		return Made
	case top == ".pnpm" || top == ".bun" || top == ".store":
		// These files come from a shared store, each with a time of its own.
		return f.madeBy(p.finished)
	case matches(nodeScratch, top):
		return plausible
	case top[0] == '.':
		return Foreign
	case f.Written.After(p.finished):
		return Edited
	}
	// A later install renews the marker, but not the packages that it leaves alone.
	pkg := innermostPackage(f.Path)
	unpacked := p.written(pkg, "package.json")
	switch gap := f.Written.Sub(unpacked); {
	case unpacked.IsZero() && strings.HasPrefix(p.marker, "../"):
		return Foreign // a record outside the folder vouches only for packages
	case gap.Abs() <= unpackTime || isArchiveTime(unpacked) || hasInstallScript(p, pkg):
		return Made
	case gap > 0:
		return Edited
	case p.byNPM() && !isArchiveTime(f.Written):
		return Foreign // npm dates what it unpacks, so an older file was moved here
	}
	return Made
}

// isArchiveTime reports whether a time is the fixed one of npm's archives, which some installers keep.
func isArchiveTime(t time.Time) bool { return t.Year() < 2010 }

// innermostPackage returns the folder of the package that holds a file.
func innermostPackage(file string) string {
	const folder = "/node_modules/"
	start := 0
	if i := strings.LastIndex(file, folder); i >= 0 {
		start = i + len(folder)
	}
	names := 1
	if file[start] == '@' {
		names = 2
	}
	return file[:start+len(leading(file[start:], names))]
}

// hasInstallScript reports whether npm ran a script of the package's, which may compile or download for a long time.
func hasInstallScript(p *Proof, pkg string) bool {
	return indexed(p, scriptedPackages)[pkg]
}

var nodeInstallers = []struct{ lock, marker, command string }{
	{"package-lock.json", npmMarker, "npm ci"},
	{"npm-shrinkwrap.json", npmMarker, "npm ci"},
	{"pnpm-lock.yaml", ".modules.yaml", "pnpm install --frozen-lockfile"},
	{"yarn.lock", ".yarn-integrity", "yarn install --frozen-lockfile"},
	{"yarn.lock", ".yarn-state.yml", "yarn install --immutable"},
	{"bun.lock", ".bun", "bun install --frozen-lockfile"},
	{"bun.lockb", ".bun", "bun install --frozen-lockfile"},
}

// nodeRecipe goes by the lockfile of the project, or of the workspace that it is a member of.
func nodeRecipe(p *Proof) Recipe {
	for dir := range effect.Climb(p.project()) {
		if dir == p.project() || has(dir, "pnpm-workspace.yaml") || gjson.Get(read(dir, "package.json"), "workspaces").Exists() {
			if command := nodeInstaller(dir); command != "" {
				return Recipe{Command: command, Project: dir}
			}
		}
		if has(dir, ".git") {
			break
		}
	}
	return Recipe{p.Kind.Rebuild, p.project(), "there is no lockfile"}
}

// nodeInstaller prefers, of several lockfiles, that of the tool which did the install.
func nodeInstaller(dir string) (command string) {
	for _, installer := range nodeInstallers {
		if has(dir, installer.lock) {
			if has(dir, "node_modules/"+installer.marker) {
				return installer.command
			} else if command == "" {
				command = installer.command
			}
		}
	}
	return command
}
