//go:build peers && linux

package main

import (
	"os"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestFullDiskAsks(t *testing.T) {
	const small = "/small"
	if !testbed.Sandboxed(t, "--size", "4194304", "--tmpfs", small) {
		return
	}
	h := newProject(t)
	h.Env = append(h.Env, "XDG_STATE_HOME="+small)
	h.Write("~/.config/backstay/config.yaml", "checkpoints: {min_free: 0}")
	const cause = "no space left|is full|no room"
	for _, stage := range []string{"before there is a store", "with a store"} {
		h.Write("draft.txt", stage)
		if filled := h.Run("sh", "-c", "cat /dev/zero > /small/filler"); !strings.Contains(filled.Stderr, "No space left") {
			t.Fatalf("the disk did not fill: %+v", filled)
		}
		wantAnswer(t, hookBefore(h, "rm draft.txt"), "ask", cause)

		// Nothing half-written is in the way once there is room again.
		testbed.Check(t, os.Remove(small+"/filler"))
		h.Must("backstay", "run", "--", "rm", "draft.txt")
		h.Must("backstay", "undo", "--yes")
		if got := h.Read("draft.txt"); got != stage {
			t.Errorf("undo brought back %q, want %q", got, stage)
		}
	}
}
