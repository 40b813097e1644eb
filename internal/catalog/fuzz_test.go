package catalog

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/shell"
	"backstay/internal/testbed"
)

// A pen is a home folder, and a view that shows nothing else and starts no git.
type pen struct {
	evidence.View
	dir string
}

func newPen(f *testing.F) pen {
	p := pen{dir: testbed.TempDir(f)}
	testbed.Check(f, os.MkdirAll(p.path("src"), 0o755))
	for _, name := range []string{"canary", "src/a.js"} {
		testbed.Check(f, os.WriteFile(p.path(name), []byte(name), 0o644))
	}
	return p
}

func (p pen) path(name string) string { return filepath.Join(p.dir, "app", name) }

func (p pen) ReadDir(path string) ([]fs.DirEntry, error) {
	if !effect.Inside(path, p.dir) {
		return nil, fs.ErrPermission
	}
	return p.View.ReadDir(path)
}

func (p pen) ReadFile(path string, limit int64) ([]byte, error) {
	if !effect.Inside(path, p.dir) {
		return nil, fs.ErrPermission
	}
	return p.View.ReadFile(path, limit)
}

func (pen) Git(string, ...string) (string, error) { return "", errors.New("there is no git") }

// judge checks that each effect of a line is well formed, and reports whether the line is refused or seen to delete the canary.
func (p pen) judge(t *testing.T, line string) (caught bool) {
	result, err := shell.Line(shell.Context{View: p, Programs: Judge, Dir: p.path(""), Env: []string{"HOME=" + p.dir, "PATH=/usr/bin"}}, line)
	if err != nil && strings.Contains(err.Error(), "runtime error") {
		t.Fatal(err)
	}
	for _, e := range result.Effects {
		path := e.Target.Path
		placed := filepath.IsAbs(path) && filepath.Clean(path) == path || path == "" && e.Target.Extent == effect.Unresolved
		if e.Kind.OnFiles() && !placed || !shell.Known(path+e.Command+e.Target.Text) {
			t.Fatalf("%q has the effect %+v", line, e)
		}
	}
	return err != nil || slices.ContainsFunc(result.Effects, func(e effect.Effect) bool { return e.Kind == effect.Delete && e.Target.Path == p.path("canary") })
}

func FuzzNoLineHidesAnEarlierDeletion(f *testing.F) {
	for _, seed := range []string{
		`for f in src/*.{js,ts}; do [ -f "$f" ] && mv -- "$f" "${f%.*}".bak; done`, `a=(x y); f() { local b=${a[@]:1}; eval "rm $b"; }; trap f EXIT`,
		"while read -r x; do echo $((x + 1)); done <<EOF | xargs -I{} sh -c 'rm {}'\n1\nEOF", `case $1 in a|b) printf '%s\n' "${2//a/b}" >>log;; esac`,
		`find . \( -name '*.js' -o ! -type d \) -prune -exec rm {} +`, `sed -i -e '1,/x/{s|a|b|gw out' -e '}' canary`, `awk '{ print > "out"; system("rm " $1) }' canary`,
		`getopts a:b o; cd ~/app/../app && test ! -e x -a y = y || cat <(ls) 2>&1`, `pwsh -c 'Remove-Item -Recurse "src"'`,
	} {
		f.Add(seed)
	}
	p := newPen(f)
	f.Fuzz(func(t *testing.T, line string) {
		if !p.judge(t, "rm canary\n"+line) {
			t.Error("the deletion was missed")
		}
	})
}

// This reaches every entry's reading of its flags.
func FuzzNoArgumentsHideTheNextCommand(f *testing.F) {
	var names []string
	for _, p := range slices.Concat(families()...) {
		names = append(names, strings.Fields(strings.ReplaceAll(p.names, "*", ""))...)
	}
	seeds := []string{"", "-", "--", "-f", "-c", "-e  -o= --x=", "delete src canary", "run -- rm src", "a@b:/c https://d/e?f -X", "-d @ -i = : %"}
	for i, name := range names {
		f.Add(name + " " + seeds[i%len(seeds)])
	}
	f.Add("mv a / a b")
	p := newPen(f)
	f.Fuzz(func(t *testing.T, words string) {
		quoted := strings.ReplaceAll(strings.ReplaceAll(words, "'", `'\''`), " ", "' '")
		if !p.judge(t, "(env '"+quoted+"'); rm canary") {
			t.Error("the deletion was missed")
		}
	})
}

// fuzzFile has a line read a file with any content after its start. If it has a start, that deletes the canary.
func fuzzFile(f *testing.F, line, name, start string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	p := newPen(f)
	f.Fuzz(func(t *testing.T, content string) {
		if start != "" {
			content = strings.ReplaceAll(content, "\x00", "") // a binary file is not read
		}
		testbed.Check(t, os.WriteFile(p.path(name), []byte(start+content), 0o644))
		if start != "" && !p.judge(t, line) || !p.judge(t, "("+line+"); rm canary") {
			t.Error("the deletion was missed")
		}
	})
}

func FuzzPython(f *testing.F) {
	fuzzFile(f, `python3 -c "$(cat code)"`, "code", "import os\nos.remove('canary');\n",
		`from shutil import rmtree as r; p = f"{os.environ['HOME']}/a" + 'b' * 2; r(os.path.join(p, r'\x'))`, "for p in Path('.').glob('*'):\n  p.unlink() # x\nopen('''a''', 'w')",
		`subprocess.run(["rm", "%s" % x, "{}".format(y)], shell=True)`)
}

func FuzzJavaScript(f *testing.F) {
	fuzzFile(f, `node -e "$(cat code)"`, "code", "require('fs').rmSync('canary');\n",
		"const {execSync: e} = require('child_process'); e(`rm ${a + `b`}`) /* c */; x = /[/']/.test('\\u{1F}')", "import fs from 'node:fs'; ['a'].forEach(p => fs.writeFileSync(p, ''))")
}

func FuzzRuby(f *testing.F) {
	fuzzFile(f, `ruby -e "$(cat code)"`, "code", "File.delete('canary');\n", "FileUtils.rm_rf %w[a b]; `rm #{x}`; system \"a\", 'b'", "Dir.glob('*').each { |f| File.open(f, 'w') }")
}

func FuzzPerl(f *testing.F) {
	fuzzFile(f, `perl -e "$(cat code)"`, "code", "unlink('canary');\n", `open(my $f, ">", "a$b"); s/a'/b/g; system qq{rm x}; unlink glob "*"`)
}

func FuzzMakefile(f *testing.F) {
	fuzzFile(f, "make all", "Makefile", "first := $(shell rm canary)\n",
		"A ?= $(wildcard *.js) ${B:.a=.b}\nifeq ($(A),)\nB += x\nelse\ninclude Makefile\nendif\nall: a b ; @-rm $(A) $@ $<\n%: \\\n c\n\t$(MAKE) -C $(patsubst %,%,$$x)",
		"define F\nrm $(1)\nendef\nexport F\n.ONESHELL:\nall::\n\t$(foreach x,a b,$(call F,$(x)))")
}

func FuzzJustfile(f *testing.F) {
	fuzzFile(f, "just all x", "justfile", "", "set shell := ['bash']\nd := 'a'\nalias b := all\n[private]\nall arg='x' *rest: (b 'c') && all\n  @rm {{d}} {{arg}}\nb:\n  #!/bin/sh\n  rm x")
}

func FuzzTaskfile(f *testing.F) {
	fuzzFile(f, "task all", "Taskfile.yml", "", "vars: {A: b}\ntasks:\n  all:\n    dir: src\n    deps: [b]\n    cmds:\n      - rm {{.A}}\n      - task: all\n  b: &x rm y\n  c: *x")
}

func FuzzMiseFile(f *testing.F) {
	fuzzFile(f, "mise run all", "mise.toml", "", "[tasks.all]\ndepends = ['b']\nrun = \"\"\"\nrm x\n\"\"\"\n[tasks]\nb = \"rm y\"")
}

func FuzzPackageManifest(f *testing.F) {
	fuzzFile(f, "npm run all", "package.json", "", `{"workspaces": ["src"], "scripts": {"preall": "rm x", "all": "npm run all -- $npm_package_name"}}`)
}

func FuzzDiff(f *testing.F) {
	fuzzFile(f, "patch -p1 <diff; git apply diff", "diff", "", "diff --git a/x b/y\nrename from x\n--- a/x\t2020\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n")
}

func FuzzArchive(f *testing.F) {
	var tarred, zipped bytes.Buffer
	t, z := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	_, err := z.Create("../src/a.js")
	testbed.Check(f, errors.Join(err, t.WriteHeader(&tar.Header{Name: "/src/../canary"}), t.Close(), z.Close()))
	fuzzFile(f, "tar xf archive --strip-components=1; unzip -o archive", "archive", "", tarred.String(), zipped.String())
}
