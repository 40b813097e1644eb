package checkpoint

import (
	"path/filepath"
	"slices"
	"strings"
)

// A trail is the changes that a series made to one thing, oldest first.
type trail []link

type link struct {
	Change
	position int // in the series
	claim    Claim
}

func (l link) doubtful() bool { return l.claim != Sure }

// An agreement reports whether two snapshots agree on one thing.
type agreement func(a, b *Snapshot) bool

// agreement compares what c is a change to, and overlooks git's housekeeping.
func (c Change) agreement() agreement {
	dir, name := filepath.Dir(c.Path), filepath.Base(c.Path)
	inGit := strings.Contains(dir, ".git")
	return func(a, b *Snapshot) bool {
		switch {
		case c.Kind == GitRef:
			return a.refs(c.GitDir).values[c.Ref] == b.refs(c.GitDir).values[c.Ref]
		case c.Kind == GitStash:
			return slices.Equal(a.refs(c.GitDir).stashes, b.refs(c.GitDir).stashes)
		case c.Kind == GitShallow || inGit && slices.Contains(scratchFiles, name):
			return true
		}
		return same(a.at(c.Path), b.at(c.Path)) || inGit && name == "index" && sameStaging(dir, a, b)
	}
}

// then returns the change that c and a later one make together.
func (c Change) then(later Change) Change {
	c.After, c.New, c.to, c.Unseen = later.After, later.New, later.to, c.Unseen || later.Unseen
	return c
}

// stretches joins the sure changes that have nobody's work between them. It leaves out the latest ones if they have been taken back by now.
// That can't have gone past somebody's work, which a change may have carried elsewhere.
func (t trail) stretches(now *Snapshot, agree agreement) (stretches []Change) {
	sure := slices.DeleteFunc(slices.Clone(t), link.doubtful)
	for i := len(sure) - 1; i > 0 && !agree(sure[i].to, now) && agree(sure[i-1].to, sure[i].from); i-- {
		if agree(sure[i-1].to, now) {
			sure = sure[:i]
		}
	}
	for _, l := range sure {
		if last := len(stretches) - 1; last >= 0 && agree(stretches[last].to, l.from) {
			stretches[last] = stretches[last].then(l.Change)
		} else {
			stretches = append(stretches, l.Change)
		}
	}
	return stretches
}

// A route is how one thing goes back.
type route struct {
	// Change is what is taken back. It is empty if nothing is sure enough.
	Change
	// further is the rest of the way, if there is any, and origin is the file at its end.
	further *Change
	origin  *Node
	// between is set if the change spans someone's work.
	between bool
}

func (t trail) route(now *Snapshot, force bool, agree agreement) route {
	whole, stretches := t[0].then(t[len(t)-1].Change), t.stretches(now, agree)
	r := route{origin: whole.Before}
	if len(stretches) > 0 {
		r.Change = stretches[len(stretches)-1]
	}
	switch {
	case len(stretches) == 1 && r.from == whole.from && (!force || !t[len(t)-1].doubtful()):
	case force:
		r.Change, r.between = whole, len(stretches) > 1
	case r.from == nil:
		r.further = &whole
	default:
		r.further = new(whole.then(Change{After: r.Before, New: r.Old, to: r.from}))
	}
	return r
}

// routeFile is route for a file, which can go back past someone's work if that is in other lines.
func (t trail) routeFile(now *Snapshot, force bool, m *merger) route {
	agree := t[0].agreement()
	r := t.route(now, force, agree)
	without := m.without
	if _, inGitDir, isGits := strings.Cut(t[0].Path, separator+".git"+separator); strings.HasPrefix(inGitDir, "logs"+separator) && len(t) > 1 {
		without = m.logWithout
	} else if isGits || len(t) == 1 {
		return r
	}
	stretches, file := t.stretches(now, agree), now.at(t[0].Path)
	goal, merged, left := file, false, len(stretches)
	for ; left > 0 && len(stretches) > 1; left-- {
		if c := stretches[left-1]; same(goal, c.After) {
			goal = c.Before
		} else if next := without(c, goal); next != nil {
			goal, merged = next, true
		} else {
			break
		}
	}
	allTheWay := left == 0 && !slices.ContainsFunc(t, link.doubtful)
	if merged && (allTheWay || !force) {
		r.Before, r.After, r.Merged, r.between = goal, file, true, false
	}
	if merged && allTheWay {
		r.origin = goal
	}
	return r
}
