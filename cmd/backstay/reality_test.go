//go:build peers && linux

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

var (
	realityCases = flag.Int("reality.n", 200, "how many lines TestReality runs")
	realitySeed  = flag.Uint64("reality.seed", 0, "the seed of its first line; each further line takes the next")
	realityLine  = flag.String("reality.line", "", "a line to run in place of those that it would draw")
)

// The outcomes of a replay.
const (
	ranFreely     = "ran with no checkpoint"
	changedNone   = "were checkpointed and changed nothing"
	undoneRedone  = "were checkpointed, undone and redone"
	undoneOnly    = "wrecked a repository, and were undone"
	wasHeld       = "were held"
	wasDenied     = "were denied"
	brokeAPromise = "failed"
)

// TestReality holds what Backstay says of random lines against what the real tools then do.
func TestReality(t *testing.T) {
	if !sandboxed(t, "--tmpfs", "/home", "--tmpfs", moulds) {
		return
	}
	// A line can feed a file to itself.
	testbed.Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 20, Max: 8 << 20}))
	const linesPerWorld = 20
	var w *world
	counts := map[string]int{}
	for i := range uint64(*realityCases) {
		seed := *realitySeed + i
		if w == nil || seed%linesPerWorld == 0 {
			w = newWorld(t, seed/linesPerWorld)
		}
		r := replay{t: t, world: w, line: drawLine(w, seed)}
		if *realityLine != "" {
			r.text = *realityLine
		}
		outcome, err := r.run()
		if err != nil {
			outcome = brokeAPromise
			t.Errorf("seed %d: %s\n%v\n%sto see it again: go test -tags peers ./cmd/backstay -run Reality -reality.n 1 -reality.seed %d",
				seed, r.text, err, &r.transcript, seed)
		} else if *realityCases == 1 {
			t.Logf("%s\n%s", r.text, &r.transcript)
		}
		counts[outcome]++
	}
	checkShares(t, counts)
}

// checkShares keeps lines that are all held, or that all fail, from passing for a check.
func checkShares(t *testing.T, counts map[string]int) {
	const enough = 200
	for _, share := range []struct {
		outcome     string
		least, most int // in percent
	}{
		{ranFreely, 3, 25}, {changedNone, 0, 35}, {undoneRedone, 50, 100}, {undoneOnly, 0, 2}, {wasHeld, 0, 8}, {wasDenied, 0, 3}, {brokeAPromise, 0, 100},
	} {
		count := counts[share.outcome]
		t.Logf("%6d %s", count, share.outcome)
		if percent := 100 * count / max(*realityCases, 1); *realityCases >= enough && (percent < share.least || percent > share.most) {
			t.Errorf("%d%% of the lines %s, want %d%% to %d%%", percent, share.outcome, share.least, share.most)
		}
	}
}

// A replay is one line in a fresh copy of a world.
type replay struct {
	t *testing.T
	*world
	line
	orphaned   []string
	transcript strings.Builder
}

func (r *replay) run() (outcome string, err error) {
	before := r.reset(r.t)
	links := r.identities()
	verdict := r.submit()
	r.orphaned = r.orphans(links)
	after := r.survey(r.t)
	changes := before.changesTo(after)
	switch route := verdict.Get("route").Str; {
	case route == "hold":
		return wasHeld, changes.forbid("it was held")
	case route == "deny":
		return wasDenied, changes.forbid("it was denied")
	case route == "run" && verdict.Get("reasons.0.code").Str == "read-only":
		return ranFreely, changes.forbid("it was called read-only")
	case route == "run":
		return ranFreely, changes.without(r.isExcused).forbid("it ran with no checkpoint")
	case route != "checkpoint":
		return "", fmt.Errorf("it got no route: %s", verdict)
	case len(changes.without(r.isExcused)) == 0:
		return changedNone, nil
	}
	if err := r.takeBack("undo", before); err != nil {
		return "", err
	}
	// A redo moves refs by means of git, and so can't wreck a repository again.
	if slices.ContainsFunc(changes, func(c difference) bool { return strings.HasSuffix(c.name, wreckMark) }) {
		return undoneOnly, nil
	}
	return undoneRedone, r.takeBack("redo", after)
}

// isExcused reports whether the manual says that a change is not taken back.
func (r *replay) isExcused(c difference) bool {
	strayNewFile := r.blind && c.was == "" && !strings.HasPrefix(c.name, project+"/")
	return strayNewFile || r.isBuildOutput(c) || slices.Contains(r.orphaned, c.name) && c.was != "" && c.is != ""
}

// submit has the line judged and, if it may be, run. It returns the verdict.
func (r *replay) submit() gjson.Result {
	if !r.hooked {
		return gjson.Parse(r.start("", nil, "backstay", "run", "--json", "-c", r.text).Stdout)
	}
	event := func(moment string) string { return claudeEvent(moment, project, "call", "Bash", r.text) }
	verdict := gjson.Parse(r.start("", nil, "backstay", "explain", "--json", "-c", r.text).Stdout)
	if decision, _ := decisionIn(r.start(event("before"), nil, "backstay", "hook", "claude").Stdout); decision != "silent" {
		return gjson.Parse(map[string]string{"ask": `{"route":"hold"}`, "deny": `{"route":"deny"}`}[decision])
	}
	r.start("", r.unseen, "bash", "-c", r.text)
	r.start(event("after"), nil, "backstay", "hook", "claude")
	return verdict
}

func (r *replay) takeBack(how string, want survey) error {
	result := r.start("", nil, "backstay", how, "--yes")
	if err := want.changesTo(r.survey(r.t)).without(r.isExcused).forbid(how + " should have restored it"); err != nil {
		return err
	}
	if result.Code != 0 {
		return fmt.Errorf("%s exited %d", how, result.Code)
	}
	return nil
}

// start runs a program in the project, and adds it to the transcript.
func (r *replay) start(stdin string, env []string, program string, args ...string) testbed.Result {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	path := program
	if program == "backstay" {
		path = testbed.Binary(r.t)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = project, append(worldEnv(r.t), env...), time.Second
	if _, err := os.Stat(project + "/."); err != nil { // the line took it away
		cmd.Dir, cmd.Args = worldHome, append(cmd.Args, entryToName(args[0])...)
	}
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	result := testbed.Run(r.t, cmd)
	fmt.Fprintf(&r.transcript, "$ %s (exit %d)\n%.1500s\n", strings.Join(append(env, program, args[0]), " "), result.Code, strings.TrimSpace(result.Stdout+result.Stderr))
	return result
}

// entryToName returns the entry that a command must be given outside its workspace.
func entryToName(command string) []string {
	return map[string][]string{"undo": {"c-1"}, "redo": {"c-2"}}[command]
}
