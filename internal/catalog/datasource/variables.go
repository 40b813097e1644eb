package datasource

import (
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strings"
)

// Environment is the File of a source that the command's own variables name.
const Environment = "the environment"

// A layer is a file of variables, or the environment.
type layer struct {
	file   string
	values map[string]string
	// getenv, if set, is asked in place of values.
	getenv func(string) string
}

// variables are what a program sees at a stage. The first layer that has a name decides its value.
type variables struct {
	stage   string
	layers  []layer
	overrun func()
}

// variables layers the .env files as the common loaders do. Without variants, it leaves out those such as .env.local.
func (p Project) variables(stage string, variants bool) variables {
	v := variables{stage, []layer{{Environment, p.Env, p.Getenv}}, p.Overrun}
	files := []string{".env", "prisma/.env"}
	if stage == Test {
		forced, given := phpunitLayers(p)
		v.layers = []layer{forced, v.layers[0], given}
	}
	if variants {
		files = append([]string{".env." + stage + ".local", ".env." + stage, ".env.local"}, files...)
		if environment, _ := v.get("APP_ENV"); stage == Test && cmp.Or(environment, "testing") == "testing" { // Laravel's name for it
			files = slices.Insert(files, 2, ".env.testing")
		}
	}
	for _, file := range append(slices.Clone(p.Loaded), files...) {
		if text := p.ReadFile(file); text != "" {
			v.layers = append(v.layers, layer{file: file, values: p.dotenv(text)})
		}
	}
	return v
}

// phpunitLayers returns the variables that PHPUnit sets whatever the environment has, and those that it sets otherwise.
func phpunitLayers(p Project) (forced, given layer) {
	type variable struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
		Force bool   `xml:"force,attr"`
	}
	var config struct {
		Env    []variable `xml:"php>env"`
		Server []variable `xml:"php>server"`
	}
	file, text := p.first("phpunit.xml phpunit.xml.dist")
	_ = xml.Unmarshal([]byte(text), &config) // PHPUnit would not start
	forced, given = layer{file: file, values: map[string]string{}}, layer{file: file, values: map[string]string{}}
	for _, v := range config.Env {
		if given.values[v.Name] = v.Value; v.Force {
			forced.values[v.Name] = v.Value
		}
	}
	for _, v := range config.Server {
		forced.values[v.Name] = v.Value
	}
	return forced, given
}

// first returns the first of some files that the project has.
func (p Project) first(names string) (file, text string) {
	for file := range strings.FieldsSeq(names) {
		if text := p.ReadFile(file); text != "" {
			return file, text
		}
	}
	return "", ""
}

// get returns the first of some variables that is set, with the file that sets it.
func (v variables) get(names string) (value, file string) {
	for name := range strings.FieldsSeq(names) {
		for _, l := range v.layers {
			value, ok := l.values[name]
			if l.getenv != nil {
				value = l.getenv(name)
				ok = value != ""
			}
			if value != "" {
				return value, l.file
			} else if ok {
				break
			}
		}
	}
	return "", ""
}

func (v variables) value(names string) string {
	value, _ := v.get(names)
	return value
}

// byVariable lists the tools that have no settings of their own.
const byVariable = "artisan dbmate diesel sqlx node-pg-migrate alembic"

// source returns the project's main database, if the usual variables name one.
func (v variables) source() []Source {
	urls := "DB_URL DATABASE_URL DATABASE_URI SQLALCHEMY_DATABASE_URI POSTGRES_PRISMA_URL POSTGRES_URL MYSQL_URL MONGODB_URI MONGODB_URL MONGO_URI MONGO_URL"
	if v.stage == Test {
		urls = "TEST_DATABASE_URL DATABASE_URL_TEST DATABASE_TEST_URL " + urls
	}
	if text, file := v.get(urls); text != "" {
		return []Source{{ParseURL(text), file, byVariable}}
	}
	spelled := v.spelled()
	return spelled[:min(len(spelled), 1)]
}

// spellings are the families of variables that give a connection in parts. The engine is a variable's value, or else is named.
var spellings = []parts{
	{engine: "DB_CONNECTION DB_ENGINE DB_DIALECT DB_CLIENT DB_TYPE DB_DRIVER", host: "DB_HOST", port: "DB_PORT", user: "DB_USERNAME DB_USER", password: "DB_PASSWORD DB_PASS", name: "DB_DATABASE DB_NAME"},
	{engine: "DATABASE_ENGINE DATABASE_CLIENT", host: "DATABASE_HOST", port: "DATABASE_PORT", user: "DATABASE_USERNAME DATABASE_USER", password: "DATABASE_PASSWORD", name: "DATABASE_NAME"},
	{engine: PostgreSQL, host: "POSTGRES_HOST POSTGRES_SERVER", port: "POSTGRES_PORT", user: "POSTGRES_USER", password: "POSTGRES_PASSWORD", name: "POSTGRES_DB POSTGRES_DATABASE"},
	{engine: PostgreSQL, host: "PGHOST", port: "PGPORT", user: "PGUSER", password: "PGPASSWORD", name: "PGDATABASE"},
	{engine: MySQL, host: "MYSQL_HOST", port: "MYSQL_PORT MYSQL_TCP_PORT", user: "MYSQL_USER", password: "MYSQL_PASSWORD MYSQL_PWD", name: "MYSQL_DATABASE MYSQL_DB"},
}

func (v variables) spelled() (all []Source) {
	for _, names := range spellings {
		if v.value(names.host)+v.value(names.name)+v.value(names.engine) == "" {
			continue
		}
		p := parts{"", cmp.Or(v.value(names.engine), names.engine), v.value(names.host), v.value(names.port), v.value(names.user), v.value(names.password), v.value(names.name)}
		if engineOf(p.engine) == "" {
			p.engine = cmp.Or(map[string]string{"3306": MySQL, "5432": PostgreSQL}[p.port], "mssql") // which stands for any that we can't save
		}
		if engineOf(p.engine) == SQLite {
			names.host, p.name = "", cmp.Or(p.name, "database/database.sqlite") // Laravel's
		} else if names.host != "PGHOST" && p.name != "" {
			p.host = cmp.Or(p.host, "127.0.0.1")
		}
		if _, file := v.get(names.host + " " + names.name + " " + names.engine); p.toURL() != nil {
			all = append(all, Source{p.toURL(), file, byVariable})
		}
	}
	return all
}

// each returns every database that any one layer names, even where another hides it.
func (v variables) each() (all []Source) {
	all = v.spelled()
	for _, l := range v.layers {
		for _, name := range slices.Sorted(maps.Keys(l.values)) {
			all = append(all, Source{URL: ParseURL(l.values[name]), File: l.file})
		}
		one := variables{stage: v.stage, layers: []layer{l}}
		all = append(all, one.spelled()...)
		if host := one.value("REDIS_HOST"); host != "" {
			p := parts{engine: Redis, host: host, port: one.value("REDIS_PORT"), user: one.value("REDIS_USERNAME"), password: strings.TrimSuffix(one.value("REDIS_PASSWORD"), "null")}
			all = append(all, Source{URL: p.toURL(), File: l.file})
		}
	}
	return all
}

// expand fills in ${NAME}, with a default after ":-" or ":".
func (v variables) expand(text string) string {
	left := newAllowance(v.overrun)
	return pattern(`\$\{\w+(?::?-?[^{}]*)?\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name := pattern(`\w+`).FindString(reference)
		fallback := strings.TrimLeft(strings.TrimSuffix(reference[len("${"+name):], "}"), ":-")
		return cmp.Or(left.spend(v.value(name)), fallback)
	})
}
