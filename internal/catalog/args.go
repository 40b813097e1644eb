package catalog

import (
	"slices"
	"strings"

	"backstay/internal/shell"
)

// args is a command line, split by its program's grammar.
type args struct {
	flags    []flag
	operands []string
	// dashes is the index of the first operand after "--", or -1.
	dashes int
	// loose holds the operands that come straight after a flag which the grammar
	// gives no value. If the grammar lacks that flag, they may be its value.
	loose []string
}

type flag struct{ name, value string }

// A grammar says how a program reads its flags.
type grammar struct {
	// valued lists the flags that take a value, separated by spaces: "-n --namespace".
	valued string
	// attached lists the short flags whose value is optional and can only be attached: sed's -i.bak.
	attached string
	// leading ends the flags at the first operand, as in a wrapper.
	leading bool
	// words reads -abc as one flag, not three, as Go programs do.
	words bool
}

// parse splits argv, which doesn't include the program, by the usual GNU grammar.
func parse(argv []string, valued string) args { return grammar{valued: valued}.parse(argv) }

func (g grammar) parse(argv []string) args {
	a := args{dashes: -1}
	for afterSwitch := false; len(argv) > 0; {
		arg, flags := argv[0], len(a.flags)
		argv = argv[1:]
		switch {
		case arg == "--":
			a.dashes, a.operands = len(a.operands), append(a.operands, argv...)
			return a
		case len(arg) < 2 || arg[0] != '-':
			if afterSwitch {
				a.loose = append(a.loose, arg)
			}
			if a.operands = append(a.operands, arg); g.leading {
				a.operands = append(a.operands, argv...)
				return a
			}
		case arg[1] == '-' || g.words:
			name, value, joined := strings.Cut(arg, "=")
			if !joined && among(name, g.valued) && len(argv) > 0 {
				value, argv = argv[0], argv[1:]
			}
			a.flags = append(a.flags, flag{name, value})
		default:
			argv = g.cluster(&a, arg[1:], argv)
		}
		afterSwitch = len(a.flags) > flags && a.flags[len(a.flags)-1].value == ""
	}
	return a
}

// cluster reads short flags such as -rf or -n5, and returns the arguments that are left.
func (g grammar) cluster(a *args, letters string, argv []string) []string {
	for i, letter := range letters {
		name, value := "-"+string(letter), letters[i+len(string(letter)):]
		valued := among(name, g.valued)
		if !valued && !among(name, g.attached) {
			a.flags = append(a.flags, flag{name: name})
			continue
		}
		if valued && value == "" && len(argv) > 0 {
			value, argv = argv[0], argv[1:]
		}
		a.flags = append(a.flags, flag{name, value})
		break
	}
	return argv
}

// has reports whether any of the space-separated flags was given.
func (a args) has(names string) bool {
	return slices.ContainsFunc(a.flags, func(f flag) bool { return among(f.name, names) })
}

// on reports whether one of the space-separated switches is surely in force:
// it was given, and not then turned off as --flag=false or --no-flag.
func (a args) on(names string) (on bool) {
	for _, f := range a.flags {
		if negated, ok := strings.CutPrefix(f.name, "--no-"); among(f.name, names) {
			on = shell.Known(f.value) && !among(strings.ToLower(f.value), "none false f 0")
		} else if ok && among("--"+negated, names) {
			on = false
		}
	}
	return on
}

// fromVerb drops the loose operands that come before the verb. With no verb after them, they stay.
func (a args) fromVerb(isVerb func(string) bool) args {
	const mostStrays = 8
	for i, word := range a.operands[:min(len(a.operands), mostStrays)] {
		if isVerb(word) {
			a.operands, a.dashes = a.from(i), max(a.dashes-i, -1)
			break
		}
		if !slices.Contains(a.loose, word) {
			break
		}
	}
	return a
}

// values returns the value of each use of the space-separated flags.
func (a args) values(names string) (values []string) {
	for _, f := range a.flags {
		if among(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

// value returns the last of values, or "".
func (a args) value(names string) string {
	if values := a.values(names); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// operand returns the i-th operand, or "".
func (a args) operand(i int) string {
	if i < len(a.operands) {
		return a.operands[i]
	}
	return ""
}

// from returns the operands from the i-th on.
func (a args) from(i int) []string { return a.operands[min(i, len(a.operands)):] }
