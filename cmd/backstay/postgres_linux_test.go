//go:build peers

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// customers is a project whose .env names a database on a real server.
type customers struct {
	*session
	server *testbed.PostgreSQL
	psql   string
}

func newCustomers(t *testing.T) customers {
	s := customers{session: newSession(t), server: testbed.StartPostgreSQL(t)}
	s.psql = "psql -X " + s.server.URL("shop")
	s.server.SQL("postgres", "CREATE DATABASE shop")
	s.server.SQL("shop", "CREATE TABLE customers (id serial PRIMARY KEY, name text); INSERT INTO customers (name) VALUES ('ann'), ('bob')")
	s.Write(".env", "DATABASE_URL="+s.server.URL("shop"))
	return s
}

func (s customers) wantCustomers(names string) {
	s.t.Helper()
	if got := s.server.SQL("shop", "SELECT string_agg(name, ' ' ORDER BY id) FROM customers"); got != names {
		s.t.Fatalf("the customers are %q, and not %q", got, names)
	}
}

func TestRealPostgreSQLIsSavedBeforeItsClient(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	line := s.psql + " -c 'delete from customers'"
	s.exits(0, "explain", "--json", "-c", line).has("route", "checkpoint")
	s.exits(0, "run", "-c", line).says(`shop.customers: 2 rows deleted\). To bring it back: backstay undo c-1`)
	s.exits(0, "log").says("shop.customers: 2 rows deleted")
	s.exits(0, "diff").says("changed shop.customers +2 rows deleted", `@@ id \| name\n-1 \| ann\n-2 \| bob\n`)
	s.server.SQL("shop", "INSERT INTO customers (name) VALUES ('cy')")
	s.exits(0, "gc")
	s.exits(0, "undo", "--yes").says("restore +shop.customers: 2 rows")
	s.wantCustomers("ann bob cy")
	s.exits(0, "redo", "--yes")
	s.wantCustomers("cy")

	s.exits(0, "run", "dropdb", "-h", "127.0.0.1", "-p", s.server.Port, "-U", "admin", "shop")
	s.exits(0, "undo", "--to", "c-1", "--yes", "--force")
	s.wantCustomers("ann bob")

	s.exits(127, "run", "-c", s.psql+" -c 'drop role admin'")
	s.server.SQL("shop", "SELECT lo_create(1)")
	s.exits(127, "run", "-c", line).says("it can't be saved first: it has large objects")
	s.wantCustomers("ann bob")
}

func TestRealPostgreSQLShowsTheRowsOfARun(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	s.server.SQL("shop", `CREATE TABLE posts (id int PRIMARY KEY, author text, password text, settings jsonb); INSERT INTO posts VALUES (1, 'ann', 'hunter2', '{"token": "hunter2"}')`)
	for _, sql := range []string{"update posts set author = 'bob'", "update posts set author = 'cy'; insert into customers values (9, 'dee')", "delete from customers where id = 9"} {
		s.agent("night", ".", s.psql+` -c "`+sql+`"`)
	}
	s.exits(0, "diff", "--run", "c-1").says(`-1 \| ann \| \*{3} \| {"token": \*{3}}\n\+1 \| cy `, "It comes to 1 change")
	s.exits(0, "diff", "--run", "c-1", "--reveal").says(`-1 \| ann \| hunter2 `)
}

func TestRealPostgreSQLGoesBackWithTheFilesOfAnUnknownProgram(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	s.Write("schema.sql", "old")
	if _, told := s.job("echo new > schema.sql; " + s.psql + " -c 'alter table customers drop name'"); !strings.Contains(told, "shop.customers: column name dropped") {
		t.Errorf("the agent is told %q", told)
	}
	s.job(s.psql + " -c 'select 1'")
	s.exits(0, "log", "--json").has("entries.#", "1")
	s.exits(0, "undo", "--yes")
	if s.wantCustomers("ann bob"); s.Read("schema.sql") != "old" {
		t.Error("the file is not back")
	}

	s.during(func() { s.exits(0, "run", "-c", s.psql+" -c 'delete from customers where id = 1'") })
	entries := s.exits(0, "log", "--json")
	s.exits(1, "undo", "--yes", entries.get("entries.1.id")).says("this may be the work of " + entries.get("entries.0.id"))
	s.exits(0, "undo", "--yes", entries.get("entries.0.id"))

	// What an app writes meanwhile can't be told from the program's own work.
	app := s.server.Client("psql", "shop", "-XAtq")
	input, err := app.StdinPipe()
	testbed.Check(t, err)
	testbed.Check(t, app.Start())
	defer func() { _, _ = input.Close(), app.Wait() }()
	s.during(func() {
		_, err = input.Write([]byte("INSERT INTO customers (name) VALUES ('cy');\n"))
		testbed.Check(t, err)
		testbed.Until(t, "the app has written", func() bool { return s.server.SQL("shop", "SELECT count(*) FROM customers") == "3" })
	})
	s.exits(1, "undo", "--yes").says("leave +shop.customers: 1 row added +others were using it")
	s.wantCustomers("ann bob cy")
	s.exits(0, "undo", "--yes", "--force")
	s.wantCustomers("ann bob")
}

func TestRealPostgreSQLIsUndoneBesideABusyApp(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	s.server.SQL("shop", `CREATE TABLE notes (id int PRIMARY KEY, customer int REFERENCES customers ON DELETE SET NULL); INSERT INTO notes VALUES (1, 1);
		CREATE FUNCTION tidy() RETURNS void LANGUAGE sql AS 'DELETE FROM customers WHERE id = 2'; CREATE TABLE visits (id serial PRIMARY KEY)`)
	s.exits(0, "run", "-c", s.psql+" -c 'select tidy()'").says("1 row deleted")
	s.exits(0, "undo", "--yes")

	stop := testbed.KeepBusy(t, s.server.Client("psql", "shop", "-Xq"), "INSERT INTO visits DEFAULT VALUES;\n")
	for _, statement := range []string{"delete from customers", "update customers set id = 9 where id = 2", "create index on customers (name)"} {
		s.exits(0, "run", "-c", s.psql+" -c '"+statement+"'")
		s.exits(0, "undo", "--yes")
	}
	stop()
	s.wantCustomers("ann bob")
	if got := s.server.SQL("shop", "SELECT (SELECT customer FROM notes) || ' ' || max(id) - count(*) FROM visits"); got != "1 0" {
		t.Errorf("the note's customer, and the count of missing visits, are %s", got)
	}
}

func TestRealPostgreSQLIsSavedWithAPasswordThatIsOnlyInTheCommand(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	s.Write(".env", "")
	testbed.Check(t, os.WriteFile(s.server.Dir+"/data/pg_hba.conf", []byte("host all admin all trust\nhost all app all scram-sha-256\n"), 0o600))
	s.server.SQL("shop", "CREATE ROLE app LOGIN PASSWORD 'hunter2'; ALTER TABLE customers OWNER TO app; SELECT pg_reload_conf()")
	psql := strings.Replace(s.psql, "admin", "app", 1)
	testbed.Until(t, "a password is needed", func() bool { return exec.Command("sh", "-c", psql+" -wc ''").Run() != nil })
	s.exits(0, "run", "-c", "PGPASSWORD=hunter2 "+psql+" -c 'delete from customers where id = 1'").says("shop.customers: 1 row deleted")
	s.exits(0, "run", "-c", strings.Replace(psql, "app", "app:hunter2", 1)+" -c 'delete from customers'").says("shop.customers: 1 row deleted")
	for range 3 { // it never goes on to the entry before
		s.exits(1, "undo", "--yes").says("c-2 ", "run Backstay with PGPASSWORD set")
	}
	undo := s.command("undo", "--to", "c-1", "--yes")
	undo.Env = append(undo.Env, "PGPASSWORD=hunter2")
	if result := testbed.Run(t, undo); result.Code != 0 {
		t.Fatal(result.Stdout, result.Stderr)
	}
	s.wantCustomers("ann bob")
}

func TestRealPostgreSQLOutlivesAKilledUndo(t *testing.T) {
	t.Parallel()
	s := newCustomers(t)
	s.server.SQL("shop", `CREATE ROLE app LOGIN; ALTER DATABASE shop OWNER TO app; ALTER TABLE customers OWNER TO app; SET ROLE app;
		CREATE TABLE events AS SELECT generate_series(1, 20000) AS id, 1 AS customer; ALTER TABLE events ADD FOREIGN KEY (customer) REFERENCES customers`)
	s.killUndos(s.psql + " -c 'drop table events; delete from customers'")
	s.killUndos(strings.Replace(s.psql, "admin", "app", 1) + " -c 'truncate customers cascade'")
}

// killUndos runs a line, and kills its undo later and later until that gets to its end.
func (s customers) killUndos(line string) {
	t := s.t
	before := s.server.Dump("shop")
	s.exits(0, "run", "-c", line)
	entry := s.exits(0, "log", "--json").get("entries.0.id")
	after := s.server.Dump("shop")
	for delay, ended := 20*time.Millisecond, false; !ended; delay *= 2 {
		undo := s.command("undo", entry, "--yes")
		testbed.Check(t, undo.Start())
		killer := time.AfterFunc(delay, func() { _ = undo.Process.Kill() })
		err := undo.Wait()
		ended = killer.Stop()
		if now := s.server.Dump("shop"); now != before && (now != after || ended) {
			t.Fatalf("after %v and %v, the database is not as it was on either side of the command", delay, err)
		}
	}
}
