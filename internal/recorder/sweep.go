package recorder

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/examine"
	"backstay/internal/watch"
)

// A sweep is one thread removing many files. If its command line shows that all of a folder is to go, as that of
// `rm -r` does, the folder is saved at once. That is several times as quick as to ask for each file.
type sweep struct {
	thread, removed int
	saved           savedFolder
	since           time.Time
}

// A savedFolder is whole in the entry, except for some paths below it.
type savedFolder struct {
	Path   string
	Except map[string]bool
}

func (f savedFolder) has(path string) bool {
	for at := range effect.Climb(path) {
		if f.Except[at] || at == f.Path {
			return !f.Except[at]
		}
	}
	return false
}

// sweepSize is how many removals make it worth reading a command line.
const sweepSize = 32

// follow reports whether t needs no saving. If it does, the command line is returned when the time has come to read it.
func (s *sweep) follow(t watch.Touch) (saved bool, program *examine.Request) {
	if !t.Op.OnlyRemoves() {
		return false, nil
	}
	if t.Pid != s.thread {
		*s = sweep{thread: t.Pid}
	}
	if s.saved.Path != "" && effect.Inside(t.Path, s.saved.Path) {
		return s.saved.has(t.Path), nil
	} else if s.saved.Path != "" { // it has gone on to its next operand
		*s = sweep{thread: t.Pid}
	}
	if s.removed++; s.removed != sweepSize {
		return false, nil
	}
	argv, err := os.ReadFile(fmt.Sprint("/proc/", t.Pid, "/cmdline"))
	dir, dirErr := os.Readlink(fmt.Sprint("/proc/", t.Pid, "/cwd"))
	if err != nil || dirErr != nil {
		return false, nil
	}
	return false, &examine.Request{Argv: strings.Split(strings.TrimSuffix(string(argv), "\x00"), "\x00"), Dir: dir}
}

// hasSaved reports whether a file lies in the folder that has been saved, and has not been written or moved since.
func (s *sweep) hasSaved(path string, info fs.FileInfo) bool {
	return s.saved.has(path) && changedAt(info).Before(s.since)
}

// saveFolder saves the folder that a program is deleting as a whole, if path lies in one. Whatever fails is left to the calls for its files.
func (r *Recorder) saveFolder(program examine.Request, path string) savedFolder {
	for _, folder := range r.examiner.Deletes(program) {
		if folder != path && effect.Inside(path, folder) && r.sieve.folder(folder).proof == nil && r.beginSpell() == nil {
			if except, err := r.spell.recording.SaveFolder(folder); err == nil {
				return savedFolder{folder, except}
			}
		}
	}
	return savedFolder{}
}
