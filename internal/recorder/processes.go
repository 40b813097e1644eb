package recorder

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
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
	for _, child := range children(parent) {
		if !isEnding(child) && !isDaemon(child) {
			all = append(append(all, child), below(child)...)
		}
	}
	return all
}

func children(parent int) (all []int) {
	threads, _ := os.ReadDir(procPath(parent, "task")) // it may have ended
	for _, thread := range threads {
		list, _ := os.ReadFile(procPath(parent, "task/"+thread.Name()+"/children")) // and so may the thread
		for child := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(child)
			all = append(all, pid)
		}
	}
	return all
}

// isOutside reports whether a process is neither this one nor below it.
func isOutside(pid int) bool {
	for at := pid; at != 0; at = statusNumber(at, "PPid") {
		if at == os.Getpid() {
			return false
		}
	}
	return processOf(pid) != 0
}

func isEnding(pid int) bool {
	program, _ := os.Readlink(procPath(pid, "exe"))
	return program == ""
}

// awaitExits is for when no process is watched any more. The kernel says so before it has closed their files.
func awaitExits() {
	for slices.ContainsFunc(children(os.Getpid()), isExiting) {
		time.Sleep(time.Millisecond)
	}
}

// isExiting reports whether a process has begun to exit, and has a thread that has not finished that.
func isExiting(pid int) bool {
	const state, flags, threads, exiting = 0, 6, 17, 4 // after the name, as in proc_pid_stat(5)
	text, _ := os.ReadFile(procPath(pid, "stat"))      // it may have ended
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= threads {
		return false
	}
	bits, _ := strconv.ParseUint(fields[flags], 10, 64) // the kernel has written it
	return bits&exiting != 0 && (fields[state] != "Z" || fields[threads] != "1")
}

func isDaemon(pid int) bool {
	argv, _ := os.ReadFile(procPath(pid, "cmdline")) // it may have ended
	return strings.HasPrefix(string(argv), "backstay\x00server\x00")
}
