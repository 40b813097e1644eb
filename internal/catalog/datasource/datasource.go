// Package datasource reads which databases a project's settings name, and runs none of those settings.
package datasource

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A Project is a folder, and the environment of a command that runs in it.
type Project struct {
	Env map[string]string
	// Getenv, if set, is asked in place of Env.
	Getenv func(name string) string
	// Loaded are the .env files that the command is told to load, which come before the usual ones.
	Loaded []string
	// ReadFile is given a name in the folder. It returns "" for a file that can't be read.
	ReadFile func(name string) string
	// Overrun, if set, is called when a file goes past [MaxReferenced]. The databases that are then returned may be the wrong ones.
	Overrun func()
}

// A Source is one database, with the file that names it.
type Source struct {
	// URL is nil if the file works it out in a way that we can't follow. It may hold a password.
	// Its scheme is the engine's. For SQLite, its path may be relative to the project.
	URL  *url.URL
	File string
	// Tools lists the programs that are sure to go by that file.
	Tools string
}

// The engines.
const (
	PostgreSQL = "postgres"
	MySQL      = "mysql"
	Redis      = "redis"
	SQLite     = "sqlite"
)

// The usual stages. Settings may have others, such as "production".
const (
	Development = "development"
	Test        = "test"
)

// engines gives each engine's names as a scheme, a driver, an adapter or an image.
var engines = map[string]string{
	PostgreSQL: "postgres postgresql pgsql pg psql postgis pgvector timescaledb",
	MySQL:      "mysql mysql2 mariadb trilogy percona myxql",
	Redis:      "redis rediss valkey",
	SQLite:     "sqlite sqlite3 spatialite file",
	"mongodb":  "mongodb mongo",
	"other":    "sqlserver mssql oracle oracledb cockroachdb libsql clickhouse",
}

// engineOf goes by the words of a name such as "django.db.backends.postgresql" or "mysql+pymysql".
func engineOf(name string) string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(c rune) bool { return strings.ContainsRune("./+-_:@", c) }) {
		for engine, names := range engines {
			if listed(word, names) {
				return engine
			}
		}
	}
	return ""
}

func listed(word, list string) bool {
	return strings.Contains(list, word) && slices.Contains(strings.Fields(list), word) // the first is far quicker
}

// ParseURL returns nil unless text is a database's URL.
func ParseURL(text string) *url.URL {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(text, "jdbc:"), ":")
	if rest == "" || strings.ContainsAny(scheme, "/ ") {
		return nil
	}
	switch engine := engineOf(scheme); engine {
	case "":
		return nil
	case SQLite: // after three slashes comes a path, which a fourth makes absolute
		file, _, _ := strings.Cut(strings.TrimPrefix(rest, "///"), "?")
		return &url.URL{Scheme: SQLite, Path: file}
	default:
		u, err := url.Parse(engine + ":" + strings.ReplaceAll(rest, ";", "?")) // SQL Server's has semicolons
		if err != nil || u.Opaque != "" {
			return nil
		}
		return u
	}
}

// parts are a connection as settings spell it out.
type parts struct{ url, engine, host, port, user, password, name string }

// toURL returns nil if the parts name no database.
func (p parts) toURL() *url.URL {
	u := ParseURL(p.url)
	switch engine := engineOf(p.engine); {
	case u != nil:
	case engine == "" || p.name == "" && p.host == "":
		return nil
	case engine == SQLite:
		return &url.URL{Scheme: SQLite, Path: p.name}
	case path.IsAbs(p.host) && engine == PostgreSQL:
		u = &url.URL{Scheme: engine, Path: "/" + p.name, RawQuery: url.Values{"host": {p.host}, "port": {cmp.Or(p.port, "5432")}}.Encode()}
	case path.IsAbs(p.host):
		u = &url.URL{Scheme: engine, Host: "localhost", Path: "/" + p.name, RawQuery: url.Values{"socket": {p.host}}.Encode()}
	default:
		if u = (&url.URL{Scheme: engine, Host: p.host, Path: "/" + p.name}); p.port != "" || strings.Count(p.host, ":") > 1 {
			u.Host = strings.TrimSuffix(net.JoinHostPort(p.host, p.port), ":")
		}
	}
	if u.User == nil && p.user+p.password != "" && u.Scheme != SQLite {
		u.User = url.UserPassword(p.user, p.password)
	}
	return u
}

// Host returns the name of the source's server, or "" if it is reached through a socket or is a file.
func (s Source) Host() string {
	if s.URL == nil {
		return ""
	}
	if host := cmp.Or(s.URL.Query().Get("host"), s.URL.Hostname()); !path.IsAbs(host) {
		return host
	}
	return ""
}

// InUse returns the databases of a program that runs at a stage. A file that names several may choose among them as it runs.
// The variables decide only where no settings file is understood.
func (p Project) InUse(stage string) []Source { return p.sources(p.variables(stage, true)) }

// Possible adds to [Project.InUse] those of a program that loads .env, but not the files beside it.
func (p Project) Possible(stage string) []Source {
	return append(p.InUse(stage), p.sources(p.variables(stage, false))...)
}

func (p Project) sources(v variables) (all []Source) {
	for _, read := range []func(Project, variables) []Source{railsSources, djangoSources, alembicSources, springSources, codeSources} {
		all = append(all, read(p, v)...)
	}
	if len(all) == 0 || slices.ContainsFunc(all, func(s Source) bool { return s.URL == nil }) {
		all = append(all, v.source()...)
	}
	return all
}

// All returns every database that the project names for its development or its tests.
func (p Project) All() (all []*url.URL) {
	add := func(u *url.URL) {
		if u != nil && !slices.ContainsFunc(all, func(known *url.URL) bool { return known.String() == u.String() }) {
			all = append(all, u)
		}
	}
	for _, stage := range []string{Development, Test} {
		v := p.variables(stage, true)
		for _, s := range slices.Concat(p.sources(v), v.each()) {
			add(s.URL)
		}
	}
	for _, u := range composeServices(p, p.variables(Development, false)) {
		add(u)
	}
	return all
}
