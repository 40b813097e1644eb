package datasource

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var patterns sync.Map

// pattern compiles an expression when it is first needed, which for most commands is never.
func pattern(expression string) *regexp.Regexp {
	compiled, ok := patterns.Load(expression)
	if !ok {
		compiled, _ = patterns.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return compiled.(*regexp.Regexp)
}

// tokens splits Python, JavaScript, JSON, Ruby, Elixir and Prisma's schema alike, and drops their comments.
func tokens(code string) []string {
	const quoted = `(?s:""".*?""")|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`"
	all := pattern(quoted+`|#.*|//.*|(?s:/\*.*?\*/)|[\w$]+|[=!]==?|=>|\?[?.]|\n|\S`).FindAllString(code, -1)
	return slices.DeleteFunc(all, func(t string) bool { return t[0] == '#' || strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*") })
}

func isString(token string) bool { return len(token) > 1 && strings.ContainsAny(token[:1], "\"'`") }

func unquote(token string) string {
	if isString(token) {
		return token[1 : len(token)-1]
	}
	return token
}

func isVariable(name string) bool { return pattern(`^[A-Z][A-Z0-9_]+$`).MatchString(name) }

// A setting is the value of an expression.
type setting struct {
	text string
	// file is set if the value is a variable's.
	file string
	// vague is set if the expression could not be followed.
	vague bool
}

// A reader finds the connections in code. It knows nothing of branches, and so finds those of each.
type reader struct {
	variables
	// named holds what the code has assigned so far.
	named map[string]setting
	left  *allowance
}

func (v variables) newReader() reader {
	return reader{v, map[string]setting{}, newAllowance(v.overrun)}
}

// refer returns the value that a reference stands for. It is vague once those have come to too much.
func (r reader) refer(s setting) setting {
	if r.left.spend(s.text) != s.text {
		return setting{vague: true}
	}
	return s
}

// evaluate follows the expressions that settings are made of: a literal, or a variable with a default.
func (r reader) evaluate(expression []string) setting {
	if slices.ContainsFunc(expression, func(t string) bool { return listed(t, "? if + %") }) {
		return setting{vague: true}
	}
	unset := false
	for i, token := range expression {
		name, previous := unquote(token), ""
		if i > 0 {
			previous = expression[i-1]
		}
		if token == "dj_database_url" || token == "db" && previous == "." && expression[0] == "env" { // Django's helpers
			name = "DATABASE_URL"
		}
		known, assigned := r.named[token]
		switch {
		case assigned && previous != "." && (known.text != "" || known.vague && isVariable(token) && token != "BASE_DIR"):
			return r.refer(known)
		case isVariable(name) && (!isString(token) || listed(previous, "( [")):
			if value, file := r.get(name); value != "" {
				return r.refer(setting{text: value, file: file})
			}
			unset = true
		case isString(token):
			return r.interpolate(name, token[0] == '`' || previous == "f")
		case '0' <= token[0] && token[0] <= '9':
			return setting{text: token}
		}
	}
	return setting{vague: !unset && !slices.ContainsFunc(expression, func(t string) bool { return listed(t, "null None nil undefined") })}
}

// interpolate fills in a template's expressions.
func (r reader) interpolate(text string, isTemplate bool) (s setting) {
	holes := pattern(`#\{[^{}]*\}`)
	if isTemplate {
		holes = pattern(`\$?\{[^{}]*\}`)
	}
	s.text = holes.ReplaceAllStringFunc(text, func(hole string) string {
		part := r.evaluate(tokens(strings.Trim(hole, "#${}")))
		s.vague, s.file = s.vague || part.vague, cmp.Or(s.file, part.file)
		return part.text
	})
	return s
}

// A block is what lies between two brackets.
type block struct {
	key    string
	fields map[string]setting
}

// fieldOf returns which part of a connection a key gives, or "".
func fieldOf(key string) string {
	for field, keys := range map[string]string{
		"url":    "url uri dsn connection connectionstring default use_env_variable database_url sqlalchemy_database_uri",
		"engine": "engine client dialect adapter provider type", "host": "host hostname socket socketpath", "port": "port",
		"user": "user username", "password": "password passwd", "name": "name database dbname filename storage",
	} {
		if listed(strings.ToLower(key), keys) {
			return field
		}
	}
	return ""
}

// source returns the connection that a block's fields give. It reports false if they give none.
func (b block) source(file, engine string) (Source, bool) {
	f := b.fields
	p := parts{f["url"].text, cmp.Or(f["engine"].text, engine), f["host"].text, f["port"].text, f["user"].text, f["password"].text, f["name"].text}
	if ParseURL(p.url) != nil {
		if f["url"].vague {
			return Source{File: file}, true
		}
		return Source{URL: p.toURL(), File: cmp.Or(f["url"].file, file)}, true
	}
	if engineOf(p.engine) == "" || len(f) < 2 {
		return Source{}, false
	} else if f["host"].vague || f["port"].vague || f["name"].vague || f["url"].vague && p.host+p.name == "" {
		return Source{File: file}, true
	}
	return Source{URL: p.toURL(), File: cmp.Or(f["host"].file, file)}, p.toURL() != nil
}

// isOtherStage reports whether a key opens the settings of a stage that is not ours.
func (v variables) isOtherStage(key string) bool {
	return key != v.stage && listed(key, "development test testing staging production")
}

// inCode returns the connections in a file of code. Where it names no engine, that is the one given.
func (v variables) inCode(file, code, engine string) (all []Source) {
	const deepest = 32
	r, stream := v.newReader(), tokens(code)
	stack, key := []block{{fields: map[string]setting{}}}, ""
	end := func() {
		b := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if len(stack) > 0 && listed(b.key, "connection dbCredentials") {
			parent := stack[len(stack)-1].fields
			for field, value := range b.fields {
				parent[field] = value
			}
		} else if s, ok := b.source(file, engine); ok && !slices.ContainsFunc(append(stack, b), func(b block) bool { return v.isOtherStage(b.key) }) {
			all = append(all, s)
		}
	}
	for i, token := range stream {
		switch {
		case listed(token, "{ ( ["):
			if len(stack) == deepest {
				return []Source{{File: file}}
			}
			stack, key = append(stack, block{key, map[string]setting{}}), ""
		case listed(token, "} ) ]") && len(stack) > 1:
			end()
		case token == "," || token == "\n":
			key = ""
		case listed(token, ": = =>") && i > 0:
			key = unquote(stream[i-1])
			r.assign(stack, key, expressionAt(stream[i+1:]))
		}
	}
	for len(stack) > 0 {
		end()
	}
	return all
}

func (r reader) assign(stack []block, key string, expression []string) {
	field := fieldOf(key)
	if len(expression) == 0 || expression[0] == "{" || field == "" && len(stack) > 1 {
		return
	}
	value := r.evaluate(expression)
	if key == "use_env_variable" { // Sequelize's
		value.text, value.file = r.get(value.text)
		value = r.refer(value)
	}
	if len(stack) == 1 {
		r.named[key] = value
	}
	if field != "" && (key != "default" || ParseURL(value.text) != nil && stack[len(stack)-1].key == "DATABASES") {
		stack[len(stack)-1].fields[field] = value
	}
}

// expressionAt returns the tokens up to the end of the expression that they start with.
func expressionAt(stream []string) []string {
	const longest = 64
	depth := 0
	for i, token := range stream[:min(len(stream), longest)] {
		if listed(token, "{ ( [") {
			depth++
		} else if listed(token, "} ) ]") {
			depth--
		}
		continues := i == 0 || listed(stream[i-1], "| ?? ? :") || i+1 < len(stream) && listed(stream[i+1], "| ?? ? : +")
		if depth < 0 || depth == 0 && (token == "," || token == ";" || token == "\n" && !continues) {
			return stream[:i]
		}
	}
	return stream[:min(len(stream), longest)]
}

// InScript returns the databases that a script names by itself.
func (p Project) InScript(file, code string) (all []Source) {
	engine := ""
	for _, driver := range pattern(`\b(?:psycopg|asyncpg|pg|pymysql|MySQLdb|mysql|mariadb|redis)`).FindAllString(code, 1) {
		engine = cmp.Or(engineOf(driver), map[bool]string{true: MySQL, false: PostgreSQL}[strings.Contains(strings.ToLower(driver), "mysql")])
	}
	v := p.variables(Development, true)
	all = slices.DeleteFunc(v.inCode(file, code, engine), func(s Source) bool { return s.URL == nil || s.URL.Scheme != SQLite && s.Host() == "" })
	if len(all) > 0 {
		return all
	}
	r, stream := v.newReader(), tokens(code)
	for i := range stream { // such as the only argument of a call
		if i > 0 && stream[i-1] == "(" {
			s := r.evaluate(expressionAt(stream[i:]))
			if u := ParseURL(s.text); u != nil && !s.vague && !strings.HasPrefix(s.text, "file:") {
				all = append(all, Source{URL: u, File: cmp.Or(s.file, file)})
			}
		}
	}
	return all
}
