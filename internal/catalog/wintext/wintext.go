// Package wintext splits PowerShell and cmd code into statements and their words.
// It is no parser: it knows quoting, comments and nesting, and nothing of control flow.
package wintext

import "strings"

// A Statement is one command of a pipeline, or one expression.
type Statement struct {
	Words []string
	// Outputs are the files that > would replace, and Appends those that >> would add to.
	Outputs, Appends []string
	// Piped says that it is fed by the statement before it.
	Piped bool
	// Nested says that it is within brackets, and so may not run.
	Nested bool
	// Quoted says that it starts with a string that nothing calls, which to PowerShell is only a value.
	Quoted bool
}

// An Expander returns the text that stands for a variable or an expression: $HOME, %TEMP% or (…).
type Expander func(source string) string

// A splitter is what the two languages share. It lists a nested statement ahead of the one that holds it.
type splitter struct {
	rest   string
	expand Expander
	done   []Statement
	draft
	outer []draft
}

// A draft is a statement that has not ended.
type draft struct {
	Statement
	word     []byte
	started  bool // there is a word, if only an empty one
	called   bool
	redirect string
	// quote is the closing mark of the string that we are in.
	quote string
}

func (s *splitter) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// until consumes the text up to end, and end. With no end, it consumes all.
func (s *splitter) until(end string) (text string) {
	text, s.rest, _ = strings.Cut(s.rest, end)
	return text
}

func (s *splitter) add(text string) { s.word, s.started = append(s.word, text...), true }

func (s *splitter) addByte() {
	if s.rest != "" {
		s.add(s.rest[:1])
		s.rest = s.rest[1:]
	}
}

func (s *splitter) endWord() {
	if !s.started {
		return
	}
	switch word := string(s.word); s.redirect {
	case "":
		s.Words = append(s.Words, word)
	case ">":
		s.Outputs = append(s.Outputs, word)
	case ">>":
		s.Appends = append(s.Appends, word)
	}
	s.word, s.started, s.redirect = nil, false, ""
}

func (s *splitter) endStatement(piped bool) {
	s.endWord()
	if len(s.Words)+len(s.Outputs)+len(s.Appends) > 0 {
		s.Nested = len(s.outer) > 0
		s.done = append(s.done, s.Statement)
	} else {
		piped = piped || s.Piped // a pipe may end its line
	}
	s.draft = draft{Statement: Statement{Piped: piped}}
}

// takeRedirect consumes a redirection's operator, and drops the number of its stream.
func (s *splitter) takeRedirect() bool {
	for _, operator := range []string{">&", ">>", ">", "<"} {
		if s.take(operator) {
			if len(s.word) == 1 && (s.word[0] == '*' || '1' <= s.word[0] && s.word[0] <= '6') {
				s.word, s.started = nil, false
			}
			s.endWord()
			s.redirect = operator
			return true
		}
	}
	return false
}

// takeSeparator consumes what ends a word or a statement in both languages.
func (s *splitter) takeSeparator() bool {
	switch {
	case s.take(" "), s.take("\t"), s.take("\r"):
		s.endWord()
	case s.take("\n"), s.take("&&"), s.take("||"):
		s.endStatement(false)
	case s.take("|"):
		s.endStatement(true)
	default:
		return s.takeRedirect()
	}
	return true
}

func (s *splitter) open() {
	s.outer, s.draft = append(s.outer, s.draft), draft{}
}

func (s *splitter) close() {
	s.endStatement(false)
	if last := len(s.outer) - 1; last >= 0 {
		s.draft, s.outer = s.outer[last], s.outer[:last]
	}
}

func (s *splitter) finish() []Statement {
	for len(s.outer) > 0 {
		s.close()
	}
	s.endStatement(false)
	return s.done
}
