//go:build peers && linux

package reality

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

//go:embed testdata/cases.txt
var cases string

// TestCases plays the smallest scene of each kind that the random ones have found to fail.
func TestCases(t *testing.T) {
	if !enter(t, furnish(t)) {
		return
	}
	r := newRound(watched, 0)
	r.begin(t)
	for i, text := range strings.Split(cases, "\n\n")[1:] {
		name, steps, _ := strings.Cut(strings.TrimSpace(text), "\n")
		if strings.Contains(name, *onlyLine) {
			r.playCase(t, i, name, steps)
		}
	}
}

func (r *round) playCase(t *testing.T, number int, name, steps string) {
	r.now = nil
	r.newScene(t, number).play(plot{name, func(s *scene) { s.follow(steps) }}, *onlyLine != "")
}

func (s *scene) follow(steps string) {
	alone := true
	for step := range strings.SplitSeq(steps, "\n") {
		who, what, _ := strings.Cut(step, ": ")
		what = strings.ReplaceAll(what, "TURN", lineGrammar()["turn"][0])
		switch who {
		case "given":
			if _, code := s.output(s.command("/bin/bash", "-ec", what)); code != 0 {
				s.fail("that could not be set up")
			}
			s.now = s.survey(s.t)
			s.start = s.now
		case "agent", "other":
			c := s.ask(slices.Index([]string{"agent", "other"}, who), line{text: what})
			if c == nil {
				s.fail("it was stopped")
			}
			s.advance(c)
		case "turn":
			waiting := slices.DeleteFunc(slices.Clone(s.commands), func(c *command) bool { return c.turns == nil })
			number, _ := strconv.Atoi(what) // without one, it is the first
			if len(waiting) < max(number, 1) {
				s.fail("no such line waits for its turn")
			}
			s.advance(waiting[max(number, 1)-1])
		case "appends", "saves", "logs", "maps":
			_ = os.MkdirAll(filepath.Dir(project+"/"+what), 0o755) // the write then says what is wrong
			s.write(who, project+"/"+what)
			alone = false
		case "runs":
			s.say("the person runs %s", what)
			s.output(s.command("/bin/bash", "-c", what))
			s.look(deed{byPerson: true})
			alone, s.personRan = false, true
		case "rewind":
			s.rewindBesideThePerson(what)
			return
		case "shuffle":
			alone = false
		case "undo":
			s.readLog()
			for _, number := range strings.Fields(what) {
				s.undoBesideOthers(s.commands[number[0]-'1'])
			}
			s.wantNothingLost()
			return
		default:
			s.t.Fatalf("there is no step %q", who)
		}
	}
	if alone {
		end := s.now
		s.goBackTo(s.start, "undo", "--to", s.first())
		s.redo(end)
	} else {
		s.undoInAnyOrder()
	}
}
