package shell

import "slices"

// maxExits bounds the early exits from one shell at which its trap is followed.
const maxExits = 16

// exit notes that the shell may end in s. These states are never merged, since
// a trap nearly always deletes a path that only some of them have set.
func (f frame) exit(s *state) {
	if s.onExit != "" && !slices.ContainsFunc(*f.exits, s.equal) {
		*f.exits = append((*f.exits)[:min(len(*f.exits), maxExits-1)], s)
	}
}

// runTraps follows the EXIT trap from each state in which a shell may end.
func (a *analysis) runTraps(f frame, ends []*state) {
	for _, end := range ends {
		if end.onExit != "" {
			a.eval(f, a.beforeAssignments(f, end, ends), end.onExit)
		}
	}
}

// beforeAssignments returns s with no value in the variables that only other
// paths get to set: they are the line's own, and not the agent's shell's.
func (a *analysis) beforeAssignments(f frame, s *state, others []*state) *state {
	for _, other := range others {
		for name := range other.vars {
			if _, seen := a.lookup(f, s, name); !seen {
				s = a.unset(s, name)
			}
		}
	}
	return s
}
