package inline

import (
	"path"
	"strings"

	"backstay/internal/shell"
)

// unquote returns the text of a string, with its escapes and interpolations worked out.
func (s *scanner) unquote(t token) string {
	if !s.afford(len(t.text)) {
		return s.unknown
	}
	var b strings.Builder
	for rest := t.text; rest != ""; {
		if code, after, ok := s.interpolation(rest); ok && t.interpolates {
			b.WriteString(s.concat(s.evaluate(code).text))
			rest = after
			continue
		}
		switch {
		case rest[0] == '\\' && len(rest) > 1 && !t.raw:
			b.WriteString(s.unescape(rest[:2]))
			rest = rest[2:]
		case s.Language == Python && t.interpolates && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}")):
			b.WriteByte(rest[0])
			rest = rest[2:]
		default:
			b.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	return b.String()
}

func (s *scanner) unescape(escape string) string {
	if i := strings.IndexByte("nt\n\\'\"`$/", escape[1]); i >= 0 {
		return [...]string{"\n", "\t", "", `\`, "'", `"`, "`", "$", "/"}[i]
	}
	if startsWithAny(escape[1:], "xuU01234567") {
		return s.unknown
	}
	return escape
}

// interpolation splits off the code that a string embeds at its start, if it does.
func (s *scanner) interpolation(text string) (code, rest string, ok bool) {
	open := [...]string{Python: "{", JavaScript: "${", Perl: "${", Ruby: "#{", PHP: "{$"}[s.Language]
	switch {
	case strings.HasPrefix(text, open) && !strings.HasPrefix(text, "{{"):
		code, rest, _ = strings.Cut(text[len(open):], "}")
		if s.Language.hasSigils() {
			code = "$" + code
		}
		return code, rest, true
	case s.Language == Perl && strings.HasPrefix(text, "$ENV{"):
		code, rest, _ = strings.Cut(text, "}")
		return code + "}", rest, true
	case s.Language.hasSigils() && text[0] == '$':
		n := 1 + wordLength(text[1:])
		return text[:n], text[n:], n > 1
	}
	return "", "", false
}

// format fills the placeholders of "%s" % x and "{}".format(x). What is left to fill is a hole.
func (s *scanner) format(template value, placeholder string, args []value) value {
	var parts []string
	rest := s.concat(template.text)
	for _, arg := range args {
		before, after, ok := strings.Cut(rest, placeholder)
		if !ok {
			break
		}
		parts, rest = append(parts, before, arg.text), after
	}
	text := s.concat(append(parts, rest)...)
	if i := strings.Index(text, placeholder[:1]); i >= 0 {
		text = text[:i] + s.unknown
	}
	return value{text: text}
}

// join joins the parts of a path. If restart is set, an absolute part drops those before it.
func (s *scanner) join(parts []value, restart bool) string {
	var pieces []string
	for _, part := range parts {
		if restart && strings.HasPrefix(part.text, "/") {
			pieces = nil
		}
		if part.key == "" && part.text != "" {
			pieces = append(pieces, "/", part.text)
		}
	}
	if pieces == nil {
		return "."
	}
	return s.concat(pieces[1:]...)
}

func (s *scanner) dirname(file string) string {
	if !s.afford(len(file)) || !shell.Known(file) {
		return s.unknown
	}
	return path.Dir(file)
}

// derived is unknown text that was made from text, and is a download if that is.
func (s *scanner) derived(text string) string {
	if text == s.unknown || !s.afford(len(text)) {
		return s.unknown
	}
	return s.c.Derived(text)
}

func (s *scanner) expandHome(file string) string {
	if file == "~" || strings.HasPrefix(file, "~/") {
		return s.concat(s.getenv("HOME"), file[1:])
	}
	return file
}
