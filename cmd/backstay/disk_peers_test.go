//go:build peers && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

func TestFreeWorksOnAFullDisk(t *testing.T) {
	const small = "/small"
	if !testbed.Sandboxed(t, "--size", "33554432", "--tmpfs", small) {
		return
	}
	h := testbed.NewHome(t)
	h.Env = append(h.Env, "XDG_STATE_HOME="+small+"/state")
	// The first has never had room for a ledger. The second frees too little for one, and needs the reserve.
	for i, size := range []int{20 << 20, 1} {
		target := builtCrate(h, fmt.Sprint(small, "/code/", i), 2020)
		h.Write(target+"/debug/tool", strings.Repeat("x", size))
		if filled := h.Run("sh", "-c", "cat /dev/zero >> /small/filler"); !strings.Contains(filled.Stderr, "No space left") {
			t.Fatalf("the disk did not fill: %+v", filled)
		}
		diskJSON(t, h, 0, "status "+small, "pressure", "emergency")
		diskJSON(t, h, 1, "free --target 100% "+small, "cleanups.0.state", "freed", "unrecorded", "")
		diskJSON(t, h, 0, "status "+small, "recent.0.path", target)
		if h.Exists(target) || h.Exists(small+"/state/backstay/reserve") != (i == 0) {
			t.Errorf("in round %d, the target is there, or the reserve was not made and then released", i)
		}
	}
	h.Must("backstay", "audit", "verify")
}

func TestDeletionEntersNoMount(t *testing.T) {
	// Both are bound from one filesystem, so the device can't tell them apart.
	var options []string
	if os.Getenv(testbed.Prebuilt) == "" {
		options = []string{"--bind", testbed.TempDir(t), "/code", "--bind", testbed.TempDir(t), "/code/target/debug/bound", "--tmpfs", "/code/target/debug/other"}
	}
	if !testbed.Sandboxed(t, options...) {
		return
	}
	h := testbed.NewHome(t)
	h.Write("/code/target/debug/bound/data", "mine")
	h.Write("/code/target/debug/other/data", "mine")
	builtCrate(h, "/code", 2020)
	token := diskJSON(t, h, 0, "explain /code/target", "class", "ASK").Get("fingerprint_token").Str
	diskJSON(t, h, 125, "execute /code/target --confirm-ask --observed-fingerprint "+token, "state", "failed")
	if kept, _ := filepath.Glob("/code/.backstay-removing-*/debug/*/data"); len(kept) != 2 {
		t.Errorf("of what was mounted, %v is left", kept)
	}
}

func TestTheDaemonNotifiesAndRunsTheEnvelope(t *testing.T) {
	const small = "/small"
	if !testbed.Sandboxed(t, "--size", "16777216", "--tmpfs", small) {
		return
	}
	h := testbed.NewHome(t)
	old, recent := builtCrate(h, small+"/old", 2020), builtCrate(h, small+"/recent", 2021)
	h.Write("~/events", "")
	h.Must("backstay", "disk", "autopilot", "enable", "--kinds=all", "--max-actions=1", "--min-pressure=pressured", "--notify-cmd=cat >> ~/events", small)
	diskJSON(t, h, 0, "autopilot run", "stopped", "below_pressure_floor")
	h.Write(small+"/filler", strings.Repeat("x", 14<<20))
	testbed.Until(t, "it tells of a cleanup", func() bool { return strings.Contains(h.Read("~/events"), "cleanup.freed") })
	diskJSON(t, h, 0, "autopilot revoke", "revoked", "true")
	testbed.Until(t, "the daemon leaves", func() bool { return !h.Exists("~/.local/state/backstay/daemon.sock") })
	if h.Exists(old) || !strings.Contains(h.Read("~/events"), `"event":"disk.pressure"`) {
		t.Errorf("the events are %s", h.Read("~/events"))
	}
	if runs := strings.Count(h.Read("~/.local/state/backstay/daemon.log"), "ran the autopilot"); h.Exists(recent) != (runs == 1) {
		t.Errorf("in %d runs of one action, what it deleted is wrong", runs)
	}
}

func TestRealBuildsAreFreedAndRebuilt(t *testing.T) {
	// The toolchains may lie in a home folder, which the sandbox hides. Its own disk keeps other tests out of the figures.
	options := []string{"--tmpfs", "/real"}
	if os.Getenv(testbed.Prebuilt) == "" {
		for name, ask := range map[string]string{"go": "go env GOROOT", "rust": "rustc --print sysroot"} {
			root, err := exec.Command("sh", "-c", ask).Output()
			if err != nil {
				t.Fatalf("%s: %v", ask, err)
			}
			options = append(options, "--ro-bind", strings.TrimSpace(string(root)), "/opt/"+name)
		}
	}
	if !testbed.Sandboxed(t, options...) {
		return
	}
	for _, c := range []struct{ kind, tool, setup, build, proof string }{
		{"node_modules", "", `mkdir package; echo '{"name":"pad","version":"1.0.0"}' > package/package.json; echo 'exports.ok = 1' > package/index.js
			tar czf pad.tgz package; rm -r package; echo '{"dependencies":{"pad":"file:pad.tgz"}}' > package.json`,
			"npm install", `node -e 'require("pad")'`},
		{"cargo-target", "cargo", "cargo init -q --vcs none --name tool", "cargo build", "target/debug/tool"},
		{"python-venv", "", "touch requirements.txt", "python3 -m venv .venv", ".venv/bin/python -m pip --version"},
		{"go-build-cache", "go", `go mod init hello; echo 'package main; func main() {}' > main.go`, "go build", "go build -n 2>&1 | { ! grep -q /compile; }"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			h := testbed.NewHome(t)
			state := h.Dir
			h.Dir, h.Project = "/real/"+c.kind, "/real/"+c.kind+"/project"
			testbed.Check(t, os.MkdirAll(h.Project, 0o755))
			h.Env = append(h.Env, "HOME="+h.Dir, "XDG_STATE_HOME="+state, "PATH=/opt/go/bin:/opt/rust/bin:/usr/bin:/bin", "GOFLAGS=-buildvcs=false",
				"npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false", "PIP_NO_INDEX=1")
			h.Must("sh", "-ec", c.setup+"\n"+c.build+"\nprintf 'node_modules\\ntarget\\n.venv\\n' > .gitignore\n"+commitAll)

			var before, after unix.Statfs_t
			testbed.Check(t, unix.Statfs(h.Dir, &before))
			report := diskJSON(t, h, 1, "free --target 100%")
			testbed.Check(t, unix.Statfs(h.Dir, &after))
			cleanup := report.Get(`cleanups.#(kind=="` + c.kind + `")`)
			if cleanup.Get("state").Str != "freed" || h.Exists(cleanup.Get("path").Str) {
				t.Fatalf("it was not freed: %s\n%s", report, h.Must("backstay", "disk", "scan"))
			}
			if how := report.Get(`cleanups.#(kind=="npm-cache").detail`).Str; c.kind == "node_modules" && how != "emptied by npm" {
				t.Errorf("of npm's cache it says %q", how)
			}
			if how := cleanup.Get("detail").Str; strings.TrimPrefix(how, "emptied by ") != c.tool {
				t.Errorf("it says %q, and its tool is %q", how, c.tool)
			}
			reported, gained := report.Get("freed_bytes").Float(), float64(after.Bavail-before.Bavail)*float64(after.Bsize)
			if t.Logf("reported %.0f bytes, and the disk gained %.0f", reported, gained); reported < 0.98*gained || reported > 1.02*gained {
				t.Error("they differ by more than 2%")
			}
			h.Must("sh", "-ec", cleanup.Get("rebuild").Str+"\n"+c.proof)
		})
	}
}
