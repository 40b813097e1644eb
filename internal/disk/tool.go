package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/regenerable"
)

// A tool is a cleanup command whose program has been found.
type tool struct {
	*regenerable.Cleaner
	program string
	// path is the user's PATH, less the folders that a project fills.
	path []string
}

func findTool(cleaner *regenerable.Cleaner, project string) (tool, bool) {
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		return err != nil || !filepath.IsAbs(dir) || effect.Inside(resolved, project) || regenerable.Enclosing(resolved) != nil
	})
	for _, dir := range path {
		if program, err := exec.LookPath(filepath.Join(dir, cleaner.Argv[0])); err == nil {
			return tool{cleaner, program, path}, true
		}
	}
	return tool{}, false
}

// empty runs the tool on what the anchored folder holds. It gets none of the user's settings, any of which could point it elsewhere.
func (t tool) empty(ctx context.Context, a *anchor, lastWritten time.Time) error {
	// A tool may replace the folder that it is given, and ours must stay the one that the ledger names.
	name := cmp.Or(t.Name, "emptied")
	if err := a.fitForTool(lastWritten); err != nil { // what is spared then keeps its place
		return err
	}
	if err := cmp.Or(a.nest(name), a.fitForTool(lastWritten)); err != nil { // a link may lead elsewhere now
		return err
	}
	dir := filepath.Join(a.path(), name)
	home, err := os.MkdirTemp("", "backstay-clean-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	for name, content := range t.Files {
		err = errors.Join(err, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	if err != nil {
		return err
	}
	// Rustup's cargo is only a pointer to the toolchains in the user's home.
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))
	env := []string{"PATH=" + strings.Join(t.path, string(os.PathListSeparator)), "HOME=" + home, "TMPDIR=" + home, "RUSTUP_HOME=" + rustup}
	return runQuietly(ctx, append([]string{t.program}, filled(t.Argv[1:], dir, home)...), append(env, filled(t.Env, dir, home)...))
}

func filled(words []string, dir, home string) (all []string) {
	places := strings.NewReplacer("$DIR/..", filepath.Dir(dir), "$DIR", dir, "$HOME", home)
	for _, word := range words {
		all = append(all, places.Replace(word))
	}
	return all
}

// runQuietly starts at the root, as tools look for a project's settings in their working directory and above it.
func runQuietly(ctx context.Context, argv, env []string) error {
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = string(os.PathSeparator), env, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		said := strings.TrimSpace(string(out))
		return fmt.Errorf("%s failed: %w: %.200s", filepath.Base(argv[0]), err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return nil
}

// fitForTool checks beforehand for what the eraser would spare, since a tool spares nothing.
func (a *anchor) fitForTool(lastWritten time.Time) error {
	// A tool is given a path, in which npm and Cargo expand what is in braces.
	if !a.is(os.Lstat(a.path())) || strings.Contains(a.path(), "{") {
		return errors.New("its path might lead elsewhere")
	}
	return a.walk(func(dir *os.Root, name string, info fs.FileInfo) error {
		switch {
		case info.IsDir() && physical(info).device != physical(a.info).device:
			return errMounted
		case !info.IsDir() && info.ModTime().After(lastWritten):
			return errWritten
		case info.Mode()&fs.ModeSymlink != 0:
			_, leaves := dir.Stat(name)
			if target, err := os.Stat(filepath.Join(a.path(), name)); leaves != nil && err == nil && target.IsDir() {
				return errors.New("it is a link to a folder outside")
			}
		}
		return nil
	})
}

// size returns what erasing the anchored folder would still free.
func (a *anchor) size() (bytes int64) {
	_ = a.walk(func(_ *os.Root, _ string, info fs.FileInfo) error { // the eraser reports what can't be read
		if f := physical(info); f.names <= 1 || info.IsDir() {
			bytes += f.allocated
		}
		return nil
	})
	return bytes
}

func (a *anchor) walk(visit func(dir *os.Root, name string, info fs.FileInfo) error) error {
	dir, err := a.parent.OpenRoot(a.name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return fs.WalkDir(dir.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			err = visit(dir, name, info)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// nest moves all that the anchored folder holds into a new folder inside it.
func (a *anchor) nest(below string) error {
	dir, err := a.parent.OpenRoot(a.name)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := namesIn(dir)
	err = errors.Join(err, dir.Mkdir(below, 0o700))
	for _, name := range names {
		if err == nil {
			err = dir.Rename(name, filepath.Join(below, name))
		}
	}
	return err
}
