package testbed

import (
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// SandboxPrograms is the folder of a sandbox that has Backstay, and is first on the PATH of its homes.
const SandboxPrograms = "/opt/sandbox"

// InSandbox reports whether this is the second run that [Sandboxed] starts.
func InSandbox() bool { return filepath.Dir(os.Getenv(Prebuilt)) == SandboxPrograms }

// Sandboxed runs the calling test again inside bubblewrap, and reports whether this is that second run.
// There the test is ada and not root, has a loopback of its own and no other network, sees nobody's
// home, and can write only to a fresh /tmp. Further options for bwrap may mount more.
func Sandboxed(t *testing.T, options ...string) bool {
	if InSandbox() {
		return true
	}
	t.Parallel()
	self, err := os.Executable()
	Check(t, err)
	accounts := filepath.Join(TempDir(t), "passwd")
	Check(t, os.WriteFile(accounts, []byte("ada:x:1000:1000::/home/ada:/bin/bash\n"), 0o644))
	args := strings.Fields(`--unshare-all --die-with-parent --uid 1000 --gid 1000 --cap-drop ALL
		--proc /proc --dev /dev --tmpfs /tmp --chdir /tmp --clearenv --setenv PATH /usr/bin:/bin`)
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	const program = SandboxPrograms + "/backstay"
	args = slices.Concat(args, []string{"--ro-bind", accounts, "/etc/passwd", "--ro-bind", Binary(t), program, "--setenv", Prebuilt, program}, options,
		[]string{"--ro-bind", self, "/opt/test", "--remount-ro", "/", "/opt/test", "-test.v", "-test.run=" + patternFor(t)})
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

// patternFor picks one test, and those of its subtests that -run has asked for.
func patternFor(t *testing.T) string {
	levels := strings.Split("^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$", "/")
	asked := strings.Split(flag.Lookup("test.run").Value.String(), "/")
	return strings.Join(append(levels, asked[min(len(levels), len(asked)):]...), "/")
}
