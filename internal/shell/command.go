package shell

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A Command is one simple command, with its arguments expanded. It is the
// catalog's handle on the analysis: through it a program's entry looks at the
// machine, records effects, and follows the commands that the program starts.
type Command struct {
	// Args starts with the program, as it was written. Any of them may have holes.
	Args []string

	a       *analysis
	frame   frame
	state   *state
	printed bool
	sure    bool // it will succeed
	vouches *note
	parent  *Command // the command that this is a view of
}

// A Place is somewhere other than this machine where commands run.
type Place struct {
	Name string // "db.example.com", "container web"
	// Guarded says that even an unknown program needs a person's consent there.
	Guarded bool
	// Disposable says that its files don't outlive the command.
	Disposable bool
	// Android is set for a device that runs it.
	Android bool
	// Container is set for a running container that we can tell from any other. It is a part of the locators of what is in there.
	Container string
}

// Container returns that of the command's [Place], if the command gets the container's own variables and no others that we can't see.
func (c *Command) Container() string {
	if c.Local() || c.state.bare || c.frame.elevated || c.a.unseenExports {
		return ""
	}
	return c.frame.place.Container
}

// OnAndroid reports whether the command runs on an Android device.
func (c *Command) OnAndroid() bool { return !c.Local() && c.frame.place.Android }

// Redirects notes that the command changes where later ones go, as a variable that we can't see would.
func (c *Command) Redirects() { c.a.unseenExports = true }

// Name returns the program's name, with no folder and no .exe.
func (c *Command) Name() string {
	return strings.TrimSuffix(path.Base(filepath.ToSlash(c.Args[0])), ".exe")
}

// Arg returns Args[i], or "" if there is none.
func (c *Command) Arg(i int) string {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return ""
}

// Dir returns the working directory, which may have holes.
func (c *Command) Dir() string { return c.state.dir }

// Local reports whether the command runs on this machine.
func (c *Command) Local() bool { return c.frame.place == nil }

// Getenv returns a variable of the command's environment, or "" if we see none.
func (c *Command) Getenv(name string) string {
	if v, set := c.state.vars[name]; set && !v.Exported {
		return ""
	}
	v, _ := c.a.lookup(c.frame, c.state, name)
	return v.String()
}

// Inherits reports whether the command gets the variables that the line began with, as it does not under `env -i` or sudo.
func (c *Command) Inherits() bool { return c.Local() && !c.state.bare && !c.frame.elevated }

// Stdin returns the command's input, which is empty if nothing is piped in.
func (c *Command) Stdin() string { return c.frame.stdin() }

// Print says what the command prints. Without it, it prints a hole.
func (c *Command) Print(s Stream) {
	c.markPrinted()
	c.frame.stdout.print(s)
}

func (c *Command) markPrinted() {
	for ; c != nil; c = c.parent {
		c.printed = true
	}
}

// Succeeds says that the command is sure to, so that a fallback after || is not followed.
func (c *Command) Succeeds() { c.sure = true }

// Hole returns text of which only the origin is known. Messages show it as text.
func (c *Command) Hole(origin Origin, text string) string {
	return c.a.holes.add(hole{origin: origin, text: c.Show(text)})
}

// Names returns a hole for relative paths that pass a filter. It can follow a
// known folder: "src/" + c.Names(only).
func (c *Command) Names(only effect.Filter) string {
	return c.a.holes.add(hole{origin: Names, text: "$(" + c.Name() + " …)", only: only})
}

// Picked is Derived for one value that the command picks out of input.
func (c *Command) Picked(input string) string {
	if file, ok := c.From(input, Credential); ok {
		return c.Hole(Secret, file)
	}
	return c.Derived(input)
}

// PrintEnvironment says that the command prints every variable, secrets and all.
func (c *Command) PrintEnvironment() {
	if c.Local() && !c.state.bare {
		c.Print(Text(c.Hole(Credential, "the environment") + "\n"))
	}
}

// Installed returns the path at which the shell would find a program.
func (c *Command) Installed(program string) string {
	if strings.Contains(program, "/") {
		return program
	}
	return c.Hole(Unseen, "…") + "/" + program
}

// From reports whether s has a hole of the given origin, and how that hole is shown.
func (c *Command) From(s string, origin Origin) (string, bool) {
	h, ok := c.a.holes.find(s, origin)
	return h.text, ok
}

// Show returns s fit for a message, with each hole spelled as it was written.
func (c *Command) Show(s string) string { return c.a.holes.show(s) }

// String returns the command as a message shows it.
func (c *Command) String() string {
	const enough = 512 // bytes, even if all are of holes
	var b strings.Builder
	for i := 0; i < len(c.Args) && b.Len() < enough; i++ {
		b.WriteString(" " + shown(c.Args[i][:min(len(c.Args[i]), enough)]))
	}
	return clip(c.Show(strings.TrimPrefix(b.String(), " ")))
}

func clip(s string) string {
	const width = 100
	line, _, cut := strings.Cut(s, "\n")
	if len(line) > width {
		line, cut = strings.ToValidUTF8(line[:width], ""), true
	}
	if cut {
		line += "…"
	}
	return line
}

func (c *Command) derive(change func(*Command)) *Command {
	d := &Command{Args: c.Args, a: c.a, frame: c.frame, state: c.state, parent: c}
	change(d)
	return d
}

// In returns a view of c with another working directory.
func (c *Command) In(dir string) *Command {
	return c.derive(func(d *Command) { d.state = c.state.with(func(s *state) { s.dir = c.Resolve(dir) }) })
}

// WithEnv returns a view of c with a variable exported.
func (c *Command) WithEnv(name, value string) *Command {
	v := scalar(value)
	v.Exported = true
	return c.derive(func(d *Command) { d.state = c.a.put(c.state, name, v) })
}

// WithoutEnv returns a view of c with a variable unset.
func (c *Command) WithoutEnv(name string) *Command {
	return c.derive(func(d *Command) { d.state = c.a.unset(c.state, name) })
}

// WithEmptyEnv returns a view of c that has no variables at all.
func (c *Command) WithEmptyEnv() *Command {
	return c.derive(func(d *Command) { d.state = c.state.with(func(s *state) { s.vars, s.bare = nil, true }) })
}

// Inside returns a view of c that is inside the script or task that key names.
// It returns false if c is there already: the outer run shows what the carrier
// does, and a guard that we can't evaluate usually ends the recursion.
func (c *Command) Inside(key ...string) (*Command, bool) {
	for outer := c.frame.carrier; outer != nil; outer = outer.outer {
		if slices.Equal(outer.key, key) {
			return c, false
		}
	}
	return c.derive(func(d *Command) { d.frame.carrier = &carrier{key, c.frame.carrier} }), true
}

// Carriers returns the rest of each key that c is [Command.Inside] and that starts with kind, outermost first.
func (c *Command) Carriers(kind string) (keys [][]string) {
	for outer := c.frame.carrier; outer != nil; outer = outer.outer {
		if outer.key[0] == kind {
			keys = slices.Insert(keys, 0, outer.key[1:])
		}
	}
	return keys
}

// WithStdin returns a view of c with other input.
func (c *Command) WithStdin(s Stream) *Command {
	return c.derive(func(d *Command) { d.frame.stdin = s })
}

// Elevated returns a view of c that runs under another, stronger account.
func (c *Command) Elevated() *Command {
	return c.derive(func(d *Command) { d.frame.elevated = true })
}

// OnLifeline returns a view of c whose changes could cut the way by which they would be rolled back.
func (c *Command) OnLifeline() *Command {
	return c.derive(func(d *Command) { d.frame.lifeline = true })
}

// Only returns a view of c that records effects of one kind, and no others.
func (c *Command) Only(kind effect.Kind) *Command {
	return c.derive(func(d *Command) { d.frame.only = kind })
}

// At returns a view of c that runs in another place. No file can be seen from
// there, and effects on files count as effects on that place.
func (c *Command) At(place Place) *Command {
	place.Name = c.Show(place.Name)
	return c.derive(func(d *Command) {
		d.frame.place = &place
		d.state = &state{dir: c.a.holes.unseen("."), name: "sh"}
	})
}

// Detach notes that the command leaves something running when it returns.
func (c *Command) Detach() { c.a.result.Background = true }

// Spend charges work that an entry does by itself to the line's budget, and
// reports whether to go on. One step is about the cost of one command.
func (c *Command) Spend(steps int) bool { return c.a.spend(steps) }

// Refuse fails the whole line, for input that is past one of an entry's own limits.
func (c *Command) Refuse(err error) { c.a.fail(err) }

// Skim calls follow, which reads a file of code, with a share of the line's
// budget. The author of the line can't shorten such a file, so one that needs
// more counts as an unknown program, on top of what was found in it so far.
// Skim reports whether follow got to the end.
func (c *Command) Skim(follow func()) bool {
	if c.a.err != nil {
		return false
	}
	kept := 0
	if c.frame.depth < MaxDepth/4 { // a share of a share must leave enough to notice a script that calls itself
		kept = c.a.steps / 4
	}
	c.a.steps -= kept
	follow()
	c.a.steps = max(c.a.steps, 0) + kept
	if !errors.Is(c.a.err, ErrTooComplex) {
		return true
	}
	c.a.err = nil
	c.Opaque()
	c.Print(Text(c.Derived("")))
	return false
}
