//go:build peers && linux

package reality

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// jot has the person write a line that is found nowhere else: in a file that a command has
// just changed, beside such a file, or anywhere. They write in place, as an editor saves, or as a program that keeps its log open.
func (s *scene) jot() {
	names := slices.Sorted(maps.Keys(s.now))
	if len(s.deeds) > 0 && !s.oneIn(4) {
		names = nil
		for _, d := range s.deeds {
			for _, c := range d.changes {
				names = append(names, c.name)
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !s.isPersonal(name) })
	if len(names) == 0 {
		return
	}
	path := s.pick(names)
	if s.now[path].isFolder() {
		path += "/mine.txt"
	} else if s.oneIn(5) {
		path = filepath.Dir(path) + "/mine.txt"
	}
	s.write(s.pick([]string{"appends", "appends", "saves", "saves", "logs"}), path)
}

func (s *scene) write(how, path string) {
	if s.Counts[notes]++; isAtOrBelow(path, project) {
		s.Counts[projectNotes]++
	}
	note := fmt.Sprintf("<note %d>", s.Counts[notes])
	write := map[string]func(path, text string) error{"appends": appendTo, "saves": saveAnew, "logs": s.logTo, "maps": s.mapTo}[how]
	if s.closeLog(); how != "saves" && isHeldOpen(path) {
		s.Counts[exposedNotes]++
		s.exposed = append(s.exposed, note)
	}
	s.say("the person %s %s in %q: %v", how, note, path, write(path, note+"\n"))
	if changes := s.look(deed{byPerson: true}); how == "logs" || how == "maps" {
		s.leftOpen = append(s.leftOpen, changes...)
	}
}

// inGit matches the files of a git folder, and what a survey says of it.
var inGit = regexp.MustCompile(`\.git($|[/ ])`)

// isPersonal reports whether a person would write at a name.
func (s *scene) isPersonal(name string) bool {
	for dir := filepath.Dir(name); len(dir) > 1 && dir != filepath.Dir(worldHome); dir = filepath.Dir(dir) {
		if !s.now[dir].isFolder() || s.now[dir+"/HEAD"].exists() {
			return false
		}
	}
	found := s.now[name]
	isDatabase := strings.Contains(name, "shop.db") || strings.HasPrefix(found.text, "SQLite format")
	return strings.HasPrefix(name, "/") && !inGit.MatchString(name) && !strings.Contains(name, ".config") && !isDatabase &&
		!s.isExcused(difference{name: name}) && !s.now[name+"/HEAD"].exists() && name != "/tmp" && (found.isFile() || found.isFolder() || !found.exists())
}

// isHeldOpen reports whether some program can write to a file with no further call that names it. The kernel then gives no lease on it.
func isHeldOpen(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// logTo appends to a file, and keeps it open until the person writes again.
func (s *scene) logTo(path, text string) (err error) {
	if s.log, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
		_, err = s.log.WriteString(text)
	}
	return err
}

// mapTo writes over a file's beginning through memory, which stays mapped until the person writes again. They keep no descriptor.
func (s *scene) mapTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	s.memory, err = unix.Mmap(int(file.Fd()), 0, len(text), unix.PROT_WRITE, unix.MAP_SHARED)
	copy(s.memory, text)
	return err
}

func (s *scene) closeLog() {
	_, _ = s.log.Close(), unix.Munmap(s.memory) // there may be neither
	s.memory = nil
}

func saveAnew(path, text string) error {
	old, err := os.ReadFile(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(path+".swp", append([]byte(text), old...), 0o644)
	}
	if err != nil {
		return err
	}
	return os.Rename(path+".swp", path)
}
