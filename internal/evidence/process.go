package evidence

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Process is what could be seen of a running program. Its paths are absolute.
type Process struct {
	PID, parent int
	Name        string
	// Args is empty where the system doesn't tell.
	Args []string
	// Dir is its working directory, and Program its executable.
	Dir, Program string
	// Files are those that it has open or mapped.
	Files []string
	// Ours is set for this process and those that started it, such as the user's shell.
	Ours bool

	// These are known only on Linux. Ended is set for one that only waits to be reaped.
	UID, Group        int
	OnTerminal, Ended bool
	sockets           []string
	// ending is set for one that has already given up its program or its folder.
	ending bool
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// Runs reports whether the process is one of tools, be it as a program
// (pip3.12), a script (node yarn.js) or a module (python -m pip).
func (p Process) Runs(tools []string) bool {
	for _, word := range append([]string{p.Name}, p.Args[:min(len(p.Args), 3)]...) {
		word, _, _ = strings.Cut(filepath.Base(word), " ") // npm puts its arguments in its name
		word, _, _ = strings.Cut(word, ".")
		if slices.Contains(tools, strings.TrimRight(word, "0123456789")) {
			return true
		}
	}
	return false
}

// A Census is the processes of this machine at one moment.
type Census struct {
	Processes []Process
	// Hidden is set if the system keeps some from us: other users', and those that guard their memory.
	Hidden bool
	// ports has the TCP port of each listening socket, by its name among a process's descriptors.
	ports map[string]int
}

// Ports returns those on which a process listens.
func (c Census) Ports(p Process) (ports []int) {
	for _, socket := range p.sockets {
		if port, listens := c.ports[socket]; listens {
			ports = append(ports, port)
		}
	}
	return ports
}

// Listens reports whether anybody listens on a port, be it a process that is hidden from us.
func (c Census) Listens(port int) bool {
	return slices.Contains(slices.Collect(maps.Values(c.ports)), port)
}

// Lineage returns a process, and then those above it.
func (c Census) Lineage(p Process) []Process {
	line := []Process{p}
	for len(line) <= len(c.Processes) { // IDs that are used again could make a circle
		i := slices.IndexFunc(c.Processes, func(above Process) bool { return above.PID == line[len(line)-1].parent })
		if i < 0 {
			break
		}
		line = append(line, c.Processes[i])
	}
	return line
}

// markOurs sets Ours, and drops our own open files, which are only the probes at work.
func (c *Census) markOurs() {
	for pid := os.Getpid(); ; {
		i := slices.IndexFunc(c.Processes, func(p Process) bool { return p.PID == pid && !p.Ours })
		if i < 0 {
			return
		}
		p := &c.Processes[i]
		if pid == os.Getpid() {
			p.Files, p.Args = nil, nil
		}
		p.Ours, pid = true, p.parent
	}
}
