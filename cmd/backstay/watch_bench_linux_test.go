package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// compareWatched runs argv with and without a watch, and returns the time that the watch adds to a run. The daemon is up, as it is while an agent works.
func compareWatched(b *testing.B, h *testbed.Home, prepare func(), argv ...string) time.Duration {
	daemon := h.Command("backstay", "server", "timer", "--resident")
	testbed.Check(b, daemon.Start())
	b.Cleanup(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	var times [2][]time.Duration
	side := func(i int, name string, argv ...string) testbed.Side {
		return testbed.Side{Name: name, Prepare: prepare, Run: func() {
			start := time.Now()
			if result := testbed.Run(b, h.Command(argv[0], argv[1:]...)); result.Code != 0 {
				b.Fatal(result.Stderr)
			}
			times[i] = append(times[i], time.Since(start))
		}}
	}
	testbed.Compare(b, side(0, "watch", append([]string{"backstay", "watch"}, argv...)...), side(1, "bare", argv...))
	return slices.Min(times[0]) - slices.Min(times[1])
}

func goEnv(t testing.TB, name string) string {
	return strings.TrimSpace(testbed.Run(t, exec.Command("go", "env", name)).Stdout)
}

func BenchmarkWatchColdBuild(b *testing.B) {
	h := newProject(b)
	h.Env = append(h.Env, "CGO_ENABLED=0", "GOCACHE="+h.Path("~/cold/cache"))
	compareWatched(b, h, func() { testbed.Check(b, os.RemoveAll(h.Path("~/cold"))) },
		filepath.Join(goEnv(b, "GOROOT"), "bin", "go"), "build", "-o", h.Path("~/cold/gofmt"), "cmd/gofmt")
}

func BenchmarkWatchGrep(b *testing.B) {
	compareWatched(b, newProject(b), nil, "grep", "-rc", "func main", goEnv(b, "GOROOT")+"/")
}

func BenchmarkWatchRemove(b *testing.B) {
	const files = 20_000
	h := newProject(b)
	round := 0
	added := compareWatched(b, h, func() {
		round++
		for i := range files {
			h.Write(fmt.Sprintf("~/tree/%d/%d", i/50, i), strings.Repeat(fmt.Sprintf("%9d\n", round*files+i), 100))
		}
	}, "rm", "-rf", h.Path("~/tree"))
	b.ReportMetric(float64(added.Microseconds())/files, "µs/file")
}

func BenchmarkWatchCheckout(b *testing.B) {
	h := newProject(b)
	for _, branch := range []string{"one", "other"} {
		for i := range 5000 {
			h.Write(fmt.Sprintf("tree/%d/%d", i/50, i), strings.Repeat(fmt.Sprintln(branch, i), 100))
		}
		h.Must("sh", "-ec", "git checkout -qb $0; git add .; git commit -qm $0; git gc -q", branch)
	}
	compareWatched(b, h, nil, "git", "checkout", "-q", "-")
}

// BenchmarkWatchInstall installs a project with the usual tools of a web application, from npm's cache.
func BenchmarkWatchInstall(b *testing.B) {
	h := newProject(b)
	h.Write("package.json", `{"devDependencies": {"eslint": "9", "typescript": "5", "webpack": "5", "express": "4"}}`)
	for _, pair := range os.Environ() {
		if strings.HasPrefix(strings.ToLower(pair), "npm_config_") || strings.HasPrefix(pair, "NODE_") {
			h.Env = append(h.Env, pair)
		}
	}
	registry := testbed.Run(b, exec.Command("npm", "config", "get", "registry")).Stdout
	h.Env = append(h.Env, "npm_config_registry="+strings.TrimSpace(registry))
	h.Must("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
	compareWatched(b, h, nil, "npm", "ci", "--offline", "--ignore-scripts", "--no-audit", "--no-fund")
}

// BenchmarkWatchOneFile is an agent's whole call, with both hooks.
func BenchmarkWatchOneFile(b *testing.B) {
	side := func(files int) testbed.Side {
		s := newSession(b).warm()
		s.Write("~/bin/change", "#!/bin/sh\necho $$ > tree/0/0")
		for i := range files {
			s.Write(fmt.Sprintf("tree/%d/%d", i/100, i), "")
		}
		return testbed.Side{Name: fmt.Sprint(files), Run: func() { s.roundTrip("change") }}
	}
	testbed.Compare(b, side(500_000), side(11_000))
}

// BenchmarkWatchIdle reports the private memory of the daemon and of the processes above twenty idle jobs.
func BenchmarkWatchIdle(b *testing.B) {
	s := newSession(b)
	s.Must("mkfifo", s.Path("~/stop"))
	for i := range 20 {
		s.job(fmt.Sprintf("echo %d > state; cat ~/stop > /dev/null 2>&1 &", i))
	}
	defer s.Must("sh", "-c", ": > ~/stop")
	var idle footprint
	for b.Loop() {
		idle = s.footprint()
	}
	b.ReportMetric(float64(idle.kilobytes)/1000, "MB")
	b.ReportMetric(float64(idle.processes), "processes")
}

// A footprint is what Backstay's own processes take. Only their private memory counts.
type footprint struct{ processes, descriptors, kilobytes int }

func (s *site) footprint() (f footprint) {
	all, _ := filepath.Glob("/proc/[0-9]*") // any of them may end meanwhile
	for _, process := range all {
		if program, _ := os.Readlink(process + "/exe"); !strings.HasPrefix(program, filepath.Dir(testbed.Binary(s.t))+"/") {
			continue
		}
		environ, _ := os.ReadFile(process + "/environ")
		rollup, _ := os.ReadFile(process + "/smaps_rollup")
		if _, rest, found := strings.Cut(string(rollup), "Anonymous:"); found && strings.Contains(string(environ), s.Dir) {
			size, _ := strconv.Atoi(strings.Fields(rest)[0])
			open, _ := os.ReadDir(process + "/fd")
			f = footprint{f.processes + 1, f.descriptors + len(open), f.kilobytes + size}
		}
	}
	return f
}
