package sqltext

import (
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// Writes says which tables a statement writes to, if its text shows that. Each list has a name on a line, and may have aliases and keywords too.
type Writes struct {
	shown           bool
	updated, filled string
}

// Claim returns them as a claim.
func (w Writes) Claim() effect.Claim {
	c := effect.Claim{Known: w.shown}
	c.Add(effect.Updates, strings.FieldsFunc(w.updated, isNewline)...)
	c.Add(effect.Fills, strings.FieldsFunc(w.filled, isNewline)...)
	return c
}

func isNewline(r rune) bool { return r == '\n' }

func (p phrase) writes() Writes {
	const onRows, onSchema = "insert replace merge copy update delete truncate with", "create alter drop grant revoke comment"
	defines := p.is(0, onSchema) // it may have statements in it, which don't run now
	if !defines && !p.is(0, onRows) || p.is(0, "alter") && p.find("rename exchange attach") > 0 {
		return Writes{}
	}
	var updated, filled strings.Builder
	var list *strings.Builder
	for i, t := range p {
		switch {
		case p.is(i, "table") && p.is(0, "create"), !defines && (p.is(i, "into") || i == 0 && p.is(i, "insert replace merge copy")):
			list = &filled
		case !defines && p.is(i, "update") && !p.is(i-1, "for key"):
			list = &updated
		case p.is(i, "( set values select from using"):
			list = nil
		case list != nil && !shell.Known(t.text):
			return Writes{}
		case list != nil && p.isName(i):
			list.WriteString(t.text + "\n")
		}
	}
	return Writes{shown: true, updated: updated.String(), filled: filled.String()}
}
