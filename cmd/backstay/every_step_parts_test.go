//go:build peers && linux

package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"backstay/internal/api"
	"backstay/internal/testbed"
)

// Only the homes of these trials are on the small disk. Servers, and a hub's machine, are not.
func TestAMishapAtAnyStepOfAPartLosesNothing(t *testing.T) {
	if !amongSavedHomes(t, "formats") {
		return
	}
	all := []mishap{aKill, aFullDisk, aDamagedByte}
	t.Run("daemon", func(t *testing.T) { operations["daemon"].atEachStep(t, newWork, aDamagedByte) })
	t.Run("migration", func(t *testing.T) { operation(migrates).atEachStep(t, newSavedSite, all...) })
	t.Run("hub", func(t *testing.T) { operation(decidesAtAHub).atEachStep(t, newSavedSite, all...) })
	for kind, start := range shelfKinds {
		t.Run(kind, func(t *testing.T) { undoesRows(start(t)).atEachStep(t, newSavedSite, all...) })
	}
}

var checksumOrRow = regexp.MustCompile(`^\d+( \d+ |$)`)

// wantBack takes something back, after which describe must give what is wanted. Damage may keep some from coming back.
// It must then be named, and each file or row must be as it was on one side or the other.
func (s *trial) wantBack(describe func() string, want string, args ...string) {
	s.t.Helper()
	if s.damaged == "" {
		if s.takeBack(args...); describe() != want {
			s.t.Fatalf("after %s, it is\n%s\nand not\n%s\n%s", args, describe(), want, s.try("log").Stdout)
		}
		return
	}
	known := strings.Split(want+"\n"+describe(), "\n")
	undo := s.try(append(args, "--yes")...)
	got := describe()
	for line := range strings.SplitSeq(got, "\n") {
		if checksumOrRow.MatchString(line) && !slices.Contains(known, line) {
			undo.fail("it has made up %q", line)
		}
	}
	if got != want {
		s.t.Log("the damage has cost something")
		if undo.Code == 0 {
			undo.fail("it has succeeded, and left\n%s\nin place of\n%s", got, want)
		}
		s.exits(1, "doctor", "--verify").says("FAIL +objects", "fix: run `backstay gc`")
	}
	s.exits(0, "gc")
}

func migrates(s *trial) {
	s.unpack("/saved/ledger-6-store-1.tar.gz")
	s.interrupted("log")
	if s.chosen == 0 && !strings.Contains(s.Read(s.state+"/store/format"), "2") {
		s.t.Fatal("the store was not migrated")
	}
	if s.damaged == "" {
		s.wantSavedHome()
		return
	}
	made, err := time.Parse(time.RFC3339, s.exits(0, "log", "--json").get("entries.0.ended"))
	testbed.Check(s.t, err)
	s.moveClock(time.Until(made))
	s.wantBack(s.work, s.Read("~/original"), "undo", "--to", "c-1")
}

// undoesRows takes back a change to a database's rows and schema, and to a file. A row has been added since.
func undoesRows(server shelf) operation {
	return func(s *trial) {
		s.Write("~/.config/backstay/config.yaml", "checkpoints: {min_free: 0}")
		db := server.in(&session{site: s.site})
		harm, list := db.removing(1)+db.adding(3), db.line(db.list)
		if !strings.HasPrefix(db.url, "redis") {
			s.Must("sh", "-ec", db.line("DROP TABLE IF EXISTS extras; CREATE TABLE extras (id int PRIMARY KEY); INSERT INTO extras VALUES (7), (8);"))
			harm, list = harm+db.line("DROP TABLE extras;"), list+db.line("SELECT id FROM extras;")
		}
		describe := func() string {
			return s.Must("sh", "-c", "{ "+list+"cksum notes; } 2>/dev/null | sort") // a part may be missing
		}
		s.Write("notes", "mine")
		s.Must("sh", "-ec", db.adding(9))
		want := describe()
		s.Must("sh", "-ec", db.removing(9))
		s.Write("~/bin/job", "#!/bin/sh -e\nrm notes\n"+harm)
		s.exits(0, "run", "job")
		s.stopTimer()
		s.Must("sh", "-ec", db.adding(9))
		s.interrupted("undo", "--yes", "c-1")
		if describe() != want || s.damaged != "" {
			s.wantBack(describe, want, "undo", "c-1")
		}
	}
}

// decidesAtAHub has a machine join, and one of its two holds approved. What the hub has acknowledged must outlast it.
func decidesAtAHub(s *trial) {
	const unapproved = dropNamespace + "-2"
	s.Write("~/.config/backstay/config.yaml", "checkpoints: {min_free: 0}")
	admin, machine, address := s.operator(), newSite(s.t), "127.0.0.1:"+testbed.FreePort(s.t)
	hub := "http://" + address
	join := func() bool {
		invitation := admin.try("hub", "invite", "laptop", "--replace", "--hub", hub)
		joining := machine.command("join", hub)
		joining.Stdin = strings.NewReader(invitation.Stdout)
		return invitation.Code == 0 && testbed.Run(s.t, joining).Code == 0
	}
	var h, other string
	joined, approved := false, false
	s.serveInterrupted(address, []string{"hub", "start", "--listen", address}, func() {
		joined = join()
		h, other = machine.hold(dropNamespace), machine.hold(unapproved)
		testbed.Until(s.t, "the hub has both holds, or the mishap has come", func() bool {
			return s.struck() || admin.try("access", "show", other, "--json", "--hub", hub).get("state") == "pending"
		})
		if !s.struck() {
			code := admin.try("access", "approve", h, "--once", "--hub", hub).Code
			approved = code == 0 || code == api.ExitHeld
		}
	})
	if s.damaged != "" {
		s.restoreHub(address)
		joined, approved = false, false
	} else {
		s.operator().startHub("--listen", address)
	}
	if !joined {
		machine.try("hub", "leave")
		if !join() {
			s.t.Fatal("the machine can't join")
		}
	}
	machine.stopTimer() // so that it waits out no pause
	admin.awaitAt(hub, machine.hold(dropNamespace+"-3"), "pending")
	if !approved && machine.show(h).get("state") == "pending" {
		admin.try("access", "approve", h, "--once", "--hub", hub) // the first may be on its way
	}
	admin.awaitAt(hub, h, "armed")
	machine.finishHold(h)
	machine.show(other).has("state", "pending")
	machine.wantCalls(unapproved, 0)
	admin.exits(0, "audit", "verify", "--hub", hub)
	machine.exits(0, "doctor", "--verify")
}

// restoreHub lets the machine see a hub whose database may be damaged, and then starts one with a new database.
func (s *trial) restoreHub(address string) {
	hub := s.operator().start("hub", "start", "--listen", address)
	testbed.Until(s.t, "the hub listens or refuses", func() bool { return regexp.MustCompile(`"listening"|backstay: `).MatchString(hub.soFar().Stdout) })
	found := hub.soFar()
	if strings.Contains(found.Stdout, `"listening"`) {
		found = s.operator().try("audit", "verify", "--hub", "http://"+address)
	} else {
		found.says("move that folder aside")
	}
	if _, _ = hub.Process.Kill(), hub.Wait(); found.Code != 0 {
		s.t.Log("the damage was found:", found.Stdout, found.Stderr)
	}
	testbed.Check(s.t, os.Rename(s.state+"/hub", s.state+"/hub.damaged"))
	s.operator().startHub("--listen", address)
}
