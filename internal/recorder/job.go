package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"backstay/internal/watch"
)

// A job is the processes that outlive a command. Its changes go to a series of entries.
type job struct {
	running bool
	// term is how long its present entry stays open. Each is longer than the last, so that a busy server leaves few.
	term  time.Duration
	timer *time.Timer
	// recent are the calls that were let through last, which the kernel may not have carried out yet.
	recent []watch.Touch
}

const (
	firstTerm, longestTerm = time.Second, 5 * time.Minute
	recentCalls            = 16
)

func (j *job) note(t watch.Touch) {
	j.recent = append(j.recent[max(0, len(j.recent)+1-recentCalls):], t)
}

// arm has end called when the entry's term is over.
func (j *job) arm(end func()) {
	if j.timer == nil {
		j.term = min(max(2*j.term, firstTerm), longestTerm)
		j.timer = time.AfterFunc(j.term, end)
	}
}

func (j *job) disarm() {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
}

// underWay returns the changes that some processes may still make without another call that the watch would see: their
// last calls, and writes to the files that they hold open or have mapped. Their logs are left out.
// Unclosed are the files that are known to be open somewhere, as in a process that was just then being started.
func (j *job) underWay(processes []int, held map[string]bool, unclosed []string) (touches []watch.Touch) {
	if len(processes) > 0 {
		touches = slices.DeleteFunc(j.recent, func(t watch.Touch) bool {
			_, err := os.Stat(procPath(t.Pid, ""))
			return err != nil || t.Opens // it is among the unclosed
		})
	}
	j.recent = nil
	for _, path := range unclosed {
		if _, found := held[path]; !found {
			touches = append(touches, watch.Touch{Path: path, Op: watch.Write | watch.Create})
		}
	}
	for path, overwrites := range held {
		if overwrites {
			touches = append(touches, watch.Touch{Path: path, Op: watch.Write, Opens: true})
		}
	}
	return touches
}

// holdings returns the files that some processes can write to with no call that names them. Each says whether it is more than a log.
func holdings(processes []int) map[string]bool {
	held := map[string]bool{}
	for _, pid := range processes {
		descriptors, _ := os.ReadDir(procPath(pid, "fd")) // it may have ended
		for _, d := range descriptors {
			if path, appends := writtenThrough(pid, d.Name()); path != "" {
				held[path] = held[path] || !appends && d.Name() != "1" && d.Name() != "2"
			}
		}
		for _, path := range mapped(pid) {
			held[path] = true
		}
	}
	return held
}

// mapped returns the files that a process can write to through its memory.
func mapped(pid int) (paths []string) {
	table, _ := os.ReadFile(procPath(pid, "maps")) // it may have ended
	for row := range strings.Lines(string(table)) {
		if span, rest, _ := strings.Cut(row, " "); strings.HasPrefix(rest, "rw") && rest[3] == 's' {
			from, to, _ := strings.Cut(span, "-")
			if path := fileBehind(procPath(pid, "map_files/"+strings.TrimLeft(from, "0")+"-"+strings.TrimLeft(to, "0"))); path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// fileBehind returns the path of the plain file that a link in /proc leads to, or "".
func fileBehind(link string) string {
	path, _ := os.Readlink(link) // then it is no path
	if info, err := os.Lstat(path); err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// writtenThrough returns the file that a descriptor can write to, or "", and whether it can only append.
func writtenThrough(pid int, descriptor string) (path string, appends bool) {
	number, _ := strconv.Atoi(descriptor) // the kernel has named it
	if path = fileBehind(procPath(pid, "fd/"+descriptor)); path == "" {
		return "", false
	}
	flags := watch.OpenFlags(pid, number)
	if flags&(os.O_WRONLY|os.O_RDWR) == 0 {
		return "", false
	}
	return path, flags&os.O_APPEND != 0
}
