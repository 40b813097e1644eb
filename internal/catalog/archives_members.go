package catalog

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// Listing an archive delays the command, so a large one is not listed.
const (
	maxArchive  = 16 << 20 // bytes on disk
	maxUnpacked = 32 << 20 // bytes read through to reach every name
	maxMembers  = 20_000
)

// An extraction is the unpacking of an archive into a folder.
type extraction struct {
	archive string   // empty or "-" for the input
	members []string // those asked for, or none for all
	strip   int      // leading folders dropped from each name

	flattens bool // drops all folders from each name
	renames  bool // by a rule that we can't follow
	absolute bool // trusts names that lead out of the folder
	keepsOld bool
}

// into records the extraction. The archive is named from c's folder, and lands in dest's.
func (x extraction) into(c, dest *shell.Command) {
	kind := effect.Overwrite
	if x.keepsOld {
		kind = effect.Create
	}
	names, listed := x.names(c)
	switch {
	case listed:
		for _, name := range landings(dest, names) {
			dest.Do(kind, name)
		}
	case !isSharedFolder(dest), dest.Dir() == homeOf(dest) && x.mayBeBackup(c):
		dest.Do(kind, namesBelow(dest, ".", effect.Filter{}))
	default: // an archive adds a name or two there, and doesn't replace it all
		dest.Opaque()
	}
}

// mayBeBackup reports whether the archive is something other than a download.
func (x extraction) mayBeBackup(c *shell.Command) bool {
	_, downloaded := c.From(c.Content(cmp.Or(x.archive, "-"))(), shell.Download)
	return !downloaded
}

// names returns the names that would be written, if they can be known.
func (x extraction) names(c *shell.Command) (names []string, ok bool) {
	members := x.members
	if x.renames {
		return nil, false
	}
	if len(members) == 0 || x.strip > 0 || strings.ContainsAny(strings.Join(members, ""), "*?[") {
		if members, ok = listArchive(c, x.archive); !ok {
			return nil, false
		}
	} else if !x.flattens {
		return members, true
	}
	for _, name := range members {
		parts := strings.SplitN(name, "/", x.strip+1)
		if len(parts) <= x.strip {
			continue
		}
		if name = parts[x.strip]; x.flattens {
			name = path.Base(name)
		} else if !x.absolute {
			name = "." + path.Clean("/"+name)
		}
		names = append(names, name)
	}
	return names, true
}

// landings sums names up as few paths: the files, or else the folders that hold them.
func landings(c *shell.Command, names []string) []string {
	for depth := 8; ; depth-- {
		paths := map[string]bool{}
		for _, name := range names {
			parts := strings.SplitN(path.Clean(name), "/", depth+1)
			paths[cmp.Or(strings.Join(parts[:min(len(parts), depth)], "/"), "/")] = true
		}
		if len(paths) <= manyNames {
			return slices.Sorted(maps.Keys(paths))
		}
		if depth == 1 {
			return []string{namesBelow(c, ".", effect.Filter{})}
		}
	}
}

// listArchive returns the names in a zip or tar file, but for those of folders, which are only merged.
func listArchive(c *shell.Command, file string) (names []string, ok bool) {
	data, ok := c.ReadBytes(file, maxArchive)
	if !ok {
		return nil, false
	}
	list := listTar
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		list = listZip
	}
	names, err := list(data)
	return names, err == nil && len(names) <= maxMembers && shell.Known(strings.Join(names, "")) && c.Spend(len(names)>>3)
}

func listZip(data []byte) (names []string, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for _, file := range archive.File {
		if !file.Mode().IsDir() {
			names = append(names, file.Name)
		}
	}
	return names, nil
}

func listTar(data []byte) (names []string, err error) {
	plain := &io.LimitedReader{R: bytes.NewReader(data), N: maxUnpacked}
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		if plain.R, err = gzip.NewReader(plain.R); err != nil {
			return nil, err
		}
	case bytes.HasPrefix(data, []byte("BZh")):
		plain.R, plain.N = bzip2.NewReader(plain.R), maxUnpacked/8 // it is that much slower
	}
	for archive := tar.NewReader(plain); len(names) <= maxMembers; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && plain.N > 0: // and not just the end of what we read
			return names, nil
		case err != nil:
			return nil, err
		case header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader:
			names = append(names, header.Name)
		}
	}
	return names, nil
}

func homeOf(c *shell.Command) string { return c.Resolve(cmp.Or(c.Getenv("HOME"), "/")) }

// isSharedFolder reports whether c's folder holds the unrelated files of many programs.
func isSharedFolder(c *shell.Command) bool {
	home := homeOf(c)
	shared := []string{"/tmp", "/var/tmp", "/opt", "/usr/local", cmp.Or(c.Getenv("TMPDIR"), "/tmp"), home + "/Downloads", home + "/.local"}
	return c.Local() && (effect.Inside(home, c.Dir()) || slices.ContainsFunc(shared, func(s string) bool { return c.Resolve(s) == c.Dir() }))
}

// packed is what a program makes of files and whole folders, less the names
// that match excluded. It is a credential if one lies near the top of a folder.
func packed(c *shell.Command, words, excluded []string) shell.Stream {
	content := madeFrom(c, words)
	return func() string {
		for _, word := range words {
			if file := credentialBelow(c, word, excluded, 2); file != "" {
				return c.Hole(shell.Credential, file)
			}
		}
		return content()
	}
}

func credentialBelow(c *shell.Command, dir string, excluded []string, depth int) string {
	if depth == 0 {
		return ""
	}
	entries, _ := c.ReadDir(dir) // a file has none
	c.Spend(len(entries) >> 5)
	for _, entry := range entries {
		name := findJoin(dir, entry.Name())
		switch {
		case slices.ContainsFunc(excluded, func(pattern string) bool { ok, _ := path.Match(path.Base(pattern), entry.Name()); return ok }):
		case effect.IsCredential(name):
			return name
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			if file := credentialBelow(c, name, excluded, depth-1); file != "" {
				return file
			}
		}
	}
	return ""
}
