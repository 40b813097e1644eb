package regenerable

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// days holds files, each with the day on which it was written. In "name=text",
// the text is the file's content, with ROOT for the folder that holds them all.
type days map[string]int

func (files days) make(t testing.TB) string {
	root := resolve(t.TempDir())
	for file, day := range files {
		name, text, _ := strings.Cut(file, "=")
		content := []byte(strings.ReplaceAll(text, "ROOT", root))
		path := filepath.Join(root, name)
		written := time.Date(2025, 1, 1+day, 0, 0, 0, 0, time.UTC)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644), os.Chtimes(path, written, written)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestANameAloneProvesNothing(t *testing.T) {
	for folder, files := range map[string]days{
		"node_modules": {"node_modules/.package-lock.json": 0},
		"target":       {"Cargo.toml": 0, "target/q3.txt": 0},
		"env":          {"requirements.txt": 0, "env/production": 0},
		"build":        {"CMakeLists.txt": 0, "build/CMakeFiles/x": 0, "build/CMakeCache.txt=CMAKE_HOME_DIRECTORY:INTERNAL=/elsewhere": 0},
		"bin":          {"app.csproj": 0, "bin/Release/deploy.sh": 0},
		"obj":          {"app.csproj": 0, "obj/teapot.obj": 0},
		"deps":         {"mix.exs": 0, "deps/ours/mix.exs": 0},
		"_build":       {"mix.exs": 0, "_build/dev/lib/notes": 0},
		"vendor":       {"composer.json": 0, "vendor/autoload.php": 0},
		"__pycache__":  {"__pycache__/lost.cpython-311.pyc": 0},
		"dist":         {"package.json": 0, "dist/bundle.js": 0},
	} {
		if proof := Prove(filepath.Join(files.make(t), folder)); proof != nil {
			t.Errorf("%v passed for %s", files, proof.Kind.Name)
		}
	}
}

func TestForeign(t *testing.T) {
	for _, c := range []struct {
		name, folder string
		files        days
		foreign      []string
	}{
		{"edits since the install", "node_modules", days{
			"package.json": 0, "node_modules/.package-lock.json": 1, "node_modules/.cache/x": 2, "node_modules/notes": 0,
			"node_modules/a/package.json": 1, "node_modules/a/index.js": 1, "node_modules/a/fixed.js": 2,
		}, []string{"a/fixed.js", "notes"}},
		{"edits before a later install", "node_modules", days{
			"package.json": 0, "node_modules/.package-lock.json": 9,
			"node_modules/@s/a/package.json": 1, "node_modules/@s/a/index.js": 1, "node_modules/@s/a/fixed.js": 2,
			"node_modules/@s/a/node_modules/b/package.json": 9, "node_modules/@s/a/node_modules/b/index.js": 9,
		}, []string{"@s/a/fixed.js"}},
		{"a repository", "node_modules", days{"package.json": 0, "node_modules/.yarn-integrity": 1, "node_modules/fork/.git/HEAD": 0}, []string{"fork"}},
		{"keys and strays", "target", days{
			"Cargo.toml": 0, "target/CACHEDIR.TAG": 0, "target/debug/.cargo-lock": 0, "target/debug/tool": 0,
			"target/debug/id-keypair.json": 0, "target/results/run.csv": 0,
		}, []string{"debug/id-keypair.json", "results/run.csv"}},
		{"a patched package", ".venv", days{
			"pyproject.toml": 0, ".venv/pyvenv.cfg": 0, ".venv/bin/pip": 1, ".venv/job.py": 0,
			".venv/lib/site-packages/a-1.dist-info/RECORD": 1, ".venv/lib/site-packages/a/x.py": 1, ".venv/lib/site-packages/a/y.py": 2,
		}, []string{"job.py", "lib/site-packages/a/y.py"}},
		{"source among bytecode", "__pycache__", days{"x.py": 0, "__pycache__/x.pyc": 0, "__pycache__/x.py": 0}, []string{"x.py"}},
		{"an old file moved in, and a slow install script", "node_modules", days{
			"package.json": 0, `node_modules/.package-lock.json={"packages":{"node_modules/b":{"hasInstallScript":true}}}`: 9,
			"node_modules/a/package.json": 5, "node_modules/a/thesis.tex": 1, "node_modules/b/package.json": 5, "node_modules/b/addon.node": 6,
		}, []string{"a/thesis.tex"}},
		{"hidden among packages", "node_modules", days{
			"package.json": 0, "node_modules/.package-lock.json": 1, "node_modules/.env": 0, "node_modules/.mine/a": 0,
			"node_modules/.bin/mine": 2, "node_modules/.cache/deploy.key": 0, "node_modules/a/test/key.pem": 1, "node_modules/a/x.tfstate": 1,
		}, []string{".bin/mine", ".cache/deploy.key", ".env", ".mine/a", "a/x.tfstate"}},
		{"strays beside programs", "target", days{
			"Cargo.toml": 0, "target/CACHEDIR.TAG": 0, "target/doc/design.html": 0, "target/x86/debug/.cargo-lock": 0, "target/x86/debug/.fingerprint/x/y": 0,
			"target/x86/debug/tool": 0, "target/x86/debug/tool.d": 0, "target/x86/debug/TODO": 0, "target/x86/debug/app.db": 0,
			"target/x86/debug/saves/1": 0, "target/x86/debug/build/tls-1/out/key.pem": 0,
		}, []string{"doc/design.html", "x86/debug/TODO", "x86/debug/app.db", "x86/debug/saves/1"}},
		{"what no package lists, and edits before a later install", ".venv", days{
			"pyproject.toml": 0, ".venv/pyvenv.cfg": 1, ".venv/bin/activate": 2, ".venv/bin/activate.fish": 1, ".venv/bin/a": 2, ".venv/bin/mine": 2,
			".venv/lib/py/site-packages/a-1.dist-info/RECORD=a/x.py,,\na/y.py,,\na-1.dist-info/RECORD,,\n../../../bin/a,,": 2,
			".venv/lib/py/site-packages/b-1.dist-info/RECORD=b-1.dist-info/RECORD,,":                                       9,
			".venv/lib/py/site-packages/a/x.py": 2, ".venv/lib/py/site-packages/a/y.py": 3, ".venv/lib/py/site-packages/mine.py": 0,
		}, []string{"bin/activate", "bin/mine", "lib/py/site-packages/a/y.py", "lib/py/site-packages/mine.py"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := filepath.Join(c.files.make(t), c.folder)
			proof := Enclosing(filepath.Join(dir, "some", "file"))
			if proof == nil {
				t.Fatal("it was not proved")
			}
			got, err := proof.Foreign(dir)
			for i, path := range got {
				got[i] = filepath.ToSlash(path[len(dir)+1:])
			}
			if err != nil || !slices.Equal(got, c.foreign) {
				t.Errorf("foreign: %q, %v; want %q", got, err, c.foreign)
			}
		})
	}
}
