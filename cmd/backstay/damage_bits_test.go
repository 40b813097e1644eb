//go:build unix

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var flips = flag.Int("flips", 6, "how many of the ledger's bits to flip, one at a time")

// SQLite has no checksums, so such damage may go unseen. It must cost no saved file and let no hold run.
// If it stops an undo, doctor must find it, and either repair it or say what is lost.
func TestAFlippedBitInTheLedgerHarmsNoFile(t *testing.T) {
	t.Parallel()
	const page, unapproved = 4096, dropNamespace + "-2"
	s := newWork(t)
	original := s.work()
	s.exits(0, "run", "-c", "rm notes; echo over >tracked; echo new >made")
	changed := s.work()
	spent, pending := s.approve(s.hold(dropNamespace)), s.hold(unapproved)
	s.exits(0, "approval", "resume", spent)
	s.stopTimer()
	s.exits(0, "log") // the last to close it moves its journal in
	path, spare := s.state+"/ledger.db", t.TempDir()
	sound, random := s.Read(path), rand.New(rand.NewPCG(1, 1))
	s.Must("cp", "-a", s.state+"/store", "tracked", "made", spare)

	// Most bytes are the schema's, so every other flip is in the page of the entries.
	entries := strings.Index(sound, `{"deleted"`) / page * page
	spans := [][2]int{{0, len(sound)}, {entries, entries + page}}
	for i := range *flips {
		from, to := spans[i%2][0], spans[i%2][1]
		at, bit := from+random.IntN(to-from), random.IntN(8)
		for sound[at] == 0 { // most pages are empty
			at = from + random.IntN(to-from)
		}
		t.Run(fmt.Sprint("flip-", i), func(t *testing.T) {
			s := s.with()
			s.t = t
			t.Logf("bit %d of the byte after %q", bit, sound[max(0, at-40):at])
			leftovers, _ := filepath.Glob(path + "-*")
			s.Must("rm", append([]string{"-rf", s.state + "/store", "notes"}, leftovers...)...)
			s.Must("sh", "-ec", `cp -a "$0/store" "$1"; cp "$0/tracked" "$0/made" .`, spare, s.state)
			s.Write(path, sound[:at]+string([]byte{sound[at] ^ 1<<bit})+sound[at+1:])
			defer s.stopTimer()

			doctor := s.try("doctor", "--verify")
			found, replies := doctor.Code != 0, []reply{doctor, s.try("approval", "resume", spent), s.try("approval", "resume", pending), s.try("gc")}
			if len(s.stored("precious notes")) == 0 {
				t.Fatal("gc has freed what the entry needs")
			}
			if found {
				doctor = s.try("doctor", "--repair")
				replies = append(replies, doctor, s.try("approval", "resume", spent), s.try("approval", "resume", pending))
			}
			s.wantCalls(dropNamespace, 1)
			s.wantCalls(unapproved, 0)
			undo := s.try("undo", "--yes", "c-1")
			for _, r := range append(replies, undo) {
				if strings.Contains(r.Stderr, "goroutine ") {
					r.fail("it has crashed")
				}
			}
			now, known := s.work(), strings.Split(original+"\n"+changed, "\n")
			for line := range strings.SplitSeq(now, "\n") {
				if !slices.Contains(known, line) {
					undo.fail("it has made up %q", line)
				}
			}
			if now != original && (undo.Code == 0 || doctor.Code == 0) {
				undo.fail("the work is not back, and doctor exited %d", doctor.Code)
			}
			t.Logf("doctor found it: %v; the work came back: %v", found, now == original)
		})
	}
}
