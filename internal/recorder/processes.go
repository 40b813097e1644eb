package recorder

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
)

// builds remembers, by each program's path, whether it is a Backstay.
var builds sync.Map

// isBackstay reports whether a thread runs a build of this module, of any version and under any name.
func isBackstay(thread int) bool {
	link := procPath(thread, "exe")
	program, err := os.Readlink(link)
	if err != nil {
		return false
	}
	is, known := builds.Load(program)
	if !known {
		own, ok := debug.ReadBuildInfo()
		theirs, err := buildinfo.ReadFile(link)
		is = ok && err == nil && theirs.Main.Path == own.Main.Path
		builds.Store(program, is)
	}
	return is == true
}

// worksForBackstay also counts the dump tools that a Backstay starts. The store may be in its hands, so they must not wait for a save.
func worksForBackstay(thread int) bool {
	program, _ := os.Readlink(procPath(thread, "exe")) // then it is none
	return isBackstay(thread) || strings.HasSuffix(program, "dump") && isBackstay(statusNumber(thread, "PPid"))
}

func procPath(pid int, name string) string { return fmt.Sprint("/proc/", pid, "/", name) }

// procList returns a process's arguments or environment, or nothing if it has ended.
func procList(pid int, name string) []string {
	text, _ := os.ReadFile(procPath(pid, name))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

func processOf(thread int) int { return statusNumber(thread, "Tgid") }

// statusNumber returns zero if the thread has ended.
func statusNumber(thread int, field string) (n int) {
	text, _ := os.ReadFile(procPath(thread, "status"))
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// descendants returns the processes below this one, but for Backstay's own, such as a daemon that it has started.
func descendants() []int { return below(os.Getpid()) }

func below(parent int) (all []int) {
	threads, _ := os.ReadDir(procPath(parent, "task")) // it may have ended
	for _, thread := range threads {
		children, _ := os.ReadFile(procPath(parent, "task/"+thread.Name()+"/children")) // and so may the thread
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			if program, _ := os.Readlink("/proc/" + child + "/exe"); program != "" && !isDaemon(child) {
				all = append(append(all, pid), below(pid)...)
			}
		}
	}
	return all
}

func isDaemon(pid string) bool {
	argv, _ := os.ReadFile("/proc/" + pid + "/cmdline") // it may have ended
	return strings.HasPrefix(string(argv), "backstay\x00server\x00")
}
