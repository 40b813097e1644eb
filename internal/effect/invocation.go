package effect

// An Invocation is one program that a request would start, wherever in it: in
// a pipe, behind a wrapper, inside a script, or on another host.
type Invocation struct {
	// Argv has [Hole] wherever text can't be known. An argument with one may stand for any number of arguments.
	Argv []string
	// Dir is empty if it can't be known, or is on another host.
	Dir string
	// Outermost is set if the request's own line starts it, and not another program.
	Outermost bool
	// Root is the index of the outermost invocation that leads to this one.
	Root int
	// Command is how its effects name it.
	Command string
}

// Hole stands in an argument for unknown text. No real argument can contain it.
const Hole = "\x00"
