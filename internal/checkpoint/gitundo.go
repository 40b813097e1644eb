package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// repository plans the steps that take one git folder back to one snapshot.
type repository struct {
	dir         string
	before, now *Snapshot
	// left holds, by its path, each ref that is being taken back as the changes left it.
	left map[string]string
	// restoreObjects comes before any other step, whose refs may need them.
	restoreObjects func() error
}

func newRepository(dir string, before, now *Snapshot, left map[string]string) *repository {
	r := &repository{dir: dir, before: before, now: now, left: left}
	r.restoreObjects = sync.OnceValue(r.putObjects)
	return r
}

func (r *repository) plan(s *Step) (err error) {
	s.repo = r
	if s.Kind == File || s.Kind == GitScratch {
		if s.planFile(r.before.store); s.Action == Reset || r.now.isGitDir(r.dir) {
			return s.Problem
		}
	} else {
		s.Action = Revert
	}
	if !r.now.isGitDir(r.dir) {
		return errors.New("the repository is gone; first undo what removed it")
	}
	switch s.Kind {
	case GitRef:
		s.git, err = r.planRef(s)
	case GitIndex:
		s.git, err = r.planIndex(s)
	case GitStash:
		s.git, err = r.planStash(s)
	case GitShallow:
		s.git, err = r.planShallow(s)
	default:
		s.git, err = r.planObjects(s)
	}
	if s.git == nil && err == nil {
		s.Action = ""
	}
	return err
}

// MovesHead reports whether the step changes which commit is checked out.
func (s *Step) MovesHead() bool {
	return s.repo != nil && s.Kind == GitRef && (s.Ref == "HEAD" || s.Ref == s.repo.now.head(s.GitDir))
}

// operationFiles are where git keeps track of a merge, rebase, cherry-pick or revert that is under way.
var operationFiles = []string{
	"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-apply", "rebase-merge", "sequencer",
}

// TracksOperation reports whether the step changes git's record of a merge, a rebase or the like.
func (s *Step) TracksOperation() bool {
	if s.GitDir == "" {
		return false
	}
	top, _, _ := strings.Cut(s.inGitDir(), "/")
	return slices.Contains(operationFiles, top)
}

// WorkTree returns the folder that is checked out from the step's git folder, or "" if that doesn't say.
func (s *Step) WorkTree() string {
	if s.repo == nil {
		return ""
	}
	return s.repo.now.workTreeOf(s.GitDir)
}

// DropsCommits reports whether the step may leave commits that nothing refers to.
func (s *Step) DropsCommits() bool {
	switch {
	case s.repo == nil || s.Action == Restore:
		return false
	case s.Kind != GitRef:
		return s.Kind == GitStash
	}
	now := s.repo.now.refs(s.GitDir).values[s.Ref]
	if strings.HasPrefix(now, "ref: ") {
		return false
	}
	_, err := git(s.GitDir).Run("merge-base", "--is-ancestor", "--end-of-options", now, strings.TrimPrefix(s.Old, "ref: "))
	return err != nil
}

// missingObjects returns the object files that git has pruned or repacked since the checkpoint.
func (r *repository) missingObjects() ([]Change, error) {
	dir := join(commonDir(r.dir), "objects")
	then, _, errThen := r.before.Lookup(dir)
	now, _, errNow := r.now.Lookup(dir)
	d := differ{before: r.before, after: r.now, isRoot: func(string) bool { return false }}
	err := errors.Join(errThen, errNow, d.compare(dir, then, now))
	return slices.DeleteFunc(d.changes, func(c Change) bool { return !c.losesObject() }), err
}

func (r *repository) planObjects(s *Step) (apply func() error, err error) {
	s.Action = Restore
	missing, err := r.missingObjects()
	if len(missing) == 0 {
		return nil, err
	}
	return func() error {
		if i := slices.IndexFunc(missing, func(c Change) bool { return c.Before.Gap != Saved }); i >= 0 {
			return fmt.Errorf("%s: %w", filepath.Base(missing[i].Path), notSaved(missing[i].Before.Gap))
		}
		return nil
	}, err
}

// putObjects brings back all the missing objects that it can. Objects are only ever added.
func (r *repository) putObjects() error {
	missing, err := r.missingObjects()
	// Git finds a pack by its index, so that goes last; and it comes first by name.
	for _, c := range slices.Backward(missing) {
		if c.Before.Gap == Saved {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(c.Path), 0o777), r.before.store.writeFile(c.Path, c.Before, true))
		}
	}
	return err
}

func (r *repository) planRef(s *Step) (func() error, error) {
	if s.Unseen {
		return nil, errors.New("they were not all saved; `git reflog` may show where they were")
	}
	refs := r.now.refs(r.dir)
	if refs.err != nil {
		return nil, refs.err
	}
	now := refs.values[s.Ref]
	switch s.Later = now != s.New || now != "" && r.builtOn(s); {
	case now == s.Old:
		return nil, nil
	case now == "":
		s.Action = Restore
	case s.Old == "":
		s.Action = Remove
	}
	apply := func() error {
		// Git won't touch a ref whose file it can't make sense of.
		if file := r.before.at(s.Path); file.IsFile() && !isRefValue(s.Old) { // the ref was read from it
			return r.before.store.putFile(&Step{Change: Change{Path: s.Path, Before: file}, Action: s.Action, Now: s.Now})
		}
		if s.Now.IsFile() && !isRefValue(now) {
			if err := s.clear(); err != nil {
				return err
			}
			now = ""
		}
		return r.setRef(s.Ref, now, s.Old)
	}
	if s.Ref == stashRef {
		return func() error { return r.keepingStashes(apply) }, nil
	}
	s.refUpdate = refUpdate(s.Ref, now, s.Old)
	return apply, nil
}

// builtOn reports whether later work rests on a ref as the change left it: a
// branch that has been checked out since, or a HEAD whose branch has moved since.
func (r *repository) builtOn(s *Step) bool {
	left := func(dir, ref string) string {
		if value, changed := r.left[filepath.Join(dir, ref)]; changed {
			return value
		}
		return s.to.refs(dir).values[ref]
	}
	if s.Ref == "HEAD" {
		common, branch := commonDir(r.dir), strings.TrimPrefix(s.New, "ref: ")
		tip := r.now.refs(common).values[branch]
		return tip != "" && tip != left(common, branch)
	}
	return slices.ContainsFunc(r.now.gitDirsOf(r.dir), func(dir string) bool { return r.now.head(dir) == s.Ref && left(dir, "HEAD") != "ref: "+s.Ref })
}

// reflogMessage is what git's logs say of the refs that we move.
const reflogMessage = "backstay undo"

// setRef has git move a ref, provided that it is still at from.
func (r *repository) setRef(ref, from, to string) error {
	g := git(r.dir)
	value := func() string { // none, if git can't tell
		if text, _ := os.ReadFile(join(r.dir, ref)); strings.HasPrefix(string(text), "ref: ") && !r.now.usesTables(r.dir) { // it can't, if the target is garbled
			return strings.TrimSpace(string(text))
		}
		if target, err := g.Run("symbolic-ref", "--quiet", ref); err == nil {
			return "ref: " + strings.TrimSpace(target)
		}
		object, _ := g.Run("rev-parse", "--verify", "--quiet", ref)
		return strings.TrimSpace(object)
	}
	args := []string{"update-ref", "--no-deref", "-m", reflogMessage, ref, to}
	if to == "" {
		args = []string{"update-ref", "--no-deref", "-d", ref}
	}
	target, symbolic := strings.CutPrefix(to, "ref: ")
	if symbolic {
		args = []string{"symbolic-ref", "-m", reflogMessage, ref, target}
	}
	if !symbolic && !strings.HasPrefix(from, "ref: ") {
		args = append(args, from)
	} else if value() != from { // git checks only an object's name for us
		return errChangedAgain
	}
	_, err := g.Run(args...)
	if err != nil && to != "" && value() == to { // putting packed-refs back has done it already
		return nil
	}
	return err
}
