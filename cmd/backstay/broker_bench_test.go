//go:build unix

package main

import (
	"strconv"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func BenchmarkBrokeredCommand(b *testing.B) {
	s := newBroker(b)
	testbed.Compare(b,
		testbed.Side{Name: "brokered", Run: func() { s.exits(0, "run", "true") }},
		testbed.Side{Name: "version", Run: func() { s.exits(0, "version") }})
}

func BenchmarkManyCallers(b *testing.B) {
	const callers = 64
	s := newBroker(b)
	idle := s.residentMB()
	for b.Loop() {
		if codes := s.atOnce(callers, "run", "true"); codes[0] != callers {
			b.Fatalf("the exit codes were %v", codes)
		}
	}
	b.ReportMetric(idle, "idle-MB")
	b.ReportMetric(s.residentMB(), "after-MB")
}

func (s *site) residentMB() float64 {
	kib, err := strconv.Atoi(strings.TrimSpace(s.Must("ps", "-o", "rss=", "-p", strconv.Itoa(s.broker.Process.Pid))))
	testbed.Check(s.t, err)
	return float64(kib) * 1024 / 1e6
}
