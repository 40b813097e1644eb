//go:build peers && linux

package main

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

var (
	everyStep = flag.Bool("every-step", false, "interrupt each operation at every durable step, and not at a seeded one")
	onlySteps = flag.String("only-steps", "", "a pattern for the names of the trials to run, which also reaches those in a sandbox")
)

// A mishap befalls a process that is stopped before a step. What strike returns is called when that process has ended.
type mishap struct {
	name   string
	strike func(s *trial, pid int) (mend func())
}

var (
	aKill = mishap{"kill", func(s *trial, pid int) func() {
		testbed.Check(s.t, unix.Kill(pid, unix.SIGKILL))
		return func() {}
	}}
	aFullDisk    = mishap{"full", func(s *trial, _ int) func() { return s.fillDisk(0) }}
	aDamagedByte = mishap{"damage", func(s *trial, _ int) func() {
		s.damageAByte()
		return func() {}
	}}
)

// damageAByte changes one in what a store or a hub keeps, if there is any yet, and leaves the file's time alone.
func (s *trial) damageAByte() {
	packs, _ := filepath.Glob(s.state + "/store/*/*") // the patterns are sound
	hubs, _ := filepath.Glob(s.state + "/hub/hub.db*")
	paths, random := slices.Concat(packs, hubs), rand.New(rand.NewPCG(uint64(s.chosen), 0))
	for _, i := range random.Perm(len(paths)) {
		info, err := os.Lstat(paths[i])
		content, _ := os.ReadFile(paths[i]) // it may be a folder
		var used []int                      // most of a database's pages are empty
		for at, b := range content {
			if b != 0 {
				used = append(used, at)
			}
		}
		if err != nil || len(used) == 0 || strings.HasSuffix(paths[i], "-shm") {
			continue
		}
		at := used[random.IntN(len(used))]
		file, err := os.OpenFile(paths[i], os.O_WRONLY, 0)
		if err != nil {
			continue // another thread has just moved it
		}
		_, err = file.WriteAt([]byte{content[at] ^ 1<<random.IntN(8)}, int64(at))
		_, _ = file.Close(), os.Chtimes(paths[i], info.ModTime(), info.ModTime())
		s.damaged = fmt.Sprint("byte ", at, " of ", paths[i], ": ", err)
		return
	}
}

// A trial is a site in which a mishap comes before one durable step of one process.
type trial struct {
	*site
	mishap mishap
	chosen int64 // counting from 1
	steps  atomic.Int64
	// counting is off while a daemon starts and stops.
	counting atomic.Bool
	pid      atomic.Int64
	story    string
	// damaged says which byte has been changed, if any.
	damaged string
}

// atEachStep tries an operation undisturbed, which counts its steps, and then with a mishap at one or all of them. Each try has a fresh site.
func (op operation) atEachStep(t *testing.T, fresh func(testing.TB) *site, mishaps ...mishap) {
	try := func(t *testing.T, m mishap, chosen int) int {
		s := &trial{site: fresh(t), mishap: m, chosen: int64(chosen)}
		defer func() {
			if t.Failed() {
				t.Log(s.damaged, s.story)
			}
		}()
		s.Write("~/calls", "\n") // so that it has room on a full disk
		op(s)
		s.wantHealth()
		return int(s.steps.Load())
	}
	only := regexp.MustCompile(*onlySteps)
	if operation, _, _ := strings.Cut(*onlySteps, "/"); !regexp.MustCompile(operation).MatchString(path.Base(t.Name())) {
		t.Skip("it was not asked for")
	}
	var steps int
	if !t.Run("undisturbed", func(t *testing.T) { steps = try(t, mishap{}, 0) }) {
		return
	}
	if t.Logf("it has %d durable steps", steps); steps < 5 {
		t.Fatal("the tracer misses most of them")
	}
	order := rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(t.Name()))))).Perm(steps * len(mishaps))
	if !*everyStep {
		order = order[:1]
	}
	for _, i := range slices.Sorted(slices.Values(order)) {
		m, step := mishaps[i/steps], i%steps+1
		if name := fmt.Sprint(m.name, "-", step); only.MatchString(t.Name() + "/" + name) {
			t.Run(name, func(t *testing.T) { try(t, m, step) })
		}
	}
}

func (s *trial) struck() bool { return s.chosen > 0 && s.steps.Load() >= s.chosen }

func (s *trial) trace(cmd *exec.Cmd) error {
	mend := func() {}
	output, status, err := tracer{cmd, func(step string) {
		if s.pid.Store(int64(cmd.Process.Pid)); s.counting.Load() && s.steps.Add(1) == s.chosen {
			s.story, mend = "the mishap came before a "+step, s.mishap.strike(s, cmd.Process.Pid)
		}
	}}.run()
	mend()
	if s.story += fmt.Sprintf("; it exited %d:\n%s", status.ExitStatus(), output); strings.Contains(output, "goroutine ") {
		return fmt.Errorf("%s crashed", cmd)
	}
	if status.ExitStatus() == 125 && !regexp.MustCompile("free some space|backstay gc|doctor --verify").MatchString(output) {
		return fmt.Errorf("%s failed without saying what to do", cmd)
	}
	return err
}

// interrupted runs a command, and lets the mishap befall it.
func (s *trial) interrupted(args ...string) {
	s.counting.Store(true)
	testbed.Check(s.t, s.trace(s.command(args...)))
}

// serveInterrupted runs a daemon for as long as use takes, and lets the mishap befall it meanwhile.
func (s *trial) serveInterrupted(address string, args []string, use func()) {
	cmd, ended := s.operator().command(args...), make(chan error, 1)
	go func() { ended <- s.trace(cmd) }()
	testbed.Until(s.t, "the daemon answers", func() bool {
		status, _ := ask(address, "GET /healthz", "")
		return status == http.StatusOK
	})
	s.counting.Store(true)
	use()
	if s.counting.Store(false); len(ended) == 0 {
		_ = unix.Kill(int(s.pid.Load()), unix.SIGTERM) // it may have just ended
	}
	testbed.Check(s.t, <-ended)
}
