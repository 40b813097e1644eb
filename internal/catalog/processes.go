package catalog

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// A signal's effect names a search. It counts only if that finds somebody else's processes.

const (
	ownProgram = "backstay"
	// sought is the note of the line's latest search for processes, whose result a later kill may be handed.
	sought = "search for processes"
)

// namesOwnProcess reports whether a pattern for processes is aimed at Backstay.
func namesOwnProcess(pattern string) bool {
	words := strings.FieldsFunc(strings.ToLower(pattern), func(r rune) bool { return strings.ContainsRune(" |()^$*", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.NewReplacer("[", "", "]", "").Replace(strings.Trim(path.Base(word), ".")) == ownProgram
	})
}

func noteSearch(c *shell.Command, search ...string) {
	if c.Local() {
		c.Note(sought, effect.NewThing(effect.Processes, search...).Name)
	}
}

// listsProcesses is ps, whose output a grep may go on to narrow.
func listsProcesses(c *shell.Command) { noteSearch(c, "ps") }

// seeksProcesses takes a grep of that output for the search that pgrep would make.
func seeksProcesses(c *shell.Command, a args, patterns []string) {
	if c.Noted(sought) == "ps" && !a.has("-v --invert-match") {
		noteSearch(c, "pgrep", map[bool]string{false: "-f", true: "-fi"}[a.has("-i")], "--", strings.ReplaceAll(strings.Join(patterns, "|"), `\|`, "|"))
	}
}

func findsProcesses(c *shell.Command) {
	if c.Name() == "pidof" {
		noteSearch(c, append([]string{"name"}, parse(c.Args[1:], "-o").operands...)...)
	} else {
		noteSearch(c, append([]string{"pgrep"}, c.Args[1:]...)...)
	}
	printsToken(c)
}

func findsOpenFiles(c *shell.Command) {
	if !parse(c.Args[1:], "-i -c -p -u -s").has("-r -D") {
		noteSearch(c, append([]string{"lsof", "-t"}, c.Args[1:]...)...)
	}
}

func findsUsers(c *shell.Command) {
	a := parse(withoutSignal(c.Args[1:]), "-n --namespace")
	search := []string{"fuser"}
	if space := a.value("-n --namespace"); space != "" {
		search = append(search, "-n", space)
	} else if a.has("-m -c --mount") {
		search = append(search, "-m")
	}
	if search = append(search, a.operands...); a.has("-k --kill") {
		wouldSignal(c, search...)
	} else {
		noteSearch(c, search...)
	}
}

// isSignal reports whether a flag is a signal's name or number, such as -9 or -SIGTERM.
func isSignal(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && regexp.MustCompile(`^-(\d+|(?i:sig\w+|term|kill|hup|int|quit|stop|usr[12])|[A-Z]{3,}\d?)$`).MatchString(arg)
}

func withoutSignal(argv []string) (rest []string) {
	for i := 0; i < len(argv); i++ {
		if argv[i] == "--signal" {
			i++
		} else if !isSignal(argv[i]) && !among(argv[i], "--signal=*") {
			rest = append(rest, argv[i])
		}
	}
	return rest
}

// onlyAsks reports whether a signal leaves its process running.
func onlyAsks(c *shell.Command) bool {
	return slices.ContainsFunc(c.Args[1:min(len(c.Args), 3)], func(arg string) bool {
		return among(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "SIG"), "CONT WINCH") || among(arg, "-0 -l -L --help --version")
	}) || c.Arg(1) == "-s" && c.Arg(2) == "0"
}

func signals(c *shell.Command) {
	targets := c.Args[1:]
	if among(c.Arg(1), "-s -n --signal") {
		targets = c.Args[min(3, len(c.Args)):]
	} else if len(targets) > 1 && isSignal(targets[0]) {
		targets = targets[1:]
	}
	known := slices.DeleteFunc(strings.Fields(strings.Join(targets, " ")), func(word string) bool { return word == "--" || strings.Trim(word, "-0123456789") != "" })
	switch {
	case onlyAsks(c):
		return
	case slices.Contains(known, "-1"):
		endsEveryProcess(c)
	case len(known) > 0:
		wouldSignal(c, append([]string{"pid"}, known...)...)
	}
	if search := c.Noted(sought); search != "" && search != "ps" && !shell.Known(strings.Join(targets, "")) {
		wouldSignal(c, effect.Thing{Name: search}.Words()...)
	}
}

func signalsByName(c *shell.Command) {
	argv := withoutSignal(c.Args[1:])
	switch a := (grammar{valued: "-u -U --euid --uid --user -s -o --older-than -y --younger-than", words: true}).parse(argv); {
	case onlyAsks(c):
	case len(a.operands) == 0 && a.has("-u -U --euid --uid --user") && len(a.flags) == 1:
		endsEveryProcess(c)
	case c.Name() == "pkill":
		wouldSignal(c, append([]string{"pgrep"}, slices.DeleteFunc(argv, func(arg string) bool { return among(arg, "-e --echo -c --count") })...)...)
	case a.has("-r --regexp -m"):
		wouldSignal(c, "pgrep", "--", strings.Join(a.operands, "|"))
	default:
		wouldSignal(c, append([]string{"name"}, a.operands...)...)
	}
}

func killsPort(c *shell.Command) {
	a := parse(c.Args[1:], "--port --method")
	wouldSignal(c, append([]string{"port"}, strings.FieldsFunc(strings.Join(append(a.operands, a.value("--port")), ","), func(r rune) bool { return r == ',' })...)...)
}

// wouldSignal passes over a search that can't be worked out: agents stop their own processes all day, by IDs that they keep in variables.
func wouldSignal(c *shell.Command, search ...string) {
	switch thing := effect.NewThing(effect.Processes, search...); {
	case !c.Local():
		if slices.ContainsFunc(search[1:], func(name string) bool {
			return shell.Known(name) && unitIsLifeline(name) && !strings.Contains(name, "*")
		}) {
			changeMachine(c, true, "end the processes that give access")
		}
	case slices.ContainsFunc(search[1:], namesOwnProcess):
		c.Would(effect.Operate, "stop Backstay")
	case shell.Known(thing.Name):
		c.Emit(effect.Effect{Kind: effect.MachineDestroy, Summary: "end processes that are not this run's", Thing: thing, IfTheirs: true})
	}
}

func endsEveryProcess(c *shell.Command) {
	c.Would(effect.MachineDestroy, "end every process of this account, with any work that they have not saved")
}
