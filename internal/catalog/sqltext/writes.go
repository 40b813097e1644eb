package sqltext

import (
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// Writes says what the text of a statement shows of the tables that it writes to.
type Writes struct {
	complete bool
	// names has a line for each: a byte for the way of writing, and then the name. Some are aliases or keywords.
	names string
}

// Claim returns them as a claim.
func (w Writes) Claim() effect.Claim {
	c := effect.Claim{Known: true, Partial: !w.complete}
	for line := range strings.Lines(w.names) {
		c.Add(effect.Writing(line[0]), line[1:len(line)-1])
	}
	return c
}

func (p phrase) writes() Writes {
	const (
		onRows   = "insert replace merge copy update delete truncate with explain"
		onSchema = "create alter drop"
		onNoRows = "grant revoke comment analyze analyse vacuum reindex cluster refresh optimize checkpoint notify pragma"
	)
	if p.is(0, onNoRows) {
		return Writes{complete: true}
	}
	defines := p.is(0, onSchema) // the statements and calls in it don't run now
	movesRows := p.is(0, "alter") && p.find("rename exchange attach") > 0
	complete := p.is(0, onRows) || defines && !movesRows
	var names strings.Builder
	var way effect.Writing // in which the names at hand are written to
	var setting bool       // whether they are those of a SET
	depth := 0
	for i, t := range p {
		switch starts := p.startsWriting(i, defines); {
		case starts != 0:
			way = starts
		case p.is(i, "( )"):
			if setting && depth == 0 && p.is(i-1, "set ,") { // several columns at once
				complete = false
			}
			way, depth = 0, depth+strings.Count(t.text, "(")-strings.Count(t.text, ")")
		case p.is(i, "set"):
			way, setting, depth = 0, !defines, 0
		case p.is(i, "where values select returning references"), p.is(i, "from using") && way != effect.Deletes:
			way, setting = 0, setting && depth > 0
		case way != 0 && p.isOddName(i), setting && t.kind != literal && !shell.Known(t.text),
			way == 0 && !defines && p.isUnknownCall(i) && !p.is(i, "conflict"):
			complete = false
		case way != 0 && p.isName(i):
			names.WriteString(string(rune(way)) + t.text + "\n")
		case setting && depth == 0 && p.isName(i) && p.is(i+1, "="):
			names.WriteString(string(rune(effect.Updates)) + effect.Column(t.text) + "\n")
		}
	}
	return Writes{complete, names.String()}
}

// isOddName reports whether the i-th token may name a table that a schema spells otherwise. SQLite takes a string for a name.
func (p phrase) isOddName(i int) bool {
	t := p[i]
	return !shell.Known(t.text) || t.kind == name && strings.ContainsAny(t.text, "\"`.\n") ||
		t.kind == literal && p.is(i-1, "from into update table exists .")
}

// startsWriting says in which ways the names after the i-th token are written to, if that is a keyword that tells.
func (p phrase) startsWriting(i int, defines bool) effect.Writing {
	switch {
	case defines && (!p.is(i, "table") || i > 4):
	case p.is(0, "create") && p.find("select") > 0:
		return effect.Rewrites
	case p.is(0, "create"): // which may replace it
		return effect.Deletes
	case p.is(0, "alter"):
		return effect.Deletes | effect.Updates
	case p.is(0, "drop"), p.is(i, "delete truncate") && !p.is(i+1, "("):
		return effect.Deletes
	case p.is(i, "into"), i == 0 && p.is(i, "insert replace merge copy"):
		if p.is(0, "replace merge") || p.is(2, "replace") {
			return effect.Rewrites
		}
		return effect.Inserts | effect.Updates
	case p.is(i, "update") && p.is(i+2, "replace"):
		return effect.Deletes | effect.Updates
	case p.is(i, "update") && !p.is(i-1, "for key"):
		return effect.Updates
	}
	return 0
}
