package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"backstay/internal/durable"
	"backstay/internal/effect"
)

var (
	errChangedAgain  = errors.New("it changed while the plan was being read; run the undo again")
	errMayBeOnlyCopy = errors.New("it may have the only copy of what could not be brought back")
)

// Apply takes steps, which are in the order of [Plan], and sets the Problem of
// each that fails. Each looks at its file again first. A file is replaced by a
// rename, so a kill leaves it either as it was or as it should be. What a change
// added goes last, and only if all that it took away is back.
func (s *Store) Apply(steps []*Step) {
	var folders, moves, files, reflogs, removals, gitPuts, gitRemovals, last []*Step
	databases := map[string][]*Step{}
	for _, step := range steps {
		switch {
		case step.Database != "" && step.from.has(step.Database) && step.Action != MoveBack:
			databases[step.Database] = append(databases[step.Database], step)
		case step.git != nil && step.Kind == GitShallow:
			last = append(last, step)
		case step.git != nil && (step.Action == Remove || step.Kind == GitStash && step.Action == Revert):
			gitRemovals = append(gitRemovals, step)
		case step.git != nil:
			gitPuts = append(gitPuts, step)
		case step.Action == Remove:
			removals = append(removals, step)
		case step.Action == MoveBack:
			moves = append(moves, step)
		case step.Before.IsDir():
			folders = append(folders, step)
		case step.GitDir != "" && step.Action != Reset && strings.HasPrefix(step.inGitDir(), "logs/refs/"):
			reflogs = append(reflogs, step)
		default:
			files = append(files, step)
		}
	}
	slices.Reverse(removals)
	puts := slices.Concat(folders, moves, files, reflogs)
	obstacles, removals := inTheWay(removals, puts)
	gitObstacles, gitRemovals := inTheWay(gitRemovals, gitPuts)

	modes := openFolders(steps)
	each(steps, (*Step).prepareRepository)
	each(obstacles, (*Step).clear)
	each(folders, (*Step).putFolder)
	each(moves, (*Step).moveBack)
	s.putFiles(files, removals)
	for _, database := range databases {
		s.putDatabase(database)
		puts = append(puts, database...)
	}
	takeGitSteps(gitObstacles)
	each(reflogs, s.putReflog)
	takeGitSteps(gitPuts)
	if slices.ContainsFunc(puts, (*Step).strands) {
		each(slices.Concat(gitRemovals, removals), func(*Step) error { return errMayBeOnlyCopy })
	}
	takeGitSteps(slices.Concat(gitRemovals, last))
	each(removals, (*Step).clear)
	closeFolders(modes, folders)
	for _, step := range steps {
		step.Problem = durable.AdviseOnSpace(step.Problem)
	}
}

func each(steps []*Step, do func(*Step) error) {
	for _, step := range steps {
		if step.Problem == nil {
			step.Problem = do(step)
		}
	}
}

// putReflog comes after git has removed the refs that were in the way, and with them the folder of their logs.
func (s *Store) putReflog(step *Step) error {
	if _, err := lstat(step.Path); step.Now.IsDir() && errors.Is(err, fs.ErrNotExist) {
		step.Now = nil
	}
	return s.putFile(step)
}

// strands reports whether the step failed to bring content back.
func (s *Step) strands() bool { return s.Problem != nil && s.Action != Reset }

// inTheWay splits off the removals that stand where something must be put, or
// above or below it. Names are folded, as some filesystems do.
func inTheWay(removals, puts []*Step) (obstacles, rest []*Step) {
	if len(removals) == 0 {
		return nil, nil
	}
	taken, above := map[string]bool{}, map[string]bool{}
	for _, s := range puts {
		path := effect.Fold(s.Path)
		if !s.Before.IsDir() {
			taken[path] = true
		}
		for ; !above[path]; path = effect.Parent(path) {
			above[path] = true
		}
	}
	for _, s := range removals {
		if path := effect.Fold(s.Path); above[path] || below(path, taken) {
			obstacles = append(obstacles, s)
		} else {
			rest = append(rest, s)
		}
	}
	return obstacles, rest
}

func (s *Step) prepareRepository() error {
	if s.repo == nil || s.Action == Reset || s.Kind == GitScratch {
		return nil
	}
	return s.repo.restoreObjects()
}

// openFolders lets us write in the read-only folders that steps work in, and returns the modes that they had.
func openFolders(steps []*Step) map[string]fs.FileMode {
	modes, seen := map[string]fs.FileMode{}, map[string]bool{}
	open := func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		info, err := lstat(dir)
		if err != nil || !info.IsDir() || info.Mode()&ownerBits == ownerBits || checkWay(dir) != nil {
			return
		}
		if chmod(dir, info.Mode()|ownerBits) == nil {
			modes[dir] = info.Mode()
		}
	}
	for _, s := range steps {
		if s.Action != Reset {
			open(effect.Parent(s.Path))
		}
		if s.Action == MoveBack {
			open(effect.Parent(s.movedTo))
		}
		if s.Action == Reset && s.Now.IsDir() {
			open(s.Path)
		}
	}
	return modes
}

// closeFolders gives folders their modes, the deepest first, since a mode may bar the way down.
func closeFolders(modes map[string]fs.FileMode, folders []*Step) {
	steps := map[string]*Step{}
	for _, s := range folders {
		if s.Problem == nil {
			steps[s.Path], modes[s.Path] = s, s.Before.Mode
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		if s := steps[dir]; s != nil {
			s.Problem = setAttributes(dir, s.Before)
		} else if info, err := lstat(dir); err == nil && info.IsDir() {
			_ = chmod(dir, modes[dir]) // we could a moment ago
		}
	}
}

// Recheck sets the Problem of each step whose file has been written since the plan, so that what goes with it can be left out.
func Recheck(steps []*Step) {
	cleared := map[string]bool{} // some filesystems would find these under another spelling
	for _, s := range steps {
		if s.Action == Remove || s.Action == MoveBack {
			cleared[effect.Fold(cmp.Or(s.movedTo, s.Path))] = true
		}
	}
	for _, s := range steps {
		if s.GitDir != "" || s.Now == nil && cleared[effect.Fold(s.Path)] {
			continue
		}
		if info, err := lstat(s.Path); err == nil && info.Mode().IsRegular() && errors.Is(s.stillAsPlanned(), errChangedAgain) {
			s.Problem = errChangedAgain
		}
	}
}

// stillAsPlanned checks that the file is the one that the plan saw, and that
// no symlink has come to stand on the way to it.
func (s *Step) stillAsPlanned() error {
	if err := checkWay(effect.Parent(s.Path)); err != nil {
		return err
	}
	info, err := lstat(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.Now == nil:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil || s.Now == nil:
		return errChangedAgain
	}
	now := nodeOf("", info)
	if s.Now.flags&immutable != 0 { // git touches the objects that it reuses, and a local clone shares them
		now.mtime = s.Now.mtime
	}
	if now.IsDir() && s.Now.IsDir() || now.sameFile(s.Now) {
		return nil
	}
	return errChangedAgain
}

// clear removes what stands at the path. A folder goes only if it is empty.
func (s *Step) clear() error {
	if err := s.stillAsPlanned(); err != nil {
		return err
	}
	if err := remove(s.Path); err != nil {
		return err
	}
	s.Now = nil
	return nil
}

// makeRoom checks the path, and clears it if a rename could not replace what is there.
func (s *Step) makeRoom() error {
	if err := s.stillAsPlanned(); err != nil {
		return err
	}
	if s.Now != nil && s.Now.IsDir() != s.Before.IsDir() {
		return s.clear()
	}
	return mkdirAll(effect.Parent(s.Path))
}

func (s *Step) putFolder() error {
	if err := s.makeRoom(); err != nil || s.Action == Reset {
		return err
	}
	open := *s.Before
	open.Mode |= ownerBits
	return replace(s.Path, func(temp string) error { return cmp.Or(os.Mkdir(temp, ownerBits), setAttributes(temp, &open)) })
}

func (s *Step) moveBack() error {
	if err := s.makeRoom(); err != nil {
		return err
	}
	if info, err := lstat(s.movedTo); err != nil || nodeOf("", info).inode != s.moved.inode {
		return errChangedAgain
	}
	if err := rename(s.movedTo, s.Path); err != nil || !s.resets {
		return err
	}
	return setAttributes(s.Path, s.Before)
}
