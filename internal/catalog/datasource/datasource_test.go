package datasource

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var dotenv = Project{}.dotenv

type files map[string]string

// project takes the environment from the file "env".
func (f files) project() Project {
	return Project{Env: dotenv(f["env"]), ReadFile: func(name string) string { return f[name] }}
}

func describe(sources []Source) string {
	var all []string
	for _, s := range sources {
		all = append(all, fmt.Sprint(s.URL, " in ", s.File))
	}
	return strings.Join(slices.Compact(all), "; ")
}

const (
	manage = `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site.settings")`
	rails  = `default: &default
  adapter: postgresql
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  host: <%= ENV.fetch("DB_HOST") { "localhost" } %>
development:
  <<: *default
  database: shop_development
test:
  <<: *default
  database: shop_test
production:
  <<: *default
  host: db.example.com
  password: <%= Rails.application.credentials.password %>
`
	knex = `module.exports = {
  development: { client: 'pg', connection: { host: process.env.DB_HOST || '127.0.0.1', port: 5433, database: 'shop', user: 'dev' } }, // host: 'old'
  test: { client: 'better-sqlite3', connection: { filename: './test.db' } },
  production: { client: 'pg', connection: 'postgres://db.example.com/shop' },
}`
)

var cases = []struct {
	name, stage string
	files       files
	want        string
}{
	{"nothing", Test, nil, ""},
	{"a URL", Development, files{".env": "export DATABASE_URL='postgresql+asyncpg://app:pw@db.example.com/shop'"}, "postgres://app:pw@db.example.com/shop in .env"},
	{"the environment first", Development, files{".env": "DATABASE_URL=mysql://a/x", "env": "DATABASE_URL=mysql://b/x"}, "mysql://b/x in the environment"},
	{"the stage's file next", Test, files{".env": "DATABASE_URL=mysql://a/x", ".env.test": "DATABASE_URL=mysql://b/x"}, "mysql://b/x in .env.test"},
	{"the tests' own variable", Test, files{".env": "DATABASE_URL=mysql://a/x\nTEST_DATABASE_URL=mysql://b/x\nPROD_URL=mysql://c/x"}, "mysql://b/x in .env"},
	{"a line that can't be read", Development, files{".env": "not a pair!\nDATABASE_URL=mysql://a/x"}, "mysql://a/x in .env"},
	{"parts", Development, files{".env": "DB_CONNECTION=pgsql\nDB_HOST=::1\nDB_DATABASE=shop\nDB_USERNAME=app"}, "postgres://app:@[::1]/shop in .env"},
	{"PHPUnit's", Test, files{".env": "DB_CONNECTION=mysql\nDB_HOST=a", "phpunit.xml": `<phpunit><php><env name="DB_CONNECTION" value="sqlite"/><env name="DB_DATABASE" value="t.db"/></php></phpunit>`}, "sqlite://t.db in phpunit.xml"},
	{"Rails", Test, files{"config/database.yml": rails, ".env": "DB_HOST=unloaded"}, "postgres://localhost/shop_test in config/database.yml"},
	{"Rails with dotenv", Development, files{"config/database.yml": rails, "Gemfile": "gem 'dotenv'", ".env": "DATABASE_URL=postgres://a/x"}, "postgres://a/x in .env"},
	{"Rails with several", Development, files{"config/database.yml": "development:\n  primary: {adapter: trilogy, database: a, socket: /tmp/my.sock}\n  cache: {adapter: sqlite3, database: storage/c.db}"},
		"sqlite://storage/c.db in config/database.yml; mysql://localhost/a?socket=%2Ftmp%2Fmy.sock in config/database.yml"},
	{"Rails, worked out", Development, files{"config/database.yml": "development:\n  adapter: mysql2\n  database: a\n  host: <%= Settings.host %>"}, "<nil> in config/database.yml"},
	{"Django", Development, files{"manage.py": manage, ".env": "DB_PASSWORD=pw", "site/settings.py": `HOST = "localhost"  # 'HOST': 'other'
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ.get("DB_NAME", "shop"),
    "USER": "dev", "PASSWORD": os.environ["DB_PASSWORD"], "HOST": HOST, "PORT": env.int("DB_PORT", default=5433), "TEST": {"NAME": "other"}}}
AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.Validator"}]`}, "postgres://dev:pw@localhost:5433/shop in site/settings.py"},
	{"Django's SQLite, imported", Development, files{"manage.py": manage, "site/settings/__init__.py": "from .base import *",
		"site/settings/base.py": "BASE_DIR = Path(__file__).parent\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': BASE_DIR / 'db.sqlite3'}}"}, "sqlite://db.sqlite3 in site/settings/base.py"},
	{"Django's helper", Development, files{"manage.py": manage, ".env": "DATABASE_URL=postgres://a/x", "site/settings.py": "DATABASES = {'default': dj_database_url.config(default='sqlite:///x.db')}"}, "postgres://a/x in .env"},
	{"Django, worked out", Development, files{"manage.py": manage, ".env": "DATABASE_URL=postgres://a/x", "site/settings.py": "DATABASES = {'default': {'ENGINE': 'mysql', 'NAME': 'x', 'HOST': 'a' if DEBUG else 'b'}}"},
		"<nil> in site/settings.py; postgres://a/x in .env"},
	{"Prisma", Development, files{".env": "MAIN=postgres://pool/x\nDIRECT=postgres://a/x", "prisma/schema.prisma": "generator client {\n provider = \"prisma-client-js\"\n}\ndatasource db {\n provider = \"postgresql\"\n url = env(\"MAIN\")\n directUrl = env(\"DIRECT\")\n}"},
		"postgres://pool/x in .env; postgres://a/x in .env"},
	{"Prisma's SQLite", Development, files{"prisma/schema.prisma": "datasource db {\n provider = \"sqlite\"\n url = \"file:./dev.db\"\n}"}, "sqlite://prisma/dev.db in prisma/schema.prisma"},
	{"Prisma's config", Development, files{".env": "DATABASE_URL=mysql://a/x", "prisma/schema.prisma": `datasource db { provider = "mysql" }`, "prisma.config.ts": `export default defineConfig({ datasource: { url: process.env["DATABASE_URL"] } })`}, "mysql://a/x in .env"},
	{"Knex", Development, files{"knexfile.js": knex}, "postgres://dev:@127.0.0.1:5433/shop in knexfile.js"},
	{"Knex's tests", Test, files{"knexfile.js": knex, ".env": "DATABASE_URL=postgres://unused/x"}, "sqlite://./test.db in knexfile.js"},
	{"Knex in production", "production", files{"knexfile.js": knex}, "postgres://db.example.com/shop in knexfile.js"},
	{"a template", Development, files{".env": "H=a\nDB_H=b", "knexfile.ts": "export default { client: 'mysql2', connection: `mysql://${process.env.DB_H}/shop` }"}, "mysql://b/shop in .env"},
	{"Sequelize", Test, files{".env": "URL=mysql://a/x", "config/config.json": `{"development": {"dialect": "mysql", "host": "b"}, "test": {"dialect": "mysql", "use_env_variable": "URL"}}`}, "mysql://a/x in .env"},
	{"Sequelize with no variable", Development, files{"config/config.json": `{"development": {"dialect": "mysql", "host": "b", "use_env_variable": ""}}`}, "mysql://b/ in config/config.json"},
	{"Sequelize with one in lower case", Development, files{".env": "url=mysql://a/x", "config/config.json": `{"development": {"dialect": "mysql", "host": "b", "use_env_variable": "url"}}`}, "mysql://a/x in .env"},
	{"Phoenix", Development, files{"config/dev.exs": "config :shop, Shop.Repo,\n  username: \"postgres\",\n  hostname: \"localhost\",\n  database: \"shop_dev\"\nconfig :shop, Web, http: [port: 4000]"}, "postgres://postgres:@localhost/shop_dev in config/dev.exs"},
	{"Alembic", Development, files{"alembic.ini": "[alembic]\nsqlalchemy.url = postgresql://a/x"}, "postgres://a/x in alembic.ini"},
	{"Spring", Test, files{"src/main/resources/application.properties": "spring.datasource.url=jdbc:mysql://${DB_SERVER:a}/x\nspring.datasource.username=app"}, "mysql://app:@a/x in src/main/resources/application.properties"},
}

func TestInUse(t *testing.T) {
	for _, c := range cases {
		for _, ending := range []string{"\n", "\r\n"} {
			saved := files{}
			for name, text := range c.files {
				saved[name] = strings.ReplaceAll(text, "\n", ending)
			}
			if got := describe(saved.project().InUse(c.stage)); got != c.want {
				t.Errorf("%s, with %q: got %s, want %s", c.name, ending, got, c.want)
			}
		}
	}
}

func TestPossibleHasWhatAVariantHides(t *testing.T) {
	p := files{".env": "DATABASE_URL=mysql://a/x", ".env.local": "DATABASE_URL=mysql://b/x"}.project()
	if got := describe(p.Possible(Development)); got != "mysql://b/x in .env.local; mysql://a/x in .env" {
		t.Error(got)
	}
}

func TestAll(t *testing.T) {
	p := files{".env": "CACHE=redis://localhost:6380/1\nPORT=5544\nSITE=https://example.com", "db.env": "MYSQL_ROOT_PASSWORD=pw", "compose.yaml": `
services:
  a: {image: "postgis/postgis:16", ports: ["127.0.0.1:${PORT:-5432}:5432"], environment: {POSTGRES_PASSWORD: 1234, POSTGRES_DB: shop}}
  b: {image: mariadb, ports: [{target: 3306, published: 3307}], environment: [MYSQL_DATABASE=shop], env_file: db.env}
  c: {image: valkey/valkey, ports: ["6379:6379"], command: [valkey-server, --requirepass, pw]}
  d: {image: postgres}
  e: {image: nginx, ports: ["80:80"]}`}.project()
	want := "[redis://localhost:6380/1 postgres://postgres:1234@127.0.0.1:5544/shop mysql://root:pw@127.0.0.1:3307/shop redis://:pw@127.0.0.1:6379/]"
	if got := fmt.Sprint(p.All()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInScript(t *testing.T) {
	for code, want := range map[string]string{
		`psycopg2.connect("postgresql://a/x")`:                    "postgres://a/x in s",
		`psycopg2.connect(os.environ["OTHER"])`:                   "mysql://b/x in .env",
		"import pymysql\npymysql.connect(host='a', database='x')": "mysql://a/x in s",
		`new Pool({ connectionString: process.env.OTHER })`:       "mysql://b/x in .env",
		`print("done") # connect("postgres://a/x")`:               "",
	} {
		if got := describe(files{".env": "OTHER=mysql://b/x"}.project().InScript("s", code)); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, c := range cases {
		for name, text := range c.files {
			f.Add(name, text)
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		p := files{"manage.py": manage, name: text}.project()
		p.InScript(name, text)
		for _, u := range p.All() {
			if engines[u.Scheme] == "" {
				t.Errorf("%s is no engine", u.Scheme)
			}
		}
	})
}
