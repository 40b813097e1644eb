//go:build peers && linux

package main

import (
	"flag"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

const sandboxBinary = "/opt/sandbox/backstay"

// sandboxed runs the calling test again inside bubblewrap, and reports whether
// this is that second run. There the test is not root, has a loopback of its own
// and no other network, sees nobody's home, and can write only to a fresh /tmp.
// Further options for bwrap may mount more.
func sandboxed(t *testing.T, options ...string) bool {
	if os.Getenv(testbed.Prebuilt) == sandboxBinary {
		return true
	}
	t.Parallel()
	self, err := os.Executable()
	testbed.Check(t, err)
	args := strings.Fields(`--unshare-all --die-with-parent --uid 1000 --gid 1000 --cap-drop ALL
		--proc /proc --dev /dev --tmpfs /tmp --chdir /tmp --clearenv --setenv PATH /usr/bin:/bin`)
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	args = slices.Concat(args, options, []string{
		"--ro-bind", testbed.Binary(t), sandboxBinary, "--setenv", testbed.Prebuilt, sandboxBinary,
		"--ro-bind", self, "/opt/test", "--remount-ro", "/", "/opt/test", "-test.v", "-test.run=^" + t.Name() + "$",
	})
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "test.timeout" || !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	var output strings.Builder
	bwrap := exec.CommandContext(t.Context(), "bwrap", args...)
	bwrap.Stdout = io.MultiWriter(&output, t.Output())
	bwrap.Stderr = bwrap.Stdout
	if err := bwrap.Run(); err != nil || !strings.Contains(output.String(), "--- PASS: "+t.Name()) {
		t.Fatalf("it did not pass in the sandbox: %v", err)
	}
	return false
}

func TestFullDiskAsks(t *testing.T) {
	const small = "/small"
	if !sandboxed(t, "--size", "4194304", "--tmpfs", small) {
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
