package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/queue"
	"backstay/internal/testbed"
)

const pageSize, usedEntries = 4096, 60

// A specimen is the file of a ledger that has been used, and a place to put damaged copies of it.
type specimen struct {
	*testing.T
	path  string
	sound []byte
	rows  map[string]string
}

func newSpecimen(t *testing.T) specimen {
	ctx, now := t.Context(), time.Unix(1e9, 0)
	s := specimen{T: t, path: filepath.Join(testbed.TempDir(t), "ledger.db")}
	l, err := Open(ctx, s.path)
	testbed.Check(t, err)
	for i := range usedEntries + 1 {
		e := Entry{Kind: Command, Workspace: "/work\xff", Command: fmt.Sprint("rm notes-", i+1), Started: now, Before: strings.Repeat("be", 32),
			Effects: []effect.Effect{{Kind: effect.Delete, Target: effect.Target{Path: "/work/notes"}}}}
		testbed.Check(t, l.BeginWith(ctx, &e, []string{e.Workspace}, []Saved{{Address: effect.Address{Kind: "sqlite", Locator: "/work/app.db"}}}))
		e.Ended, e.After, e.Summary = now, strings.Repeat("af", 32), Summary{Deleted: i + 1}
		testbed.Check(t, l.End(ctx, e, []string{"/work/notes"}))
	}
	testbed.Check(t, l.Drop(ctx, usedEntries+1))
	event := queue.Event{Name: "test", Time: now}
	for i, sealed := range [][]byte{{0, 0xff}, {}, nil} {
		hold := queue.Hold{Handle: fmt.Sprint("h-", i), Principal: fmt.Sprint("agent-", i), State: queue.Pending, Created: now, Sealed: sealed}
		testbed.Check(t, l.AddHold(ctx, hold, nil, event))
		testbed.Check(t, l.AddNote(ctx, hold.Handle, queue.Note{Text: now.UTC().Format(time.RFC3339)}, event))
	}
	testbed.Check(t, l.AddWrite(ctx, queue.Provisional{Handle: "p-1", State: queue.Starting}, "", queue.Write{Sealed: []byte("plan")}, event))
	testbed.Check(t, l.AddGrant(ctx, queue.Grant{Handle: "g-1", State: queue.GrantActive}, event))
	testbed.Check(t, l.Renotice(ctx, "told", now))
	testbed.Check(t, l.Remember(ctx, "denied", policy.Advice{}, now, time.Hour))
	l.Close()
	s.sound, s.rows = s.file(), s.dump()
	return s
}

func (s specimen) file() []byte {
	content, err := os.ReadFile(s.path)
	testbed.Check(s, err)
	return content
}

// dump returns the table of each row, by the row's values and their types.
func (s specimen) dump() map[string]string {
	db, err := openScratch(s.Context(), s.path)
	testbed.Check(s, err)
	defer db.Close()
	tables, err := db.names("SELECT name FROM sqlite_schema WHERE type = 'table'")
	testbed.Check(s, err)
	rows := map[string]string{}
	for _, name := range tables {
		if !slices.Contains(derived, name) {
			testbed.Check(s, db.each("SELECT * FROM "+name, func(r row) error {
				rows[fmt.Sprintf("%s %#v", name, r)] = name
				return nil
			}))
		}
	}
	return rows
}

// repair puts a damaged file in place and repairs it. It returns how many rows of each table are not as they were.
func (s specimen) repair(damaged []byte) (r *Repaired, missing map[string]int, err error) {
	testbed.Check(s, os.RemoveAll(filepath.Dir(s.path)))
	testbed.Check(s, os.Mkdir(filepath.Dir(s.path), 0o700))
	testbed.Check(s, os.WriteFile(s.path, damaged, 0o600))
	if r, err = Repair(s.Context(), s.path); err != nil {
		return nil, nil, err
	}
	now, missing := s.dump(), map[string]int{}
	for values, table := range s.rows {
		if now[values] == "" {
			missing[table]++
		}
	}
	return r, missing, nil
}

func (s specimen) replacing(old, with string) []byte {
	if !bytes.Contains(s.sound, []byte(old)) {
		s.Fatalf("the ledger has no %q", old)
	}
	return bytes.ReplaceAll(s.sound, []byte(old), []byte(with))
}

// garbling changes the last byte of the header of the row that begins with some text, so that its sizes no longer add up.
func (s specimen) garbling(row string) []byte {
	damaged := slices.Clone(s.sound)
	damaged[bytes.LastIndex(damaged, []byte(row))-1] ^= 2
	return damaged
}

func (s specimen) blanking(pages ...int) []byte {
	damaged := slices.Clone(s.sound)
	for _, page := range pages {
		clear(damaged[page*pageSize:][:pageSize])
	}
	return damaged
}

func (s specimen) updating(statement string) []byte {
	testbed.Check(s, os.WriteFile(s.path, s.sound, 0o600))
	db, err := openScratch(s.Context(), s.path)
	testbed.Check(s, err)
	testbed.Check(s, errors.Join(db.Exec(statement), db.Close()))
	return s.file()
}

func (s specimen) rootOf(name string) int {
	testbed.Check(s, os.WriteFile(s.path, s.sound, 0o600))
	db, err := openScratch(s.Context(), s.path)
	testbed.Check(s, err)
	defer db.Close()
	root, err := db.number("SELECT rootpage - 1 FROM sqlite_schema WHERE name = '" + name + "'")
	testbed.Check(s, err)
	return int(root)
}

func TestARepairLosesOnlyWhatIsDamagedAndSaysSo(t *testing.T) {
	s := newSpecimen(t)
	for name, c := range map[string]struct {
		damaged []byte
		lost    string
		missing map[string]int
	}{
		"an index":                          {damaged: s.blanking(s.rootOf("entries_by_end"))},
		"a cache":                           {damaged: s.blanking(s.rootOf("latest_records"))},
		"a column's name":                   {damaged: s.replacing("author TEXT", "authoz TEXT")},
		"a definition":                      {damaged: s.replacing("CREATE TABLE entries (", "CREATE TABLE entries )")},
		"a table's name":                    {damaged: s.replacing("tableholdsholds", "tablehaldsholds")},
		"an index's grammar":                {damaged: s.replacing("holds_by_age ON", "holds_by_age NO")},
		"a row of the schema":               {damaged: s.garbling("tableentriesentries")},
		"a table that its index has all of": {s.blanking(s.rootOf("entry_places")), "some rows of entry_places", nil},
		"a summary":                         {s.replacing(`{"deleted":7,`, `{"deleted":7;`), "the summary in row c-7 of entries", map[string]int{"entries": 1}},
		"a summary's type":                  {s.replacing(`{"deleted":17,`, `{"deleted":[],`), "the summary in row c-17 of entries", map[string]int{"entries": 1}},
		"a grant's terms":                   {s.replacing(`"coverage":null`, `"coverage":true`), "row g-1 of grants", map[string]int{"grants": 1}},
		"a flag":                            {s.updating("UPDATE entries SET undone = 2 WHERE id = 7"), "the undone in row c-7 of entries", nil},
		"a resource's flag":                 {s.updating("UPDATE entry_resources SET named = -1 WHERE entry = 7"), "the named in row c-7 of entry_resources", nil},
		"a model's advice":                  {s.blanking(s.rootOf("advice")), "some rows of advice", map[string]int{"advice": 1}},
		"a whole table":                     {s.blanking(s.rootOf("notices")), "some rows of notices", map[string]int{"notices": 1}},
	} {
		r, missing, err := s.repair(c.damaged)
		if err != nil || r == nil || strings.Join(r.Lost, "\n") != c.lost || !maps.Equal(missing, c.missing) {
			t.Fatalf("with damage to %s, it gave %+v and %v, and lacks %v", name, r, err, missing)
		}
		if kept, err := os.ReadFile(r.Copy); err != nil || !bytes.Equal(kept, c.damaged) {
			t.Errorf("with damage to %s, the copy is not the old ledger: %v", name, err)
		}
	}
	if r, _, err := s.repair(s.sound); r != nil || err != nil || !bytes.Equal(s.file(), s.sound) {
		t.Errorf("a sound ledger gave %+v, %v", r, err)
	}
}

func TestARepairKeepsTheEntriesAroundAndBetweenLostPages(t *testing.T) {
	s := newSpecimen(t)
	var pages []int
	onThem := 0
	for _, command := range []string{"rm notes-18", "rm notes-45"} {
		page := bytes.Index(s.sound, []byte(command)) / pageSize
		pages, onThem = append(pages, page), onThem+bytes.Count(s.sound[page*pageSize:][:pageSize], []byte("rm notes-"))
	}
	r, missing, err := s.repair(s.blanking(pages...))
	testbed.Check(t, err)
	if missing["entries"] != onThem || onThem >= 45-18 || !slices.Contains(r.Lost, "row c-45 of entry_places") {
		t.Errorf("it lacks %v for pages with %d entries, and says %q", missing, onThem, r.Lost)
	}
	l, err := Open(t.Context(), s.path)
	testbed.Check(t, err)
	defer l.Close()
	if unlisted, err := l.Unlisted(t.Context()); err != nil || len(unlisted) != usedEntries-missing["entries"] {
		t.Errorf("the files of %d entries are to be listed again: %v", len(unlisted), err)
	}
}

func TestARepairKeepsWhatOthersHaveWrittenAndLetsThemGoOn(t *testing.T) {
	s, ctx := newSpecimen(t), t.Context()
	testbed.Check(t, os.WriteFile(s.path, s.replacing(`{"deleted":7,`, `{"deleted":7;`), 0o600))
	broker, err := Open(ctx, s.path)
	testbed.Check(t, err)
	testbed.Check(t, broker.Renotice(ctx, "x before", time.Now()))
	_, err = Repair(ctx, s.path)
	testbed.Check(t, err)
	testbed.Check(t, broker.Renotice(ctx, "x after", time.Now()))
	broker.Close()

	l, err := Open(ctx, s.path)
	testbed.Check(t, err)
	defer l.Close()
	if chain, err := l.Verify(ctx); err != nil || !chain.Intact {
		t.Errorf("it verifies as %+v, %v", chain, err)
	}
	if told, err := l.Notices(ctx, "x ", time.Unix(1, 0)); err != nil || len(told) != 2 {
		t.Errorf("it has the notices %q: %v", told, err)
	}
}

func TestALedgerThatIsTooDamagedToUpgradeIsRepairedAndUpgraded(t *testing.T) {
	s := specimen{T: t, path: filepath.Join(testbed.TempDir(t), "ledger.db")}
	old, err := openScratch(t.Context(), s.path)
	testbed.Check(t, err)
	testbed.Check(t, old.upgrade(0, firstVersion))
	testbed.Check(t, old.Exec("INSERT INTO entries VALUES (3, 'command', '/w', '/w', 'rm notes', 'codex', '', 0, 'null', 1, 'be', 0, 0, '', '{}', 0)"))
	testbed.Check(t, old.Close())
	s.sound = s.file()
	_, _, err = s.repair(s.replacing("workspace TEXT", "workspice TEXT"))
	testbed.Check(t, err)
	l, err := Open(t.Context(), s.path)
	testbed.Check(t, err)
	defer l.Close()
	if e, err := l.Entry(t.Context(), 3); err != nil || e.Workspace != "/w" || !e.Unconfirmed {
		t.Errorf("its entry is %+v, %v", e, err)
	}
}

// A changed value that is still of its kind can't be noticed, so a damaged byte may alter one row in silence.
func TestAnyDamageIsRepairedOrLeftAsItIs(t *testing.T) {
	testbed.Seed(t)
	s := newSpecimen(t)
	var used []int
	for at, b := range s.sound {
		if b != 0 {
			used = append(used, at)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		// Rapid favours small numbers, which would all be in the first page.
		damaged, at := slices.Clone(s.sound), used[rapid.Uint32().Draw(t, "place")*2654435761%uint32(len(used))]
		hit := s.sound[at/pageSize*pageSize:][:pageSize]
		switch rapid.SampledFrom([]string{"byte", "byte", "page", "cut"}).Draw(t, "damage") {
		case "byte":
			damaged[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		case "page":
			damaged = s.blanking(at / pageSize)
		case "cut":
			damaged, hit = damaged[:at+1], s.sound[at/pageSize*pageSize:]
		}
		r, missing, err := s.repair(damaged)
		if err != nil {
			if at >= pageSize && !bytes.Contains(hit, []byte("CREATE ")) {
				t.Fatalf("the header and the schema are sound, and it failed with %v", err)
			} else if left, _ := filepath.Glob(filepath.Join(filepath.Dir(s.path), "damaged-*")); !bytes.Equal(s.file(), damaged) || left != nil {
				t.Fatalf("it failed with %v, and changed the file or left %q", err, left)
			}
			return
		}
		unsaid := 0
		for table, count := range missing {
			if r == nil || !slices.ContainsFunc(r.Lost, func(lost string) bool { return strings.HasSuffix(lost, " "+table) }) {
				unsaid += count
			}
		}
		if again, err := Repair(s.Context(), s.path); again != nil || err != nil || unsaid > 1 {
			t.Fatalf("with damage at %d it gave %+v, and lacks %v; a second repair gave %+v, %v", at, r, missing, again, err)
		}
	})
}
