package inline

import "strings"

type tokenKind uint8

const (
	end     tokenKind = iota
	word              // a name, a number, or a variable with its sigil
	symbol            // an operator, a bracket, or a line's end
	quoted            // a string, with its escapes and interpolations as written
	command           // a string that is run: `ls`
	list              // Perl's qw() and Ruby's %w()
	pattern           // a regular expression
)

type token struct {
	kind              tokenKind
	text              string
	raw, interpolates bool
}

func (t token) is(text string) bool { return t.text == text && (t.kind == word || t.kind == symbol) }

// A lexer splits code into tokens, and drops comments. It accepts any text.
type lexer struct {
	language Language
	rest     string
	last     token
}

func (l *lexer) next() token {
	l.skipSpace()
	l.last = l.read()
	return l.last
}

func (l *lexer) skipSpace() {
	slashes := l.language == JavaScript || l.language == PHP
	for {
		l.rest = strings.TrimLeft(l.rest, " \t\r")
		switch {
		case strings.HasPrefix(l.rest, "\\\n"):
			l.rest = l.rest[2:]
		case slashes && strings.HasPrefix(l.rest, "/*"):
			_, l.rest, _ = strings.Cut(l.rest[2:], "*/")
		case slashes && strings.HasPrefix(l.rest, "//"), l.language != JavaScript && strings.HasPrefix(l.rest, "#"):
			l.take(lineLength(l.rest))
		default:
			return
		}
	}
}

func lineLength(s string) int {
	if i := strings.IndexByte(s, '\n'); i >= 0 {
		return i
	}
	return len(s)
}

func (l *lexer) take(n int) (text string) {
	n = min(n, len(l.rest))
	text, l.rest = l.rest[:n], l.rest[n:]
	return text
}

func (l *lexer) read() token {
	if l.rest == "" {
		return token{}
	}
	afterValue := l.last.kind > symbol || l.last.kind == word && !oneOf(l.last.text, "return if unless and or not split") || l.last.is(")") || l.last.is("]")
	switch b := l.rest[0]; {
	case b == '"' || b == '\'' || b == '`':
		return l.quote("")
	case b == '/' && !afterValue && l.language != Python && l.language != PHP:
		return token{kind: pattern, text: l.delimited(true)}
	case l.language == Ruby && !afterValue && len(l.rest) > 2 && b == '%' && startsWithAny(l.rest[1:], "wxqQ"):
		return l.quoteLike(l.take(2))
	case l.language.hasSigils() && b == '$' && startsWithAny(l.rest[1:], "#'\"`/"):
		return token{kind: word, text: l.take(2)}
	case isWordByte(b) || b == '@' && l.language != Python:
		return l.word()
	}
	for _, operator := range []string{"==", "!=", "<=", ">=", "=>", "=~", "->", "::", "?.", "||", "??", "+=", ".=", "/="} {
		if strings.HasPrefix(l.rest, operator) {
			return token{kind: symbol, text: l.take(2)}
		}
	}
	return token{kind: symbol, text: l.take(1)}
}

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func wordLength(s string) (n int) {
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

func (l *lexer) word() token {
	text := l.take(1 + wordLength(l.rest[1:]))
	switch {
	case l.language == Python && len(text) <= 2 && strings.Trim(text, "rRbBfFu") == "" && startsWithAny(l.rest, `"'`):
		return l.quote(strings.ToLower(text))
	case l.language == Perl && oneOf(text, "q qq qw qx qr m s y tr") && startsWithAny(l.rest, "/({[|!#~'"):
		return l.quoteLike(text)
	}
	return token{kind: word, text: text}
}

// quote reads a string that starts with a quotation mark, after Python's prefix letters.
func (l *lexer) quote(prefix string) token {
	mark := l.rest[:1]
	if triple := strings.Repeat(mark, 3); l.language == Python && strings.HasPrefix(l.rest, triple) {
		mark = triple
	}
	t := token{kind: quoted, raw: strings.Contains(prefix, "r"), interpolates: mark != "'"}
	oneLine := false
	switch {
	case l.language == Python:
		t.interpolates, oneLine = strings.Contains(prefix, "f"), len(mark) == 1
	case l.language == JavaScript:
		t.interpolates, oneLine = mark == "`", mark != "`"
	case mark == "`":
		t.kind = command
	}
	l.take(len(mark))
	if mark == "`" && l.language == JavaScript {
		t.text = l.until("${", mark, false)
	} else {
		t.text = l.until("", mark, oneLine)
	}
	return t
}

// quoteLike reads the operand of an operator that picks its own delimiters.
func (l *lexer) quoteLike(operator string) token {
	delimiter := l.rest[:1]
	t := token{kind: pattern, text: l.delimited(false), interpolates: !oneOf(operator, "q %q")}
	switch operator {
	case "q", "qq", "%q", "%Q":
		t.kind = quoted
	case "qw", "%w":
		t.kind = list
	case "qx", "%x":
		t.kind = command
	case "s", "y", "tr":
		if !startsWithAny(delimiter, "([{") {
			l.until("", delimiter, false)
		} else if l.rest != "" {
			l.delimited(false)
		}
	}
	return t
}

// delimited reads from the next byte to its partner.
func (l *lexer) delimited(oneLine bool) string {
	open := l.take(1)
	if i := strings.Index("([{", open); i >= 0 {
		return l.until(open, ")]}"[i:i+1], oneLine)
	}
	return l.until("", open, oneLine)
}

// until reads up to a closing mark that is neither escaped nor nested after open.
func (l *lexer) until(open, mark string, oneLine bool) string {
	inner := mark
	if open == "${" {
		inner = "}"
	}
	for i, depth := 0, 0; i < len(l.rest); i++ {
		switch at := l.rest[i:]; {
		case at[0] == '\\':
			i++
		case open != "" && strings.HasPrefix(at, open):
			depth++
		case depth > 0 && strings.HasPrefix(at, inner):
			depth--
		case depth == 0 && strings.HasPrefix(at, mark), oneLine && at[0] == '\n':
			text := l.take(i)
			l.rest = strings.TrimPrefix(l.rest, mark)
			return text
		}
	}
	return l.take(len(l.rest))
}

func startsWithAny(s, bytes string) bool { return s != "" && strings.IndexByte(bytes, s[0]) >= 0 }

// oneOf reports whether s is in a space-separated list.
func oneOf(s, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if s == item {
			return true
		}
	}
	return false
}
