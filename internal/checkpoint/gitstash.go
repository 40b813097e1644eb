package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/evidence"
)

// A stash is one entry in the log of refs/stash.
type stash struct {
	commit, name, email, zone, message string
	time                               int64
}

// planStash brings back the stashes that the command dropped and takes out those that it made, keeping all others.
func (r *repository) planStash(s *Step) (apply func() error, err error) {
	before, after, now := s.from.refs(r.dir), s.to.refs(r.dir), r.now.refs(r.dir)
	if err := errors.Join(before.err, after.err, now.err); err != nil {
		return nil, err
	}
	want := slices.DeleteFunc(slices.Clone(before.stashes), func(e stash) bool {
		return slices.Contains(after.stashes, e) && !slices.Contains(now.stashes, e)
	})
	for _, e := range now.stashes {
		if !slices.Contains(want, e) && !slices.Contains(after.stashes, e) {
			want = append(want, e)
		}
	}
	slices.SortStableFunc(want, func(a, b stash) int { return cmp.Compare(a.time, b.time) })
	tip, tipNow := before.values[stashRef], now.values[stashRef]
	// Git reflog can cut the log, and leave the ref.
	strayTip := slices.Equal(want, before.stashes) && tipNow != tip && tipNow == after.values[stashRef]
	if slices.Equal(want, now.stashes) && !strayTip {
		return nil, nil
	}
	if !slices.ContainsFunc(now.stashes, func(e stash) bool { return !slices.Contains(want, e) }) {
		s.Action = Restore
	}
	return func() error {
		if r.stashedSince(now.stashes) {
			return errChangedAgain
		}
		if tipNow != "" && !isRefValue(tipNow) { // git won't touch a ref whose file it can't make sense of
			if err := remove(filepath.Join(r.dir, stashRef)); err != nil {
				return err
			}
		}
		if err := r.setStashes(now.stashes, want, tipNow); err != nil || !slices.Equal(want, before.stashes) || !isObjectName(tip) || tip == topOf(want) {
			return err
		}
		if err := r.setRef(stashRef, topOf(want), tip); err != nil || len(want) == 0 {
			return err
		}
		_, err := git(r.dir).Run("reflog", "delete", stashRef+"@{0}")
		return err
	}, nil
}

// keepingStashes changes the stashes' ref alone. Git would add that to their list, or delete the list with it.
// It does without git's lock, which a kill would leave behind.
func (r *repository) keepingStashes(change func() error) error {
	path := filepath.Join(r.dir, stashLog)
	list, err := readStashLog(path)
	if err != nil {
		return err
	} else if err := change(); err != nil || len(list) == 0 {
		return err
	}
	since, err := readStashLog(path)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, line := range list {
		listed[line] = true
	}
	for _, line := range since {
		if !listed[line] && !strings.HasSuffix(line, "\t"+reflogMessage) { // somebody has stashed meanwhile
			list = append(list, line)
		}
	}
	return cmp.Or(mkdirAll(filepath.Dir(path)), replace(path, func(temp string) error {
		return os.WriteFile(temp, []byte(strings.Join(list, "\n")+"\n"), 0o666)
	}))
}

func readStashLog(path string) (lines []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !evidence.IsAbsent(err) {
		return nil, fmt.Errorf("read the list of stashes: %w", err)
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), nil
}

func topOf(list []stash) string {
	if len(list) == 0 {
		return ""
	}
	return list[len(list)-1].commit
}

// stashedSince reports whether git's list has come to differ from the one that the plan saw. One that git can't read has not.
func (r *repository) stashedSince(planned []stash) bool {
	out, err := git(r.dir).Run("rev-list", "--walk-reflogs", stashRef, "--")
	commits := strings.Fields(out)
	slices.Reverse(commits)
	return err == nil && !slices.EqualFunc(commits, planned, func(commit string, e stash) bool { return strings.EqualFold(commit, e.commit) })
}

// setStashes has git turn one list into another. Git can add a stash only on top, so those
// that are out of place are added again before they are dropped, and a kill loses none.
func (r *repository) setStashes(list, want []stash, tip string) (err error) {
	run := func(env []string, args ...string) {
		if err == nil {
			_, err = git(r.dir, env...).Run(args...)
		}
	}
	if !slices.ContainsFunc(list, func(e stash) bool { return slices.Contains(want, e) }) {
		run(nil, "update-ref", "-d", stashRef)
		list = nil
	}
	var surplus []int
	for i, e := range list {
		if len(want) > 0 && e == want[0] {
			want = want[1:]
		} else {
			surplus = append(surplus, i)
		}
	}
	if len(list) > 0 && tip != topOf(list) { // git logs no update to the value that the ref has already
		run(nil, "update-ref", stashRef, topOf(list))
		surplus, list = append(surplus, len(list)), append(slices.Clip(list), stash{})
	}
	for _, e := range want {
		who := []string{"GIT_COMMITTER_NAME=" + e.name, "GIT_COMMITTER_EMAIL=" + e.email, fmt.Sprintf("GIT_COMMITTER_DATE=@%d %s", e.time, e.zone)}
		run(who, "update-ref", "--create-reflog", "-m", cmp.Or(e.message, "stash"), stashRef, e.commit)
	}
	// The oldest goes first, so that those above it keep their numbers.
	for _, i := range surplus {
		run(nil, "reflog", "delete", "--rewrite", "--updateref", fmt.Sprintf("%s@{%d}", stashRef, len(list)+len(want)-1-i))
	}
	return err
}
