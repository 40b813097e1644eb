package catalog

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/catalog/sqltext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

var databases = []entry{
	{names: "psql pgcli ysqlsh", judge: psqlClient, reaches: []*system{&postgres}, longFlags: postgresLongFlags},
	{names: "mysql mariadb mycli", judge: mysqlClient, reaches: []*system{&mysql}, longFlags: mysqlLongFlags},
	{names: "sqlite3 sqlite duckdb", judge: fileDatabase, reaches: []*system{&onlyArguments}},
	{names: "clickhouse clickhouse-client", judge: clickhouseClient, reaches: []*system{&clickhouse}},
	{names: "sqlcmd", judge: sqlcmdClient, reaches: []*system{&sqlServer}},
	{names: "cqlsh", judge: cqlClient, reaches: []*system{&cassandra}},
	{names: "cockroach usql", judge: otherSQLClient, reaches: []*system{&postgres, &otherSQLServer}},
	{names: "mysqlsh", judge: otherSQLClient, reaches: []*system{&mysql}},
	{names: "snowsql trino presto beeline sqlplus", judge: otherSQLClient, reaches: []*system{&otherSQLServer}},
	{names: "bq", judge: bigQuery, reaches: []*system{&googleCloud}},
	{names: "dropdb dropuser createdb createuser", judge: postgresAdmin, reaches: []*system{&postgres}},
	{names: "pg_dump pg_dumpall", judge: databaseDump, reaches: []*system{&postgres}},
	{names: "mysqldump mariadb-dump", judge: databaseDump, reaches: []*system{&mysql}},
	{names: "pg_restore", judge: postgresRestore, reaches: []*system{&postgres}, longFlags: postgresLongFlags},
	{names: "mysqladmin mariadb-admin", judge: mysqlAdmin, reaches: []*system{&mysql}, longFlags: mysqlLongFlags},
	{names: "mysqlimport mariadb-import", judge: mysqlImport, reaches: []*system{&mysql}, longFlags: "--delete --replace --host --port --socket --protocol --user"},
	{names: "pg_isready mysqlshow mongostat mongotop", judge: reads, reaches: []*system{&onlyArguments}},
	{names: "mongosh mongo", judge: mongoShell, reaches: []*system{&mongoDB}},
	{names: "mongorestore mongoimport", judge: mongoLoad, reaches: []*system{&onlyArguments}},
	{names: "redis-cli valkey-cli keydb-cli", judge: redisClient, reaches: []*system{&onlyArguments}},
	{names: "cypher-shell", judge: cypherShell, reaches: []*system{&neo4j}},
	{names: "influx", judge: datastoreAdmin, reaches: []*system{&influxDB}},
	{names: "rabbitmqctl rabbitmqadmin", judge: datastoreAdmin, reaches: []*system{&rabbitMQ}},
	{names: "etcdctl", judge: etcdClient, reaches: []*system{&clusterService}},
	{names: "kafka-topics* kafka-consumer-groups* kafka-configs* kafka-acls* kafka-delete-records*", judge: kafkaAdmin, reaches: []*system{&onlyArguments}},
}

const postgresLongFlags = "--command --file --output --dbname --host --clean"

// An sqlSession is a client connected to one database.
type sqlSession struct {
	c       *shell.Command
	dialect sqltext.Dialect
	// where names a server's database, for messages. It is empty for a database in files.
	where string
	files []string
	// connection or mysql is set for a database that we can tell from any other.
	connection postgresConnection
	mysql      *mysqlConnection
	// included keeps a script that includes itself from being read for ever.
	included []string
	// readOnly is set if [ReadingOnly] holds the session's first statement to reading. That one can unbind the later ones.
	readOnly bool
	// escapes is set if the command itself sheds that setting.
	escapes bool
	// doubt is the first doubt about a read, and count is the number of statements.
	doubt string
	count int
}

// ReadingOnly returns env with what makes PostgreSQL's clients refuse to write.
func ReadingOnly(env []string) []string {
	options := ""
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PGOPTIONS="); ok {
			options = value + " "
		}
	}
	return append(slices.Clone(env), "PGOPTIONS="+options+"-c default_transaction_read_only=on")
}

// run judges the given SQL and scripts, or else standard input.
func (s *sqlSession) run(sql, scripts []string) {
	if len(sql)+len(scripts) == 0 {
		sql = []string{s.c.Stdin()}
	}
	for _, text := range sql {
		s.read(text, ".")
	}
	for _, script := range scripts {
		s.include(script, ".")
	}
	if s.doubt != "" && s.where != "" && (!s.readOnly || s.count > 1) {
		s.c.Would(effect.Doubtful, "%s in %s", s.doubt, s.where)
	}
}

func (s *sqlSession) include(script, from string) {
	if !s.c.Exists(script) && s.c.Exists(filepath.Join(from, script)) {
		script = filepath.Join(from, script)
	}
	path := s.c.Resolve(script)
	if slices.Contains(s.included, path) || !s.c.Spend(1+len(s.included)>>4) {
		return
	}
	s.included = append(s.included, path)
	if text, ok := s.c.ReadFile(script); ok {
		s.read(text, filepath.Dir(script))
	} else {
		s.write(effect.RemoteDestroy, sqltext.Statement{Text: "run SQL that Backstay can't read (" + script + ")"})
	}
}

func (s *sqlSession) read(sql, dir string) {
	var last sqltext.Statement
	for statement := range sqltext.Statements(sql, s.dialect) {
		if s.escapes && statement.Kind == sqltext.Reads {
			statement.Doubt = "query with nothing to keep it from writing"
		}
		if s.count, s.doubt = s.count+1, cmp.Or(s.doubt, statement.Doubt); statement == last {
			continue // a dump repeats itself thousands of times
		}
		if statement.Reconnects {
			s.connection, s.mysql = nil, nil
		}
		s.mysql = s.mysql.use(statement.Uses)
		switch last = statement; statement.Kind {
		case sqltext.Reads:
			if inside := (sqltext.Reach{Contained: true}); statement.Calls && !s.c.IsStrict() && s.addresses(inside)[0] != (effect.Address{}) {
				s.write(effect.RemoteAdd, sqltext.Statement{Text: statement.Doubt, Reach: inside}) // nobody is asked, but a local database is saved
			}
		case sqltext.Adds:
			s.write(effect.RemoteAdd, statement)
		case sqltext.Changes:
			s.write(effect.RemoteChange, statement)
		case sqltext.Destroys, sqltext.Unreadable:
			s.write(effect.RemoteDestroy, statement)
		case sqltext.Includes:
			s.include(statement.Text, dir)
		case sqltext.Exports:
			s.c.Do(effect.Overwrite, statement.Text)
		case sqltext.Attaches:
			s.open(statement.Text)
		case sqltext.Shells:
			s.c.WithStdin(shell.Text("")).Script(statement.Text)
		}
	}
}

func (s *sqlSession) open(file string) {
	if uri, ok := strings.CutPrefix(file, "file:"); ok {
		file, _, _ = strings.Cut(uri, "?")
	}
	if file != "" && file != ":memory:" {
		s.files = append(s.files, file)
	}
}

// addresses returns those of the databases that a statement can change. One that we can't tell is zero.
func (s *sqlSession) addresses(reach sqltext.Reach) (all []effect.Address) {
	switch {
	case !reach.Contained:
		return []effect.Address{{}}
	case s.mysql == nil:
		return []effect.Address{s.connection.address(reach.Database)}
	}
	for _, name := range reach.Databases() {
		all = append(all, s.mysql.address(name))
	}
	return all
}

func (s *sqlSession) write(kind effect.Kind, statement sqltext.Statement) {
	s.c.Claims(statement.Writes.Claim())
	switch action := statement.Text; {
	case s.where != "":
		e := effect.Effect{Kind: kind, Summary: action + " in " + s.where, Narrow: statement.ByKey}
		e.Target.Password = cmp.Or(effect.Password(s.connection["password"]), s.mysql.secret())
		for _, e.Target.Address = range s.addresses(statement.Reach) {
			s.c.Emit(e)
		}
	case !s.c.Local(): // no checkpoint reaches the file, so it is as good as a server
		s.c.Would(kind, "%s in %s", action, namesOr(s.files, "a database"))
	default:
		journals, resource := []string{"-wal", "-shm", "-journal"}, effect.SQLite
		if s.dialect == sqltext.DuckDB {
			journals, resource = []string{".wal"}, ""
		}
		for _, file := range s.files {
			s.c.DoToResource(effect.Overwrite, file, resource)
			for _, suffix := range journals {
				s.c.Do(effect.Overwrite, file+suffix)
			}
		}
		s.files = nil
	}
}

// databaseName describes a database, which may be given as a URL or as key=value pairs.
func databaseName(name, host string) string {
	if strings.Contains(name, "://") {
		host, name = splitAddress(name)
		name = strings.TrimPrefix(name, "/")
	}
	if strings.ContainsAny(name, "=@") {
		pairs := strings.Fields(name)
		name = ""
		for _, pair := range pairs {
			switch key, value, _ := strings.Cut(pair, "="); key {
			case "dbname":
				name = value
			case "host":
				host = value
			}
		}
	}
	if name = cmp.Or(name, "the database"); host != "" {
		name += " on " + host
	}
	return name
}

const postgresFlags = "-h --host -p --port -U --username -d --dbname "

func postgresName(c *shell.Command, a args, name string) string {
	return databaseName(cmp.Or(a.value("-d --dbname"), name, c.Getenv("PGDATABASE")), cmp.Or(a.value("-h --host"), c.Getenv("PGHOST")))
}

func psqlClient(c *shell.Command) {
	a := parse(c.Args[1:], postgresFlags+"-c --command -f --file -o --output -L --log-file -v --set --variable -P --pset -F --field-separator -R --record-separator -T --table-attr")
	if a.has("--help -? -V --version -l --list") {
		return
	}
	c.Do(effect.Overwrite, a.value("-o --output"))
	c.Do(effect.Create, a.value("-L --log-file"))
	s := sqlSession{c: c, dialect: sqltext.Postgres, where: postgresName(c, a, a.operand(0))}
	if database, user := a.value("-d --dbname"), a.operand(0); database != "" {
		s.connection = connectionOf(c, a, database, user)
	} else {
		s.connection = connectionOf(c, a, a.operand(0), a.operand(1))
	}
	s.escapes = !c.Inherits() || hasOwnOptions(append(a.values("-d --dbname"), a.operands...))
	s.readOnly = !s.escapes && c.Getenv("PGSERVICE") == ""
	s.run(a.values("-c --command"), a.values("-f --file"))
}

// hasOwnOptions reports whether a connection string may give options, which come before those in the environment.
func hasOwnOptions(connection []string) bool {
	return slices.ContainsFunc(connection, func(word string) bool {
		_, query, _ := strings.Cut(word, "?") // a URL can escape their names
		return strings.Contains(word, "=") && (strings.Contains(word, "options") || strings.Contains(word, "service") || strings.Contains(query, "%"))
	})
}

func fileDatabase(c *shell.Command) {
	a := grammar{valued: "-cmd -c -s -f -init -separator -newline -nullvalue -vfs -maxsize -mmap -nonce -lookaside -pagecache", words: true}.parse(sqliteFlags(c.Args[1:]))
	if a.has("-help -version") {
		return
	}
	s := sqlSession{c: c, dialect: sqltext.SQLite}
	if c.Name() == "duckdb" {
		s.dialect = sqltext.DuckDB
	}
	if !a.has("-readonly") {
		s.open(a.operand(0))
	}
	if a.has("-cmd -init") {
		s.run(a.values("-cmd"), a.values("-init"))
	}
	s.run(slices.Concat(a.from(1), a.values("-c -s")), a.values("-f"))
	for _, file := range s.files { // even a query makes one that is missing
		if !c.Exists(file) || c.MayBeGone(file) {
			c.Do(effect.Create, file)
		}
	}
}

// sqliteFlags gives each flag one dash and at most one value.
func sqliteFlags(argv []string) (plain []string) {
	for i := 0; i < len(argv); i++ {
		arg := argv[i]
		if strings.HasPrefix(arg, "--") && arg != "--" && !strings.ContainsAny(arg, " \n") {
			arg = arg[1:]
		}
		if plain = append(plain, arg); among(arg, "-lookaside -pagecache") {
			i++
		}
	}
	return plain
}

// otherSQLClient judges the clients that have nothing but the usual flags.
func otherSQLClient(c *shell.Command) {
	const sql = "-e --execute -q --query -c --command"
	a := parse(c.Args[1:], sql+" -f --file --filename")
	c.Opaque()
	s := sqlSession{c: c, dialect: sqltext.DollarQuotes, where: "the database"}
	s.run(a.values(sql), a.values("-f --file --filename"))
}

func clickhouseClient(c *shell.Command) {
	a := parse(c.Args[1:], "-q --query --queries-file -h --host --port -u --user --password -d --database -f --format")
	if c.Name() == "clickhouse" && a.operand(0) != "client" {
		c.Opaque()
		return
	}
	s := sqlSession{c: c, dialect: sqltext.MySQL, where: databaseName(a.value("-d --database"), a.value("-h --host"))}
	s.run(a.values("-q --query"), a.values("--queries-file"))
}

func sqlcmdClient(c *shell.Command) {
	a := parse(c.Args[1:], "-S -U -P -d -Q -q -i -o -v -s -h -t -l -w")
	c.Do(effect.Overwrite, a.value("-o"))
	s := sqlSession{c: c, dialect: sqltext.SQLServer, where: databaseName(a.value("-d"), a.value("-S"))}
	s.run(a.values("-Q -q"), a.values("-i"))
}

func cqlClient(c *shell.Command) {
	a := parse(c.Args[1:], "-e --execute -f --file -k --keyspace -u --username -p --password")
	s := sqlSession{c: c, dialect: sqltext.DollarQuotes, where: databaseName(a.value("-k --keyspace"), a.operand(0))}
	s.run(a.values("-e --execute"), a.values("-f --file"))
}

func bigQuery(c *shell.Command) {
	cli := verbCLI{
		system: "BigQuery", verbAt: 1, dryRun: "--dry_run", adds: "mk load insert cp extract",
		grammar: grammar{valued: "--project_id --dataset_id --location --format --destination_table --parameter -n --max_rows " +
			"--api --apilog --bigqueryrc --job_id --label --priority --maximum_* --schedule --display_name --target_dataset --time_partitioning_* --clustering_fields"},
	}
	switch a := cli.split(c); {
	case onlyRehearses(a, cli.dryRun):
	case a.on("--replace"), a.operand(0) == "cp" && a.has("-f --force"):
		c.Would(effect.RemoteDestroy, "replace a table in BigQuery")
	case a.operand(0) == "query":
		s := sqlSession{c: c, dialect: sqltext.MySQL, where: cli.system}
		s.read(cmp.Or(strings.Join(a.from(1), " "), c.Stdin()), ".")
	default:
		cli.judgeArgs(c, a)
	}
}

func postgresAdmin(c *shell.Command) {
	a := parse(c.Args[1:], postgresFlags+"--maintenance-db -O --owner -T --template -E --encoding")
	var conn postgresConnection
	if a.operand(0) != "" {
		conn = connectionOf(c, a, cmp.Or(a.value("--maintenance-db"), "postgres"), "")
	}
	switch name := postgresName(c, a, a.operand(0)); {
	case a.has("--help -? -V --version"):
	case c.Name() == "dropdb":
		conn.would(c, a.operand(0), effect.RemoteDestroy, "drop "+name+", with all its tables")
	case c.Name() == "dropuser":
		c.Would(effect.RemoteDestroy, "drop the role %s", name)
	case c.Name() == "createdb":
		conn.would(c, a.operand(0), effect.RemoteAdd, "create "+name)
	default:
		c.Would(effect.RemoteAdd, "create %s", name)
	}
}

func databaseDump(c *shell.Command) {
	output, g := "-f --file", grammar{valued: postgresFlags + "-f --file -F -t -T -n -N -j -Z"}
	if !strings.HasPrefix(c.Name(), "pg_") {
		output, g = "-r --result-file", grammar{valued: mysqlFlags + "-r --result-file", attached: "-p"}
	}
	c.Do(effect.Overwrite, g.parse(c.Args[1:]).value(output))
}

func postgresRestore(c *shell.Command) {
	a := parse(c.Args[1:], postgresFlags+"-f --file -F -t -n -N -j -L")
	var conn postgresConnection
	if !a.has("-C --create") { // which goes to the database that the backup names
		conn = connectionOf(c, a, a.value("-d --dbname"), "")
	}
	switch {
	case a.has("--help -l --list") || !a.has("-d --dbname"):
		if file := a.value("-f --file"); file != "-" {
			c.Do(effect.Overwrite, file)
		}
	case a.has("-c --clean"):
		conn.would(c, "", effect.RemoteDestroy, "drop the tables in "+postgresName(c, a, "")+" and replace them with a backup")
	default:
		conn.would(c, "", effect.RemoteAdd, "load a backup into "+postgresName(c, a, ""))
	}
}
