package catalog

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"backstay/internal/catalog/datasource"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

// This file judges the programs that act on whatever database their project's settings name.

// testRunners and seeders give, for each program, the verbs with which it is one. A program with none always is.
var (
	testRunners = map[string]string{
		"jest": "", "vitest": "", "mocha": "", "ava": "", "tap": "", "jasmine": "", "pytest": "", "py.test": "", "unittest": "", "nose2": "", "tox": "",
		"rspec": "", "cucumber": "", "phpunit": "", "pest": "", "paratest": "", "behat": "", "codecept": "run", "playwright": "test", "cypress": "run",
		"go": "test", "cargo": "test nextest", "mix": "test", "dotnet": "test", "bun": "test", "deno": "test", "node": "--test", "tsx": "--test",
		"mvn": "test verify", "mvnw": "test verify", "gradle": "test check", "gradlew": "test check",
		"rails": "test test:* spec db:test:*", "rake": "test test:* spec db:test:*", "artisan": "test dusk", "manage.py": "test", "django-admin": "test",
	}
	seeders = map[string]string{
		"knex": "seed:run", "prisma": "seed", "rails": "db:seed db:fixtures:load", "rake": "db:seed db:fixtures:load", "artisan": "db:seed --seed",
		"sequelize": "db:seed*", "sequelize-cli": "db:seed*", "manage.py": "loaddata seed*", "django-admin": "loaddata", "mix": "priv/repo/seeds.exs", "flask": "seed*",
	}
)

func isOneOf(programs map[string]string, c *shell.Command) bool {
	verbs, listed := programs[c.Name()]
	const withinReach = 4 // a later word is more likely a name than a verb
	return listed && (verbs == "" || slices.ContainsFunc(c.Args[1:min(len(c.Args), withinReach)], func(word string) bool { return among(word, verbs) }))
}

// judgeTestsAndSeeds sees to the programs that empty their database as a matter of course.
func judgeTestsAndSeeds(c *shell.Command) {
	tests := isOneOf(testRunners, c)
	if !tests && !isOneOf(seeders, c) || !c.Local() || parse(c.Args[1:], "").has("-h --help --version --list* --collect-only --co --no-run") {
		return
	}
	stage := datasource.Test
	if !tests {
		stage = stageOf(c)
	}
	mayEmpty(c, projectOf(c).InUse(stage))
}

// mayEmpty holds a program that is likely to destroy rows, if they are another host's. Local ones are saved when it connects.
func mayEmpty(c *shell.Command, sources []datasource.Source) {
	sources = slices.DeleteFunc(sources, func(s datasource.Source) bool { return s.URL == nil })
	if slices.ContainsFunc(sources, func(s datasource.Source) bool { return !isAnotherHost(s.Host()) }) { // it chooses as it runs
		sources = slices.DeleteFunc(sources, func(s datasource.Source) bool { return isAnotherHost(s.Host()) || addressOf(s) == effect.Address{} })
	}
	for _, s := range sources {
		e := effect.Effect{Kind: effect.RemoteDestroy, Summary: "empty the database on " + s.Host() + ", which " + s.File + " chooses"}
		if !isAnotherHost(s.Host()) {
			e.Target.Address, e.IfRemote = addressOf(s), true
			e.Summary = "empty the database behind " + s.URL.Host + ", which " + s.File + " chooses and which is not proved to be on this machine"
		}
		c.Emit(e)
	}
}

// resetsDatabase judges a framework's own command that destroys rows. It is saved first only if we are sure of every database that it may choose.
func resetsDatabase(c *shell.Command) {
	const plainFlags = "-f -y -q -v --force --yes --quiet --verbose --trace --noinput --no-input --no-interaction --all --step --step=* --seed --skip-* " +
		"--force-reset --accept-data-loss --env --env=* --environment --environment=*"
	project, stage := projectOf(c), stageOf(c)
	sources := project.Possible(stage)
	if among(c.Name(), "rails rake") && stage == datasource.Development { // which takes the tests' database with it
		sources = append(sources, project.Possible(datasource.Test)...)
	}
	sources = slices.DeleteFunc(sources, func(s datasource.Source) bool { return !among(c.Name(), s.Tools) })
	redirected := slices.ContainsFunc(c.Args[1:], func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !among(arg, plainFlags) || strings.ContainsAny(arg, "/=") && !among(arg, plainFlags+" *_ENV=* STEP=* VERSION=*") && !isStage(arg) || !shell.Known(arg)
	})
	if len(sources) == 0 || redirected || !shell.Known(stage) || !project.hasSeenAll() {
		sources = []datasource.Source{{}}
	}
	wouldDestroyRows(c, sources, "drop tables or delete rows")
}

// wouldDestroyRows records that the command does something to each source. One with no URL may be any database.
func wouldDestroyRows(c *shell.Command, sources []datasource.Source, does string) {
	for _, s := range sources {
		switch {
		case s.URL == nil || !shell.Known(s.URL.Path):
			c.Would(effect.RemoteDestroy, "%s in the database that this project is set up to use", does)
		case s.URL.Scheme == datasource.SQLite:
			projectFolder(c).DoToResource(effect.Overwrite, s.URL.Path, effect.SQLite)
		default:
			wouldAt(c, effect.Target{Address: addressOf(s)}, effect.RemoteDestroy, does+" in the database on "+cmp.Or(s.Host(), "localhost")+", which "+s.File+" chooses")
		}
	}
}

// addressOf returns the zero address for a database that is not a resource.
func addressOf(s datasource.Source) effect.Address {
	if !among(s.URL.Scheme, datasource.PostgreSQL+" "+datasource.MySQL+" "+datasource.Redis) || !shell.Known(s.URL.Host+s.URL.Path+s.URL.RawQuery) {
		return effect.Address{}
	}
	u, query := url.URL{Scheme: s.URL.Scheme, Host: s.URL.Host, Path: s.URL.Path}, s.URL.Query()
	for key := range query {
		if !among(key, "host port user socket") {
			query.Del(key)
		}
	}
	if u.RawQuery = query.Encode(); s.URL.User.Username() != "" {
		u.User = url.User(s.URL.User.Username())
	}
	return effect.Address{Kind: u.Scheme, Locator: u.String()}
}

// isAnotherHost is false for a name with no dot, which is most often a container's.
func isAnotherHost(host string) bool {
	ip := net.ParseIP(host)
	isOwn := ip.IsLoopback() || ip.IsUnspecified() || host == "host.docker.internal" || among(path.Ext(host), ".localhost .test")
	return shell.Known(host) && strings.ContainsAny(host, ".:") && !isOwn
}

const stageVariables = "RAILS_ENV RACK_ENV MIX_ENV APP_ENV NODE_ENV"

func isStage(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return among(name, stageVariables)
}

// stageOf returns the stage whose settings the command chooses.
func stageOf(c *shell.Command) string {
	stage := parse(c.Args[1:], "--env --environment").value("--env --environment")
	if i := slices.IndexFunc(c.Args, isStage); i > 0 { // as Rake takes it
		_, stage, _ = strings.Cut(c.Args[i], "=")
	}
	for name := range strings.FieldsSeq(stageVariables) {
		stage = cmp.Or(stage, c.Getenv(name))
	}
	return cmp.Or(map[string]string{"dev": datasource.Development, "local": datasource.Development, "testing": datasource.Test}[stage], stage, datasource.Development)
}
