//go:build peers && unix

package mysql

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/checkpoint"
	"backstay/internal/resource"
	"backstay/internal/resource/resourcetest"
	"backstay/internal/testbed"
)

// A bench is the database shop of a real server, with the records of what has been done to it.
type bench struct {
	resourcetest.Trail
	server *testbed.MySQL
	store  *checkpoint.Blobs
}

func newBench(t testing.TB, server *testbed.MySQL, script string) *bench {
	b := &bench{Trail: resourcetest.Trail{T: t}, server: server}
	store, err := checkpoint.Open(t.Context(), testbed.TempDir(t))
	testbed.Check(t, err)
	t.Cleanup(store.Close)
	b.store = store.Blobs(checkpoint.Budget{MaxSize: checkpoint.FollowDisk})
	b.reset(script)
	b.Resource = Kind{}.Open(server.URL("shop"), resource.Project{Home: t.TempDir()}, b.store)
	return b
}

func (b *bench) reset(script string) {
	b.Records = nil
	b.server.SQL("", "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop;\n"+script)
}

func (b *bench) sql(script string) string { return b.server.SQL("shop", script) }

// change runs a script between a save and a comparison, and returns what that says.
func (b *bench) change(script string) string { return b.During(func() { b.sql(script) }) }

// dump leaves out how MySQL respells a column once it has read its own definition.
func (b *bench) dump() string {
	const grants = `SELECT * FROM information_schema.schema_privileges WHERE table_schema = 'shop' ORDER BY 1, 4;
		SELECT user, table_name, table_priv, column_priv FROM mysql.tables_priv WHERE db = 'shop' ORDER BY 1, 2;
		SELECT user, routine_name, proc_priv FROM mysql.procs_priv WHERE db = 'shop' ORDER BY 1, 2`
	return impliedCharset.ReplaceAllString(b.server.Dump("shop"), " COLLATE ") + b.server.SQL("", grants)
}

const shop = `
	CREATE TABLE customers (id int AUTO_INCREMENT PRIMARY KEY, name varchar(20) UNIQUE, mood enum('glad', 'cross') DEFAULT 'glad', notes json,
		CONSTRAINT polite CHECK (name <> 'root'));
	CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, customer int, total decimal(6, 2), twice int AS (customer + 0) VIRTUAL,
		FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
	CREATE TABLE ` + "`odd ``name`" + ` (what text, data varbinary(9) DEFAULT 'x');
	CREATE TABLE visits (day int AUTO_INCREMENT PRIMARY KEY, who char(9) CHARACTER SET latin1) ENGINE = MyISAM;
	CREATE TRIGGER welcome AFTER INSERT ON customers FOR EACH ROW INSERT INTO ` + "`odd ``name`" + ` VALUES ('é', 0xff00);
	CREATE TRIGGER also AFTER INSERT ON customers FOR EACH ROW SET @seen = 1;
	CREATE TRIGGER farewell AFTER DELETE ON customers FOR EACH ROW INSERT INTO visits (who) VALUES (OLD.name);
	CREATE FUNCTION doubled(n int) RETURNS int DETERMINISTIC RETURN n * 2;
	CREATE PROCEDURE tally() SELECT count(*) FROM orders;
	CREATE VIEW names AS SELECT name, doubled(id) AS n FROM customers;
	CREATE VIEW a_name AS SELECT name FROM names LIMIT 1;
	CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DISABLE DO DELETE FROM visits;
	INSERT INTO customers (name, notes) VALUES ('ann', '{"a": 1}'), ('b\tob\n', NULL), ('cy', '[]');
	INSERT INTO orders (customer, total) VALUES (1, 10.50), (2, 20);
	INSERT INTO visits (who) VALUES ('é');`

const grants = `
	CREATE USER IF NOT EXISTS reader;
	GRANT SELECT ON shop.* TO reader; GRANT INSERT, UPDATE (total) ON orders TO reader; GRANT EXECUTE ON PROCEDURE tally TO reader;`

// One server does for all, since it takes seconds to set one up.
func TestMySQL(t *testing.T) {
	server := testbed.StartMySQL(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testbed.MySQL)
	}{
		{"suite", passesTheSuite}, {"what comes back", bringsBack}, {"later work", keepsLaterWork}, {"accounts", usesTheAccountsAtHand},
		{"container", reachesAContainer}, {"a busy table", restoresRowsOfABusyTable},
		{"refusals", refusesWhatItCannotSave}, {"stamps", missesNoChange}, {"open transaction", yieldsToAnOpenTransaction}, {"killed", survivesBeingKilled}, {"property", leavesOnlyLaterWork},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, server.For(t)) })
	}
}

func passesTheSuite(t *testing.T, server *testbed.MySQL) {
	resourcetest.Run(t, func(t *testing.T) resourcetest.Subject {
		b := newBench(t, server, "CREATE TABLE notes (id int PRIMARY KEY, text text); INSERT INTO notes VALUES (1, NULL)")
		return b.Subject(func() string { return b.sql("SELECT text FROM notes") }, func(value string) { b.sql("UPDATE notes SET text = " + literal(value)) })
	})
}

func bringsBack(t *testing.T, server *testbed.MySQL) {
	b := newBench(t, server, shop+grants)
	defer server.SQL("", "DROP USER reader")
	cases := [][2]string{
		{"BEGIN; DELETE FROM orders; ROLLBACK; DROP TABLE IF EXISTS tmp", ""},
		{"UPDATE orders SET total = 0 WHERE id = 1", "shop.orders: 1 row changed"},
		{"DELETE FROM customers WHERE id < 3", "shop.customers: 2 rows deleted; shop.orders: 2 rows deleted; shop.visits: 2 rows added"},
		{"INSERT INTO customers (name) VALUES ('di')", "shop.customers: 1 row added; shop.odd `name: 1 row added"},
		{"TRUNCATE orders", "shop.orders: 2 rows deleted, counter set back"},
		{"ALTER TABLE orders DROP COLUMN total, ADD paid bool", "shop.orders: column total dropped, column paid added"},
		{"ALTER TABLE customers DROP INDEX name", "shop.customers: definition changed"},
		{"RENAME TABLE orders TO sales", "shop.orders: dropped, with 2 rows; shop.sales: created, with 2 rows"},
		{"RENAME TABLE customers TO clients", "*"},
		{"SET foreign_key_checks = 0; DROP TABLE customers", "shop.customers: dropped, with 3 rows; trigger shop.farewell: dropped; trigger shop.welcome: dropped; trigger shop.also: dropped"},
		{"DROP TABLE visits; DROP TRIGGER welcome", "shop.visits: dropped, with 1 row; trigger shop.welcome: dropped"},
		{"DROP VIEW names; DROP PROCEDURE tally; DROP EVENT nightly", "*"},
		{"REVOKE SELECT ON shop.* FROM reader; GRANT DELETE ON orders TO reader", "grants on shop: dropped; grants on shop: created"},
		{"ALTER DATABASE shop CHARACTER SET latin1", "shop: definition changed"},
		{"DROP DATABASE shop", "shop: dropped, with 4 tables and 9 rows"},
		{"DROP DATABASE shop; CREATE DATABASE shop; CREATE TABLE shop.orders (n int)", "*"},
	}
	if server.IsMariaDB {
		b.sql("CREATE SEQUENCE tickets NOCACHE; CREATE TABLE queue (n int DEFAULT NEXTVAL(tickets), id uuid DEFAULT uuid() PRIMARY KEY); INSERT INTO queue () VALUES (), ()")
		cases[14][1] = "shop: dropped, with 5 tables and 11 rows"
		cases = append(cases, [2]string{"ALTER SEQUENCE tickets RESTART; DELETE FROM queue WHERE n = 1", "shop.queue: 1 row deleted; sequence shop.tickets: counter set back"})
	}
	original := b.dump()
	for _, c := range cases {
		b.Records = nil
		if said := b.change(c[0]); c[1] != "*" || said == "" {
			resourcetest.Want(t, c[0], said, c[1])
		}
		for range 2 {
			resourcetest.Want(t, "left of "+c[0], b.Undo(false), "")
		}
		resourcetest.Want(t, "after the undo of "+c[0], b.dump(), original)
	}

	b = newBench(t, server, "CREATE TABLE a (n int, gone int); CREATE TRIGGER broken BEFORE INSERT ON a FOR EACH ROW SET NEW.gone = 1; ALTER TABLE a DROP gone")
	b.change("DROP TABLE a")
	if problem := fmt.Sprint(b.Try(false).Steps[0].Problem); !strings.HasPrefix(problem, "trigger shop.broken can't be made again") {
		t.Errorf("with a broken trigger: %s", problem)
	}
	resourcetest.Want(t, "all but that", b.sql("SHOW TABLES"), "a")

	b = newBench(t, server, "DROP DATABASE shop")
	resourcetest.Want(t, "a new database", b.During(func() { server.SQL("", "CREATE DATABASE shop; USE shop;"+shop) }), "shop: created, with 4 tables and 9 rows")
	resourcetest.Want(t, "after its undo", b.Undo(false)+server.SQL("", "SHOW DATABASES LIKE 'shop'"), "")
}

func keepsLaterWork(t *testing.T, server *testbed.MySQL) {
	const orders = "SELECT group_concat(concat_ws(':', id, customer, total) ORDER BY id SEPARATOR ' ') FROM orders"
	for _, c := range []struct{ change, later, left, query, kept, forced string }{
		{
			"UPDATE orders SET total = 0", "UPDATE orders SET total = 7 WHERE id = 2; INSERT INTO orders (customer) VALUES (3)",
			"shop.orders: 1 row (2): changed again since", orders, "1:1:10.50 2:2:7.00 3:3", "1:1:10.50 2:2:20.00 3:3",
		},
		{
			"ALTER TABLE orders DROP total", "UPDATE orders SET customer = 3 WHERE id = 2; INSERT INTO orders (customer) VALUES (3)",
			"", "INSERT INTO orders () VALUES ();" + orders, "1:1:10.50 2:3:20.00 3:3 4", "",
		},
		{
			"DELETE FROM orders WHERE id = 1", "CREATE INDEX later ON orders (total); CREATE TABLE plans (n int)",
			"", orders + " FORCE INDEX (later); SELECT count(*) FROM plans", "1:1:10.50 2:2:20.00\n0", "",
		},
		{
			"ALTER TABLE orders ADD paid bool", "INSERT INTO orders (customer, paid) VALUES (3, true)",
			"shop: shop.orders has later rows, for which the old schema has no room", orders, "1:1:10.50 2:2:20.00 3:3", "1:1:10.50 2:2:20.00",
		},
		{
			"INSERT INTO customers (name) VALUES ('di')", "INSERT INTO orders (customer) VALUES (4)",
			"shop: rows of orders would point to rows that are gone", orders, "1:1:10.50 2:2:20.00 3:4", "1:1:10.50 2:2:20.00",
		},
		{
			"DELETE FROM customers WHERE id = 3", "INSERT INTO customers (name) VALUES ('CY')",
			"shop: later rows of customers have a value of name that must be unique", "SELECT name FROM customers WHERE id > 2", "CY", "cy",
		},
		{
			"ALTER TABLE orders ADD paid bool", "CREATE TRIGGER pay BEFORE INSERT ON orders FOR EACH ROW SET NEW.paid = 1",
			"shop: trigger shop.pay was made for columns that would change", "SELECT count(*) FROM information_schema.triggers WHERE trigger_name = 'pay'", "1", "0",
		},
		{
			"DROP TABLE orders", "CREATE TABLE orders (id int, customer int, total int); INSERT INTO orders VALUES (7, 7, 7)",
			"shop: shop.orders has been dropped or altered since", orders, "7:7:7", "1:1:10.50 2:2:20.00",
		},
	} {
		b := newBench(t, server, shop)
		b.change(c.change)
		b.sql(c.later)
		resourcetest.Want(t, "left of "+c.change, b.Undo(false), c.left)
		resourcetest.Want(t, "after the undo of "+c.change, b.sql(c.query), c.kept)
		if c.left != "" {
			resourcetest.Want(t, "left by force of "+c.change, b.Undo(true), "")
			resourcetest.Want(t, "after the forced undo of "+c.change, b.sql(c.query), c.forced)
		}
	}
}

func usesTheAccountsAtHand(t *testing.T, server *testbed.MySQL) {
	b := newBench(t, server, `DROP DATABASE shop; CREATE DATABASE other; CREATE USER app@localhost IDENTIFIED BY 'hunter#2'; GRANT ALL ON shop.* TO app@localhost;
		SET GLOBAL log_bin_trust_function_creators = 1`)
	defer server.SQL("", "DROP USER app@localhost; DROP DATABASE other")
	asApp := func(script string) {
		if result := testbed.Run(t, server.Client("mysql", "--user=app", "--password=hunter#2", "-e", script)); result.Code != 0 {
			t.Fatal(result.Stderr)
		}
	}
	asApp("CREATE DATABASE shop; USE shop;" + shop)
	original := b.dump()
	overTCP, overSocket := "mysql://app@127.0.0.1:"+server.Port+"/shop", address{user: "app", socket: server.Socket, name: "shop"}.locator()
	for _, c := range []struct{ locator, file, text string }{
		{overTCP, ".env", "DATABASE_URL=" + strings.Replace(overTCP, "app", "app:hunter%232", 1) + "\nLIVE=mysql://db.example.com/shop"},
		{overSocket, ".my.cnf", "\ufeff[client]\r\nuser = app\r\npassword = \"hunter#2\" # as given\r\n"},
	} {
		dir := t.TempDir()
		project := resource.Project{Home: dir, Dirs: []string{dir}}
		b.Resource, b.Records, b.Latest = Kind{}.Open(c.locator, project, b.store), nil, resource.Record{}
		testbed.Check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600))
		s, err := b.Resource.(*database).connect(t.Context())
		testbed.Check(t, err)
		s.close()
		resourcetest.Want(t, "the account", s.account, "app@localhost")
		b.During(func() { asApp("DELETE FROM shop.customers") })
		b.During(func() { asApp("DROP DATABASE shop") })
		resourcetest.Want(t, "after the undo", b.Undo(false)+b.dump(), original)
		if r := b.Latest; strings.Contains(string(r.Data)+r.Identity, "hunter") {
			t.Errorf("the record has a secret: %s", r.Data)
		}
		if c.locator == overTCP {
			resourcetest.Want(t, "found", strings.Join(Kind{}.Find(project), " "), overTCP)
		}
	}
	for _, p := range []resource.Project{{Passwords: map[string]string{overTCP: "hunter#2"}}, {Env: []string{"MYSQL_PWD=hunter#2"}}} {
		s, err := Kind{}.Open(overTCP, p, nil).(*database).connect(t.Context())
		testbed.Check(t, err)
		s.close()
		resourcetest.Want(t, "with the command's password", s.account, "app@localhost")
	}
	dir := t.TempDir()
	testbed.Check(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("DATABASE_URL="+server.URL("shop")), 0o600))
	all, err := Kind{}.Databases(t.Context(), "127.0.0.1:"+server.Port, resource.Project{Home: dir, Dirs: []string{dir}})
	testbed.Check(t, err)
	resourcetest.Want(t, "databases", strings.Join(all, " "), server.URL("other")+" "+server.URL("shop"))
}

func reachesAContainer(t *testing.T, server *testbed.MySQL) {
	b := newBench(t, server, `CREATE TABLE notes (id int); CREATE USER app@localhost IDENTIFIED BY 'sesame'; GRANT ALL ON shop.* TO app@localhost`)
	defer server.SQL("", "DROP USER app@localhost")
	c := (&testbed.Container{Inside: server.Port, Env: []string{"MYSQL_USER=app", "MYSQL_PASSWORD=sesame"}, Processes: []string{"mariadbd"}}).Start(t)
	for _, locator := range []string{"mysql://app@127.0.0.1:" + c.Port + "/shop", "mysql://app@localhost:" + c.Inside + "/shop?container=db&engine=" + c.Host} {
		b.Resource, b.Records = Kind{}.Open(locator, resource.Project{Home: t.TempDir(), Env: []string{"DOCKER_HOST=" + c.Host}}, b.store), nil
		resourcetest.Want(t, locator, b.change("INSERT INTO notes VALUES (1)"), "shop.notes: 1 row added")
		resourcetest.Want(t, "after the undo", b.Undo(false)+b.sql("SELECT count(*) FROM notes"), "0")
	}
}

func refusesWhatItCannotSave(t *testing.T, server *testbed.MySQL) {
	check := func(locator string) error {
		return Kind{}.Open(locator, resource.Project{Home: t.TempDir()}, nil).Check(t.Context())
	}
	if err := check("mysql://root@" + testbed.Tunnel(t, server.Port) + "/shop"); !errors.Is(err, resource.ErrElsewhere) {
		t.Errorf("through a tunnel: %v", err)
	}
	resourcetest.Want(t, "the accounts", fmt.Sprint(check(server.URL("mysql"))), "it is one of the server's own databases")
	for script, want := range map[string]string{
		"": "<nil>",
		"CREATE TRIGGER far AFTER DELETE ON a FOR EACH ROW DELETE FROM other.b":                     "its trigger far uses another database",
		"CREATE TABLE other.c (a int, FOREIGN KEY (a) REFERENCES shop.a (id) ON DELETE CASCADE)":    "a change to it cascades to the database other",
		"CREATE TABLE m (id int) ENGINE = MyISAM; CREATE TABLE u (id int) ENGINE = MERGE UNION (m)": "its table u has the engine mrg_myisam",
	} {
		newBench(t, server, "CREATE TABLE a (id int PRIMARY KEY); CREATE DATABASE other; CREATE TABLE other.b (id int);"+script)
		resourcetest.Want(t, script, strings.ToLower(fmt.Sprint(check(server.URL("shop")))), want)
		server.SQL("", "DROP DATABASE other")
	}
}

func restoresRowsOfABusyTable(t *testing.T, server *testbed.MySQL) {
	b := newBench(t, server, "CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY); INSERT INTO orders VALUES (1), (2)")
	b.change("DELETE FROM orders WHERE id = 1")
	stop := testbed.KeepBusy(t, server.Client("mysql", "shop"), "INSERT INTO orders VALUES ();\n")
	testbed.Until(t, "the app writes", func() bool { return b.sql("SELECT count(*) > 1 FROM orders") == "1" })
	resourcetest.Want(t, "left", b.Undo(false), "")
	stop()
	resourcetest.Want(t, "the missing orders", b.sql("SELECT max(id) - count(*) FROM orders"), "0")
}
