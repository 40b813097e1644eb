package catalog

import (
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// A process can be started again, and agents stop their own servers all day.
// Only a signal to every process, or to Backstay's, is an effect.

const (
	ownProgram = "backstay"
	// soughtSelf is the note that the line has looked for Backstay among the processes.
	soughtSelf = "process of " + ownProgram
)

// namesOwnProcess reports whether a pattern for processes is aimed at Backstay.
func namesOwnProcess(pattern string) bool {
	words := strings.FieldsFunc(strings.ToLower(pattern), func(r rune) bool { return strings.ContainsRune(" |()^$*", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.NewReplacer("[", "", "]", "").Replace(strings.Trim(path.Base(word), ".")) == ownProgram
	})
}

// seeksProcesses notes a search whose result a later kill may be handed.
func seeksProcesses(c *shell.Command, patterns []string) {
	if c.Local() && slices.ContainsFunc(patterns, namesOwnProcess) {
		c.Note(soughtSelf, c.Name())
	}
}

func findsProcesses(c *shell.Command) {
	seeksProcesses(c, c.Args[1:])
	printsToken(c)
}

func signals(c *shell.Command) {
	switch {
	case among(c.Arg(1), "-0 -l"):
	case len(c.Args) > 2 && c.Args[len(c.Args)-1] == "-1":
		endsEveryProcess(c)
	case c.Noted(soughtSelf) != "" && !shell.Known(strings.Join(c.Args, "")):
		endsOwnProcess(c)
	}
}

func signalsByName(c *shell.Command) {
	switch a := (grammar{valued: "-u -U --euid --uid --user -s --signal", words: true}).parse(c.Args[1:]); {
	case a.has("-0 -l --help"):
	case c.Local() && slices.ContainsFunc(a.operands, namesOwnProcess):
		endsOwnProcess(c)
	case len(a.operands) == 0 && a.has("-u -U --euid --uid --user"):
		endsEveryProcess(c)
	}
}

func endsEveryProcess(c *shell.Command) {
	c.Would(effect.MachineDestroy, "end every process of this account, with any work that they have not saved")
}

func endsOwnProcess(c *shell.Command) { c.Would(effect.Operate, "stop Backstay") }
