package shell

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// The expansion library reads a few spellings differently from bash. The
// functions here say the same in spellings on which the two agree.

// asArgument respells a word that is split and globbed.
func (x *expansion) asArgument(word *syntax.Word) *syntax.Word {
	var parts []syntax.WordPart
	for i, part := range word.Parts {
		last := i == len(word.Parts)-1
		switch part := part.(type) {
		case *syntax.ExtGlob:
			parts = append(parts, asGlob(part, last))
		case *syntax.Lit:
			text := part.Value
			if open := strings.IndexByte(text, '('); last && open >= 0 && !strings.HasSuffix(text[:open], `\`) && strings.HasSuffix(text, ")") {
				text = text[:open] // zsh's qualifiers only narrow a glob
			}
			if i == 0 {
				if name, value, ok := strings.Cut(text, "="); ok && syntax.ValidName(name) { // of=~/file
					parts, text = append(parts, &syntax.Lit{Value: name + "="}), value
				}
				if dir, rest, ok := x.tilde(text, "/", last); ok {
					parts, text = append(parts, &syntax.SglQuoted{Value: dir}), rest
				}
			}
			parts = append(parts, &syntax.Lit{Value: text})
		default:
			parts = append(parts, part)
		}
	}
	return &syntax.Word{Parts: parts}
}

// asGlob makes the library match an extended pattern against files, which it
// does only if the pattern has a plain wildcard too.
func asGlob(glob *syntax.ExtGlob, last bool) syntax.WordPart {
	if last && glob.Op == syntax.GlobZeroOrMore { // to zsh, it is * with qualifiers
		return &syntax.Lit{Value: "*"}
	}
	const noName = "|[\x01]"
	return &syntax.ExtGlob{Op: glob.Op, Pattern: &syntax.Lit{Value: glob.Pattern.Value + noName}}
}

// asValue respells the value of an assignment, in which a backslash quotes
// and a tilde may follow any colon.
func (x *expansion) asValue(word *syntax.Word) *syntax.Word {
	parts := slices.Clone(word.Parts)
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.ContainsAny(lit.Value, `\~`) {
			parts[i] = x.unquoted(lit.Value, i == 0, i == len(parts)-1)
		}
	}
	return &syntax.Word{Parts: parts}
}

func (x *expansion) unquoted(text string, first, last bool) syntax.WordPart {
	if first && len(text) > 1 && text[0] == '~' && syntax.ValidName(text[1:2]) {
		return &syntax.Lit{Value: text} // the library looks up another user's home
	}
	var b strings.Builder
	for starts := first; text != "" && b.Len() <= MaxSource; {
		if starts {
			if dir, rest, ok := x.tilde(text, "/:", last); ok {
				b.WriteString(dir)
				text = rest
			}
		}
		starts = strings.HasPrefix(text, ":")
		if len(text) > 1 && text[0] == '\\' {
			text = text[1:]
		}
		_, size := utf8.DecodeRuneInString(text)
		b.WriteString(text[:size])
		text = text[size:]
	}
	return &syntax.SglQuoted{Value: b.String()}
}

// tilde expands ~, ~+ or ~- at the start of text, up to one of the bytes in
// ends or, if nothing follows text in its word, up to its end.
func (x *expansion) tilde(text, ends string, last bool) (dir, rest string, ok bool) {
	end := strings.IndexAny(text, ends)
	if end < 0 && last {
		end = len(text)
	}
	switch text[:max(end, 0)] {
	case "~":
		home := x.Get("HOME")
		if !home.Set { // the shell asks the account's entry instead
			return x.holes.unseen("~"), text[end:], true
		}
		dir = home.String()
	case "~+":
		dir = x.state.dir
	case "~-":
		dir = x.Get("OLDPWD").String()
	default:
		return "", text, false
	}
	return dir, text[end:], true
}
