package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// TakeCensus looks at every process that this account may inspect.
func TakeCensus(ctx context.Context) (census Census, err error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return census, err
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, err := inspect(pid)
		switch {
		case errors.Is(err, fs.ErrPermission):
			census.Hidden = true
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH):
			p.ending = true
		case err != nil:
			return census, err
		}
		census.Processes = append(census.Processes, p)
	}
	census.markOurs()
	census.ports = listeningPorts()
	if !slices.ContainsFunc(census.Processes, func(p Process) bool { return p.Ours }) {
		return census, errors.New("/proc does not list this process")
	}
	return census, ctx.Err()
}

func listeningPorts() map[string]int {
	const address, state, inode, listening = 1, 3, 9, "0A"
	ports := map[string]int{}
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file) // a system may lack either
		for line := range strings.Lines(string(table)) {
			if f := strings.Fields(line); len(f) > inode && f[state] == listening {
				port, _ := strconv.ParseUint(f[address][strings.IndexByte(f[address], ':')+1:], 16, 16)
				ports["socket:["+f[inode]+"]"] = int(port)
			}
		}
	}
	return ports
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// inspect returns as much as it saw before any error.
func inspect(pid int) (Process, error) {
	p := Process{PID: pid}
	stat, err := os.ReadFile(procFile(pid, "stat"))
	if err != nil {
		return p, err
	}
	if err := p.readStat(string(stat)); err != nil {
		return p, err
	}
	var folder syscall.Stat_t
	if err := syscall.Stat(procFile(pid, ""), &folder); err != nil {
		return p, err
	}
	p.UID = int(folder.Uid)
	if p.Program, err = os.Readlink(procFile(pid, "exe")); err != nil {
		return p, err
	}
	if p.Dir, err = os.Readlink(procFile(pid, "cwd")); err != nil {
		return p, err
	}
	args, argsErr := os.ReadFile(procFile(pid, "cmdline"))
	p.Args = strings.Split(strings.TrimRight(string(args), "\x00"), "\x00")
	maps, mapsErr := os.ReadFile(procFile(pid, "maps"))
	p.readMaps(string(maps))
	descriptors, err := os.ReadDir(procFile(pid, "fd"))
	for _, fd := range descriptors {
		target, _ := os.Readlink(procFile(pid, "fd/"+fd.Name())) // it may be closed by now
		if p.holds(target); strings.HasPrefix(target, "socket:") {
			p.sockets = append(p.sockets, target)
		}
	}
	return p, cmp.Or(argsErr, mapsErr, err)
}

// readStat reads "pid (name) state parent group session terminal ...", where a name may hold anything.
func (p *Process) readStat(line string) (err error) {
	if start, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')'); 0 <= start && start < end {
		var state string
		var session, terminal int
		p.Name = line[start+1 : end]
		_, err = fmt.Sscan(line[end+1:], &state, &p.parent, &p.Group, &session, &terminal)
		p.OnTerminal, p.Ended = terminal != 0, state == "Z"
	}
	return err
}

func (p *Process) readMaps(table string) {
	for line := range strings.Lines(table) {
		if i := strings.IndexByte(line, '/'); i >= 0 {
			p.holds(strings.ReplaceAll(strings.TrimSuffix(line[i:], "\n"), `\012`, "\n"))
		}
	}
}

// holds notes a file, but no socket or pipe, nor the same mapping's next segment.
func (p *Process) holds(file string) {
	if strings.HasPrefix(file, "/") && file != p.Program && (len(p.Files) == 0 || p.Files[len(p.Files)-1] != file) {
		p.Files = append(p.Files, file)
	}
}

// Env looks up the variables that the process started with. It is nil if they can't be seen.
func (p Process) Env() func(name string) string {
	data, err := os.ReadFile(procFile(p.PID, "environ"))
	if err != nil {
		return nil
	}
	all := "\x00" + string(data)
	return func(name string) string {
		_, rest, _ := strings.Cut(all, "\x00"+name+"=")
		value, _, _ := strings.Cut(rest, "\x00")
		return value
	}
}
