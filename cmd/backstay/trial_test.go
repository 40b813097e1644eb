//go:build peers && linux

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

var everyStep = flag.Bool("every-step", false, "interrupt each operation at every durable step, and not at a seeded few")

// A mishap befalls a process that is stopped before a step. What it returns is called when that process has ended.
type mishap func(s *site, pid int) (mend func())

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
}

// atEachStep tries an operation undisturbed, which counts its steps, and then with a mishap at some or all of them.
func (op operation) atEachStep(t *testing.T, some int, m mishap) {
	try := func(t *testing.T, chosen int) int {
		s := &trial{site: newWork(t), mishap: m, chosen: int64(chosen)}
		defer func() {
			if t.Failed() {
				t.Log(s.story)
			}
		}()
		s.Write("~/calls", "\n") // so that it has room on a full disk
		op(s)
		s.wantHealth()
		return int(s.steps.Load())
	}
	var steps int
	if !t.Run("undisturbed", func(t *testing.T) { steps = try(t, 0) }) {
		return
	}
	if t.Logf("it has %d durable steps", steps); steps < 10 {
		t.Fatal("the tracer misses most of them")
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(steps)
	if !*everyStep {
		order = order[:some]
	}
	for _, i := range slices.Sorted(slices.Values(order)) {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) { try(t, i+1) })
	}
}

func (s *trial) struck() bool { return s.chosen > 0 && s.steps.Load() >= s.chosen }

func (s *trial) trace(cmd *exec.Cmd) error {
	mend := func() {}
	output, status, err := tracer{cmd, func(step string) {
		if s.pid.Store(int64(cmd.Process.Pid)); s.counting.Load() && s.steps.Add(1) == s.chosen {
			s.story, mend = "the mishap came before a "+step, s.mishap(s.site, cmd.Process.Pid)
		}
	}}.run()
	mend()
	if s.story += fmt.Sprintf("; it exited %d:\n%s", status.ExitStatus(), output); strings.Contains(output, "goroutine ") {
		return fmt.Errorf("%s crashed", cmd)
	}
	if status.ExitStatus() == 125 && !strings.Contains(output, "free some space") { // only a full disk leaves it alive to fail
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
func (s *trial) serveInterrupted(socket string, args []string, use func()) {
	cmd, ended := s.operator().command(args...), make(chan error, 1)
	go func() { ended <- s.trace(cmd) }()
	testbed.Until(s.t, "the daemon answers", func() bool {
		status, _ := ask(socket, "GET /healthz", "")
		return status == http.StatusOK
	})
	s.counting.Store(true)
	use()
	if s.counting.Store(false); len(ended) == 0 {
		_ = unix.Kill(int(s.pid.Load()), unix.SIGTERM) // it may have just ended
	}
	testbed.Check(s.t, <-ended)
}
