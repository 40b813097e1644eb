package shell

// A note is word of something that a command changes and that is not a file.
// Like a file, it outlives the subshell in which it was left.
type note struct{ value string }

// Note leaves word, such as of git's current branch, for the later commands of the line.
func (c *Command) Note(key, value string) { c.a.notes[key] = &note{value} }

// Noted returns the latest note under key, or "". The command that left it
// may have failed, or be on a path that is not taken.
func (c *Command) Noted(key string) string {
	if n := c.a.notes[key]; n != nil {
		return n.value
	}
	return ""
}

// Vouch says that the latest note under key is sure to be true if the command succeeds.
func (c *Command) Vouch(key string) {
	for n := c.a.notes[key]; c != nil; c = c.parent {
		c.vouches = n
	}
}

// Vouched reports whether the command runs only after the one that vouched
// for the latest note under key has succeeded.
func (c *Command) Vouched(key string) bool {
	return c.state.vouched != nil && c.state.vouched == c.a.notes[key]
}
