package wintext

import (
	"slices"
	"strings"
)

// Cmd splits a line of cmd, or a batch file.
func Cmd(code string, expand Expander) []Statement {
	s := &splitter{rest: strings.ReplaceAll(code, "\r\n", "\n"), expand: expand}
	for s.rest != "" {
		first := len(s.Words) == 0 && !s.started
		switch {
		case s.takePercent():
		case s.take(`"`):
			if s.started = true; s.quote == "" {
				s.quote = `"`
			} else {
				s.quote = ""
			}
		case s.quote != "" && s.rest[0] != '\n':
			s.addByte()
		case first && s.take("@"), s.take("^\n"):
		case first && (s.rest[0] == ':' || strings.EqualFold(s.rest[:min(len(s.rest), 4)], "rem ")):
			s.until("\n")
		case s.take("^"):
			s.addByte()
		case s.takeSeparator():
		case s.take("&"):
			s.endStatement(false)
		case s.take(","), s.take(";"):
			s.endWord()
		case !s.started && s.take("("):
			s.open()
		case len(s.outer) > 0 && s.take(")"):
			s.close()
		case s.rest[0] == '/' && touchesSwitch(s.word):
			s.endWord()
		default:
			s.addByte()
		}
	}
	return s.finish()
}

// touchesSwitch reports whether word is a command whose switch needs no space before it, as in rd/s.
func touchesSwitch(word []byte) bool {
	return len(word) <= len("rmdir") && slices.Contains([]string{"rd", "rmdir", "del", "erase", "copy", "move", "cmd"}, strings.ToLower(string(word)))
}

// takePercent consumes %NAME%, !NAME!, or the likes of %1, %~dp0 and a loop's %%f.
func (s *splitter) takePercent() bool {
	mark := s.rest[0]
	if mark != '%' && mark != '!' {
		return false
	}
	const longestName = 128
	window := s.rest[1:min(len(s.rest), longestName)]
	end := strings.IndexAny(window+" ", "%! \t\n\"\\/&|") + 1
	switch {
	case end > 1 && end < len(s.rest) && s.rest[end] == mark:
		end++
	case mark == '!':
		return false
	}
	s.add(s.expand(s.rest[:end]))
	s.rest = s.rest[end:]
	return true
}
