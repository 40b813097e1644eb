package catalog

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

const tarValued = "-f --file -C --directory -T --files-from -X --exclude-from -I --use-compress-program -b --blocking-factor -g --listed-incremental " +
	"--exclude --strip-components --strip --transform --xform --owner --group --mode --mtime -H --format --to-command --sort --warning " +
	"-N --newer --newer-mtime -K -V --label -F -L --suffix --checkpoint-action"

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
		strip, err := strconv.ParseUint(cmp.Or(a.value("--strip-components --strip"), "0"), 10, 8)
		extraction{
			archive: archive, members: a.operands, strip: int(strip), absolute: a.has("-P --absolute-names"),
			renames: err != nil || a.has("--transform --xform --one-top-level --recursive-unlink"), keepsOld: a.has("-k --keep-old-files --skip-old-files"),
		}.into(c, inside)
	case a.has("-c --create -r --append -u --update -A --concatenate"):
		members := a.operands
		if list := a.value("-T --files-from"); list != "" {
			members = append(members, linesOf(c.Content(list)())...)
		}
		printOrWrite(c, archive, packed(inside, members, a.values("--exclude")))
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

func zipArchive(c *shell.Command) {
	argv, excluded := c.Args[1:], []string(nil)
	if at := slices.IndexFunc(argv, func(arg string) bool { return among(arg, "-x --exclude -i --include") }); at > 1 {
		argv, excluded = argv[:at], argv[at+1:]
	}
	a := parse(argv, "-b -n -t -P -Z -O --out")
	archive := cmp.Or(a.value("-O --out"), a.operand(0))
	if archive != "" && archive != "-" && shell.Known(archive) && filepath.Ext(archive) == "" {
		archive += ".zip"
	}
	printOrWrite(c, archive, packed(c, a.from(1), excluded))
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
	x := extraction{archive: a.operand(0), flattens: a.has("-j"), keepsOld: a.has("-n")}
	if !a.has("-x") {
		x.members = a.from(1)
	}
	x.into(c, c.In(cmp.Or(a.value("-d"), ".")))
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
			extraction{archive: a.operand(1), flattens: a.operand(0) == "e", keepsOld: a.has("-aos")}.into(c, c.In(dest))
		}
	case "a", "u", "d", "rn":
		c.Write(a.operand(1), packed(c, a.from(2), nil))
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
