package regenerable

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// compiled are the names that compilers and linkers give to their output.
var compiled = []string{
	"*.o", "*.d", "*.rlib", "*.rmeta", "*.a", "*.so", "*.dylib", "*.wasm", "*.dwo", "*.dwp", "*.dll", "*.exe", "*.lib", "*.exp", "*.ilk", "*.pdb",
}

func builtByCargo(p *Proof, f File) Origin {
	top, rest, nested := strings.Cut(f.Path, "/")
	switch {
	case !nested:
		return f.named(".rustc_info.json", ".rustdoc_fingerprint.json", ".future-incompat-report.json", "CACHEDIR.TAG")
	case rest == "CACHEDIR.TAG":
		return Made
	case top == "doc" && p.holds(".", ".rustdoc_fingerprint.json"):
		return f.named("*.html", "*.js", "*.css", "*.woff2", "*.svg", "*.png", ".lock", "LICENSE-*", "COPYRIGHT-*", "FiraSans-*", "NanumBarunGothic-*", "Source*")
	case top == "package" && (strings.HasSuffix(rest, ".crate") || p.holds(top, leading(rest, 1)+".crate")), strings.HasPrefix(top, "flycheck"):
		return plausible
	}
	// Cargo locks each profile's folder, which lies one level down, or two below a target's name.
	for depth := 1; depth <= 2; depth++ {
		if profile := leading(f.Path, depth); profile != f.Path && p.holds(profile, ".cargo-lock") {
			return inCargoProfile(p, f, profile)
		}
	}
	return Foreign
}

func inCargoProfile(p *Proof, f File, profile string) Origin {
	top, _, nested := strings.Cut(f.Path[len(profile)+1:], "/")
	switch name := path.Base(f.Path); {
	case nested && (top == "build" || top == "incremental" || top == ".fingerprint"), strings.Contains(f.Path, ".dSYM/"):
		return Made
	case nested && top != "deps" && top != "examples":
		return Foreign
	case matches(compiled, name) || strings.HasPrefix(name, ".cargo-"):
		return Made
	case strings.Contains(name, "."):
		return Foreign
	case top == "deps" || !p.holds(profile, ".fingerprint"):
		return plausible
	case has(p.Dir, f.Path+".d"): // Cargo lists the sources of each program beside it
		return Made
	}
	return Foreign
}

// isOutOfSource reports whether CMake made dir from the sources above it, and dir has none of its own.
func isOutOfSource(dir string) bool {
	_, rest, _ := strings.Cut(read(dir, "CMakeCache.txt"), "CMAKE_HOME_DIRECTORY:INTERNAL=")
	source, _, _ := strings.Cut(rest, "\n")
	return has(dir, "CMakeFiles") && !has(dir, "CMakeLists.txt") && resolve(strings.TrimSpace(source)) == resolve(filepath.Dir(dir))
}

func builtByCMake(p *Proof, f File) Origin {
	name := path.Base(f.Path)
	switch {
	case strings.Contains("/"+f.Path, "/CMakeFiles/") || under([]string{".cmake", "Testing"}, f.Path):
		return Made
	case matches(compiled, name) || strings.Contains(name, ".so.") || strings.Contains(indexed(p, cmakeTargets), "/"+name+".dir"):
		return Made
	}
	return f.named("CMakeCache.txt", "Makefile", "cmake_install.cmake", "CTestTestfile.cmake", "CPack*", "*.ninja", ".ninja_*", "compile_commands.json", "install_manifest.txt")
}

func cmakeTargets(p *Proof) string { return read(p.Dir, "CMakeFiles/TargetDirectories.txt") }

func cmakeRecipe(p *Proof) Recipe {
	return Recipe{Command: fmt.Sprintf("cmake -B %[1]s && cmake --build %[1]s", quote(filepath.Base(p.Dir))), Project: p.project()}
}

// buildLists matches, from a .NET project's bin, the lists of what MSBuild has written.
const buildLists = "*/*/*.FileListAbsolute.txt"

func objBeside(bin string) string  { return filepath.Join(filepath.Dir(bin), "obj") }
func hasBuildList(bin string) bool { return has(objBeside(bin), buildLists) }

func listedByMSBuild(p *Proof, f File) Origin {
	lists := indexed(p, func(p *Proof) string {
		var all strings.Builder
		for _, list := range glob(objBeside(p.Dir), buildLists) {
			all.WriteString(read(objBeside(p.Dir), list) + "\n")
		}
		return strings.NewReplacer(`\`, "/", "\r", "").Replace(all.String())
	})
	if strings.Contains(lists, "/bin/"+f.Path+"\n") {
		return Made
	}
	return Foreign
}

func hasMixManifest(dir string) bool { return has(dir, "*/lib/*/.mix") }
func hasHexPackage(dir string) bool  { return has(dir, "*/.hex") }

// fetchedByHex relies on Hex writing .hex into a package once it is unpacked.
func fetchedByHex(p *Proof, f File) Origin {
	pkg := leading(f.Path, 1)
	switch {
	case !p.holds(pkg, ".hex"):
		return Foreign
	case under([]string{"*/ebin", "*/_build", "*/.rebar3"}, f.Path): // Erlang's packages are compiled in place
		return plausible
	}
	return f.madeBy(p.written(pkg, ".hex").Add(unpackTime))
}

// installedByComposer relies on Composer listing the packages once they are all unpacked.
func installedByComposer(p *Proof, f File) Origin {
	dir, _ := path.Split(f.Path)
	switch {
	case dir == "" || dir == "composer/":
		return f.named("autoload*", "installed.*", "ClassLoader.php", "InstalledVersions.php", "platform_check.php", "include_paths.php", "LICENSE")
	case dir == "bin/":
		return f.madeBy(p.finished.Add(unpackTime))
	case !indexed(p, composerPackages)[strings.ToLower(leading(f.Path, 2))]:
		return Foreign
	}
	return f.madeBy(p.finished)
}

func composerPackages(p *Proof) map[string]bool {
	names := map[string]bool{}
	for _, name := range gjson.Get(read(p.Dir, p.marker), "packages.#.name").Array() {
		names[strings.ToLower(name.Str)] = true
	}
	return names
}
