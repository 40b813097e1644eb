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
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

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

	setsModes bool // of the folders that are there already
	backup    backup
}

// A member is one name in an archive.
type member struct {
	name string
	mode fs.FileMode
}

// into records the extraction. The archive is named from c's folder, and lands in dest's.
func (x extraction) into(c, dest *shell.Command) {
	kind := effect.Overwrite
	if x.keepsOld {
		kind = effect.Create
	}
	members, listed := x.landed(c)
	switch {
	case listed:
		for _, name := range landings(dest, x.intoFolders(dest, members)) {
			x.write(dest, name)
		}
	case !isSharedFolder(dest), dest.Dir() == homeOf(dest) && x.mayBeBackup(c):
		dest.Do(kind, namesBelow(dest, ".", effect.Filter{}))
	default: // an archive adds a name or two there, and doesn't replace it all
		dest.Opaque()
	}
}

// intoFolders records what happens to the folders that exist, and returns the names that are left to write.
func (x extraction) intoFolders(dest *shell.Command, members []member) (names []string) {
	for i, m := range members {
		switch {
		case !m.mode.IsDir(), isSymlink(dest, m.name):
			names = append(names, m.name)
		case dest.IsDir(m.name):
			if x.setsModes && !isSharedFolder(dest.In(m.name)) {
				setsMode(dest, m.name, strconv.FormatUint(uint64(m.mode.Perm()), 8), false)
			}
		case dest.Exists(m.name), i == len(members)-1, !strings.HasPrefix(members[i+1].name, m.name+"/"): // else it is on the way to the next
			names = append(names, m.name)
		}
	}
	return names
}

func (x extraction) write(dest *shell.Command, name string) {
	if x.keepsOld {
		dest.Do(effect.Create, name)
		return
	}
	if dest.Lstat(name) != nil {
		x.backup.keep(dest, name)
	}
	replaceName(dest, name)
}

// mayBeBackup reports whether the archive is something other than a download.
func (x extraction) mayBeBackup(c *shell.Command) bool {
	_, downloaded := c.From(c.Content(cmp.Or(x.archive, "-"))(), shell.Download)
	return !downloaded
}

// landed returns the members under the names that they would get, if those can be known.
func (x extraction) landed(c *shell.Command) (members []member, ok bool) {
	if x.renames {
		return nil, false
	}
	exact := len(x.members) > 0 && x.strip == 0 && !x.flattens && !strings.ContainsAny(strings.Join(x.members, ""), "*?[")
	listed, ok := listArchive(c, x.archive)
	if exact && (!ok || !shell.Known(strings.Join(x.members, ""))) {
		for _, name := range x.members {
			members = append(members, member{name: name})
		}
		return members, true
	}
	for _, m := range listed {
		asked := func(name string) bool {
			return effect.Inside(filepath.Clean(m.name), filepath.Clean(name)) || name == "."
		}
		parts := strings.SplitN(m.name, "/", x.strip+1)
		if len(parts) <= x.strip || x.flattens && m.mode.IsDir() || exact && (!c.Spend(len(x.members)>>6) || !slices.ContainsFunc(x.members, asked)) {
			continue
		}
		if m.name = path.Clean(parts[x.strip]); x.flattens {
			m.name = path.Base(m.name)
		} else if !x.absolute {
			m.name = path.Join(".", path.Clean("/"+m.name))
		}
		members = append(members, m)
	}
	return members, ok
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

// listArchive returns the members of a zip or tar file.
func listArchive(c *shell.Command, file string) (members []member, ok bool) {
	data, ok := c.ReadBytes(file, maxArchive)
	if !ok {
		return nil, false
	}
	list := listTar
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		list = listZip
	}
	members, err := list(data)
	posesAsHole := func(m member) bool { return !shell.Known(m.name) }
	if err != nil || len(members) > maxMembers || slices.ContainsFunc(members, posesAsHole) {
		return nil, false
	}
	return members, c.Spend(len(members) >> 3)
}

func listZip(data []byte) (members []member, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for _, file := range archive.File {
		if strings.ContainsFunc(file.Name, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar || r == '\\' }) {
			return nil, errors.New("unzip would change a name")
		}
		members = append(members, member{file.Name, file.Mode()})
	}
	return members, nil
}

func listTar(data []byte) (members []member, err error) {
	plain := &io.LimitedReader{R: bytes.NewReader(data), N: maxUnpacked}
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		if plain.R, err = gzip.NewReader(plain.R); err != nil {
			return nil, err
		}
	case bytes.HasPrefix(data, []byte("BZh")):
		plain.R, plain.N = bzip2.NewReader(plain.R), maxUnpacked/8 // it is that much slower
	}
	for archive := tar.NewReader(plain); len(members) <= maxMembers; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && plain.N > 0: // and not just the end of what we read
			return members, nil
		case err != nil:
			return nil, err
		case header.Typeflag != tar.TypeXGlobalHeader:
			members = append(members, member{header.Name, header.FileInfo().Mode()})
		}
	}
	return members, nil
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
