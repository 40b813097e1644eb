package evidence

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"backstay/internal/testbed"
)

func TestRuns(t *testing.T) {
	for _, c := range []struct {
		args []string
		runs bool
	}{
		{[]string{"/usr/bin/pip3.12", "install"}, true},
		{[]string{"python3", "-m", "pip"}, true},
		{[]string{"node", "/lib/yarn.js"}, true},
		{[]string{"npm install"}, true},
		{[]string{"pipewire"}, false},
		{nil, false},
	} {
		if got := (Process{Args: c.args}).Runs([]string{"pip", "yarn", "npm"}); got != c.runs {
			t.Errorf("%q: %v", c.args, got)
		}
	}
}

func TestParseLsof(t *testing.T) {
	got := parseLsof("p7\x00R1\x00cnode\x00\nfcwd\x00n/caf\\xc3\\xa9\x00\nftxt\x00n/bin/node\x00\nftxt\x00n/a.so\x00\nf3\x00n*:80\x00\nf4\x00n/log\x00\n")
	if want := []Process{{PID: 7, parent: 1, Name: "node", Dir: "/café", Program: "/bin/node", Files: []string{"/a.so", "/log"}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestCensus(t *testing.T) {
	for name, take := range map[string]func(context.Context) (Census, error){"native": TakeCensus, "lsof": askLsof} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("lsof"); err != nil && (name == "lsof" || runtime.GOOS != "linux") {
				t.Skip("there is no lsof")
			}
			dir := testbed.TempDir(t)
			log, err := os.Create(filepath.Join(dir, "log"))
			testbed.Check(t, err)
			defer log.Close()
			child := exec.Command("sleep", "600")
			child.Dir, child.Stdout = dir, log
			testbed.Check(t, child.Start())
			defer func() { _, _ = child.Process.Kill(), child.Wait() }()

			census, err := take(t.Context())
			testbed.Check(t, err)
			var holders, ours []int
			for _, p := range census.Processes {
				if p.Dir == dir && slices.Contains(p.Files, log.Name()) {
					holders = append(holders, p.PID)
				}
				if p.Ours {
					ours = append(ours, p.PID)
				}
			}
			if !slices.Equal(holders, []int{child.Process.Pid}) || !slices.Contains(ours, os.Getppid()) || slices.Contains(ours, child.Process.Pid) {
				t.Errorf("with child %d, the holders are %v and ours are %v", child.Process.Pid, holders, ours)
			}
		})
	}
}
