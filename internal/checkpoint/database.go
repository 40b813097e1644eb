package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A SQLite database is its file together with the journals beside it. One that
// is given a journal of another moment is corrupt, so they go back together or not at all.

// The index of a write-ahead log is no one's work: the first program to open the database makes it anew.
const indexSuffix = "-shm"

var journalSuffixes = []string{"-wal", "-journal", indexSuffix}

// DatabaseAt returns the files of the database that path is one of, if that has a journal now.
func DatabaseAt(path string) []string {
	for _, suffix := range journalSuffixes {
		path = strings.TrimSuffix(path, suffix)
	}
	if files := effect.DatabaseFiles(path); slices.ContainsFunc(files[1:], holdsData) {
		return files
	}
	return nil
}

// IsOfDatabase reports whether the file at path is a database, or has the name of a journal.
func IsOfDatabase(path string) bool {
	header := make([]byte, len(databaseHeader))
	if file, err := os.OpenFile(path, openFlags, 0); err == nil {
		_, _ = file.Read(header) // a short file is none
		file.Close()
	}
	return string(header) == databaseHeader || slices.ContainsFunc(journalSuffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
}

const databaseHeader = "SQLite format 3\x00"

// databases holds, for each file of some databases, the path of the main one.
type databases map[string]string

// find adds the databases that have a journal, in any of the snapshots, beside one of the changes.
func (d databases) find(changes []Change, snapshots ...*Snapshot) {
	dirs := map[string]bool{}
	for _, c := range changes {
		dirs[effect.Parent(c.Path)] = true
	}
	for _, s := range snapshots {
		for dir := range dirs {
			nodes, _ := s.store.children(s.at(dir)) // the comparison reports what can't be read
			for i := range nodes {
				d.notice(s, dir+separator, &nodes[i])
			}
		}
		for i := range s.roots {
			d.notice(s, "", present(&s.roots[i]))
		}
	}
}

func (d databases) notice(s *Snapshot, prefix string, journal *Node) {
	for _, suffix := range journalSuffixes {
		if !journal.IsFile() || !strings.HasSuffix(journal.Name, suffix) {
			continue
		}
		// Of these names, only this one is also a word.
		path := filepath.Clean(prefix + strings.TrimSuffix(journal.Name, suffix))
		if main := s.at(path); !main.IsDir() && (suffix != "-journal" || s.store.mayBeDatabase(main)) {
			d.add(path)
		}
	}
}

func (d databases) add(path string) {
	for _, file := range effect.DatabaseFiles(path) {
		d[file] = path
	}
}

// A prefixWriter takes the first bytes that it is given, and then fails.
type prefixWriter struct{ prefix []byte }

func (w *prefixWriter) Write(data []byte) (int, error) {
	w.prefix = slices.Clone(data)
	return 0, errors.ErrUnsupported
}

func (s *Store) mayBeDatabase(n *Node) bool {
	if !n.IsFile() || n.Gap != Saved {
		return n.IsFile()
	}
	var w prefixWriter
	_ = s.copyContent(&w, n) // it is meant to fail
	return n.Size == 0 || strings.HasPrefix(string(w.prefix), databaseHeader)
}

// withWholeDatabases returns changes with one for every file of each database whose content they change.
func withWholeDatabases(changes []Change, before, after, now *Snapshot) []Change {
	found := databases{}
	found.find(changes, before, after, now)
	for _, c := range changes { // a file that was saved by itself may have a journal that no snapshot saw
		if c.Kind == File && now.HasRoot(c.Path) && holdsData(c.Path+"-wal") {
			found.add(c.Path)
		}
	}
	changed := map[string]bool{}
	for _, c := range changes {
		if path := found[c.Path]; path != "" && !sameContent(c.Before, c.After) && !c.Before.IsDir() && !c.After.IsDir() {
			changed[path] = true
		}
	}
	listed := map[string]bool{}
	for i := range changes {
		if c := &changes[i]; changed[found[c.Path]] {
			c.Database, listed[c.Path] = found[c.Path], true
		}
	}
	for file, path := range found {
		if changed[path] && !listed[file] {
			changes = append(changes, Change{Path: file, Before: before.at(file), After: after.at(file), Database: path, from: before, to: after})
		}
	}
	return changes
}

func holdsData(path string) bool {
	info, err := lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// planDatabaseFile plans the step that gives one file of a database the content that it had before, whoever has changed it since.
func (p *planner) planDatabaseFile(s *Step) {
	later, unsaved := p.examineDatabase(s.Change)
	if _, seen, _ := s.from.Lookup(s.Path); !seen || !p.needsPuttingBack(s.Change) {
		return
	}
	if after := s.After; !sameContent(s.Before, s.Now) {
		s.After = s.Now
		defer func() { s.After = after }()
	}
	s.planFile(p.now.store)
	if s.Later = later; unsaved != "" {
		s.Problem = fmt.Errorf("it was saved without %s, and would be corrupt beside it", filepath.Base(unsaved))
	}
}

// needsPuttingBack is false if a database differs from what it was only in its index, and has one or none as it had then.
func (p *planner) needsPuttingBack(c Change) bool {
	return slices.ContainsFunc(effect.DatabaseFiles(c.Database), func(file string) bool {
		then, now := c.from.at(file), p.now.at(file)
		return !same(then, now) && (file != c.Database+indexSuffix || (then == nil) != (now == nil))
	})
}

// examineDatabase reports whether a database has been written since a change, and names any file of it that the checkpoint never saw.
func (p *planner) examineDatabase(c Change) (later bool, unsaved string) {
	for _, file := range effect.DatabaseFiles(c.Database) {
		then, seen, _ := c.from.Lookup(file) // what can't be read was not seen
		switch now := p.now.at(file); {
		case file == c.Database+indexSuffix:
		case !seen && holdsData(file):
			unsaved = file
		case now == nil: // rows that leave a journal change the main file
			later = later || file == c.Database && c.to.has(file)
		case now.Size > 0 || file == c.Database:
			later = later || !sameContent(now, then) && !sameContent(now, c.to.at(file))
		}
	}
	return later, unsaved
}

// putDatabase takes the steps on one database, whose main file comes first. The journals that are there
// go before that is replaced, and its own come after, so that a kill never leaves it beside a wrong one.
func (s *Store) putDatabase(steps []*Step) {
	var err error
	for _, step := range steps {
		err = cmp.Or(err, step.stillAsPlanned())
	}
	var cleared []*Step
	for _, step := range steps {
		if journal := step.Now; err == nil && step.Path != step.Database && journal != nil && step.Action != Reset {
			cleared = append(cleared, &Step{Change: Change{Path: step.Path, Before: journal}, Action: Restore})
			err = step.clear()
		}
	}
	for i, step := range steps {
		switch {
		case err != nil:
		case step.Action != Remove:
			err = s.putFile(step)
		case step.Now != nil:
			err = step.clear()
		}
		if step.Problem = err; err != nil && i == 0 {
			each(cleared, s.putFile) // the database is as we found it
		}
	}
}
