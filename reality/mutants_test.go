//go:build peers && linux

package reality

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

var mutantCount = flag.Int("mutants", 2, "how many of the mutants to try")

// A mutant is Backstay with one thing broken: in a file below internal, sound code gives way to code in which BROKEN says whether it is this one's turn.
var mutants = []struct{ name, file, sound, broken string }{
	{"a file that a rename replaces is not saved", "watch/calls_linux.go",
		"case flags&unix.RENAME_NOREPLACE != 0:", "case flags&unix.RENAME_NOREPLACE != 0 || BROKEN:"},
	{"a rewind stops at a file's latest change", "checkpoint/trail.go",
		"stretches[last] = stretches[last].then(l.Change)", "if stretches[last] = stretches[last].then(l.Change); BROKEN { stretches[last] = l.Change }"},
	{"a symlink is not saved before it is removed", "recorder/sieve.go",
		"op&(watch.Unlink|watch.Move|watch.Replace) != 0\n\t}\n\treturn checkpoint.Whole, op&watch.Replace", "op&(watch.Unlink|watch.Move|watch.Replace) != 0 && !BROKEN\n\t}\n\treturn checkpoint.Whole, op&watch.Replace"},
	{"a hard link's other names are not saved", "checkpoint/links.go",
		"if !ok {\n\t\treturn nil, nil", "if !ok || BROKEN {\n\t\treturn nil, nil"},
	{"what a job holds open is not saved when its command ends", "recorder/job.go",
		"\tj.recent = nil\n", "\tif j.recent = nil; BROKEN { return nil }\n"},
	{"a merge drops the later edit", "checkpoint/merge.go",
		"return m.file(like, []byte(merged))", "if BROKEN { return c.Before }; return m.file(like, []byte(merged))"},
	{"the index loses what was staged before the command", "checkpoint/gitindex.go",
		"\tbefore, after, now := states[0], states[1], states[2]\n", "\tbefore, after, now := states[0], states[1], states[2]\n\tfor path := range before { if BROKEN && before[path] != after[path] && after[path] != \"\" { before[path] = \"\" } }\n"},
	{"a plan does not see that a file has changed since", "checkpoint/plan.go",
		"s.Later = s.Later || c.Disputed", "s.Later = s.Later && !BROKEN || c.Disputed"},
	{"a step does not look at its file again", "checkpoint/restore.go",
		"now.IsDir() && s.Now.IsDir() || now.sameFile(s.Now) {", "now.IsDir() && s.Now.IsDir() || now.sameFile(s.Now) || BROKEN {"},
	{"a write by somebody else during the command is not noticed", "recorder/suspects.go",
		"s.theirs[path] = s.theirs[path] || !s.unsure", "if !BROKEN { s.theirs[path] = s.theirs[path] || !s.unsure }"},
}

// turnFile has the number of the mutant whose turn it is. All are in one program, since each build takes long.
const turnFile = workshop + "/mutant"

// TestMutantsAreCaught shows that the rounds can fail, and logs how soon they do.
func TestMutantsAreCaught(t *testing.T) {
	const mostCommands = 10_000
	var mounts []string
	if !testbed.InSandbox() {
		mounts = append(furnish(t), "--ro-bind", buildMutants(t), testbed.SandboxPrograms+"/backstay")
	}
	for number, m := range mutants[:min(*mutantCount, len(mutants))] {
		t.Run(fmt.Sprint("mutant", number), func(t *testing.T) {
			if !enter(t, mounts) {
				return
			}
			for seed, count := *firstSeed, 0; count < mostCommands; seed++ {
				r, scene := failingScene(t, seed, -1, fmt.Sprint(number))
				if count += r.Counts[ran]; scene < 0 {
					continue
				} else if _, without := failingScene(t, seed, scene, "none"); without < 0 { // or else it is not the mutant that was caught
					t.Logf("%s: caught after %d commands", m.name, count)
					return
				}
			}
			t.Errorf("%s, and %d commands did not show it", m.name, mostCommands)
		})
	}
}

// failingScene plays a round, or only one of its scenes, with a mutant. It returns the first scene that fails, or -1.
func failingScene(t *testing.T, seed uint64, only int, mutant string) (r *round, failing int) {
	testbed.Check(t, os.WriteFile(turnFile, []byte(mutant), 0o600))
	r, failing = newRound(watched, seed), -1
	r.only, r.onFault = only, func(s *scene, report string) {
		s.t.Logf("with mutant %s, scene %d: %.400s", mutant, s.number, report)
		failing, r.isOver = s.number, true
	}
	r.play(t)
	return r, failing
}

// buildMutants checks that every mutant still fits the code, and builds those that are wanted.
func buildMutants(t *testing.T) (program string) {
	dir, sources := t.TempDir(), map[string]string{}
	for number, m := range mutants {
		file, err := filepath.Abs("../internal/" + m.file)
		testbed.Check(t, err)
		if sources[file] == "" {
			text, err := os.ReadFile(file)
			testbed.Check(t, err)
			sources[file] = string(text)
		}
		if strings.Count(sources[file], m.sound) != 1 {
			t.Fatalf("%s does not have this just once: %s", m.file, m.sound)
		} else if number < *mutantCount {
			sources[file] = strings.Replace(sources[file], m.sound, strings.ReplaceAll(m.broken, "BROKEN", fmt.Sprintf("isTurnOf(`%d`)", number)), 1)
			sources[filepath.Dir(file)+"/mutant.go"] = fmt.Sprintf("package %s; import `os`; func isTurnOf(n string) bool { turn, _ := os.ReadFile(%q); return string(turn) == n }",
				filepath.Dir(m.file), turnFile)
		}
	}
	replace := map[string]string{}
	for file, text := range sources {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		testbed.Check(t, os.WriteFile(replace[file], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	testbed.Check(t, err)
	testbed.Check(t, os.WriteFile(dir+"/overlay", overlay, 0o600))
	testbed.Check(t, testbed.Build("../cmd/backstay", dir+"/backstay", "-overlay", dir+"/overlay"))
	return dir + "/backstay"
}
