//go:build peers && linux

package main

import (
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestTheServiceTellsOfAFillingDiskWithNoAutopilot(t *testing.T) {
	const small = "/small"
	if !testbed.Sandboxed(t, "--size", "16777216", "--tmpfs", small) {
		return
	}
	s := newDesktop(t)
	s.Env = append(s.Env, "HOME="+small)
	// What it finds at the start is only logged, which shows that it has looked.
	s.Write(small+"/some", strings.Repeat("x", 13<<20))
	service := s.start("server", "timer", "--resident")
	service.awaitOutput("the disk is filling")
	s.wantNotices(0)

	s.Write(small+"/more", strings.Repeat("x", 2<<20))
	s.awaitNotice("The disk is filling critical: ")
	s.wantNotices(1)
	service.kill()
}
