//go:build peers && linux

// Package reality holds Backstay's promises against what real tools do. It plays agents that run random lines
// through their installed hook, and a person who works beside them, and it takes the lines back.
package reality

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"backstay/internal/testbed"
)

var (
	commands    = flag.Int("n", 200, "how many commands are to run, at least")
	firstSeed   = flag.Uint64("seed", 0, "the seed of the first round; each further round takes the next")
	onlyScene   = flag.Int("scene", -1, "play only this scene of the first round, and show it")
	onlyLine    = flag.String("line", "", "run only this line in the first round's world, or the cases with this in their names, and show that")
	onlyPlots   = flag.String("plots", "", "play only the kinds of scene whose names match this `PATTERN`")
	afterwards  = flag.String("then", "", "a shell `LINE` to run after each scene that is shown, as to look around")
	journalPath = flag.String("journal", "", "a `FILE` that keeps each round's result, so that a run of the same build can go on from there")
	workers     = flag.Int("workers", runtime.NumCPU(), "how many rounds are played at once")
)

func TestMain(m *testing.M) {
	flag.Parse()
	_ = flag.Set("test.parallel", fmt.Sprint(*workers)) // it is a number
	testbed.Main(m)
}

// TestWatched has the default install, under which each command is watched.
func TestWatched(t *testing.T) { playRounds(t, watched, *commands) }

// TestUnwatched has the checkpoints that an agent gets where there is no watch.
func TestUnwatched(t *testing.T) { playRounds(t, unwatched, *commands/2) }

// playRounds has workers share the rounds, each in a sandbox of its own.
func playRounds(t *testing.T, cover cover, commands int) {
	single := *onlyScene >= 0 || *onlyLine != ""
	journal, mounts := journal(journalInSandbox), []string(nil)
	if !testbed.InSandbox() {
		journal = openJournal(t, *journalPath)
		mounts = append(furnish(t), "--bind", string(journal), journalInSandbox)
		t.Cleanup(func() { journal.total(t, cover).check(t, cover, single) })
	}
	for worker := range uint64(*workers) {
		t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
			if single && worker > 0 || !enter(t, mounts) {
				return
			}
			for seed := *firstSeed + worker; ; seed += uint64(*workers) {
				if total := journal.total(t, cover); total.Counts[ran] >= commands {
					return
				} else if !total.seeds[seed] {
					journal.add(t, newRound(cover, seed).play(t))
				}
				if single {
					return
				}
			}
		})
	}
}

// furnish returns the mounts of a sandbox, with the programs that it needs beside Backstay. Inside one, that has been done.
func furnish(t *testing.T) []string {
	if testbed.InSandbox() {
		return nil
	}
	syscalls := filepath.Join(t.TempDir(), "syscalls")
	testbed.Check(t, testbed.Build("testdata/syscalls", syscalls))
	mounts := []string{"--tmpfs", "/home", "--tmpfs", workshop}
	for _, program := range []string{syscalls, "testdata/sql", "testdata/pgsql", testbed.Hook(t)} {
		mounts = append(mounts, "--ro-bind", program, filepath.Join(testbed.SandboxPrograms, filepath.Base(program)))
	}
	return mounts
}

// enter reports whether this is the test's run inside its sandbox.
func enter(t *testing.T, mounts []string) bool {
	if !testbed.Sandboxed(t, mounts...) {
		return false
	}
	testbed.Check(t, os.Setenv("TMPDIR", workshop))
	return true
}
