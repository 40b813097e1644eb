package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"backstay/internal/durable"
)

// repository plans the steps on one git folder's state.
type repository struct {
	dir                string
	before, after, now *Snapshot
	refs               func() (map[string]string, error) // as they are now
	// restoreObjects comes before any other step, whose refs may need them.
	restoreObjects func() error
}

func newRepository(dir string, before, after, now *Snapshot) *repository {
	r := &repository{dir: dir, before: before, after: after, now: now}
	r.refs = sync.OnceValues(func() (map[string]string, error) { return now.refs(dir) })
	r.restoreObjects = sync.OnceValue(r.putObjects)
	return r
}

func (r *repository) plan(s *Step) (err error) {
	s.repo = r
	if s.Kind == File || s.Kind == GitScratch {
		s.planFile(r.before.store)
		// Going back to another branch would strand the commits made on this one since.
		s.Later = s.Later || s.Path == join(r.dir, "HEAD") && r.headMoved()
		if s.Action == Reset || r.now.isGitDir(r.dir) {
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
	default:
		s.git, err = r.planObjects(s)
	}
	if s.git == nil && err == nil {
		s.Action = ""
	}
	return err
}

// headMoved reports whether the branch that the change left checked out has moved since.
func (r *repository) headMoved() bool {
	ref := r.after.head(r.dir)
	then, _ := r.after.refs(commonDir(r.dir)) // the steps on refs report what can't be read
	now, _ := r.now.refs(commonDir(r.dir))
	return then[ref] != now[ref] && now[ref] != ""
}

// MovesHead reports whether the step changes which commit is checked out.
func (s *Step) MovesHead() bool {
	return s.repo != nil && s.Action != Reset && (s.Path == join(s.GitDir, "HEAD") || s.Kind == GitRef && s.Ref == s.repo.now.head(s.GitDir))
}

// DropsCommits reports whether the step may leave commits that nothing refers to.
func (s *Step) DropsCommits() bool {
	switch {
	case s.repo == nil || s.Action == Restore || s.Action == Reset:
		return false
	case s.Kind == GitRef:
		refs, _ := s.repo.refs() // the step was planned from them
		_, err := git(s.GitDir).Run("merge-base", "--is-ancestor", "--end-of-options", refs[s.Ref], s.Old)
		return err != nil
	}
	return s.Kind == GitStash || s.MovesHead() && s.repo.now.head(s.GitDir) == ""
}

// missingObjects returns the object files that git has pruned or repacked since the checkpoint.
func (r *repository) missingObjects() ([]Change, error) {
	dir := join(commonDir(r.dir), "objects")
	then, _, errThen := r.before.Lookup(dir)
	now, _, errNow := r.now.Lookup(dir)
	d := differ{store: r.before.store, isRoot: func(string) bool { return false }}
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

func (r *repository) planRef(s *Step) (apply func() error, err error) {
	if s.Unseen {
		return nil, errors.New("they were not all saved; `git reflog` may show where they were")
	}
	refs, err := r.refs()
	if err != nil {
		return nil, err
	}
	now := refs[s.Ref]
	checkedOutSince := r.now.head(r.dir) == s.Ref && r.after.head(r.dir) != s.Ref
	switch s.Later = now != s.New || now != "" && checkedOutSince; {
	case now == s.Old:
		return nil, nil
	case now == "":
		s.Action = Restore
	case s.Old == "":
		s.Action = Remove
	}
	return func() error {
		// Git won't touch a ref whose file it can't make sense of.
		if file, _, _ := r.before.Lookup(s.Path); file.IsFile() && !isRefValue(s.Old) { // the ref was read from it
			return r.before.store.putFile(&Step{Change: Change{Path: s.Path, Before: file}, Action: s.Action, Now: s.Now})
		}
		if s.Now.IsFile() && !isRefValue(now) {
			if err := s.clear(); err != nil {
				return err
			}
		}
		return r.setRef(s.Ref, now, s.Old)
	}, nil
}

func isRefValue(text string) bool { return isObjectName(text) || strings.HasPrefix(text, "ref: ") }

// setRef has git move a ref, provided that it is still at from.
func (r *repository) setRef(ref, from, to string) error {
	args := []string{"update-ref", "--no-deref", "-m", "backstay undo", ref, to}
	if to == "" {
		args = []string{"update-ref", "--no-deref", "-d", ref}
	}
	if target, symbolic := strings.CutPrefix(to, "ref: "); symbolic {
		args = []string{"symbolic-ref", ref, target}
	} else if from == "" || isObjectName(from) {
		args = append(args, from)
	}
	_, err := git(r.dir).Run(args...)
	if err != nil && to != "" { // putting packed-refs back may have done it already
		if at, _ := git(r.dir).Run("rev-parse", "--verify", ref); strings.TrimSpace(at) == to {
			return nil
		}
	}
	return err
}

// planIndex puts the whole index back if nothing has touched it since, and
// otherwise only the entries that the command changed.
func (r *repository) planIndex(s *Step) (apply func() error, err error) {
	store := r.before.store
	var states [3]map[string]string
	for i, index := range []*Node{s.Before, s.After, s.Now} {
		if states[i], err = staging(store, r.dir, index); err != nil {
			// Git can't read it, perhaps for what the change did, so it is taken as a plain file.
			s.Action = ""
			if s.planFile(store); s.Action == "" || s.Action == Remove {
				return nil, nil
			}
			return func() error { return store.putFile(s) }, s.Problem
		}
	}
	before, after, now := states[0], states[1], states[2]
	paths := maps.Clone(before)
	maps.Copy(paths, after)
	var edits strings.Builder
	flagged := map[string]string{} // the paths that get each flag back
	for path, entry := range paths {
		if before[path] != after[path] && before[path] != now[path] {
			s.Later = s.Later || now[path] != after[path]
			noObject := strings.Repeat("0", len(strings.Fields(entry)[2]))
			edits.WriteString("0 " + noObject + "\t" + path + "\x00")
			for line := range strings.FieldsFuncSeq(before[path], func(r rune) bool { return r == 0 }) {
				edits.WriteString(line[2:] + "\x00")
				for _, flag := range indexFlags(line[0]) {
					flagged[flag] += path + "\x00"
				}
			}
		}
	}
	if edits.Len() == 0 {
		return nil, nil
	}
	return func() error {
		if s.Before != nil && maps.Equal(after, now) && s.stillAsPlanned() == nil {
			return store.writeFile(s.Path, s.Before, false)
		}
		update := git(r.dir)
		update.Stdin = edits.String()
		_, err := update.Run("update-index", "-z", "--index-info")
		for flag, paths := range flagged {
			if update.Stdin = paths; err == nil {
				_, err = update.Run("update-index", flag, "-z", "--stdin")
			}
		}
		return err
	}, nil
}

// indexFlags returns the options of update-index that give an entry the letter that ls-files -v showed.
func indexFlags(letter byte) []string {
	return map[byte][]string{'h': {"--assume-unchanged"}, 'S': {"--skip-worktree"}, 's': {"--assume-unchanged", "--skip-worktree"}}[letter]
}

// A stash is a line of the stash's reflog: "OLD NEW who time zone\tmessage".
type stash struct {
	commit, rest string
	time         int64
}

func (s *Store) stashes(log *Node) (list []stash, err error) {
	text, err := s.Content(log)
	for line := range strings.Lines(string(text)) {
		head, _, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) >= 4 {
			time, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64) // it only orders them
			list = append(list, stash{fields[1], line[len(fields[0])+len(fields[1])+2:], time})
		}
	}
	return list, err
}

// planStash brings back the stashes that the command dropped and takes out those that it made, keeping all others.
func (r *repository) planStash(s *Step) (apply func() error, err error) {
	var lists [3][]stash
	for i, log := range []*Node{s.Before, s.After, s.Now} {
		if lists[i], err = r.before.store.stashes(log); err != nil {
			return nil, err
		}
	}
	before, after, now := lists[0], lists[1], lists[2]
	want := slices.DeleteFunc(slices.Clone(before), func(e stash) bool { return slices.Contains(after, e) && !slices.Contains(now, e) })
	for _, e := range now {
		if !slices.Contains(before, e) && !slices.Contains(after, e) {
			want = append(want, e)
		}
	}
	slices.SortStableFunc(want, func(a, b stash) int { return cmp.Compare(a.time, b.time) })
	if slices.Equal(want, now) {
		return nil, nil
	}
	if !slices.ContainsFunc(now, func(e stash) bool { return !slices.Contains(want, e) }) {
		s.Action = Restore
	}
	return func() error {
		if err := s.stillAsPlanned(); err != nil {
			return err
		}
		top := ""
		if refs, err := r.before.refs(r.dir); err == nil && slices.Equal(want, before) {
			top = refs["refs/stash"] // git reflog can cut the log and leave the ref
		} else if len(want) > 0 {
			top = want[len(want)-1].commit
		}
		return r.writeStashes(want, top)
	}, nil
}

// writeStashes writes the ref first: a rerun goes by the log, and so would finish the job.
func (r *repository) writeStashes(list []stash, top string) error {
	if top == "" {
		_, err := git(r.dir).Run("update-ref", "-d", "refs/stash")
		return err
	}
	var log strings.Builder
	previous := strings.Repeat("0", len(top))
	for _, e := range list {
		log.WriteString(previous + " " + e.commit + " " + e.rest)
		previous = e.commit
	}
	path := filepath.Join(r.dir, stashLog)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(r.dir, "refs", "stash"), []byte(top+"\n"), 0o644); err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(log.String()), 0o644)
}
