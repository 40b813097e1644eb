package regenerable

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// days holds files, each with the day on which it was written.
type days map[string]int

func (files days) make(t *testing.T) string {
	root := t.TempDir()
	for name, day := range files {
		path := filepath.Join(root, name)
		written := time.Date(2025, 1, 1+day, 0, 0, 0, 0, time.UTC)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644), os.Chtimes(path, written, written)); err != nil {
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
		{"source among bytecode", "__pycache__", days{"__pycache__/x.pyc": 0, "__pycache__/x.py": 0}, []string{"x.py"}},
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
