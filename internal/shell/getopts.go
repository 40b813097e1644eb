package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// optionLoop follows "while getopts SPEC NAME" once for each option that is
// given, so that a script is not judged by the options that it wasn't handed.
// It returns false for any other loop, or if the options can't be known.
func (a *analysis) optionLoop(f frame, s *state, clause *syntax.WhileClause) (outcome, bool) {
	if len(clause.Cond) != 1 || clause.Until {
		return outcome{}, false
	}
	call, ok := clause.Cond[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) != 3 || call.Args[0].Lit() != "getopts" {
		return outcome{}, false
	}
	args := a.fields(f, s, call.Args[1:]...)
	if len(args) != 2 || !Known(args[0]+strings.Join(s.params, "")) {
		return outcome{}, false
	}
	options, used := scanOptions(args[0], s.params)
	out := a.iterate(f, s, options, clause.Do, func(s *state, option string) *state {
		return a.set(a.set(s, args[1], scalar(option[:1])), "OPTARG", scalar(option[1:]))
	})
	return out.each(func(s *state) *state { return a.set(s, "OPTIND", scalar(strconv.Itoa(used+1))) }), true
}

// scanOptions returns each option as its letter and then its value, and how many parameters they take up.
func scanOptions(spec string, params []string) (options []string, used int) {
	for used < len(params) && isFlag(params[used]) {
		letters := params[used][1:]
		if used++; letters == "-" {
			break
		}
		for letters != "" {
			option := letters[:1]
			switch letters = letters[1:]; {
			case !strings.Contains(spec, option):
				option = "?"
			case !strings.Contains(spec, option+":"):
			case letters == "" && used < len(params):
				option += params[used]
				used++
			default:
				option, letters = option+letters, ""
			}
			options = append(options, option)
		}
	}
	return options, used
}
