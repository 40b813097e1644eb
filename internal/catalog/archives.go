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
	"-N --newer --newer-mtime -K -V --label -F -L --suffix --checkpoint-action --index-file --volno-file --add-file --after-date " +
	"--exclude-tag* --exclude-ignore* --record-size --starting-file --tape-length --info-script --new-volume-script --quoting-style --pax-option"

func tarArchive(c *shell.Command) {
	a := parse(dashTarFlags(c.Args[1:]), tarValued)
	// A -C holds for the names after it, so any of these may be where one lies.
	archive, folders := a.value("-f --file"), []*shell.Command{c}
	for _, dir := range a.values("-C --directory") {
		folders = append(folders, folders[len(folders)-1].In(dir))
	}
	if a.has("--to-command --checkpoint-action -F --info-script --new-volume-script") {
		c.Opaque()
	}
	for _, file := range a.values("-g --listed-incremental --index-file --volno-file") {
		c.Do(effect.Overwrite, file)
	}
	members := slices.Concat(a.operands, a.values("--add-file"))
	if list := a.value("-T --files-from"); list != "" {
		members = append(members, linesOf(c.Content(list)())...)
	}
	if len(members) == 0 || tarNamesFollowFolders(c.Args, members[0]) {
		folders = folders[len(folders)-1:]
	}
	switch {
	case a.has("-x --extract --get") && !a.has("-O --to-stdout"):
		for _, folder := range folders {
			tarExtraction(c, a, members).into(c, folder)
		}
	case a.has("-c --create -r --append -u --update -A --concatenate --catenate"):
		printOrWrite(c, archive, packed(folders[len(folders)-1], members, a.values("--exclude")))
		if archive != "" && archive != "-" {
			tarBackup(c, a).keep(c, archive)
		}
		for _, folder := range folders {
			if a.has("--remove-files") {
				discardPacked(folder, members)
			}
		}
	case a.has("--delete"):
		c.Do(effect.Overwrite, archive)
	default:
		c.Print(madeFrom(c, a.values("-f --file")))
	}
}

// tarNamesFollowFolders reports whether no -C comes after the first member.
func tarNamesFollowFolders(argv []string, first string) bool {
	return !slices.ContainsFunc(argv[slices.Index(argv, first)+1:], func(arg string) bool { return among(arg, "-C* --directory*") })
}

func tarBackup(c *shell.Command, a args) backup {
	return backupBy(c, a, "--backup --suffix", "--backup", "--suffix")
}

func tarExtraction(c *shell.Command, a args, members []string) extraction {
	if a.has("--no-anchored --ignore-case") {
		members = nil
	}
	strip, err := strconv.ParseUint(cmp.Or(a.value("--strip-components --strip"), "0"), 10, 8)
	return extraction{
		archive: a.value("-f --file"), members: members, strip: int(strip), backup: tarBackup(c, a), setsModes: !a.has("--no-overwrite-dir"),
		absolute: a.has("-P --absolute-names"), keepsOld: a.has("-k --keep-old-files --skip-old-files"),
		// An incremental archive also removes the files that it doesn't have.
		renames: err != nil || a.has("--transform --xform --one-top-level --recursive-unlink -g --listed-incremental -G --incremental"),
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

// emptyLinkedFolders records the loss of the folders that symlinks at or below members lead to.
func emptyLinkedFolders(c *shell.Command, members []string) {
	for _, member := range members {
		for _, link := range append(c.LinksBelow(member), member) {
			if isSymlink(c, link) && c.IsDir(link) {
				c.Do(effect.Delete, link+"/")
			}
		}
	}
}

func zipArchive(c *shell.Command) {
	var argv, excluded []string
	for rest := c.Args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case among(arg, "-x --exclude -i --include") && len(argv) > 0:
			for len(rest) > 1 && !strings.HasPrefix(rest[1], "-") {
				excluded, rest = append(excluded, rest[1]), rest[1:]
			}
		case among(arg, "-lf --logfile-path -TT --unzip-command -tt -ds") && len(rest) > 1:
			c.Opaque()
			rest = rest[1:]
		default:
			argv = append(argv, arg)
		}
	}
	a := parse(argv, "-b -n -t -s -P -Z -O --out")
	if a.has("-@") {
		a.operands = append(a.operands, linesOf(c.Stdin())...)
	}
	archive := cmp.Or(a.value("-O --out"), a.operand(0))
	if archive != "" && archive != "-" && shell.Known(archive) && filepath.Ext(archive) == "" {
		archive += ".zip"
	}
	printOrWrite(c, archive, packed(c, a.from(1), excluded))
	if a.has("-m --move") && a.has("-R --recurse-patterns") {
		c.Do(effect.Delete, namesBelow(c, ".", effect.Filter{}))
	} else if a.has("-m --move") {
		if a.has("-r --recurse-paths") && !a.has("-y --symlinks") {
			emptyLinkedFolders(c, a.from(1))
		}
		discardPacked(c, a.from(1))
	}
}

func unzipArchive(c *shell.Command) {
	a := parse(c.Args[1:], "-d -P")
	if len(a.operands) == 0 || a.has("-l -t -v -z -Z -p -c") {
		c.Print(madeFrom(c, a.operands))
		return
	}
	x := extraction{archive: a.operand(0), flattens: a.has("-j"), keepsOld: a.has("-n"), absolute: a.has("-:"), renames: a.has("-B -L")}
	if !a.has("-x -C") {
		x.members = a.from(1)
	}
	dest := cmp.Or(a.value("-d"), ".")
	c.Mkdir(dest)
	x.into(c, c.In(dest))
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
		if expands && !c.Exists(file) && c.Exists(file+suffix) {
			file += suffix
		}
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
		if expands && a.has("-N --name") { // the name is inside the file
			c.Do(effect.Overwrite, namesBelow(c, path.Dir(file), effect.Filter{}))
		} else if a.has("-f --force") {
			replaceName(c, result)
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
