package regenerable

import (
	"encoding/csv"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// hasCompiledSource reports whether one of the first files in a __pycache__ was compiled from a source beside it.
func hasCompiledSource(dir string) bool {
	folder, err := os.Open(dir + string(filepath.Separator) + ".") // only a folder opens this way: a pipe would block
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(32) // no names prove nothing
	return slices.ContainsFunc(names, func(name string) bool {
		module, _, _ := strings.Cut(name, ".")
		return strings.HasSuffix(name, ".pyc") && has(filepath.Dir(dir), module+".py")
	})
}

// venvSeeds are what a new environment starts with, and no package lists.
var venvSeeds = []string{
	"pyvenv.cfg", ".gitignore", "CACHEDIR.TAG", "bin/[Aa]ctivate*", "bin/deactivate*", "bin/py*",
	"Scripts/[Aa]ctivate*", "Scripts/deactivate*", "Scripts/py*", "lib*/*/site-packages/_virtualenv.*", "Lib/site-packages/_virtualenv.*",
}

// installedByPip goes by the list of files that each package's installer writes last.
func installedByPip(p *Proof, f File) Origin {
	if f.Path == ".lock" || strings.Contains(f.Path, "/__pycache__/") && strings.Contains(path.Base(f.Path), ".pyc") {
		return Made
	}
	records := indexed(p, readRecords)
	if installed, ok := records.listed[maphash.String(records.seed, f.Path)]; ok {
		return f.madeBy(time.Unix(0, installed))
	}
	switch top := leading(f.Path, 1); {
	case !records.unlisted.IsZero() && strings.Contains(f.Path, "/site-packages/"):
		return f.madeBy(records.unlisted)
	case under(venvSeeds, f.Path):
		return f.madeBy(p.finished.Add(unpackTime))
	case !records.unlisted.IsZero() && slices.Contains([]string{"bin", "Scripts", "include", "Include", "share"}, top):
		return f.madeBy(records.unlisted)
	}
	return Foreign
}

// pipRecords says when the files of an environment were installed.
type pipRecords struct {
	seed   maphash.Seed
	listed map[uint64]int64 // by the hash of a path, which is far smaller than the path
	// unlisted is when the last package that lists no files was installed.
	unlisted time.Time
}

func readRecords(p *Proof) pipRecords {
	records := pipRecords{seed: maphash.MakeSeed(), listed: map[uint64]int64{}}
	for _, info := range distributions(p) {
		_, installed := first(filepath.Join(p.Dir, info), "RECORD", "METADATA", "PKG-INFO")
		list := read(p.Dir, info+"/RECORD")
		if list == "" && installed.After(records.unlisted) {
			records.unlisted = installed
		}
		site := path.Dir(info) + "/"
		rows := csv.NewReader(strings.NewReader(list))
		rows.FieldsPerRecord, rows.ReuseRecord = -1, true
		for row, err := rows.Read(); err == nil; row, err = rows.Read() { // what follows a mistake is not vouched for
			name := row[0]
			file := site + name
			if strings.HasPrefix(name, ".") { // a script, in ../../../bin
				file = path.Clean(file)
			}
			key := maphash.String(records.seed, file)
			records.listed[key] = max(records.listed[key], installed.UnixNano())
		}
	}
	return records
}

// distributions returns the folder of metadata of each installed package.
func distributions(p *Proof) []string {
	return slices.Concat(glob(p.Dir, "lib*/*/site-packages/*-info"), glob(p.Dir, "[Ll]ib/site-packages/*-info"))
}

var pythonInstallers = []struct{ lock, command string }{
	{"uv.lock", "uv sync --frozen"},
	{"poetry.lock", "python3 -m venv .venv && poetry install"},
	{"Pipfile.lock", "python3 -m venv .venv && pipenv sync"},
}

func pythonRecipe(p *Proof) Recipe {
	name := filepath.Base(p.Dir)
	for _, installer := range pythonInstallers {
		if name == ".venv" && has(p.project(), installer.lock) { // they know an environment by this name
			return Recipe{installer.command, p.project(), installedByHand(p, installer.lock)}
		}
	}
	pip := quote(name + "/bin/pip")
	if has(p.Dir, "Scripts") {
		pip = quote(name + "/Scripts/pip")
	}
	install := fmt.Sprintf("python3 -m venv %s && %s install", quote(name), pip)
	if has(p.project(), "requirements.txt") {
		return Recipe{install + " -r requirements.txt", p.project(), installedByHand(p, "requirements.txt")}
	}
	return Recipe{install + " -e .", p.project(), "there is no lockfile or requirements.txt"}
}

// installedByHand names a package that someone asked for and that the project's list leaves out, or is "".
// uv marks every package as asked for, so one that a listed package needs doesn't count.
func installedByHand(p *Proof, list string) string {
	infos := map[string]string{}
	wanted := append(packageNames(read(p.project(), list)), "pip", "setuptools", "wheel")
	for _, info := range distributions(p) {
		name, _, _ := strings.Cut(path.Base(info), "-")
		name = strings.Join(packageNames(name), "")
		// The project itself is in no list.
		if infos[name] = info; gjson.Get(read(p.Dir, info+"/direct_url.json"), "dir_info.editable").Bool() {
			wanted = append(wanted, name)
		}
	}
	listed := slices.Clone(wanted)
	for i := 0; i < len(wanted); i++ {
		if info, ok := infos[wanted[i]]; ok {
			delete(infos, wanted[i])
			wanted = append(wanted, requirements(read(p.Dir, info+"/METADATA"), listed)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		if has(p.Dir, infos[name]+"/REQUESTED") {
			return name + " is installed, but is not in " + list
		}
	}
	return ""
}

// requirements returns the packages that one needs. Those of an extra count only if its name is listed.
func requirements(metadata string, listed []string) (names []string) {
	for line := range strings.Lines(metadata) {
		requirement, ok := strings.CutPrefix(line, "Requires-Dist:")
		if !ok {
			continue
		}
		_, extra, optional := strings.Cut(requirement, "extra ==")
		if words, extras := packageNames(requirement), packageNames(extra); len(words) > 0 && (!optional || len(extras) > 0 && slices.Contains(listed, extras[0])) {
			names = append(names, words[0])
		}
	}
	return names
}

// packageNames returns the words of a text, spelled as in the name of a package's folder.
func packageNames(text string) []string {
	text = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text), "-", "_"), ".", "_")
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// quote makes a name one word for a shell.
func quote(name string) string {
	word, _ := syntax.Quote(name, syntax.LangBash) // only a NUL can't be quoted, and no name has one
	return word
}
