//go:build peers && linux

package reality

import (
	"slices"
	"strings"
)

// A plot is a kind of scene.
type plot struct {
	name string
	play func(*scene)
}

func often(times int, name string, play func(*scene)) []plot {
	return slices.Repeat([]plot{{name, play}}, times)
}

var (
	repertoires = map[cover][]plot{
		watched: slices.Concat(
			often(14, "one line", alone("last line")),
			often(13, "several lines, taken back at once", rewound("line")),
			often(4, "two agents and a person by turns, undone in any order", byTurns("line")),
			often(2, "two agents and a person in one file", byTurns("edit")),
			often(4, "two agents and a person at once", atOnce("slow line")),
			often(3, "a background job", atOnce("job")),
			often(1, "two agents racing", racing),
		),
		unwatched: slices.Concat(
			often(4, "one line", alone("last line")),
			often(1, "several lines, taken back at once", rewound("line")),
		),
	}
	serverRepertoire = slices.Concat(often(1, "one line for PostgreSQL", alone("postgres")), often(1, "several lines for PostgreSQL", rewound("postgres")))
)

// draw passes over a program's own system calls where there is no watch, since nothing is promised of those outside the workspace.
func (s *scene) draw(rule string) line {
	for {
		if l := s.world.draw(s.dice, rule); s.Cover == watched || !strings.Contains(l.text, "syscalls") {
			return l
		}
	}
}

func alone(rule string) func(*scene) {
	return func(s *scene) {
		if l := s.draw(rule); s.oneIn(4) {
			s.undoAndRedo(l)
		} else {
			s.runAndUndo(l)
		}
	}
}

// runAndUndo returns what the line changed, if it was taken back.
func (s *scene) runAndUndo(l line) differences {
	s.run(0, l)
	changes := s.start.changesTo(s.now).without(s.isExcused)
	if len(changes) > 0 {
		s.goBackTo(s.start, s.latest("undo")...)
	}
	return changes
}

func (s *scene) undoAndRedo(l line) {
	if len(s.runAndUndo(l)) > 0 {
		s.redo(s.surveyAfter(0))
	}
}

// redo leaves out what has wrecked a repository, since refs are moved by means of git.
func (s *scene) redo(end survey) {
	if !slices.ContainsFunc(s.start.changesTo(end), difference.wrecks) {
		s.goBackTo(end, s.latest("redo")...)
	}
}

// rewound has two agents run lines one after another, and takes them all back.
func rewound(rule string) func(*scene) {
	return func(s *scene) {
		for left := 2 + s.IntN(7); left > 0 && hasProject(); left-- {
			s.run(s.IntN(2), s.draw(rule))
		}
		if len(s.start.changesTo(s.now).without(s.isExcused)) > 0 {
			s.goBackTo(s.start, "undo", "--to", s.first())
		}
	}
}

// byTurns has the person write between the lines.
func byTurns(rule string) func(*scene) {
	return func(s *scene) {
		for left := 2 + s.IntN(3); left > 0 && hasProject(); left-- {
			if s.run(s.IntN(2), s.draw(rule)); s.oneIn(2) {
				s.jot()
			}
		}
		s.undoSomehow()
	}
}

// atOnce has the person write, and another agent work, while a line of this kind is running.
func atOnce(rule string) func(*scene) {
	return func(s *scene) {
		var running []*command
		begin := func(agent int, rule string) {
			if c := s.ask(agent, s.draw(rule)); c != nil {
				s.advance(c)
				running = append(running, c)
			}
		}
		begin(0, rule)
		for others := s.IntN(2); ; {
			running = slices.DeleteFunc(running, func(c *command) bool { return c.turns == nil })
			switch roll := s.IntN(3); {
			case len(running) == 0:
				s.undoSomehow()
				return
			case roll == 0 && others > 0 && hasProject():
				others--
				begin(1, s.pick([]string{"line", "slow line"}))
			case roll == 1:
				s.jot()
			default:
				s.advance(running[s.IntN(len(running))])
			}
		}
	}
}

// racing starts two lines at the same moment, so that nobody knows which changed what.
func racing(s *scene) {
	s.ask(0, s.draw("line"))
	s.ask(1, s.draw("line"))
	for _, c := range s.commands {
		s.launch(c)
	}
	for _, c := range s.commands {
		s.awaitTurn(c)
		s.conclude(c)
	}
	if len(s.look(deed{}).without(s.isExcused)) > 0 {
		s.Counts[changedSome]++
		s.backstay("undo", "--yes", "--to", s.first())
		s.look(deed{})
		s.wantNothingLost()
	}
}
