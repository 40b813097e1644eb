package evidence

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// dataSigns gives, for a file that marks a running server's data folder, the programs that keep one.
var dataSigns = map[string]string{"postmaster.pid": "postgres postmaster", "ibtmp1": "mysqld mariadbd", "mongod.lock": "mongod"}

// dumpSigns is the same for servers that keep their data in memory, and may have any folder as theirs.
var dumpSigns = map[string]string{"dump.rdb": "redis-server valkey-server", "appendonlydir": "redis-server valkey-server"}

// MarksData reports whether a file's name is such a sign.
func MarksData(path string) bool {
	name := filepath.Base(path)
	return dataSigns[name] != "" || dumpSigns[name] != ""
}

// MayBeData is false for the files in a data folder that a person may well remove.
func MayBeData(path string) bool {
	return !slices.Contains([]string{".log", ".conf", ".cnf", ".bak"}, filepath.Ext(path))
}

// ServerIn returns the database server that is running from a folder, and needs all that is in it.
func ServerIn(ctx context.Context, dir string) (Process, bool) {
	for name := range dataSigns {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return ServerMarkedBy(ctx, filepath.Join(dir, name))
		}
	}
	return Process{}, false
}

// ServerMarkedBy returns the running server whose data folder a file shows its own folder to be.
// Where the system hides a server's folder, as it does for another account's, the mark is believed.
func ServerMarkedBy(ctx context.Context, file string) (Process, bool) {
	dir, name := filepath.Dir(file), filepath.Base(file)
	programs := strings.Fields(dataSigns[name] + dumpSigns[name])
	if len(programs) == 0 {
		return Process{}, false
	}
	census, err := TakeCensus(ctx)
	if err != nil {
		return Process{Name: programs[0]}, true
	}
	folder, _ := os.Stat(dir) // then no server has it
	for _, p := range census.Processes {
		own, _ := os.Stat(fmt.Sprint("/proc/", p.PID, "/cwd")) // in a container it has another name
		if p.Runs(programs) && (p.Dir == dir || os.SameFile(own, folder) || census.hidesFolderOf(p) && dataSigns[name] != "") {
			return p, true
		}
	}
	return Process{}, false
}

func (c Census) hidesFolderOf(p Process) bool { return c.Hidden && p.Dir == "" && !p.ending }
