package catalog

import (
	"cmp"
	"slices"
	"strings"

	"backstay/internal/catalog/sqltext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

var migrators = []program{
	{"prisma", prismaCLI},
	{"supabase", supabaseCLI},
	{"manage.py django-admin", djangoAdmin},
	{"rails rake artisan mix", frameworkTasks},
	{"flask", flaskCLI},
	{"drizzle-kit alembic flyway liquibase knex sequelize sequelize-cli typeorm typeorm-ts-node-* mikro-orm goose migrate dbmate diesel sqlx atlas dotnet-ef sqitch node-pg-migrate", migrationTool},
}

// unwindingVerbs take a database back to an earlier or an empty state.
const unwindingVerbs = "reset fresh refresh drop flush wipe purge truncate rollback down downgrade undo redo revert clean replant"

// migrationRuns records a migration tool's effects: the project's own code runs either way.
func migrationRuns(c *shell.Command, a args, losesData bool) {
	if losesData && !onlyRehearses(a, "-h --pretend --sql --plan") {
		c.Would(effect.RemoteDestroy, "drop tables or delete rows in the database that this project is set up to use")
	}
	c.Opaque()
}

func unwindsDatabase(command string) bool {
	return slices.ContainsFunc(compoundWords(command), func(w string) bool { return among(w, unwindingVerbs) })
}

// migrationTool judges the programs that do nothing but migrate, whose
// command may come after a driver and a connection string.
func migrationTool(c *shell.Command) {
	a := grammar{words: true, valued: "-m --message --name -n -c --config -d -dir --dir -path -source --source -database --url -u --env -e -x --project"}.parse(c.Args[1:])
	loses := c.Name() == "drizzle-kit" && a.operand(0) == "push" && a.has("--force") ||
		c.Name() == "dotnet-ef" && a.operand(1) == "update" && a.operand(2) == "0" ||
		c.Name() == "atlas" && (a.operand(0) == "schema" && a.operand(1) == "apply" || a.operand(1) == "delete")
	for _, word := range a.operands {
		if strings.ContainsAny(word, "/=.") {
			continue
		}
		if among(word[strings.LastIndexByte(word, ':')+1:], "create new make generate revision add") {
			break // a migration's name follows
		}
		// Liquibase's commands that end in "sql" print what they would run.
		loses = loses || unwindsDatabase(word) && !strings.HasSuffix(strings.ToLower(word), "sql")
	}
	migrationRuns(c, a, loses && (c.Name() != "drizzle-kit" || a.operand(0) != "drop"))
}

// frameworkTasks judges task runners, of whose tasks only some touch the database.
func frameworkTasks(c *shell.Command) {
	a := parse(c.Args[1:], "-e --environment")
	loses := slices.ContainsFunc(a.operands, func(task string) bool {
		return among(task, "db:schema:load db:structure:load db:setup") ||
			among(task, "db:* migrate:* ecto.*") && !among(task, "db:test:* ecto.gen.*") && unwindsDatabase(task)
	})
	migrationRuns(c, a, loses && !a.has("-T --tasks"))
}

func djangoAdmin(c *shell.Command) {
	a := parse(c.Args[1:], "--settings --pythonpath --database -v")
	migrationRuns(c, a, among(a.operand(0), "flush reset_db reset_schema") || a.operand(0) == "migrate" && a.operand(2) == "zero")
}

func flaskCLI(c *shell.Command) {
	a := parse(c.Args[1:], "-A --app -e --env-file -m")
	migrationRuns(c, a, a.operand(0) == "db" && unwindsDatabase(a.operand(1)))
}

func prismaCLI(c *shell.Command) {
	a := parse(c.Args[1:], "--schema --config --name -n --file --url")
	command := a.operand(0) + "/" + a.operand(1)
	if command == "db/execute" {
		s := sqlSession{c: c, dialect: sqltext.Postgres, where: databaseName(a.value("--url"), "")}
		s.run(nil, a.values("--file"))
	}
	migrationRuns(c, a, command == "migrate/reset" || a.has("--force-reset --accept-data-loss"))
}

func supabaseCLI(c *shell.Command) {
	a := parse(c.Args[1:], "--workdir --project-ref --db-url -p --password")
	if among(a.operand(1), "delete rm unset") && !onlyRehearses(a, "-h") {
		c.Would(effect.RemoteDestroy, "delete %s %s in Supabase", a.operand(0), cmp.Or(publicNames(a.from(2)), "data"))
	}
	migrationRuns(c, a, among(a.operand(0)+"/"+a.operand(1), "db/reset migration/down") || a.operand(0) == "stop" && a.has("--no-backup"))
}
