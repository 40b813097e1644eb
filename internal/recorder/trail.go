package recorder

import (
	"backstay/internal/checkpoint"
	"backstay/internal/watch"
)

// A trail is the paths that one entry has touched, by which others' work in the same folders is told from its own.
type trail struct {
	touched checkpoint.Touched
	// lost is set if the entry may have touched more.
	lost bool
}

// longestTrail bounds the memory that a trail takes.
const longestTrail = 100_000

func (l *trail) note(c call) {
	if l.lost || len(l.touched) >= longestTrail {
		*l = trail{lost: true}
		return
	} else if l.touched == nil {
		l.touched = checkpoint.Touched{}
	}
	inGit := c.isBelowGit()
	switch {
	case c.Op.OnlyRemoves() && !inGit:
		if _, has := l.touched[c.Path]; has && c.willRemove() { // what is there next is not this
			delete(l.touched, c.Path)
		}
	case c.Links() && c.found != nil && namesOf(c.found) > 1:
		// It only gets one more name. A write to it, by any of them, is noted for all.
	default:
		l.touched[c.Path] = max(l.touched[c.Path], c.scope(inGit))
	}
}

func (c call) scope(inGit bool) checkpoint.Scope {
	switch {
	case c.bringsFolder || inGit && c.Op == watch.Move:
		return checkpoint.AllBelow
	case c.Op == watch.Unlink:
		return checkpoint.ItsPresence
	case c.found != nil && c.To == "" && c.From == "" && c.Op&^(watch.Create|watch.Write|watch.Append) == 0:
		return checkpoint.ItsContent
	}
	return checkpoint.Itself
}

// take returns the paths, if they are all known, and begins anew.
func (l *trail) take() checkpoint.Touched {
	touched := l.touched
	*l = trail{}
	return touched
}
