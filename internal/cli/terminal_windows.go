package cli

// inForeground is always true here: a console sends ^C to all its processes.
func inForeground() bool { return true }
