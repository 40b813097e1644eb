//go:build peers && linux

package reality

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// A scene is a few commands, and their undos. It knows who changed what, because it surveys the world after each deed.
type scene struct {
	*round
	dice
	t      *testing.T
	number int

	start      survey
	deeds      []deed
	commands   []*command
	transcript *os.File
	began      time.Time
	// exposed are the notes that went into a file which a command had open. It may write over those unseen, as the manual says.
	exposed []string
	// log is the file that the person has left open, and memory is the one that they have left mapped. Either may be nil.
	log    *os.File
	memory []byte
	// leftOpen are their changes to such files. Those count as going on during later commands, since nothing shows that they did not.
	leftOpen differences
	// personRan is set if the person has run a line, which may have removed things.
	personRan bool
	// lostWork is set if an undo has taken away the person's work.
	lostWork bool
}

// A deed is what changed in one turn.
type deed struct {
	// by is the command, or nil. Then it was the person, or else an undo.
	by       *command
	byPerson bool
	changes  differences
}

// A fault is a promise that was broken. It ends its scene.
type fault string

func (s *scene) fail(format string, args ...any) { panic(fault(fmt.Sprintf(format, args...))) }

// forbid fails the scene if there is any difference that the manual does not excuse.
func (s *scene) forbid(all differences, promise string) {
	if all = all.without(s.isExcused); len(all) > 0 {
		s.fail("%s, yet %s", promise, all)
	}
}

func (s *scene) play(p plot, show bool) {
	if s.now == nil {
		s.renew(s.t)
	}
	var err error
	s.transcript, err = os.OpenFile(workshop+"/transcript", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	testbed.Check(s.t, err)
	defer s.transcript.Close()
	defer s.closeLog()
	s.start, s.began = s.now, time.Now()
	s.Counts["scenes: "+p.name]++
	broken := s.try(p.play)
	if broken != "" && (s.lostWork || s.try((*scene).wantNothingLost) != "") {
		s.Counts[lost]++
		broken = "WORK WAS LOST: " + broken
	}
	if show && *afterwards != "" {
		seen, _ := s.output(s.command("/bin/bash", "-c", *afterwards))
		s.say("$ %s\n%s", *afterwards, seen)
	}
	transcript, _ := os.ReadFile(s.transcript.Name()) // it is only shown
	if broken != "" {
		s.Counts[failed]++
		s.onFault(s, fmt.Sprintf("FAULT in %s: %s\n%s\nto see it again: go test -tags peers ./reality -v -run Test%s -seed %d -scene %d -plots %q",
			p.name, broken, abridged(transcript), s.Cover, s.Seed, s.number, *onlyPlots))
	} else if show {
		s.t.Logf("%s\n%s", p.name, transcript)
	}
	const litter = 50 // more new temporary files would slow each later survey
	if broken != "" || len(s.now) > len(s.start)+litter || len(s.start.changesTo(s.now).without(isTemporary)) > 0 {
		s.now = nil
	}
}

// abridged keeps both ends of a long transcript, since the undo comes last.
func abridged(transcript []byte) []byte {
	const each = 10_000
	if len(transcript) <= 2*each {
		return transcript
	}
	return slices.Concat(transcript[:each], []byte("\n…\n"), transcript[len(transcript)-each:])
}

func (s *scene) try(play func(*scene)) (broken fault) {
	defer func() {
		for _, c := range s.commands {
			c.kill()
		}
		if cause := recover(); cause != nil {
			var ok bool
			if broken, ok = cause.(fault); !ok {
				panic(cause)
			}
		}
	}()
	play(s)
	return ""
}

func (s *scene) say(format string, args ...any) { fmt.Fprintf(s.transcript, format+"\n", args...) }

// look surveys the world, and notes what has changed as a deed.
func (s *scene) look(d deed) differences {
	next := s.survey(s.t)
	d.changes, s.now = s.now.changesTo(next), next
	s.deeds = append(s.deeds, d)
	return d.changes
}

// hasProject is false once a line has taken away the folder in which everybody works.
func hasProject() bool {
	info, err := os.Lstat(project)
	_, unreachable := os.Stat(project + "/.")
	return err == nil && info.IsDir() && unreachable == nil
}

// command prepares a program to run in the project or, failing that, in the home folder.
func (r *round) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if cmd.Dir, cmd.Env = project, r.env; !hasProject() {
		cmd.Dir = worldHome
	}
	return cmd
}

// patience ends a program that hangs.
const patience = 2 * time.Minute

// await waits for a program that has been started, and returns its exit code.
func (s *scene) await(cmd *exec.Cmd) int {
	limit := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // the code says how it ended
	if !limit.Stop() {
		s.fail("%s hung", cmd.Args[0])
	}
	return cmd.ProcessState.ExitCode()
}

// backstay runs a command of the person's, and returns its exit code.
func (s *scene) backstay(args ...string) int {
	s.say("$ backstay %s", strings.Join(args, " "))
	cmd := s.command(testbed.Binary(s.t), args...)
	cmd.Stdout, cmd.Stderr = s.transcript, s.transcript
	testbed.Check(s.t, cmd.Start())
	return s.await(cmd)
}

// output returns what a program prints.
func (s *scene) output(cmd *exec.Cmd) (stdout string, code int) {
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, s.transcript
	testbed.Check(s.t, cmd.Start())
	code = s.await(cmd)
	return out.String(), code
}

// isExcused reports whether the manual says that a change is not taken back.
func (s *scene) isExcused(c difference) bool {
	// A folder that a tool makes again is skipped, but for the content of a file that a person had put there. New folders that hold one stay.
	built := strings.Contains(c.name, "/"+buildFolder) && (c.was.content == c.is.content || !slices.Contains(s.files, c.name))
	built = built || !c.was.exists() && c.is.isFolder() && len(s.now.having(func(name string, _ thing) bool {
		return isAtOrBelow(name, c.name) && strings.Contains(name, "/"+buildFolder)
	})) > 0
	if s.Cover == watched {
		return built || isTemporary(c) || movesSequence(c) && slices.ContainsFunc(s.deeds, deed.onlyMovesSequences)
	}
	blind := slices.ContainsFunc(s.commands, func(c *command) bool { return c.blind })
	outside := !isAtOrBelow(c.name, project)
	return built || outside && (blind && !s.start[c.name].exists() || s.start[c.name].inode != 0 && c.was.exists() && c.is.exists())
}

// isTemporary reports whether a change is to something that the world did not begin with, directly in /tmp, or lies in that.
func isTemporary(c difference) bool {
	return strings.HasPrefix(c.name, "/tmp/") && !isAtOrBelow(c.name, "/tmp/work") && !isAtOrBelow(c.name, "/tmp/out.log")
}

func movesSequence(c difference) bool {
	return strings.HasPrefix(c.name, "postgres: SELECT pg_catalog.setval(")
}

// onlyMovesSequences reports whether a command changed nothing else in PostgreSQL, as one that rolls back does. It then has nothing to undo there.
func (d deed) onlyMovesSequences() bool {
	rest := d.changes.without(movesSequence)
	return d.by != nil && len(rest) < len(d.changes) && !slices.ContainsFunc(rest, func(c difference) bool { return strings.HasPrefix(c.name, "postgres: ") })
}
