package catalog

import (
	"slices"
	"strings"
)

// args is a command line, split by its program's grammar.
type args struct {
	flags    []flag
	operands []string
	// dashes is the index of the first operand after "--", or -1.
	dashes int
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
	for len(argv) > 0 {
		arg := argv[0]
		argv = argv[1:]
		switch {
		case arg == "--":
			a.dashes, a.operands = len(a.operands), append(a.operands, argv...)
			return a
		case len(arg) < 2 || arg[0] != '-':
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
