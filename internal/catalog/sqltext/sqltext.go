// Package sqltext says what each statement of an SQL script does, in time
// linear in its length. It goes by keywords outside strings, comments and
// quoted names, so it can't see what a stored function or a trigger does.
package sqltext

import (
	"iter"
	"slices"
	"strings"

	"backstay/internal/shell"
)

// Kind is what a statement does.
type Kind uint8

// The kinds. Up to Destroys, each is graver than the last.
const (
	Reads Kind = iota
	Adds
	Changes
	Unreadable // is decided only when it runs
	Destroys
	Includes // runs the script in the file Text
	Exports  // writes the file Text on the client's machine
	Attaches // opens the database file Text
	Shells   // runs the shell command Text
)

// A Statement is one step of a script.
type Statement struct {
	Kind Kind
	// Text completes "it would ...", unless the kind says otherwise.
	Text string
	// ByKey is set if it destroys only rows that it picks by given values.
	ByKey bool
	// Doubt is set for a read that may not be one: it says what it would do that we can't see into.
	Doubt string
	// Calls is set if that is a function, which may write.
	Calls bool
	// Reconnects is set if the statements after it may go to another database.
	Reconnects bool
	// Uses names the database of the same server that they go to.
	Uses   string
	Writes Writes
	Reach
}

var unreadable = Statement{Kind: Unreadable, Text: "run SQL that Backstay can't read"}

// Statements returns the steps of src, which may have the holes of package shell.
func Statements(src string, d Dialect) iter.Seq[Statement] {
	return func(yield func(Statement) bool) {
		s := scanner{Dialect: d, rest: src}
		for s.rest != "" {
			p, closer := s.phrase()
			if len(p) > 0 && !yield(p.statement(d)) || closer.kind == command && !yield(clientCommand(closer.text)) {
				return
			}
			if p.is(0, "copy") && p.find("stdin") > 0 {
				s.until("\n\\.") // the rows follow
			}
		}
	}
}

// A phrase is the tokens of one statement.
type phrase []token

func (s *scanner) phrase() (p phrase, closer token) {
	for {
		t := s.next(len(p) == 0)
		switch {
		case t.kind == end, t.kind == command, t == token{mark, ";"}:
			return p, t
		case len(p) == 0 && t.kind == word && s.has(Delimiters) && listed(t.text, "delimiter"):
			const longest = 15
			if words := strings.Fields(s.until("\n")); len(words) > 0 {
				s.delimiter = words[0][:min(len(words[0]), longest)]
			}
			return nil, token{mark, ";"}
		case len(p) == 0 && t.kind == word && s.has(Delimiters) && listed(t.text, "use"): // which needs no semicolon
			return phrase{t, s.next(false)}, token{mark, ";"}
		case len(p) == 0 && t.kind == word && s.has(Delimiters) && listed(t.text, "source"):
			if n := strings.IndexAny(s.rest, ";\n"); n >= 0 {
				return nil, token{command, t.text + s.take(n)}
			}
			return nil, token{command, t.text + s.take(len(s.rest))}
		case len(p) == 0 && t.kind == word && listed(t.text, "source delimiter go"):
			return nil, token{command, t.text + s.until("\n")}
		}
		p = append(p, t)
	}
}

func listed(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if strings.EqualFold(word, item) {
			return true
		}
	}
	return false
}

// is reports whether the i-th token is one of the space-separated keywords or marks.
func (p phrase) is(i int, list string) bool {
	return i >= 0 && i < len(p) && (p[i].kind == word || p[i].kind == mark) && listed(p[i].text, list)
}

func (p phrase) find(list string) int {
	for i := range p {
		if p.is(i, list) {
			return i
		}
	}
	return -1
}

func (p phrase) firstLiteral() string {
	if i := slices.IndexFunc(p, func(t token) bool { return t.kind == literal }); i >= 0 {
		return p[i].text
	}
	return ""
}

func (p phrase) statement(d Dialect) Statement {
	s := p.judge(d)
	if s.Kind != Reads && s.Kind != Unreadable {
		s.Writes = p.writes()
	}
	switch {
	case d == MySQLClient && p.is(0, "use"):
		if s = (Statement{Reconnects: true}); p.isName(1) && shell.Known(p[1].text) {
			s = Statement{Uses: p[1].text}
		}
	case d == MySQLClient && p.is(0, "connect"):
		s.Reconnects = true
	case s.Kind == Reads, s.Kind == Unreadable && !p.is(0, "do"):
	case d == Postgres:
		s.Reach = p.reach()
	case d == MySQLClient:
		s.Reach = p.mysqlReach()
	}
	return s
}

func (p phrase) judge(d Dialect) Statement {
	switch {
	case !shell.Known(p[0].text), p.is(0, ":"):
		return unreadable
	case p.is(0, "do"):
		return block(p.firstLiteral(), d)
	case p.is(0, "explain") && p.find("analyze analyse") < 0, p.is(0, "show describe desc"):
		return Statement{}
	case p.is(0, "grant") && p.grantsToEveryone():
		return Statement{Kind: Changes, Text: "give access to everyone"}
	case p.is(0, "grant comment"):
		return Statement{Kind: Adds, Text: "add to the schema"}
	case p.is(0, "drop") && p.is(1, "index") && p.find("cascade") < 0 && p[1:].find("drop truncate delete update") < 0:
		return Statement{Kind: Changes, Text: "drop " + named("index", p.objects(2))} // it is made from the rows, which stay
	case p.is(0, "revoke"):
		return Statement{Kind: Changes, Text: "take away privileges"}
	case p.is(0, "create") && p[:min(len(p), 5)].find("trigger function procedure policy rule") > 0:
		return Statement{Kind: Adds, Text: "define a routine"}
	}
	if loss, ok := p.loss(); ok {
		return Statement{Kind: Destroys, Text: loss, ByKey: p.picksByKey()}
	}
	s := p.lossless(d)
	if name := p.unknownCall(); s.Kind == Reads && name != "" {
		s.Doubt, s.Calls = "call "+name+", which may write", true
	} else if s.Kind == Reads && p.allowsWrites() {
		s.Doubt = "allow its session to write"
	}
	return s
}

// grantsToEveryone looks for PUBLIC, or MySQL's account with no name, among those who get a privilege.
func (p phrase) grantsToEveryone() bool {
	to := p.find("to")
	for i := to + 1; to > 0 && i < len(p); i++ {
		if p.is(i-1, "to , group") && (strings.EqualFold(p[i].text, "public") || p[i].text == "") {
			return true
		}
	}
	return false
}

func (p phrase) lossless(d Dialect) Statement {
	switch {
	case p.is(0, "attach"):
		return Statement{Kind: Attaches, Text: p.firstLiteral()}
	case p.is(0, "copy") && p.find("to") > 0:
		if file := p[p.find("to"):].firstLiteral(); file != "" && d == DuckDB {
			return Statement{Kind: Exports, Text: file}
		}
	case p.is(0, "vacuum") && p.find("into") > 0:
		return Statement{Kind: Exports, Text: p.firstLiteral()}
	case p.is(0, "restore"):
		return Statement{Kind: Destroys, Text: "replace data with a backup"}
	case p.is(0, "purge"), p.is(0, "reset") && p.is(1, "master binary replica slave"):
		return Statement{Kind: Destroys, Text: "delete the server's replication logs"}
	case p.calls("lo_unlink lo_put lo_truncate lo_truncate64 lowrite"):
		return Statement{Kind: Destroys, Text: "delete or overwrite large objects"}
	case p.is(0, "execute exec"), p.calls("dblink dblink_exec dblink_open dblink_send_query"), p.is(0, "alter") && len(p) > 3 && !shell.Known(p[3].text):
		return unreadable
	case p.calls(serverCalls), p.is(0, "set") && p.is(1, "global persist password"):
		return Statement{Kind: Changes, Text: "change the server's state"}
	case p.is(0, "insert create copy load import vacuum analyze analyse reindex refresh optimize checkpoint notify install"),
		p.is(0, "alter") && p.find("add") > 0, p.is(0, "select with explain") && p.find("into") > 0, p.is(0, "pragma") && p.find("=") > 0:
		return Statement{Kind: Adds, Text: "add data"}
	case !p.is(0, "select with explain values table from ( summarize pragma set reset use begin start commit end rollback savepoint release declare fetch close prepare deallocate print help status check exists exit quit lock unlock detach"):
		return Statement{Kind: Changes, Text: "run " + strings.ToUpper(p[0].text)}
	}
	return Statement{}
}

// block judges the body of an anonymous procedure.
func block(body string, d Dialect) Statement {
	worst := Statement{Kind: Adds, Text: "run a block"}
	for s := (scanner{Dialect: d, rest: body}); s.rest != ""; {
		p, _ := s.phrase()
		if loss, ok := p.loss(); ok {
			return Statement{Kind: Destroys, Text: loss}
		}
		if p.find("execute") >= 0 || len(p) > 0 && !shell.Known(p[0].text) {
			worst = unreadable
		}
	}
	return worst
}

// clientCommand judges a line such as \i FILE or .read FILE.
func clientCommand(line string) Statement {
	if script, ok := strings.CutPrefix(line, `\!`); ok {
		return Statement{Kind: Shells, Text: script}
	}
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	file := strings.Trim(rest[strings.LastIndexByte(rest, ' ')+1:], `'";`)
	switch {
	case listed(verb, `\i \ir \include \include_relative \. source .read :r`):
		return Statement{Kind: Includes, Text: strings.Trim(rest, `'"; `)}
	case listed(verb, ".shell .system :!!"):
		return Statement{Kind: Shells, Text: rest}
	case listed(verb, `\o \out \g \w .output .once .backup .save .clone`) && file != "" && file != "stdout":
		return Statement{Kind: Exports, Text: file}
	case listed(verb, ".open"):
		return Statement{Kind: Attaches, Text: file}
	case listed(verb, ".import .restore"):
		return Statement{Kind: Adds, Text: "load data"}
	case listed(verb, `\c \connect \setenv`):
		return Statement{Doubt: "connect again, with settings of its own", Reconnects: true}
	case listed(verb, `\gexec`), !shell.Known(verb):
		return unreadable
	case listed(verb, `\copy`):
		p, _ := (&scanner{Dialect: DuckDB, rest: line[1:]}).phrase()
		s := p.judge(DuckDB) // whose COPY also works on the client's files
		if s.Kind == Adds && p.find("from") > 0 && p.find("program") < 0 {
			s.Writes, s.Contained = p.writes(), true
		}
		return s
	}
	return Statement{}
}
