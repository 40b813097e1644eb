//go:build peers && linux

package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"backstay/internal/testbed"
)

var saveFormat = flag.String("save-format", "", "add a home that this version has used to testdata/formats, under this `NAME`")

// A store names files by their whole paths, so each saved home is made and opened at this one, in a sandbox.
const savedHome = "/home/ada"

// amongSavedHomes is [testbed.Sandboxed], with a folder of testdata at /saved, and [savedHome] on a disk that [site.fillDisk] can fill.
func amongSavedHomes(t *testing.T, folder string) bool {
	var options []string
	if !testbed.InSandbox() {
		dir, err := filepath.Abs(filepath.Join("testdata", folder))
		testbed.Check(t, err)
		options = []string{"--bind", dir, "/saved", "--size", "33554432", "--tmpfs", filepath.Dir(savedHome)}
	}
	return testbed.Sandboxed(t, options...)
}

func TestEveryFormatThatWasReleasedStillOpens(t *testing.T) {
	if !amongSavedHomes(t, "formats") {
		return
	}
	if *saveFormat != "" {
		t.Run("save", func(t *testing.T) { useAndSave(t, "/saved/"+*saveFormat+".tar.gz") })
	}
	saved, _ := filepath.Glob("/saved/*.tar.gz")
	if len(saved) == 0 {
		t.Fatal("no format is saved")
	}
	for _, archive := range saved {
		t.Run(filepath.Base(archive), func(t *testing.T) { newSavedSite(t).unpack(archive).wantSavedHome() })
	}
}

func newSavedSite(t testing.TB) *site {
	t.Cleanup(func() { testbed.Check(t, os.RemoveAll(savedHome)) })
	return siteIn(t, testbed.HomeAt(t, savedHome))
}

// useAndSave leaves a row of each kind, and an object of each kind.
func useAndSave(t *testing.T, archive string) {
	s := newSavedSite(t).withWork()
	s.Write("~/original", s.work())
	s.exits(0, "run", "-c", havoc)
	s.exits(0, "run", "rm", "made")
	s.exits(0, "undo", "--yes")
	s.on(dropNamespace, "echo dropped")
	s.exits(0, "approval", "resume", s.approve(s.hold(dropNamespace)))
	s.approve(s.exits(0, "approval", "note", s.hold(dropNamespace), "once more").handle())
	s.exits(0, "confirm", s.provisional(restartApp, stopApp))
	s.provisional(restartApp, stopApp)
	s.exits(0, "access", "approve", s.request("to sweep", "--command", "docker system prune -f"), "--uses", "2")
	s.exits(0, "disk", "execute", builtCrate(s.Home, "~/crate", 2020))
	shop := s.inShop()
	s.Write("~/docs/thesis", "the only copy")
	s.Write("~/shop/job.awk", `BEGIN { printf "" > (ENVIRON["HOME"] "/docs/the" "sis") }`)
	shop.Must("sqlite3", "shop.db", "CREATE TABLE orders (id INTEGER PRIMARY KEY, item); INSERT INTO orders VALUES (1, 'kept')")
	shop.exits(0, "watch", "--", "awk", "-f", "job.awk")
	shop.exits(0, "run", "sqlite3", "shop.db", "DELETE FROM orders")
	s.saveAs(archive)
}

// inShop returns the site in a second project, which has the kinds of entry that ledger 7 added.
func (s *site) inShop() *site {
	shop := s.with()
	shop.Project = s.Path("~/shop")
	return shop
}

func (s *site) saveAs(archive string) {
	s.stopTimer()
	s.exits(0, "audit", "verify") // the last to close the ledger folds its log in
	s.Must("sh", "-ec", `cd; rm -rf crate calls state/backstay/daemon.* state/backstay/reserve; tar -czf "$0" --numeric-owner --format=posix .`, archive)
}

func (s *site) unpack(archive string) *site {
	s.Must("tar", "-xpzf", archive, "-C", s.Dir)
	s.t.Cleanup(func() { _ = os.Chmod(s.Path("data/sealed"), 0o755) }) // it may be gone
	return s
}

// wantSavedHome uses all that [useAndSave] has left.
func (s *site) wantSavedHome() {
	log := s.exits(0, "log", "--json").says("git stash -q")
	// From ledger 7 on, what ran after a decision is in the log too.
	ofFiles := `entries.#(handle!=~*)#`
	log.has(ofFiles+".id", `["c-3","c-2","c-1"]`, ofFiles+".undone", "[false,true,false]")
	made, err := time.Parse(time.RFC3339, log.get("entries.0.ended"))
	testbed.Check(s.t, err)
	s.moveClock(time.Until(made))

	s.exits(0, "doctor", "--verify", "--json").has("verified.hit", "[]")
	s.exits(0, "audit", "verify", "--json").has("intact", "true")
	s.exits(0, "diff", "c-1").says("-precious rows", "topic")
	s.exits(0, "log", "made", "--json").has("revisions.#.entry.id", `["c-3","c-2","c-1"]`)
	s.exits(0, "gc")
	s.exits(0, "redo", "--yes")
	s.exits(0, "undo", "--yes", "--to", "c-1")
	s.wantWork(s.Read("~/original"), "after an undo")

	if shop := s.inShop(); s.Exists("~/shop") {
		shop.exits(0, "diff").says("orders")
		shop.Must("sqlite3", "shop.db", "INSERT INTO orders VALUES (2, 'later')") // so that only the record of its rows can take it back
		shop.exits(0, "undo", "--yes")
		shop.exits(0, "undo", "--yes")
		if rows := shop.Must("sqlite3", "shop.db", "SELECT item FROM orders"); rows != "kept\nlater\n" || s.Read("~/docs/thesis") != "the only copy" {
			s.t.Errorf("the rows are %q, and the file that the watch saved is %q", rows, s.Read("~/docs/thesis"))
		}
	}

	holds := s.exits(0, "access", "list", "--all", "--json")
	s.show(holds.get(`requests.#(state=="executed").handle`)).has("stdout", "dropped\n")
	s.exits(0, "approval", "resume", s.show(holds.get(`requests.#(state=="armed").handle`)).says("once more").handle())
	s.wantCalls(dropNamespace, 1)
	provisionals := s.exits(0, "provisionals", "--all", "--json").has("provisionals.#.state", `["confirmed","armed"]`)
	s.exits(0, "revert", provisionals.get("provisionals.1.handle"))
	s.wantCalls(stopApp, 1)
	s.exits(0, "run", "-c", "docker system prune -f")
	s.exits(0, "disk", "status", "--json").has("recent.0.path", savedHome+"/crate/target")
	s.wantHealth()
}
