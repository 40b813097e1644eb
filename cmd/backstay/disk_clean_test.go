//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

// builtCrate lays out a committed Rust project that was built in the given year, and returns its target.
func builtCrate(h *testbed.Home, dir string, year int) string {
	for name, content := range map[string]string{
		"Cargo.toml": "[package]", "Cargo.lock": "", ".gitignore": "/target", "target/.rustc_info.json": "{}", "target/debug/.cargo-lock": "",
		"target/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55", "target/debug/tool": "built",
	} {
		h.Write(dir+"/"+name, content)
	}
	h.Must("sh", "-c", fmt.Sprintf(`cd "$0" && find target -exec touch -t %d01010000 {} + && %s`, year, commitAll), h.Path(dir))
	return h.Path(dir + "/target")
}

// diskJSON runs a disk command, which must exit with code and print these pairs of a gjson path and its value.
func diskJSON(t *testing.T, h *testbed.Home, code int, args string, pairs ...string) gjson.Result {
	t.Helper()
	result := h.Run("backstay", strings.Fields("disk "+args+" --json")...)
	ok := result.Code == code
	for i := 0; i < len(pairs); i += 2 {
		ok = ok && gjson.Get(result.Stdout, pairs[i]).String() == pairs[i+1]
	}
	if !ok {
		t.Fatalf("disk %s: want exit %d and %q, got %+v", args, code, pairs, result)
	}
	return gjson.Parse(result.Stdout)
}

// duringLook runs a script in the middle of Backstay's nth look at a project: after it has read the files, and before it lists the processes.
func duringLook(t *testing.T, h *testbed.Home, n int, script string) {
	git, err := exec.LookPath("git")
	testbed.Check(t, err)
	shim := h.Write("~/shim/git", fmt.Sprintf(`#!/bin/sh
case " $* " in *" status "*)
	echo >> %[1]s/looks
	if [ $(wc -l < %[1]s/looks) -eq %[2]d ]; then %[3]s "$@"; cd %[1]s; %[4]s; exit 0; fi
esac
exec %[3]s "$@"`, h.Dir, n, git, script))
	h.Env = append(h.Env, "PATH="+filepath.Dir(shim)+":"+os.Getenv("PATH"))
}

func TestAChangeAfterApprovalAborts(t *testing.T) {
	t.Parallel()
	// The holder has its file open before the script goes on, and leaves when the home does.
	const open = `exec 3< a/target/debug/tool; (while [ -e "$PWD/looks" ]; do sleep 1; done) >/dev/null 2>&1 & exec 3<&-`
	const swap = "mv a/target docs && ln -s ../docs a/target"
	for name, c := range map[string]struct {
		look          int
		script, abort string
		dirty         bool
	}{
		"an edit":                        {1, "echo fixed > a/target/debug/tool", "ResourceIdentityChanged", false},
		"a symlink":                      {1, swap, "ResourceIdentityChanged", false},
		"a symlink at the last moment":   {2, swap, "ResourceIdentityChanged", false},
		"a symlink above it":             {2, "mv a b && ln -s docs a && cp -Rp b docs", "ResourceIdentityChanged", false},
		"an open file":                   {2, open, "PolicyClassDowngraded", false},
		"an open file, after consenting": {2, open, "PolicyReasonsWidened", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testbed.NewHome(t)
			args := "execute " + builtCrate(h, "~/a", 2020)
			if c.dirty {
				h.Write("~/a/draft.rs", "")
				args += " --confirm-ask --observed-fingerprint " + diskJSON(t, h, 0, "explain ../a/target").Get("fingerprint_token").Str
			}
			duringLook(t, h, c.look, c.script)
			diskJSON(t, h, 125, args, "state", "aborted", "abort_reason", c.abort)
			if !h.Exists("~/a/target/debug/tool") {
				t.Error("the file is gone")
			}
		})
	}
}

func TestAKilledDeletionLeavesNoInstallAndIsFinishedLater(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	target := builtCrate(h, "~/a", 2020)
	h.Write("~/other/.backstay-removing-c-notours/file", "mine")
	// The kill races with the deletion. One that comes too late is tried again, with more to delete.
	var aside []string
	for files := 1000; len(aside) == 0; files *= 2 {
		builtCrate(h, "~/a", 2020)
		for i := range files {
			h.Write(fmt.Sprint(target, "/debug/deps/", i%50, "/", i), "")
		}
		cmd := h.Command("backstay", "disk", "execute", target)
		testbed.Check(t, cmd.Start())
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		for h.Exists(target) {
			if len(exited) > 0 && h.Exists(target) {
				t.Fatalf("it deleted nothing: %v", <-exited)
			}
		}
		_ = cmd.Process.Kill()
		<-exited
		aside, _ = filepath.Glob(h.Path("~/a/.backstay-removing-*"))
	}
	h.Write(target+"/plans.txt", "written since")
	diskJSON(t, h, 1, "free --target 100%", "cleanups.#", "1", "cleanups.0.state", "freed", "cleanups.0.by", "execute")
	if h.Exists(aside[0]) || !h.Exists(target+"/plans.txt") || !h.Exists("~/other/.backstay-removing-c-notours/file") {
		t.Error("the later run did not delete exactly what was left")
	}
}

func TestThePlannerSeesNoPathAndOnlySelects(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	safe, dirty, unchosen := builtCrate(h, "~/secret-a", 2020), builtCrate(h, "~/secret-b", 2020), builtCrate(h, "~/secret-c", 2020)
	h.Write(dirty+"/secret-notes", "")
	h.Write(dirty+"/debug/tool", strings.Repeat("x", 90_000))
	h.Write(safe+"/debug/tool", strings.Repeat("x", 50_000))
	replies := []string{"", testbed.ToolReply(`{"picks": [
		{"alias": "r1", "action_id": "delete-path", "reason": "big", "class": "AUTO_SAFE"}, {"alias": "r2", "action_id": "delete-path"},
		{"alias": "r2", "action_id": "delete-path"}, {"alias": "r3", "action_id": "brew-cleanup"}, {"alias": "` + unchosen + `", "action_id": "delete-path"}]}`),
		testbed.Advise("allow", 0, "reversible")}
	model := testbed.NewEvaluator(t, func(string) (int, string) {
		reply := replies[0]
		if replies = replies[1:]; reply == "" {
			return http.StatusServiceUnavailable, ""
		}
		return http.StatusOK, reply
	})
	diskJSON(t, h, 125, "plan")
	h.Env = append(h.Env, "BACKSTAY_LLM_URL="+model.URL, "BACKSTAY_LLM_MODEL=mock")
	diskJSON(t, h, 0, "plan --execute", "suggestions.#.class", `["ASK","AUTO_SAFE"]`, "discarded", "3", "cleanups.#", "1")
	diskJSON(t, h, 125, "plan --execute") // that reply is no ranking
	if h.Exists(safe) || !h.Exists(dirty) || !h.Exists(unchosen) {
		t.Error("it did not delete exactly the safe choice")
	}
	if sent := strings.Join(model.Requests(), ""); strings.Contains(sent, "secret") || strings.Contains(sent, h.Dir) || !strings.Contains(sent, "ForeignFiles") {
		t.Errorf("it sent %s", sent)
	}
}

func TestAToolsCacheIsCleanedByItsTool(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	h.Write("~/.docker/config.json", "{}")
	shim := h.Write("~/shim/docker", `#!/bin/sh
case $1 in
context) echo unix://$HOME/mock.sock ;;
builder) echo "$@" > $HOME/pruned ;;
*) [ -e $HOME/pruned ] && left=1MB || left=5MB
	echo '{"Type":"Images","TotalCount":"2","Active":"0","Reclaimable":"9MB"}'
	echo '{"Type":"Build Cache","TotalCount":"2","Active":"0","Reclaimable":"'$left'"}'
esac`)
	h.Env = append(h.Env, "PATH="+filepath.Dir(shim))
	diskJSON(t, h, 126, "execute docker://images", "reason_codes.0", "ProtectedDockerImages")
	diskJSON(t, h, 1, "free --target 100%", "cleanups.#", "1", "freed_bytes", "4000000")
	if got := h.Read("~/pruned"); got != "builder prune --all --force\n" {
		t.Errorf("docker was run with %q", got)
	}
}

// withTools puts folders first on the home's PATH.
func withTools(h *testbed.Home, dirs ...string) {
	h.Env = append(h.Env, "PATH="+strings.Join(append(dirs, os.Getenv("PATH")), ":"))
}

func TestAToolIsHeldToTheFolderThatWasJudged(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	const usurper = "#!/bin/sh\ntouch %s/usurped"
	h.Write("~/a/bin/cargo", fmt.Sprintf(usurper, h.Dir))
	h.Write("relative/cargo", fmt.Sprintf(usurper, h.Dir))
	// This cargo replaces the folder with one that is not empty, and fails.
	h.Write("~/tools/cargo", fmt.Sprintf("#!/bin/sh\n{ pwd; echo \"$@\"; env; ls %[1]s/a; } >%[1]s/saw; mv \"$6\" \"$6.old\"; mkdir -p \"$6/v6\"; echo broken; exit 1", h.Dir))
	withTools(h, "relative", h.Path("~/a/bin"), h.Path("~/tools"))
	h.Env = append(h.Env, "CARGO_TARGET_DIR=/elsewhere")
	target := builtCrate(h, "~/a", 2020)
	size := diskJSON(t, h, 0, "explain "+target).Get("bytes").String()
	done := diskJSON(t, h, 0, "execute "+target, "state", "freed", "freed_bytes", size)
	saw, aside := h.Read("~/saw"), h.Path("~/a/.backstay-removing-"+done.Get("handle").Str)
	if !strings.HasPrefix(saw, "/\nclean ") || !strings.Contains(saw, "--target-dir "+aside+"/emptied\n") || strings.Contains(saw, "elsewhere") || strings.Contains(saw, "\ntarget\n") || strings.Contains(saw, "\nHOME="+h.Dir) {
		t.Errorf("the tool saw:\n%s", saw)
	}
	if h.Exists("~/usurped") || h.Exists(aside) || !strings.Contains(done.Get("detail").Str, "broken") {
		t.Errorf("a project's program ran, or the tool's failure was not made good: %s", done)
	}

	// It gets neither an ASK, nor a folder in which a link could lead it out.
	testbed.Check(t, os.Remove(h.Path("~/saw")))
	asked, linked := builtCrate(h, "~/b", 2020), builtCrate(h, "~/c", 2020)
	testbed.Check(t, os.Symlink(h.Path("~/tools"), linked+"/debug/tools"))
	h.Write("~/b/Cargo.lock", "changed")
	token := diskJSON(t, h, 0, "explain "+asked, "class", "ASK").Get("fingerprint_token").Str
	diskJSON(t, h, 0, "execute "+asked+" --confirm-ask --observed-fingerprint "+token, "state", "freed")
	diskJSON(t, h, 0, "execute "+linked, "state", "freed")
	if h.Exists("~/saw") || !h.Exists("~/tools/cargo") {
		t.Error("the tool ran, or the link was followed")
	}
}

func TestAProjectCanOnlyShortenTheAgeOfEvidence(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	h.Write("~/strict/.backstay.yaml", "disk: {max_evidence_age: 1 second}")
	h.Write("~/lax/.backstay.yaml", "disk: {max_evidence_age: 1h}")
	strict, lax := builtCrate(h, "~/strict", 2020), builtCrate(h, "~/lax", 2020)
	git, err := exec.LookPath("git")
	testbed.Check(t, err)
	h.Write("~/slow/git", "#!/bin/sh\ncase \" $* \" in *' status '*) sleep 1.1;; esac; exec "+git+` "$@"`)
	withTools(h, h.Path("~/slow"))
	diskJSON(t, h, 127, "execute "+strict, "reason_codes", `["EvidenceStale"]`)
	diskJSON(t, h, 0, "explain "+lax, "class", "AUTO_SAFE")
	h.Write("~/.config/backstay/config.yaml", "disk:\n  max_evidence_age: 1s\n")
	diskJSON(t, h, 0, "scan "+lax, "resources.0.reasons.0.code", "EvidenceStale")
	h.Write("~/.config/backstay/config.yaml", "disk:\n  max_evidence_age: 2 days\n")
	if why := diskJSON(t, h, 0, "explain "+lax, "class", "ASK").Get("reasons").Raw; !strings.Contains(why, "config.yaml:2: max_evidence_age must be from 1s to 1h") {
		t.Errorf("the reasons are %s", why)
	}
}
