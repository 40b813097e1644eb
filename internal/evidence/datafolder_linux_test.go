package evidence

import (
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

func TestAProcessThatHasEndedDoesNotPassForAHiddenServer(t *testing.T) {
	child := exec.Command("true")
	testbed.Check(t, child.Start())
	testbed.Check(t, unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	census, err := TakeCensus(t.Context())
	testbed.Check(t, err)
	testbed.Check(t, child.Wait())
	census.Hidden = true
	i := slices.IndexFunc(census.Processes, func(p Process) bool { return p.PID == child.Process.Pid })
	if i < 0 || census.hidesFolderOf(census.Processes[i]) {
		t.Errorf("process %d of the census is taken to hide its folder", i)
	}
}
