package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// compareWatched runs argv with and without a watch, and returns the processor time that the watch adds to a run.
func compareWatched(b *testing.B, h *testbed.Home, prepare func(), argv ...string) time.Duration {
	var cpu [2]time.Duration
	var runs [2]int
	side := func(i int, name string, argv ...string) testbed.Side {
		return testbed.Side{Name: name, Prepare: prepare, Run: func() {
			cmd := h.Command(argv[0], argv[1:]...)
			if result := testbed.Run(b, cmd); result.Code != 0 {
				b.Fatal(result.Stderr)
			}
			if runs[i]++; runs[i] > 1 { // the first only warms the caches
				cpu[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
		}}
	}
	testbed.Compare(b, side(0, "watch", append([]string{"backstay", "watch"}, argv...)...), side(1, "bare", argv...))
	b.ReportMetric(float64(cpu[0])/float64(cpu[1]), "cpu-ratio")
	return (cpu[0] - cpu[1]) / time.Duration(runs[0]-1)
}

func goEnv(b *testing.B, name string) string {
	return strings.TrimSpace(testbed.Run(b, exec.Command("go", "env", name)).Stdout)
}

func BenchmarkWatchColdBuild(b *testing.B) {
	h := newProject(b)
	h.Env = append(h.Env, "CGO_ENABLED=0", "GOPROXY=off", "GOMODCACHE="+goEnv(b, "GOMODCACHE"), "GOCACHE="+h.Path("~/cold/cache"))
	compareWatched(b, h, func() { testbed.Check(b, os.RemoveAll(h.Path("~/cold"))) },
		filepath.Join(goEnv(b, "GOROOT"), "bin", "go"), "build", "-C", filepath.Dir(goEnv(b, "GOMOD")), "-buildvcs=false", "-o", h.Path("~/cold/backstay"), "./cmd/backstay")
}

func BenchmarkWatchGrep(b *testing.B) {
	compareWatched(b, newProject(b), nil, "grep", "-rc", "func main", goEnv(b, "GOROOT")+"/")
}

func BenchmarkWatchRemove(b *testing.B) {
	const files = 20_000
	h := newProject(b)
	added := compareWatched(b, h, func() {
		testbed.Check(b, os.RemoveAll(h.Path("~/state")))
		for i := range files {
			h.Write(fmt.Sprintf("~/tree/%d/%d", i/50, i), strings.Repeat(fmt.Sprintf("%9d\n", i), 100))
		}
	}, "rm", "-rf", h.Path("~/tree"))
	b.ReportMetric(float64(added.Microseconds())/files, "cpu-µs/file")
}
