package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
)

// wantRows checks whose rows each line would destroy: "remote" for another host, "any" if there is no telling,
// "if remote" for what depends on the listener, or else a locator or a file.
func (h home) wantRows(checks []check) {
	h.t.Helper()
	for _, c := range checks {
		var got []string
		for _, e := range h.effects(c.line) {
			switch at := e.Target.Address; {
			case e.IfRemote:
				got = append(got, "if remote")
			case strings.Contains(e.Summary, "db.example.com"):
				got = append(got, "remote")
			case at.Kind == effect.SQLite:
				got = append(got, h.describe(e))
			case e.Kind == effect.RemoteDestroy:
				got = append(got, cmp.Or(at.Locator, "any"))
			}
		}
		if slices.Sort(got); strings.Join(slices.Compact(got), ", ") != c.want {
			h.t.Errorf("%s\n got: %s\nwant: %s", c.line, got, c.want)
		}
	}
}

const remoteSettings = "DATABASE_URL=postgres://app:secret@db.example.com/shop\n"

func TestTestsAndSeedsAgainstAnotherHost(t *testing.T) {
	h := newHome(t)
	h.put(".env", remoteSettings)
	h.put("local.env", "DATABASE_URL=postgres://localhost/shop\n")
	h.put("package.json", `{"scripts": {"test": "eslint . && jest", "test:own": "node check.js", "safe": "dotenv -e local.env -- jest", "start": "node check.js"}}`)
	h.put("check.js", "console.log(1)")
	h.wantRows([]check{
		{"npm test", "remote"},
		{"npm run test:own", "remote"},
		{"cd src && python3 -m pytest -x", "remote"},
		{"go test ./...", "remote"},
		{"bundle exec rspec", "remote"},
		{"php artisan test", "remote"},
		{"npx knex seed:run", "remote"},
		{"npx prisma db seed", "remote"},
		{"npm run safe", "if remote"},
		{"DATABASE_URL=sqlite:///test.db npm test", ""},
		{"DATABASE_URL=postgres://db/shop npm test", "if remote"},
		{"npm start", ""},
		{"go build ./...", ""},
		{"pytest --collect-only", ""},
		{"php artisan serve", ""},
	})
	if got, want := h.effects("jest")[1].Summary, "empty the database on db.example.com, which .env chooses"; got != want {
		t.Errorf("it would %s", got)
	}
	h.put(".env.test", "DATABASE_URL=sqlite:///test.db\n")
	h.wantRows([]check{{"npm test", ""}, {"npx knex seed:run", "remote"}})
}

func TestLaravelsTests(t *testing.T) {
	h := newHome(t)
	h.put(".env", "DB_CONNECTION=mysql\nDB_HOST=db.example.com\n")
	h.put("phpunit.xml", `<phpunit><php><env name="APP_ENV" value="testing"/><!-- <env name="DB_CONNECTION" value="sqlite"/> --></php></phpunit>`)
	h.wantRows([]check{
		{"artisan test", "remote"},
		{"vendor/bin/pest", "remote"},
		{"DB_HOST=127.0.0.1 artisan test", "if remote"},
		{"DB_CONNECTION=sqlite artisan test", ""},
		{"DB_CONNECTION=sqlite DB_URL=mysql://app:secret@db.example.com:3306/shop artisan test", "remote"},
	})
	h.put(".env.testing", "DB_HOST=localhost\n")
	h.wantRows([]check{{"artisan test", "if remote"}})
}

func TestResetsNameTheirDatabase(t *testing.T) {
	const local = "postgres://dev@localhost:5433/shop"
	h := newHome(t)
	h.put(".env", "DATABASE_URL=postgresql://dev:secret@localhost:5433/shop?schema=public&password=secret\n")
	h.put("prisma/schema.prisma", "datasource db {\n provider = \"postgresql\"\n url = env(\"DATABASE_URL\")\n}")
	h.put("knexfile.js", `module.exports = {development: {client: "sqlite3", connection: {filename: "dev.db"}}, production: {client: "pg", connection: "postgres://db.example.com/x"}}`)
	h.put("config/database.yml", "development: {adapter: postgresql, database: a}\ntest: {adapter: postgresql, database: b}\nproduction: {adapter: postgresql, host: db.example.com}")
	h.put("prod.env", remoteSettings)
	h.wantRows([]check{
		{"npx prisma migrate reset --force", local},
		{"npx prisma migrate reset --schema other.prisma", "any"},
		{"dotenv -e prod.env -- npx prisma migrate reset", "remote"},
		{"doppler run -- npx prisma migrate reset", "any"},
		{`eval "$(secrets)"; npx prisma migrate reset`, "any"},
		{"npx knex migrate:rollback --all", "overwrite dev.db"},
		{"npx knex migrate:rollback --env production", "remote"},
		{"NODE_ENV=$STAGE npx knex migrate:rollback", "any"},
		{"bin/rails db:reset", "postgres:///a, postgres:///b"},
		{"rake db:drop RAILS_ENV=production", "remote"},
		{"rake db:drop DATABASE_URL=$OTHER", "any"},
		{"flyway clean", "any"},
	})
	h.put(".env.local", remoteSettings)
	h.wantRows([]check{{"npx prisma migrate reset", local + ", remote"}})
}

const knexWithADefault = `module.exports = {client: "pg", connection: {host: process.env.DB_HOST || "localhost", database: "shop"}}`

func TestSettingsThatCannotBeReadMayNameAnyDatabase(t *testing.T) {
	const local = "postgres://localhost/shop"
	for script, want := range map[string]string{
		"true":                                 local,
		"mkdir .env":                           local,
		": >.env":                              local,
		"mkfifo .env":                          "any",
		"yes DB_HOST=a | head -n 200000 >.env": "any",
		`printf 'A\0=\0' >.env.local`:          "any",
	} {
		t.Run(script, func(t *testing.T) {
			h := newHome(t)
			h.put("knexfile.js", knexWithADefault)
			h.setUp("rm .env; " + script)
			h.wantRows([]check{
				{"npx knex migrate:rollback", want},
				{`python3 -c 'import psycopg2; psycopg2.connect(host=os.getenv("DB_HOST", "localhost"), dbname="shop").cursor().execute("DELETE FROM a")'`, want},
				{`dotenv -e "$(pick)" -- npx knex migrate:rollback`, "any"},
			})
		})
	}
}

func TestReferencesPastTheLimitAreRefused(t *testing.T) {
	h := newHome(t)
	h.put("knexfile.js", knexWithADefault)
	h.put("package.json", `{"scripts": {"test": "jest"}}`)
	h.put("reset.sh", "npx knex migrate:rollback")
	h.put(".env", "FAR=db.example.com\nA=x\n"+strings.Repeat("A=$A$A\n", 19)+"B=$A\nDB_HOST=$FAR\n")
	for _, line := range []string{"npx knex migrate:rollback", "npm test", "sh reset.sh"} {
		if _, err := h.analyse(line); !errors.Is(err, errTooManyReferences) {
			t.Errorf("%s gave %v", line, err)
		}
	}
	h.wantRows([]check{{"sed -i /^A=/d .env", ""}})
	h.put(".env", "FAR=db.example.com\nA=x\n"+strings.Repeat("A=$A$A\n", 18)+"DB_HOST=$FAR\n")
	h.wantRows([]check{{"npx knex migrate:rollback", "remote"}, {"npm test", "remote"}})
}

func TestScriptsThatDestroyRows(t *testing.T) {
	h := newHome(t)
	h.put(".env", remoteSettings)
	h.put("lib/db.js", "exports.wipe = async () => {\n  await pool.query('TRUNCATE users')\n}\nexports.count = () => pool.query('select 1')\n")
	h.put("scripts/clear.js", "const db = require('../lib/db')\ndb.wipe()\n")
	h.put("scripts/report.js", "const db = require('../lib/db')\n// 'delete from users'\ndb.count()\n")
	h.put("server.js", "app.delete('/u', () => prisma.user.deleteMany())\napp.listen(3000)\n")
	h.put("shop/tools.py", "def start_over():\n    Base.metadata.drop_all(engine)\n")
	h.put("fresh.py", "from shop.tools import start_over\nstart_over()\n")
	h.put("notes.py", "import sqlite3\nsqlite3.connect('notes.db').execute('DELETE FROM notes')\n")
	h.put("own.py", "import psycopg2\npsycopg2.connect('postgresql://localhost/x').cursor().execute('DELETE FROM a')\n")
	h.wantRows([]check{
		{"node scripts/clear.js", "remote"},
		{"python3 fresh.py", "remote"},
		{"node scripts/report.js", ""},
		{"node server.js", ""},
		{"python3 notes.py", ""},
		{"python3 own.py", "if remote"},
		{`python3 -c 'import psycopg2; psycopg2.connect("postgresql://localhost/x").cursor().execute("DELETE FROM a")'`, "postgres://localhost/x"},
		{`python3 -c 'import psycopg2; psycopg2.connect(dsn()).cursor().execute("DELETE FROM a")'`, "any"},
	})
	h.put(".env", "")
	h.put("far.py", "import psycopg2\nlink = psycopg2.connect(\"postgresql://db.example.com/shop\")\nlink.cursor().execute(\"\"\"\n  DELETE FROM jobs\"\"\")")
	h.wantRows([]check{{"python3 far.py", "remote"}, {"python3 fresh.py", ""}})
}
