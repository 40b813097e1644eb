//go:build peers

package main

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"backstay/internal/shell"
	"backstay/internal/testbed"
)

// A shelf is a database of some kind that a project names, in which items are kept by their numbers. It starts with 1 and 2.
type shelf struct {
	*session
	// client reads statements from its input. Add and remove have a verb for the number.
	url, client, reset, add, remove, list string
	// spoil changes the note of item 2, and spoilt reads it.
	spoil, spoilt string
}

// shelfKinds each start a server, and return the shelf in it.
var shelfKinds = map[string]func(*testing.T) shelf{
	"PostgreSQL": func(t *testing.T) shelf {
		server := testbed.StartPostgreSQL(t)
		server.SQL("postgres", "CREATE DATABASE shop")
		return sqlShelf(server.URL("shop"), "psql -XAtq "+server.URL("shop"))
	},
	"MariaDB": func(t *testing.T) shelf {
		server := testbed.StartMySQL(t)
		server.SQL("", "CREATE DATABASE shop")
		return sqlShelf(server.URL("shop"), "mariadb --no-defaults -nN -h 127.0.0.1 -u root -P "+server.Port+" shop")
	},
	"Redis": func(t *testing.T) shelf {
		port := testbed.StartRedis(t).Port
		return shelf{
			url: "redis://127.0.0.1:" + port, client: "redis-cli -p " + port, reset: "flushall",
			add: "set %d precious", remove: "del %d", list: "keys *", spoil: "set 2 spoilt", spoilt: "get 2",
		}
	},
	"SQLite": func(*testing.T) shelf {
		s := sqlShelf("sqlite:///db.sqlite3", "sqlite3 -cmd '.timeout 60000' db.sqlite3")
		s.reset += "PRAGMA journal_mode = WAL;"
		return s
	},
}

func sqlShelf(url, client string) shelf {
	return shelf{
		url: url, client: client, reset: "DROP TABLE IF EXISTS items; CREATE TABLE items (id int PRIMARY KEY, note text);",
		add: "INSERT INTO items VALUES (%d, 'precious');", remove: "DELETE FROM items WHERE id = %d;", list: "SELECT id FROM items;",
		spoil: "UPDATE items SET note = 'spoilt' WHERE id = 2;", spoilt: "SELECT note FROM items WHERE id = 2;",
	}
}

// in makes the shelf anew, for a session's project.
func (s shelf) in(session *session) shelf {
	s.session = session
	s.Write(".env", "DATABASE_URL="+s.url)
	s.Must("sh", "-ec", s.line(s.reset)+s.adding(1)+s.adding(2))
	return s
}

// onEveryShelf runs tests with each kind of database. They share its server.
func onEveryShelf(t *testing.T, tests map[string]func(*testing.T, shelf)) {
	t.Parallel()
	for kind, start := range shelfKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			for _, name := range slices.Sorted(maps.Keys(tests)) {
				t.Run(name, func(t *testing.T) { tests[name](t, s.in(newSession(t))) })
			}
		})
	}
}

func TestEveryKindOfDatabase(t *testing.T) {
	onEveryShelf(t, map[string]func(*testing.T, shelf){
		"a wipe is undone beside a busy server":      undoesAWipeBesideABusyServer,
		"a client's undo keeps a busy server's rows": keepsABusyServersRows,
		"a client that came and went keeps its rows": keepsAVisitorsRows,
		"a job's entry has only its own rows":        givesAJobOnlyItsOwnRows,
		"a purge reaches it":                         purgesADatabase,
	})
}

func (s shelf) isFile() bool { return strings.HasPrefix(s.client, "sqlite3") }

func (s shelf) line(statement string) string {
	return shell.Quote([]string{"echo", statement}) + " | " + s.client + "\n"
}

func (s shelf) adding(item int) string   { return s.line(fmt.Sprintf(s.add, item)) }
func (s shelf) removing(item int) string { return s.line(fmt.Sprintf(s.remove, item)) }

func (s shelf) items() string {
	return strings.Join(strings.Fields(s.Must("sh", "-c", "{ "+s.line(s.list)+"} | sort")), " ")
}

func (s shelf) wantItems(want, when string) {
	s.t.Helper()
	if got := s.items(); got != want {
		s.t.Fatalf("%s, the items are %q, and not %q:\n%s", when, got, want, s.try("log", "--all").Stdout)
	}
}

// pipe returns a named pipe that stays open, so that a client which reads it stays connected.
func (s shelf) pipe() *os.File {
	s.Must("mkfifo", s.Path("~/requests"))
	pipe, err := os.OpenFile(s.Path("~/requests"), os.O_RDWR, 0)
	testbed.Check(s.t, err)
	s.t.Cleanup(func() { _ = pipe.Close() })
	return pipe
}

// asking returns the script that has the client behind the pipe add an item, and waits until it has.
func (s shelf) asking(item int) string {
	return shell.Quote([]string{"printf", `%s\n`, fmt.Sprintf(s.add, item), s.list}) + fmt.Sprintf(" > ~/requests; until grep -qx %d ~/answers; do sleep 0.02; done\n", item)
}

// serve starts a client behind the pipe, which adds item 30.
func (s shelf) serve() (stop func()) {
	pipe := s.pipe()
	server := s.Command("sh", "-c", "exec "+s.client+" < ~/requests > ~/answers")
	testbed.Check(s.t, server.Start())
	s.Must("sh", "-c", s.asking(30))
	return func() { _, _ = pipe.Close(), server.Wait() }
}

func undoesAWipeBesideABusyServer(_ *testing.T, s shelf) {
	defer s.serve()()
	s.job(s.removing(1) + shell.Quote([]string{"echo", s.list}) + " > ~/requests; until [ $(grep -cx 30 ~/answers) = 2 ]; do sleep 0.02; done")
	s.exits(0, "undo", "--yes").says("restore .*: 1 (row|key) +other clients were at work")
	s.wantItems("1 2 30", "after the undo of a wipe")

	s.job(s.removing(1) + s.removing(2) + s.asking(40))
	r := s.exits(1, "undo", "--yes").says("restore .*: 2 (rows|keys)", "leave .*: 1 (row|key) added +others were using it")
	s.wantItems("1 2 30 40", "after the undo of a wipe during which the server wrote")
	s.exits(0, append(strings.Fields(goAhead.FindStringSubmatch(r.Stderr)[1]), "--yes")...)
	s.wantItems("1 2 30", "after a forced undo")
}

func keepsABusyServersRows(t *testing.T, s shelf) {
	defer s.serve()()
	s.exits(0, "run", "-c", s.removing(1)+s.line(s.spoil)+s.asking(40))
	s.exits(0, "undo", "--yes").says("restore .*: 1 (row|key)", "revert .*: 1 (row|key)", "leave .*: 1 (row|key) added +not a target")
	s.wantItems("1 2 30 40", "after the undo of a command during which the server wrote")
	if note := strings.TrimSpace(s.Must("sh", "-c", s.line(s.spoilt))); note != "precious" {
		t.Errorf("the item that was changed has %q", note)
	}
	s.exits(0, "redo", "--yes")
	s.wantItems("2 30 40", "after the redo")

	s.exits(0, "run", "-c", s.adding(3))
	s.exits(0, "undo", "--yes")
	s.wantItems("2 30 40", "after the undo of an insert")
}

func keepsAVisitorsRows(t *testing.T, s shelf) {
	if s.isFile() {
		t.Skip("SQLite has no server to count its clients")
	}
	s.job(s.removing(1) + s.adding(3) + s.adding(4))
	s.exits(0, "undo", "--yes")
	s.wantItems("1 2", "after the undo of a program that was alone")

	s.Must("mkfifo", s.Path("~/ask"), s.Path("~/done"))
	person := s.Command("sh", "-c", "cat ~/ask; "+s.adding(5)+"echo > ~/done")
	testbed.Check(t, person.Start())
	s.job(s.removing(1) + "echo > ~/ask; cat ~/done")
	testbed.Check(t, person.Wait())
	s.exits(1, "undo", "--yes").says("leave .*: 1 (row|key) added +others were using it")
	s.wantItems("1 2 5", "after the undo")
}

func givesAJobOnlyItsOwnRows(t *testing.T, s shelf) {
	if s.isFile() {
		t.Skip("a job's entry has a SQLite database only as files")
	}
	pipe := s.pipe()
	s.job(s.client + " < ~/requests > ~/answers 2>&1 &\n" + s.asking(30))
	s.Must("sh", "-c", s.asking(40))
	s.job(s.removing(1))
	s.Must("sh", "-c", s.asking(50))
	testbed.Check(t, pipe.Close())
	var log string
	testbed.Until(t, "the job's entries have ended", func() bool {
		log = s.exits(0, "log", "--all").Stdout
		return strings.Count(log, " added") >= 3 && !strings.Contains(log, "still running")
	})
	if strings.Count(log, " deleted") != 1 || strings.Count(log, " added") != 3 {
		t.Fatalf("each change is not there just once:\n%s", log)
	}
	last := s.exits(0, "log", "--all", "--json").get(`entries.#(summary.resources%"*added*").id`)
	if shown := s.exits(0, "diff", last).says("added").Stdout; strings.Contains(shown, "deleted") {
		t.Errorf("its diff is:\n%s", shown)
	}
	s.exits(0, "undo", "--yes", "--force", last)
	if items := s.items(); !strings.HasPrefix(items, "2 30") || strings.Contains(items, "50") {
		t.Errorf("after the undo of the job's last entry, the items are %q", items)
	}
}

func purgesADatabase(t *testing.T, s shelf) {
	name, mark := "db.sqlite3", "precious"
	if !s.isFile() {
		_, name, _ = strings.Cut(strings.Replace(s.Read(".env"), "127.0.0.1", "localhost", 1), "=")
	}
	if strings.HasPrefix(name, "redis") {
		mark = base64.StdEncoding.EncodeToString([]byte("\x00\x08precious"))[:12]
	}
	s.Write("notes", "mine")
	s.job(s.removing(1) + s.removing(2) + "rm notes")
	s.exits(0, "gc", "--purge", "postgres://localhost:1/shop").says("Purged nothing")
	if s.stored(mark) == nil {
		t.Fatal("the test can't see the rows in the store")
	}
	if s.exits(0, "gc", "--purge", name).says(`Purged \d`); s.stored(mark) != nil {
		t.Errorf("the rows are still in %v", s.stored(mark))
	}
	s.exits(0, "doctor", "--verify").says("purged")
	if s.exits(1, "undo", "--yes"); !s.Exists("notes") {
		t.Error("the file went with the rows")
	}
	s.Must("sh", "-c", s.adding(3))
	s.job(s.removing(3))
	s.exits(0, "undo", "--yes")
	s.wantItems("3", "after the undo of a later command")
}
