package sqltext

import (
	"slices"
	"strings"
	"unicode"

	"backstay/internal/shell"
)

// A Reach says what a statement for PostgreSQL or MySQL can change, going by its text.
type Reach struct {
	// Contained is set if that is only the rows and the schema of some databases.
	Contained bool
	// Database has the name of each on a line. That of the session's own is empty.
	Database string
}

// Databases returns those names.
func (r Reach) Databases() []string { return strings.Split(r.Database, "\n") }

const schemaObjects = "table index view materialized sequence type domain schema function procedure trigger policy rule aggregate statistics extension"

func (p phrase) reach() Reach {
	object := 1
	for p.is(object, "or replace unique unlogged temp temporary") {
		object++
	}
	switch on := p.find("on"); {
	case p.reachesOut(), p.is(1, "extension") && slices.ContainsFunc(p, func(t token) bool { return strings.EqualFold(t.text, "plpgsql") }): // which no dump has
		return Reach{}
	case p.is(0, "explain") && p.find("insert update delete merge with") > 0:
		return p[p.find("insert update delete merge with"):].reach()
	case p.is(0, "do"):
		return Reach{Contained: staysInside(p.firstLiteral())}
	case p.is(0, "drop create") && p.is(1, "database"):
		name := p.databaseName()
		return Reach{Contained: name != "", Database: name}
	case p.is(0, "grant revoke comment"):
		return Reach{Contained: on > 0 && !p.is(on+1, "database tablespace parameter role language foreign large")}
	case p.is(0, "copy"):
		return Reach{Contained: p.find("stdin") > 0}
	}
	return Reach{Contained: p.is(0, "insert update delete truncate merge with") || p.is(0, "create alter drop") && p.is(object, schemaObjects)}
}

// staysInside reports whether the body of a DO block changes only its own database. SQL that it puts together must begin with text that shows so.
func staysInside(body string) bool {
	const (
		beforeStatement = "begin then else loop"
		mayLeave        = "create alter drop grant revoke comment copy reassign security import load call do"
	)
	scan := func(text string) *scanner { return &scanner{Dialect: Postgres, rest: text} }
	for s := scan(body); s.rest != ""; {
		p, _ := s.phrase()
		if p.reachesOut() {
			return false
		}
		for i, t := range p {
			starts, inner := i == 0 || p.is(i-1, beforeStatement), phrase(nil)
			switch {
			case starts && (p.is(i, mayLeave) || !shell.Known(t.text)):
				inner = p[i:]
			case p.is(i, "execute") && (starts || p.is(i-1, "in for query")):
				if p.is(i+1, "format") {
					i += 2
				}
				if i+1 < len(p) && p[i+1].kind == literal && !strings.Contains(strings.TrimRight(p[i+1].text, "; "), ";") {
					inner, _ = scan(p[i+1].text).phrase()
				}
			default:
				continue
			}
			if inner.is(0, "do") || inner.reach() != (Reach{Contained: true}) {
				return false
			}
			break // the rest of the phrase is that statement's
		}
	}
	return true
}

func (p phrase) reachesOut() bool {
	return p.calls(serverCalls) && !p.calls("setval") || p.calls("dblink dblink_exec lo_unlink lo_put lo_truncate lo_truncate64 lowrite")
}

// databaseName returns the name in DROP or CREATE DATABASE as the server reads it, or "" if that is not plain.
func (p phrase) databaseName() string {
	i := 2
	for p.is(i, "if exists") {
		i++
	}
	switch {
	case i >= len(p) || !shell.Known(p[i].text) || strings.Contains(p[i].text, `"`) || p.is(i+1, "&"):
		return ""
	case p[i].kind == name:
		return p[i].text
	case p[i].kind == word && !strings.ContainsFunc(p[i].text, func(r rune) bool { return r > unicode.MaxASCII }):
		return strings.ToLower(p[i].text)
	}
	return ""
}
