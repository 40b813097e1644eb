package shell

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ReadDir lists the folder that word names: what is in it now, and what the line may have put there.
func (c *Command) ReadDir(word string) ([]fs.DirEntry, error) {
	path := c.Resolve(word)
	if _, fresh := c.From(path, Fresh); !c.Local() || !Known(path) && !fresh {
		return nil, fs.ErrInvalid
	}
	return c.a.listFolder(path)
}

func (a *analysis) listFolder(dir string) ([]fs.DirEntry, error) {
	entries, err := a.consult().ReadDir(dir)
	o := &a.overlay
	source, m := o.source(dir), o.paths[dir]
	if source == dir && len(o.names[dir]) == 0 && !m.dir {
		if errors.Is(err, fs.ErrNotExist) && o.names[filepath.Dir(dir)][filepath.Base(dir)] {
			err = syscall.ENOTDIR
		}
		return entries, err
	}
	byName := map[string]fs.DirEntry{}
	for name := range o.names[dir] {
		byName[name] = madeEntry{name, o.typeOf(filepath.Join(dir, name))}
	}
	if source != dir {
		moved, sourceErr := a.View.ReadDir(source)
		if entries = append(moved, entries...); err != nil {
			err = sourceErr
		}
	}
	if m.dir || len(byName) > 0 {
		err = nil
	}
	for _, entry := range entries {
		if made := byName[entry.Name()]; made == nil || made.Type().IsRegular() && entry.IsDir() {
			byName[entry.Name()] = entry
		} else if made.Type().IsRegular() {
			byName[entry.Name()] = madeEntry{entry.Name(), entry.Type()}
		}
	}
	a.spend(len(byName) >> 5)
	return slices.SortedFunc(maps.Values(byName), func(x, y fs.DirEntry) int { return strings.Compare(x.Name(), y.Name()) }), err
}

// LinksBelow returns the symlinks that are nearest the top of a folder. It stays out of tools' own folders.
func (c *Command) LinksBelow(dir string) (links []string) {
	const enough = 5000 // names to read
	for folders, read := []string{dir}, 0; len(folders) > 0 && read < enough && c.a.spend(1); folders = folders[1:] {
		entries, _ := c.ReadDir(folders[0]) // a program could not list it either
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "pyvenv.cfg" }) {
			continue
		}
		read += len(entries)
		for _, entry := range entries {
			switch path := strings.TrimSuffix(folders[0], "/") + "/" + entry.Name(); {
			case entry.Type() == fs.ModeSymlink:
				links = append(links, path)
			case entry.IsDir() && entry.Name() != ".git" && entry.Name() != "node_modules":
				folders = append(folders, path)
			}
		}
	}
	return links
}

// A madeEntry is a name that the line writes, so that only its type can be told.
type madeEntry struct {
	name string
	mode fs.FileMode
}

func (e madeEntry) Name() string               { return e.name }
func (e madeEntry) IsDir() bool                { return e.mode.IsDir() }
func (e madeEntry) Type() fs.FileMode          { return e.mode }
func (e madeEntry) Info() (fs.FileInfo, error) { return nil, fs.ErrNotExist }
