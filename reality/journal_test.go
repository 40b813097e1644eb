//go:build peers && linux

package reality

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"backstay/internal/testbed"
)

// What is counted. Each scene is counted under its own name too.
const (
	ran          = "commands ran"
	changedSome  = "of them changed something"
	stopped      = "more were held or denied"
	exactUndos   = "undos and redos had to be exact, and were"
	otherUndos   = "undos were beside other work, and kept it"
	notes        = "notes were written by a person"
	projectNotes = "notes went into the project"
	exposedNotes = "notes went into a file that a command had open"
	failed       = "scenes failed"
	lost         = "scenes failed and lost work"
)

// A result is that of a round, or the sum of several.
type result struct {
	// Build stands for the programs, so that no other build's rounds are counted.
	Build  string
	Cover  cover
	Seed   uint64
	Counts map[string]int

	seeds map[uint64]bool
}

// A journal is a file with one line for each round that has been played.
type journal string

const journalInSandbox = "/journal"

func openJournal(t *testing.T, path string) journal {
	if path == "" {
		path = filepath.Join(t.TempDir(), "journal")
	}
	file, err := os.OpenFile(path, os.O_CREATE, 0o666)
	testbed.Check(t, err)
	testbed.Check(t, file.Close())
	return journal(path)
}

var builds sync.Map

// buildOf is the same for the same Backstay and the same test.
func buildOf(t *testing.T) string {
	build, known := builds.Load(testbed.Binary(t))
	if !known {
		hash := sha256.New()
		for _, program := range []string{testbed.Binary(t), "/proc/self/exe"} {
			content, err := os.ReadFile(program)
			testbed.Check(t, err)
			hash.Write(content)
		}
		build = fmt.Sprintf("%.8x", hash.Sum(nil))
		builds.Store(testbed.Binary(t), build)
	}
	return build.(string)
}

func (j journal) add(t *testing.T, round result) {
	round.Build = buildOf(t)
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_APPEND, 0)
	testbed.Check(t, err)
	defer file.Close()
	testbed.Check(t, json.NewEncoder(file).Encode(round))
}

func (j journal) total(t *testing.T, cover cover) result {
	sum := result{Counts: map[string]int{}, seeds: map[uint64]bool{}}
	text, err := os.ReadFile(string(j))
	testbed.Check(t, err)
	for line := range bytes.Lines(text) {
		var round result
		if json.Unmarshal(line, &round) != nil || round.Build != buildOf(t) || round.Cover != cover { // a line may be half written
			continue
		}
		sum.seeds[round.Seed] = true
		for name, count := range round.Counts {
			sum.Counts[name] += count
		}
	}
	return sum
}

// check fails for the faults of earlier runs too. It keeps lines that are all held, or that all fail, from passing for a proof.
func (r result) check(t *testing.T, cover cover, single bool) {
	for _, name := range slices.Sorted(maps.Keys(r.Counts)) {
		t.Logf("%7d %s", r.Counts[name], name)
	}
	undos := r.Counts[exactUndos]
	if *onlyPlots != "" { // some plots always have other work in an undo's way
		undos += r.Counts[otherUndos]
	}
	switch count := r.Counts[ran]; {
	case r.Counts[failed] > 0:
		t.Errorf("%d %s", r.Counts[failed], failed)
	case single:
	case count == 0 || r.Counts[changedSome] < count/2 || r.Counts[stopped] > count/8 || undos < count/8:
		t.Errorf("too few of the %s commands ran, changed something, or were undone", cover)
	case r.Counts[projectNotes] < r.Counts[notes]/4:
		t.Error("the person seldom wrote where the agents work")
	}
}
