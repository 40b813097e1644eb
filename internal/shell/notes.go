package shell

// notePrefix keeps notes apart from the overlay's paths, none of which holds a NUL.
const notePrefix = "\x00"

// Note leaves word of something that the command changes and that is not a
// file, such as git's current branch, for the later commands of the line.
func (c *Command) Note(key, value string) {
	c.a.overlay.put(notePrefix+key, made{content: Text(value)})
}

// Noted returns the latest note under key, or "". The command that left it
// may have failed, or be on a path that is not taken.
func (c *Command) Noted(key string) string {
	if note := c.a.overlay.paths[notePrefix+key].content; note != nil {
		return note()
	}
	return ""
}
