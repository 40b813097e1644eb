package recorder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/regenerable"
	"backstay/internal/watch"
)

// easyAppend is the largest file that is saved before it is appended to. That loses nothing, but lets undo take the addition back.
const easyAppend = 8 << 20

// A need is something to save before a call goes ahead.
type need struct {
	path  string
	depth checkpoint.Depth
}

// A sieve works out what each call needs, for one entry.
type sieve struct {
	places evidence.Places
	// folders remembers what each was, since deleting one soon removes the signs.
	folders map[string]folder
	// gitSaved holds the git folders that have been asked for.
	gitSaved map[string]bool
	// built holds what the entry made in regenerable folders, which would pass for a person's edits.
	built map[string]bool
	// searched holds the files whose other names have been looked for, and searchTime is how long that took in all.
	searched   map[fileID]bool
	searchTime time.Duration
}

// A folder may lie in a git folder, or in one that is regenerable.
type folder struct {
	gitDir string
	proof  *regenerable.Proof
}

func newSieve(places evidence.Places) *sieve {
	return &sieve{places: places, folders: map[string]folder{}, gitSaved: map[string]bool{}, built: map[string]bool{}, searched: map[fileID]bool{}}
}

// isFresh reports whether the entry has made path in a regenerable folder, so that nothing at or below it need be saved.
func (s *sieve) isFresh(path string) bool { return s.built[path] }

func (s *sieve) needs(t watch.Touch) []need {
	info, err := os.Lstat(t.Path)
	if t.Op&watch.Append != 0 && err == nil && info.Mode().IsRegular() && info.Size() <= easyAppend {
		return s.needs(watch.Touch{Path: t.Path, Op: watch.Write})
	}
	t.Op &^= watch.Append
	depth, matters := depthFor(t.Op, info, err)
	if !matters {
		return nil
	}
	if t.Op == watch.Move && t.To != "" {
		depth = checkpoint.Moved
	} else if t.Op&^(watch.Unlink|watch.Replace|watch.Create) == 0 && err == nil && info.Mode().IsRegular() {
		depth = checkpoint.Unlinked
	}
	in := s.folder(filepath.Dir(t.Path))
	if err == nil && info.IsDir() {
		in = s.folder(t.Path)
	}
	switch {
	case s.built[t.Path]:
		return nil
	case in.gitDir != "" && strings.HasSuffix(t.Path, ".lock") && err == nil && info.Size() == 0: // to put it back would jam git
		return nil
	// Git's state is undone by its meaning, which takes all of it. A lock means nothing yet.
	case in.gitDir != "" && !s.gitSaved[in.gitDir] && !strings.HasSuffix(t.Path, ".lock"):
		s.gitSaved[in.gitDir] = true
		return []need{{in.gitDir, checkpoint.Precaution}, {t.Path, depth}}
	case in.proof == nil, t.Op == watch.Move && !effect.Inside(t.To, in.proof.Dir):
		return append(journals(t.Path, info), need{t.Path, depth})
	case err != nil:
		s.built[t.Path] = true
		return nil
	case info.IsDir() && t.Op == watch.Alter: // its mode may shut undo out from a person's file there
		return []need{{t.Path, depth}}
	case info.IsDir() && depth == checkpoint.Attributes:
		return nil
	}
	return s.foreign(in.proof, t.Path, depth)
}

// journals returns the other files of the SQLite database that path may be a file of. They can only be put back together.
func journals(path string, info fs.FileInfo) (needs []need) {
	const smallestPage = 512
	if info == nil || !info.Mode().IsRegular() || info.Size()%smallestPage != 0 && !strings.Contains(filepath.Ext(path), "-") {
		return nil
	}
	for _, file := range checkpoint.DatabaseAt(path) {
		if file != path {
			needs = append(needs, need{file, checkpoint.Whole})
		}
	}
	return needs
}

// depthFor returns how much of a path, of which lstat said this, op puts at risk.
func depthFor(op watch.Op, info fs.FileInfo, err error) (_ checkpoint.Depth, matters bool) {
	switch {
	case os.IsNotExist(err):
		return checkpoint.Whole, op&watch.Create != 0
	case err != nil: // the call will meet the same obstacle, unless it can go deeper than we can name
		return checkpoint.Whole, isTooDeep(err)
	case op == watch.Alter:
		return checkpoint.Attributes, info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink|fs.ModeNamedPipe) == 0
	case info.IsDir() && op == watch.Rmdir:
		return checkpoint.Attributes, true
	case info.IsDir():
		return checkpoint.Whole, op&(watch.Move|watch.Replace) != 0
	case info.Mode().IsRegular():
		return checkpoint.Whole, op&^(watch.Create|watch.Rmdir) != 0
	case info.Mode()&(fs.ModeSymlink|fs.ModeNamedPipe) != 0:
		return checkpoint.Whole, op&(watch.Unlink|watch.Move|watch.Replace) != 0
	}
	return checkpoint.Whole, op&watch.Replace != 0 // a device or socket is noted only so that what takes its place can go
}

func isTooDeep(err error) bool {
	const pathMax = 4096
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && len(failed.Path) >= pathMax
}

// foreign returns what is not the tool's work, at or below a path in a regenerable folder.
func (s *sieve) foreign(proof *regenerable.Proof, path string, depth checkpoint.Depth) (needs []need) {
	paths, err := proof.Foreign(path)
	if err != nil {
		return []need{{path, depth}}
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return s.built[path] }) {
		needs = append(needs, need{path, depth})
	}
	return needs
}

func (s *sieve) folder(dir string) folder {
	f, ok := s.folders[dir]
	if ok || dir == filepath.Dir(dir) {
		return f
	}
	switch f = s.folder(filepath.Dir(dir)); {
	case f.gitDir != "" && evidence.Holds(dir, ".git"): // a bare repository may hold its work trees
		f = folder{}
	case f.gitDir != "":
	case strings.HasSuffix(dir, ".git") && evidence.Holds(dir, "HEAD"):
		f = folder{gitDir: dir}
	case f.proof == nil:
		f.proof = s.prove(dir)
	case evidence.Holds(dir, ".git"):
		f.proof = nil
	}
	s.folders[dir] = f
	return f
}

// prove returns the proof that dir is regenerable, unless git tracks something in it.
func (s *sieve) prove(dir string) *regenerable.Proof {
	proof := regenerable.Prove(dir)
	if proof == nil {
		return nil
	}
	if root := s.places.Repository(dir); root != "" && (root == dir || evidence.NewRepo(root).TracksIn(dir)) {
		return nil
	}
	return proof
}

// isIdle reports whether a call changes no file, as a write to a device or a mkdir of what is there. Lstat said this of its path.
func isIdle(t watch.Touch, info fs.FileInfo, err error) bool {
	if t.Op&(watch.Unlink|watch.Move|watch.Replace) != 0 {
		return false
	}
	if t.Op&watch.Append != 0 {
		t.Op |= watch.Write
	}
	_, matters := depthFor(t.Op, info, err)
	return !matters
}

// isNameless reports whether a path is a descriptor's, whose file has lost that name and has others.
func isNameless(path string) bool {
	return strings.HasPrefix(path, "/proc/") && strings.Contains(path, "/fd/")
}

// changesTwins reports whether a call changes a file in place that has other names.
func changesTwins(t watch.Touch, info fs.FileInfo) bool {
	inPlace := t.Op&(watch.Write|watch.Append|watch.Alter) != 0
	return inPlace && info != nil && (isNameless(t.Path) || t.To == "" && info.Mode().IsRegular() && namesOf(info) > 1)
}
