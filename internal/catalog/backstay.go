package catalog

import (
	"slices"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

var backstay = []program{{"backstay", ownCommand}}

// ownCommand keeps an agent from deciding for its user. Only the commands that
// are listed as the agent's pass, so a new one is the operator's until it is.
func ownCommand(c *shell.Command) {
	a := grammar{valued: "--admin-token-file --socket", leading: true}.parse(c.Args[1:])
	verb, sub := a.operand(0), parse(a.from(1), "--admin-token-file --socket")
	switch {
	case verb == "" || a.has("-h --help") || among(verb, "help version explain log diff undo redo completion install"):
	case verb == "run":
		ownRun(c, a.from(1))
	case sub.has("-h --help"):
	default:
		c.Would(effect.Operate, "use an operator's command")
	}
}

// ownRun leaves the command to the gate that it is about to meet, except that
// it must not be a way round to the operator's commands.
func ownRun(c *shell.Command, argv []string) {
	a := grammar{valued: "-c --command", leading: true}.parse(argv)
	inner := c.Only(effect.Operate)
	if a.has("-c --command") {
		inner.Shell(a.value("-c --command"))
	} else {
		inner.Exec(slices.Clone(a.operands)...)
	}
}
