package catalog

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

func xargs(c *shell.Command) {
	a := grammar{
		valued:   "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -R -S -s --max-chars --process-slot-var",
		attached: "-e -i -l", leading: true,
	}.parse(c.Args[1:])
	argv, input := a.operands, readerInput(c, a.values("-a --arg-file"))
	if len(argv) == 0 {
		argv = []string{"echo"}
	}
	if a.has("-L -l --max-lines") && !a.has("-0 --null -d --delimiter -I -i --replace") && !onlyLooks(argv) {
		xargsByLines(c.WithStdin(shell.Text("")), a, argv, linesOf(input()))
		return
	}
	items := func() []string { return xargsItems(a, input()) }
	run := func(c *shell.Command, items []string) { xargsRun(c.WithStdin(shell.Text("")), a, argv, items) }
	if onlyLooks(argv) {
		printLooks(c, argv, items, run)
	} else {
		run(c, itemsOrFresh(c, items()))
	}
}

func xargsRun(c *shell.Command, a args, argv, items []string) {
	if a.has("-I -J -i --replace") {
		placeholder := cmp.Or(a.value("-I -J -i --replace"), "{}")
		execEach(c, argv, items, func(arg, item string) string { return strings.ReplaceAll(arg, placeholder, item) })
		return
	}
	size, err := strconv.Atoi(a.value("-n --max-args -L -l --max-lines"))
	if err != nil || size < 1 {
		size = max(len(items), 1)
	}
	for batch := range slices.Chunk(items, size) {
		c.Exec(slices.Concat(argv, batch)...)
	}
}

func xargsByLines(c *shell.Command, a args, argv, lines []string) {
	size, _ := strconv.Atoi(a.value("-L -l --max-lines")) // with no number, it is one
	for batch := range slices.Chunk(itemsOrFresh(c, lines), max(size, 1)) {
		c.Exec(slices.Concat(argv, xargsWords(asLines(batch)))...)
	}
}

func xargsItems(a args, input string) []string {
	switch delimiter := a.value("-d --delimiter"); {
	case len(delimiter) == 1:
		return strings.Split(strings.TrimSuffix(input, "\n"), delimiter)
	case a.has("-0 --null -d --delimiter"):
		return linesOf(input)
	case a.has("-I -i --replace"):
		lines := linesOf(input)
		for i, line := range lines {
			lines[i] = strings.Join(xargsWords(line), " ")
		}
		return lines
	}
	return xargsWords(input)
}

// xargsWords splits at blanks, but for those that are quoted or escaped.
func xargsWords(input string) (words []string) {
	var word strings.Builder
	var quote byte
	escaped := false
	for _, r := range []byte(input + "\n") { // a name need not be UTF-8
		switch {
		case escaped:
			word.WriteByte(r)
			escaped = false
		case r == '\n' || r == 0 || quote == 0 && (r == ' ' || r == '\t'):
			if quote = 0; word.Len() > 0 {
				words = append(words, word.String())
			}
			word.Reset()
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && r == '\\':
			escaped = true
		default:
			word.WriteByte(r)
		}
	}
	return words
}

// itemsOrFresh lets a command with no items be judged for what it does besides.
func itemsOrFresh(c *shell.Command, items []string) []string {
	if len(items) == 0 {
		return []string{c.Hole(shell.Fresh, "{}")}
	}
	return items
}

// execEach follows argv once for each item, which fill puts into the arguments.
func execEach(c *shell.Command, argv, items []string, fill func(arg, item string) string) {
	for _, item := range items {
		filled := make([]string, len(argv))
		for i, arg := range argv {
			filled[i] = fill(arg, item)
		}
		c.Exec(filled...)
	}
}

const namePrinters = "echo ls dirname basename realpath readlink"

// onlyLooks reports whether argv changes nothing whatever files it is given,
// so that there is no need to find out which they are.
func onlyLooks(argv []string) bool {
	const lookers = namePrinters + " grep egrep fgrep rg cat head tail wc stat file du jq md5sum sha1sum sha256sum shasum"
	return len(argv) > 0 && among(argv[0], lookers) && !slices.ContainsFunc(argv, func(arg string) bool { return among(arg, "--pre* --hostname-bin*") })
}

// printLooks prints, if anything reads it, what a command that only looks
// makes of items. Their content stays a hole: by the time it is wanted, one of
// them may be the very file to which this output goes.
func printLooks(c *shell.Command, argv []string, items func() []string, run func(*shell.Command, []string)) {
	c.Print(func() string {
		items := items()
		if among(argv[0], namePrinters) || among(argv[0], "grep egrep fgrep rg") && parse(argv[1:], grepValued).has("-l --files-with-matches") {
			return c.Capture(func(c *shell.Command) { run(c, items) })()
		}
		if at := slices.IndexFunc(items, effect.IsCredential); at >= 0 {
			return c.Hole(shell.Credential, items[at])
		}
		return c.Derived(strings.Join(items, ""))
	})
}

// withPlaceholder gives a command of fd or parallel the {} that is implied at its end.
func withPlaceholder(argv []string) []string {
	if slices.ContainsFunc(argv, func(arg string) bool { return fillPathParts(arg, "") != arg }) {
		return argv
	}
	return append(slices.Clone(argv), "{}")
}

// fillPathParts replaces the placeholders that fd and parallel share.
func fillPathParts(arg, item string) string { return fillPathPartsAs(arg, item, strings.Clone) }

func fillPathPartsAs(arg, item string, quote func(string) string) string {
	if !strings.Contains(arg, "{") {
		return arg
	}
	stem := strings.TrimSuffix(item, path.Ext(item))
	return strings.NewReplacer(
		"{}", quote(item), "{1}", quote(item), "{.}", quote(stem), "{/}", quote(path.Base(item)), "{//}", quote(path.Dir(item)), "{/.}", quote(path.Base(stem)),
	).Replace(arg)
}

func gnuParallel(c *shell.Command) {
	a := grammar{
		valued:  "-j --jobs -P -n --max-args -N -L -I -a --arg-file -d --delimiter -S --sshlogin -C --colsep --joblog --results --timeout --delay --halt --retries",
		leading: true,
	}.parse(c.Args[1:])
	if a.has("--dry-run --version --help") {
		return
	}
	var items []string
	command := a.operands
	if at := slices.IndexFunc(command, func(arg string) bool { return among(arg, ":::*") }); at < 0 {
		items = linesOf(readerInput(c, a.values("-a --arg-file"))())
	} else if command, items = a.operands[:at], a.operands[at+1:]; a.operands[at] == "::::" {
		items = linesOf(readerInput(c, items)())
	}
	if a.has("-S --sshlogin -C --colsep --joblog --results --pipe") || slices.Contains(items, ":::") {
		c.Opaque()
	}
	template := strings.Join(withPlaceholder(command), " ")
	if placeholder := a.value("-I"); placeholder != "" {
		template = strings.ReplaceAll(strings.Join(command, " "), placeholder, "{}")
	}
	for _, item := range itemsOrFresh(c, items) {
		if len(command) == 0 {
			c.Shell(item)
		} else {
			c.Shell(fillPathPartsAs(template, item, func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }))
		}
	}
}
