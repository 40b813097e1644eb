//go:build unix && peers

// The scan, with all its evidence, beside two scanners that only add up sizes:
//
//	go test ./cmd/backstay -tags peers -run '^$' -bench DiskScan -benchtime 21x

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"backstay/internal/effect"
	"backstay/internal/testbed"
)

var scanFiles = flag.Int("scan-files", 200_000, "how many files BenchmarkDiskScan lays out")

func BenchmarkDiskScan(b *testing.B) {
	const filesPerProject = 5000
	h := testbed.NewHome(b)
	projects := *scanFiles / filesPerProject
	for i := range projects {
		layOutProject(h, i, filesPerProject)
	}
	h.Must("sync")
	scan := []string{"backstay", "disk", "scan", "--json", h.Dir}
	checkScan(b, h.Must(scan[0], scan[1:]...), projects)

	for _, peer := range [][]string{{"gdu", "-np", h.Dir}, {"dust", "--no-progress", h.Dir}} {
		b.Run(peer[0], func(b *testing.B) {
			var ours, theirs cost
			testbed.Compare(b,
				testbed.Side{Name: "scan", Run: func() { ours.run(b, h.Command(scan[0], scan[1:]...)) }},
				testbed.Side{Name: peer[0], Run: func() { theirs.run(b, h.Command(peer[0], peer[1:]...)) }})
			b.ReportMetric(ours.cpu.Seconds()/theirs.cpu.Seconds(), "cpu-ratio")
			b.ReportMetric(ours.peakMB, "scan-peak-MB")
			b.ReportMetric(theirs.peakMB, peer[0]+"-peak-MB")
		})
	}
}

// layOutProject makes a committed project, a tenth of whose files are sources. Most are Node's, as on most disks.
func layOutProject(h *testbed.Home, n, files int) {
	root := fmt.Sprintf("~/code/p%d/", n)
	write := func(names ...string) {
		for _, name := range names {
			h.Write(root+name, "{}\n")
		}
	}
	const perFolder = 10
	for i := range files / 10 {
		write(fmt.Sprintf("src/part%d/file%d", i/perFolder, i))
	}
	write("package.json", "package-lock.json", "Cargo.toml", "Cargo.lock", "requirements.txt")
	h.Write(root+".gitignore", "node_modules\ntarget\n.venv\n")
	// Git reads a file again for as long as it is as new as the index.
	h.Must("sh", "-c", `cd "$0" && find . -type f -exec touch -t 202001010000 {} + && `+commitAll, h.Path(root))

	const perPackage = 3 * perFolder
	for pkg := range files * 9 / 10 / perPackage {
		var names []string
		for i := range perPackage - 1 {
			names = append(names, fmt.Sprintf("package%d/part%d/file%d", pkg, i/perFolder, i))
		}
		switch n % 5 {
		case 0:
			for _, name := range names {
				write("target/debug/build/" + name)
			}
			write(fmt.Sprintf("target/debug/deps/libpackage%d.rlib", pkg), "target/debug/.cargo-lock", "target/CACHEDIR.TAG")
		case 1:
			const site = ".venv/lib/python3.12/site-packages/"
			for _, name := range names {
				write(site + name)
			}
			record := fmt.Sprintf("package%d-1.0.dist-info/RECORD", pkg)
			h.Write(root+site+record, strings.Join(append(names, record), ",,\n")+",,\n")
			write(".venv/pyvenv.cfg")
		default:
			for _, name := range names {
				write("node_modules/" + name)
			}
			write(fmt.Sprintf("node_modules/package%d/package.json", pkg), "node_modules/.package-lock.json")
		}
	}
}

// checkScan makes sure that the scan which is timed does all its work.
func checkScan(b *testing.B, out string, projects int) {
	var report struct{ Resources []effect.Resource }
	testbed.Check(b, json.Unmarshal([]byte(out), &report))
	if len(report.Resources) != projects || strings.Count(out, "AUTO_SAFE") < projects {
		b.Fatalf("the scan should find %d resources that are safe to delete:\n%s", projects, out)
	}
}

// A cost adds up the runs of a program, with the programs that it starts.
type cost struct {
	cpu    time.Duration
	peakMB float64
}

func (c *cost) run(b *testing.B, cmd *exec.Cmd) {
	if result := testbed.Run(b, cmd); result.Code != 0 {
		b.Fatalf("%s: %+v", cmd, result)
	}
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // the others count in KiB
		peak *= 1024
	}
	c.peakMB = max(c.peakMB, peak/1e6)
}
