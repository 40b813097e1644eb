package wintext

import "strings"

// PowerShell splits PowerShell code. Each item of a list a,b is a word, and all but the first start with [More].
func PowerShell(code string, expand Expander) []Statement {
	// It takes typographic quotes and dashes, as pasted from a page, for the plain ones.
	plain := strings.NewReplacer("‘", "'", "’", "'", "‚", "'", "‛", "'", "“", `"`, "”", `"`, "„", `"`, "–", "-", "—", "-", "―", "-",
		"\u00a0", " ", "\r\n", "\n", "\r", "\n")
	s := &splitter{rest: plain.Replace(code), expand: expand}
	for s.rest != "" {
		if s.quote != "" {
			s.stepInString()
		} else {
			s.stepInCode()
		}
	}
	return s.finish()
}

// More starts a word that carries a list on.
const More = ","

func (s *splitter) stepInCode() {
	switch {
	case s.take("<#"):
		s.until("#>")
	case !s.started && s.take("#"):
		s.until("\n")
		s.endStatement(false)
	case s.take("`\n"):
		s.endWord()
	case s.take("`"):
		s.addByte()
	case s.takeSeparator():
	case s.take(";"):
		s.endStatement(false)
	case s.take(","):
		s.endWord()
		s.rest = strings.TrimLeft(s.rest, " \t\n")
		s.add(More)
	case s.take("&"):
		if s.endWord(); len(s.Words) > 0 {
			s.endStatement(false)
		}
		s.called = true
	case s.startsAssignment():
		s.endWord()
		s.Words = append(s.Words, "=")
		s.endStatement(false)
	case s.take("$("), s.take("@("), s.take("@{"), s.take("("):
		s.add(s.expand("(…)"))
		s.open()
	case s.take("{"):
		s.endWord()
		s.add(s.expand("{…}"))
		s.endWord()
		s.open()
	case s.take(")"), s.take("}"):
		s.close()
	case s.takeString(), s.takeVariable():
	default:
		s.addByte()
	}
}

// startsAssignment consumes the = after a statement's first word, or within a table's @{key=value}.
func (s *splitter) startsAssignment() bool {
	return (len(s.Words) == 0 && s.started || len(s.Words) == 1 && !s.started) && s.redirect == "" && s.take("=")
}

func (s *splitter) takeString() bool {
	first := len(s.Words) == 0 && !s.started && !s.called
	switch {
	case s.take("@'\n"):
		s.add(s.until("\n'@"))
	case s.take("'"):
		for s.add(s.until("'")); s.take("'"); {
			s.add("'" + s.until("'"))
		}
	case s.take("@\"\n"):
		s.quote, s.started = "\n\"@", true
	case s.take(`"`):
		s.quote, s.started = `"`, true
	default:
		return false
	}
	s.Quoted = s.Quoted || first
	return true
}

func (s *splitter) stepInString() {
	switch {
	case s.take(`""`):
		s.add(`"`)
	case s.take(s.quote):
		s.quote = ""
	case s.take("`n"):
		s.add("\n")
	case s.take("`"):
		s.addByte()
	case s.take("$("):
		s.add(s.expand("(…)"))
		s.open()
	case s.takeVariable():
	default:
		s.addByte()
	}
}

// takeVariable consumes $name, $scope:name, ${any name}, or the @name that stands for many arguments.
func (s *splitter) takeVariable() bool {
	if s.take("${") {
		s.add(s.expand("$" + s.until("}")))
		return true
	}
	if s.rest[0] != '$' && (s.rest[0] != '@' || s.started || s.quote != "") {
		return false
	}
	rest := strings.TrimLeft(s.rest[1:], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:")
	name := s.rest[:len(s.rest)-len(rest)]
	if len(name) == 1 || name[0] == '@' && strings.HasPrefix(rest, "/") { // npm's @scope/name
		return false
	}
	s.rest = rest
	s.add(s.expand(name))
	return true
}
