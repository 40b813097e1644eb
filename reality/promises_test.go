//go:build peers && linux

package reality

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"backstay/internal/testbed"
)

// latest returns the arguments that take back the scene's latest entry. Outside its workspace, that has to be named.
func (s *scene) latest(verb string) []string {
	if hasProject() {
		return []string{verb}
	}
	ids := s.readLog()
	return append([]string{verb}, ids[max(len(ids)-1, 0):]...)
}

func (s *scene) first() string {
	ids := s.readLog()
	if len(ids) == 0 {
		s.fail("there is no entry, yet %s", s.start.changesTo(s.now))
	}
	return ids[0]
}

// surveyAfter returns the world as it was after one of the deeds.
func (s *scene) surveyAfter(deed int) survey {
	then := maps.Clone(s.start)
	for _, d := range s.deeds[:deed+1] {
		for _, c := range d.changes {
			if then[c.name] = c.is; !c.is.exists() {
				delete(then, c.name)
			}
		}
	}
	return then
}

// goBackTo runs an undo or a redo that has nobody else's work in its way, and so must be exact.
func (s *scene) goBackTo(want survey, args ...string) {
	if s.isBlockedBySkipped() {
		s.backstay(append(args, "--yes")...)
		s.look(deed{})
		s.wantNothingLost()
		return
	}
	code := s.backstay(append(args, "--yes")...)
	s.look(deed{})
	if s.forbid(want.changesTo(s.now), args[0]+" should have restored it"); code != 0 {
		s.fail("%s exited %d", args[0], code)
	}
	s.Counts[exactUndos]++
}

// isBlockedBySkipped reports whether something that the watch skips stands in an undo's way. That is a work tree in a build folder,
// with which all that it needs stays, or a new temporary or built file that has the name of an earlier one.
func (s *scene) isBlockedBySkipped() bool {
	reusesName := func(c difference) bool {
		skipped := filepath.Dir(c.name) == "/tmp" || strings.Contains(c.name, "/"+buildFolder+"/") && slices.Contains(s.files, c.name)
		return skipped && !c.was.exists() && s.start[c.name].exists()
	}
	return slices.ContainsFunc(s.deeds, func(d deed) bool { return d.by != nil && slices.ContainsFunc(d.changes, reusesName) }) ||
		len(s.now.having(func(name string, found thing) bool {
			return strings.HasSuffix(name, "/gitdir") && strings.Contains(found.text, "/"+buildFolder+"/")
		})) > 0
}

func (c difference) wrecks() bool { return strings.HasSuffix(c.name, wreckMark) }

// changesBy returns, for each name that a command changed, how it found it and how it last left it.
func (s *scene) changesBy(c *command) map[string]difference {
	own := map[string]difference{}
	for _, d := range s.deeds {
		for _, change := range d.changes {
			if earlier, again := own[change.name]; d.by == c && again {
				own[change.name] = difference{change.name, earlier.was, change.is}
			} else if d.by == c {
				own[change.name] = change
			}
		}
	}
	return own
}

// othersSince returns what others have changed since a command began.
func (s *scene) othersSince(c *command) (all differences) {
	for _, d := range s.deeds[slices.IndexFunc(s.deeds, func(d deed) bool { return d.by == c }):] {
		if d.by != c {
			all = append(all, d.changes...)
		}
	}
	return all
}

// ranBesideAnother reports whether two commands ran at once. One may then have rewritten the other's file just as it was, which no survey shows.
func (s *scene) ranBesideAnother(c *command) bool {
	span := func(c *command) (first, last int) {
		for i, d := range slices.Backward(s.deeds) {
			if d.by == c {
				first, last = i, max(last, i)
			}
		}
		return first, last
	}
	first, last := span(c)
	return slices.ContainsFunc(s.commands, func(other *command) bool {
		from, to := span(other)
		return other != c && from < last && first < to
	})
}

// meets reports whether one change could bear on another's undo: they are to one file, or one lies below the other, or both are git's.
func (c difference) meets(other difference) bool {
	inodes := []uint64{other.was.inode, other.is.inode}
	return isAtOrBelow(c.name, other.name) || isAtOrBelow(other.name, c.name) || strings.Contains(c.name, ".git") && strings.Contains(other.name, ".git") ||
		c.isInGitFolderOf(other) || other.isInGitFolderOf(c) ||
		c.was.inode != 0 && slices.Contains(inodes, c.was.inode) || c.is.inode != 0 && slices.Contains(inodes, c.is.inode)
}

// isInGitFolderOf is for a git folder of any name.
func (c difference) isInGitFolderOf(other difference) bool {
	return slices.ContainsFunc([]string{refMark, stashMark, indexMark}, func(mark string) bool {
		dir, _, found := strings.Cut(other.name, mark)
		return found && (isAtOrBelow(c.name, dir) || strings.HasPrefix(c.name, dir+" "))
	})
}

// follows reports whether a change is to the same file of a project that has been moved, to which undo finds its way.
func (c difference) follows(other difference) bool {
	inProject, ok := strings.CutPrefix(other.name, project+"/")
	return ok && strings.HasSuffix(c.name, "/"+inProject)
}

func (s *scene) hasLostProject() bool {
	return slices.ContainsFunc(s.deeds, func(d deed) bool {
		return slices.ContainsFunc(d.changes, func(c difference) bool { return c.name == project && !c.is.exists() })
	})
}

// undoSomehow ends a scene in which the person has worked too.
func (s *scene) undoSomehow() {
	if s.oneIn(3) {
		s.rewindBesideThePerson("--to")
	} else {
		s.undoInAnyOrder()
	}
}

// rewindBesideThePerson takes all back at once, or all of the first agent's run, with no force. The person then writes again, and changes their mind.
func (s *scene) rewindBesideThePerson(flag string) {
	entries := s.readLog()
	if len(entries) == 0 {
		s.wantNothingLost()
		return
	}
	s.wantNotesKept(noteShape, "undo", flag, entries[0])
	if len(s.readLog()) > len(entries) {
		next := regexp.MustCompile(fmt.Sprintf("<note %d>", s.Counts[notes]+1))
		s.jot()
		s.wantNotesKept(next, s.latest("redo")...)
	}
	s.wantNothingLost()
}

// wantNotesKept runs an undo or a redo, which must not take the last copy of some notes out of the world.
func (s *scene) wantNotesKept(kept *regexp.Regexp, args ...string) {
	s.closeLog()
	s.backstay(append(args, "--yes")...)
	dropped := s.look(deed{}).without(func(c difference) bool {
		return s.isExcused(c) || !slices.ContainsFunc(kept.FindAllString(c.was.content, -1), func(note string) bool { return len(s.now.withNote(note)) == 0 })
	})
	s.lostWork = len(dropped) > 0
	s.forbid(dropped, args[0]+" should keep the person's work")
	s.Counts[otherUndos]++
}

func (s *scene) undoInAnyOrder() {
	s.readLog()
	for _, i := range s.Perm(len(s.commands)) {
		s.undoBesideOthers(s.commands[i])
	}
	s.wantNothingLost()
}

// undoBesideOthers takes one command back, with no force.
func (s *scene) undoBesideOthers(c *command) {
	s.closeLog() // undo would ask for that
	own := differences(slices.Collect(maps.Values(s.changesBy(c))))
	if len(own.without(s.isExcused)) == 0 && len(c.entries) == 0 {
		return
	}
	complete := true
	for _, id := range slices.Backward(c.entries) {
		if len(c.entries) == 1 && s.oneIn(4) {
			complete = s.undoSlowly(id) == 0
		} else {
			complete = s.backstay("undo", id, "--yes") == 0 && complete
		}
	}
	others, found := append(s.othersSince(c), s.leftOpen...), s.now
	for i := range own { // it may have been given another name since
		own[i].is.inode = cmp.Or(found[own[i].name].inode, own[i].is.inode)
	}
	changes := s.look(deed{})
	dropped := changes.without(func(change difference) bool { return !s.dropsANote(found, change, own) || s.isExcused(change) })
	s.lostWork = len(dropped) > 0
	s.forbid(dropped, "undo should keep the person's work")
	s.forbid(changes.without(func(change difference) bool {
		if !change.was.exists() && s.leadsToANote(change.name) {
			return true // the person's work comes back where the command destroyed it, which may be a name that no survey saw
		}
		// To put back what went missing while the command ran overwrites nothing, so undo does not ask who removed it.
		return slices.ContainsFunc(own, change.meets) || s.hasLostProject() && slices.ContainsFunc(own, change.follows) || !change.was.exists() && (s.ranBesideAnother(c) || s.personRan)
	}), "undo should leave what the command did not change")

	unopposed := own.without(func(change difference) bool { return slices.ContainsFunc(others, change.meets) })
	// What a job appends to a file is taken for its log, and stays.
	logged := func(change difference) bool {
		return c.isJob() && change.is.isFile() && strings.HasPrefix(change.is.text, change.was.text) && (change.was.form == change.is.form || !change.was.exists())
	}
	if complete || len(unopposed) == len(own) && !s.ranBesideAnother(c) && !s.isBlockedBySkipped() {
		for i := range unopposed {
			unopposed[i].is = s.now[unopposed[i].name]
		}
		s.forbid(unopposed.without(func(c difference) bool {
			return c.was.equals(c.is) || logged(c) || !c.was.exists() && s.holdsSomething(c.name)
		}), "undo should have restored it")
	}
	s.Counts[otherUndos]++
}

func (s *scene) holdsSomething(dir string) bool {
	return len(s.now.having(func(name string, _ thing) bool { return name != dir && isAtOrBelow(name, dir) })) > 0
}

func (s *scene) leadsToANote(at string) bool {
	return len(s.now.having(func(name string, found thing) bool {
		return isAtOrBelow(name, at) && noteShape.MatchString(found.content)
	})) > 0
}

func (s survey) having(matches func(string, thing) bool) (names []string) {
	for name, found := range s {
		if matches(name, found) {
			names = append(names, name)
		}
	}
	return names
}

func (s survey) withNote(note string) []string {
	return s.having(func(_ string, found thing) bool { return strings.Contains(found.content, note) })
}

// dropsANote reports whether an undo's change took the last copy of a note out of the world, other than one that the command had brought back.
func (s *scene) dropsANote(found survey, change difference, own differences) bool {
	return slices.ContainsFunc(noteShape.FindAllString(found[change.name].content, -1), func(note string) bool {
		brought := slices.ContainsFunc(own, func(c difference) bool {
			return strings.Contains(c.is.content, note) && !strings.Contains(c.was.content, note)
		}) &&
			!slices.ContainsFunc(own, func(c difference) bool { return strings.Contains(c.was.content, note) })
		return !brought && len(s.now.withNote(note)) == 0
	})
}

// wantNothingLost checks that each file which the scene began with, and each that the person wrote, is there or can be had from the log.
func (s *scene) wantNothingLost() {
	var ids []string
	isKept := func(names []string, matches func(content string) bool) bool {
		if ids == nil {
			ids = s.readLog()
		}
		for _, id := range ids {
			for _, name := range names {
				for _, side := range []string{"--after=false", "--after"} {
					if content, code := s.output(s.command(testbed.Binary(s.t), "show", "--reveal", side, id, name)); code == 0 && matches(content) {
						return true
					}
				}
			}
		}
		return false
	}
	s.forbid(s.start.changesTo(s.now).without(func(c difference) bool {
		hasAll := func(text string) bool { return strings.Contains(text, c.was.text) } // it may have been added to
		isCopy := func(_ string, found thing) bool {
			return found.content == c.was.content || s.personRan && c.was.text != "" && hasAll(found.text)
		}
		return !c.was.isFile() || s.isExcused(c) || s.personChanged(c.name) || c.is.isFile() && hasAll(c.is.text) || len(s.now.having(isCopy)) > 0 || isKept([]string{c.name}, hasAll)
	}), "each file should be there or in the log")
	for _, d := range s.deeds {
		for _, c := range d.changes {
			for _, note := range noteShape.FindAllString(c.is.content, -1) {
				if d.byPerson && !strings.Contains(c.was.content, note) && !slices.Contains(s.exposed, note) && len(s.now.withNote(note)) == 0 && !isKept(s.everHad(note), func(content string) bool { return strings.Contains(content, note) }) {
					s.fail("the person's %s is neither there nor in the log", note)
				}
			}
		}
	}
}

func (s *scene) personChanged(name string) bool {
	return slices.ContainsFunc(s.deeds, func(d deed) bool {
		return d.byPerson && slices.ContainsFunc(d.changes, func(c difference) bool {
			return c.name == name && (c.was.equals(s.start[name]) || s.personRan && strings.HasPrefix(c.was.text, s.start[name].text)) // a job may have added to it
		})
	})
}

func (s *scene) everHad(note string) (names []string) {
	for _, d := range s.deeds {
		for _, c := range d.changes {
			if strings.Contains(c.is.content, note) && !slices.Contains(names, c.name) {
				names = append(names, c.name)
			}
		}
	}
	return names
}
