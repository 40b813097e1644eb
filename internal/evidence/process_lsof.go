package evidence

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// askLsof takes a census on systems with no /proc.
func askLsof(ctx context.Context) (Census, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// No name lookups and no warnings. Each field is a letter and a value, and ends with a NUL.
	cmd := exec.CommandContext(ctx, "lsof", "-n", "-P", "-l", "-w", "+c", "0", "-F", "pRcfn0")
	cmd.Dir = "/"
	out, err := cmd.Output()
	if err != nil {
		return Census{}, fmt.Errorf("lsof: %w", err)
	}
	census := Census{Processes: parseLsof(string(out)), Hidden: os.Geteuid() != 0}
	census.markOurs()
	return census, nil
}

func parseLsof(out string) (all []Process) {
	p, descriptor := new(Process), ""
	for field := range strings.SplitSeq(out, "\x00") {
		if field = strings.TrimPrefix(field, "\n"); field == "" {
			continue
		}
		switch letter, value := field[0], field[1:]; {
		case letter == 'p':
			all = append(all, Process{})
			p = &all[len(all)-1]
			p.PID, _ = strconv.Atoi(value) // it only labels the process
		case letter == 'R':
			p.parent, _ = strconv.Atoi(value) // without it, our shell counts as someone else's
		case letter == 'c':
			p.Name = value
		case letter == 'f':
			descriptor = value
		case letter != 'n' || !strings.HasPrefix(value, "/"):
		case descriptor == "cwd":
			p.Dir = unescapeLsof(value)
		case descriptor == "txt" && p.Program == "":
			p.Program = unescapeLsof(value)
		default:
			p.Files = append(p.Files, unescapeLsof(value))
		}
	}
	return all
}

// unescapeLsof undoes the \xNN and \n with which lsof writes what its locale can't print.
func unescapeLsof(name string) string {
	if plain, err := strconv.Unquote(`"` + strings.ReplaceAll(name, `"`, `\"`) + `"`); err == nil {
		return plain
	}
	return name
}
