package postgres

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/text"
)

// inContainer stands for the pg_dump of the server's own container. Any other dumper is a path.
const inContainer = "container"

// majorIn returns the first number in a version.
func majorIn(version string) int {
	major, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(version)) // 0 is older than any server
	return major
}

// findDumper returns a pg_dump that is no older than the server. It keeps to an earlier one, since each version spells a schema
// in its own way. Otherwise one of the server's version comes first: a newer one may write what the server can't read.
func (s *session) findDumper(earlier string) (string, error) {
	wanted := majorIn(s.conn.ParameterStatus("server_version"))
	candidates := []string{earlier, fmt.Sprintf("/usr/lib/postgresql/%d/bin/pg_dump", wanted)}
	if s.server.Path != "" && os.Geteuid() != 0 { // root sees every account's server, and must not run what those have put there
		candidates = append(candidates, filepath.Join(filepath.Dir(s.server.Path), "pg_dump"))
	}
	onPath, _ := exec.LookPath("pg_dump")                           // or else it is empty
	others, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_dump") // the pattern is sound
	newer := ""
	for _, dumper := range slices.Concat(candidates, []string{onPath, inContainer}, others) {
		version, _ := s.runDumper(dumper, "--version") // one that fails has none
		if major := majorIn(version); major == wanted || major > wanted && dumper == earlier {
			return dumper, nil
		} else if major > wanted {
			newer = cmp.Or(newer, dumper)
		}
	}
	if newer == "" {
		return "", fmt.Errorf("it needs pg_dump %d or newer on the PATH", wanted)
	}
	return newer, nil
}

func (s *session) runDumper(dumper string, args ...string) (string, error) {
	var output, complaint bytes.Buffer
	password := "PGPASSWORD=" + s.secret
	switch {
	case dumper == inContainer && s.server.Container != nil:
		err := s.server.Container.Run(s.ctx, append([]string{"pg_dump"}, args...), []string{password}, &output)
		return output.String(), err
	case !filepath.IsAbs(dumper):
		return "", exec.ErrNotFound
	}
	cmd := exec.CommandContext(s.ctx, dumper, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "PG") }), password)
	cmd.Stdout, cmd.Stderr = &output, &complaint
	if err := cmd.Run(); err != nil {
		return "", errors.New(cmp.Or(text.FirstLine(complaint.String()), "pg_dump: "+err.Error()))
	}
	return output.String(), nil
}

// dump returns the schema, as a snapshot sees it.
func (s *session) dump(dumper, snapshot string) (string, error) {
	at := s.at
	if dumper == inContainer {
		at.host, at.port = "127.0.0.1", fmt.Sprint(s.server.Container.Port)
	}
	output, err := s.runDumper(dumper, "--no-password", "--lock-wait-timeout=3s", "--snapshot="+snapshot, "--section=pre-data", "--section=post-data", "--dbname="+at.conninfo())
	return withoutPreamble(output), err
}

// withoutPreamble spares the lines of the entries, where a function's body or a comment may have any.
func withoutPreamble(dump string) string {
	const ending = "\n\\unrestrict "
	head, _, _ := strings.Cut(dump, entryStart)
	var script strings.Builder
	for line := range strings.Lines(head) {
		if !isPreamble(line) {
			script.WriteString(line)
		}
	}
	entries := dump[len(head):]
	if at := strings.LastIndex(entries, ending); at >= 0 {
		if _, rest, _ := strings.Cut(entries[at+1:], "\n"); strings.TrimSpace(rest) == "" {
			entries = entries[:at+1] + rest
		}
	}
	return script.String() + entries
}

// isPreamble reports whether a line of a dump is for psql, differs from one dump to the next, or would undo our own settings.
func isPreamble(line string) bool {
	return slices.ContainsFunc([]string{`\restrict `, `\unrestrict `, "-- Dumped ", "SET lock_timeout = 0;", "SET transaction_timeout = 0;"},
		func(start string) bool { return strings.HasPrefix(line, start) })
}

// entryStart comes before each object of a dump, and its title follows: "citext; Type: EXTENSION;".
const entryStart = "\n--\n-- Name: "

// splitAtRows cuts a dump where the rows would be: before the first entry that would check them, act on them or need them.
func splitAtRows(dump string) (early, late string) {
	first := regexp.MustCompile(entryStart + `.*; Type: (CONSTRAINT|FK CONSTRAINT|CHECK CONSTRAINT|INDEX|TRIGGER|RULE|POLICY|ROW SECURITY|MATERIALIZED VIEW DATA); Schema: `)
	if at := first.FindStringIndex(dump); at != nil {
		return dump[:at[0]], dump[at[0]:]
	}
	return dump, ""
}

// without returns a dump without the entries that have some titles.
func without(dump string, titles ...string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(dump, entryStart), func(entry string) bool {
		return slices.ContainsFunc(titles, func(title string) bool { return strings.HasPrefix(entry, title) })
	}), entryStart)
}
