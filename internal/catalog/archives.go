package catalog

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

const tarValued = "-f --file -C --directory -T --files-from -X --exclude-from -I --use-compress-program -b -g --exclude " +
	"--strip-components --transform --owner --group --mode --mtime --format --to-command"

func tarArchive(c *shell.Command) {
	a := parse(dashTarFlags(c.Args[1:]), tarValued)
	archive, inside := a.value("-f --file"), c
	for _, dir := range a.values("-C --directory") {
		inside = inside.In(dir)
	}
	if a.has("--to-command --checkpoint-action") {
		c.Opaque()
	}
	switch {
	case a.has("-x --extract --get") && !a.has("-O --to-stdout"):
		members := a.operands
		if a.has("--strip-components --transform --wildcards") {
			members = nil
		}
		unpackInto(inside, members, a.has("-k --keep-old-files --skip-old-files"))
	case a.has("-c --create -r --append -u --update -A --concatenate"):
		members := a.operands
		if list := a.value("-T --files-from"); list != "" {
			members = append(members, linesOf(c.Content(list)())...)
		}
		printOrWrite(c, archive, madeFrom(inside, members))
		if a.has("--remove-files") {
			discardPacked(inside, members)
		}
	case a.has("--delete"):
		c.Do(effect.Overwrite, archive)
	default:
		c.Print(madeFrom(c, a.values("-f --file")))
	}
}

// dashTarFlags rewrites tar's old style, "czf out.tgz", in which the values follow all the letters.
func dashTarFlags(argv []string) (dashed []string) {
	if len(argv) == 0 || strings.HasPrefix(argv[0], "-") {
		return argv
	}
	letters, rest := argv[0], argv[1:]
	for _, letter := range letters {
		name := "-" + string(letter)
		if dashed = append(dashed, name); among(name, tarValued) && len(rest) > 0 {
			dashed, rest = append(dashed, rest[0]), rest[1:]
		}
	}
	return append(dashed, rest...)
}

func discardPacked(c *shell.Command, members []string) {
	for _, member := range members {
		c.Do(effect.Delete, member)
	}
}

// unpackInto records an extraction into c's directory, of the given members or of all.
func unpackInto(c *shell.Command, members []string, keepOld bool) {
	kind := effect.Overwrite
	if keepOld {
		kind = effect.Create
	}
	switch {
	case len(members) > 0 && !strings.ContainsAny(strings.Join(members, ""), "*?["):
		for _, member := range members {
			c.Do(kind, "./"+member)
		}
	case isSharedFolder(c, c.Dir()): // an archive adds a name or two there, and doesn't replace it all
		c.Opaque()
	default:
		c.Do(kind, namesBelow(c, ".", effect.Filter{}))
	}
}

// isSharedFolder reports whether dir holds the unrelated files of many programs.
func isSharedFolder(c *shell.Command, dir string) bool {
	home := c.Resolve(cmp.Or(c.Getenv("HOME"), "/"))
	shared := []string{"/tmp", "/var/tmp", "/opt", "/usr/local", cmp.Or(c.Getenv("TMPDIR"), "/tmp"), home + "/Downloads", home + "/.local"}
	return c.Local() && (effect.Inside(home, dir) || slices.ContainsFunc(shared, func(s string) bool { return c.Resolve(s) == dir }))
}

func zipArchive(c *shell.Command) {
	argv := c.Args[1:]
	if at := slices.IndexFunc(argv, func(arg string) bool { return among(arg, "-x --exclude -i --include") }); at > 1 {
		argv = argv[:at]
	}
	a := parse(argv, "-b -n -t -P -Z -O --out")
	archive := cmp.Or(a.value("-O --out"), a.operand(0))
	if archive != "" && archive != "-" && shell.Known(archive) && filepath.Ext(archive) == "" {
		archive += ".zip"
	}
	printOrWrite(c, archive, madeFrom(c, a.from(1)))
	if a.has("-m --move") {
		discardPacked(c, a.from(1))
	}
}

func unzipArchive(c *shell.Command) {
	a := parse(c.Args[1:], "-d -P")
	if len(a.operands) == 0 || a.has("-l -t -v -z -Z -p -c") {
		c.Print(madeFrom(c, a.operands))
		return
	}
	members := a.from(1)
	if a.has("-x -j") {
		members = nil
	}
	unpackInto(c.In(cmp.Or(a.value("-d"), ".")), members, a.has("-n"))
}

func sevenZip(c *shell.Command) {
	a := grammar{words: true}.parse(c.Args[1:])
	switch a.operand(0) {
	case "x", "e":
		dest := "."
		for _, arg := range c.Args[1:] {
			if dir, ok := strings.CutPrefix(arg, "-o"); ok {
				dest = dir
			}
		}
		if !a.has("-so") {
			unpackInto(c.In(dest), nil, a.has("-aos"))
		}
	case "a", "u", "d", "rn":
		c.Write(a.operand(1), madeFrom(c, a.from(2)))
		if a.has("-sdel") {
			discardPacked(c, a.from(2))
		}
	}
}

func compresses(c *shell.Command) {
	a := parse(c.Args[1:], "-S --suffix -o --output -T --threads -p")
	if a.has("-c --stdout --to-stdout -t --test -l --list") || len(a.operands) == 0 {
		printOrWrite(c, a.value("-o --output"), madeFrom(c, a.operands))
		return
	}
	suffix := cmp.Or(a.value("-S --suffix"), compressedSuffix(c.Name()))
	expands := a.has("-d --decompress --uncompress") || strings.Contains(c.Name(), "un")
	keeps := a.has("-k --keep") || among(suffix, ".zst .br") && !a.has("--rm")
	for _, file := range a.operands {
		if c.IsDir(file) {
			if a.has("-r --recursive") {
				c.Do(effect.Overwrite, file)
			}
			continue
		}
		result := file + suffix
		if expands {
			result = expandedName(file)
		}
		result = cmp.Or(a.value("-o --output"), result)
		if a.has("-f --force") {
			c.Do(effect.Overwrite, result)
		}
		// The content lives on under the new name, so a file too big to save is not at risk.
		if !keeps {
			c.Rename(file, result)
		} else if !c.Exists(result) {
			c.Append(result, madeFrom(c, []string{file}))
		}
	}
}

func compressedSuffix(program string) string {
	switch program {
	case "bzip2", "bunzip2":
		return ".bz2"
	case "xz", "unxz":
		return ".xz"
	case "lzma", "unlzma":
		return ".lzma"
	case "zstd", "unzstd":
		return ".zst"
	case "brotli":
		return ".br"
	}
	return ".gz"
}

func expandedName(file string) string {
	ext := path.Ext(file)
	if among(ext, ".tgz .tbz .tbz2 .txz .tzst") {
		return strings.TrimSuffix(file, ext) + ".tar"
	}
	return strings.TrimSuffix(file, ext)
}
