// Package shell works out what a shell line would do, running none of it.
//
// It is an abstract interpreter. It follows every path that the line could
// take, and where a value can't be known it carries a hole (see [Known]) in its
// place. It knows the shell's own syntax and builtins; what a program does with
// its arguments it asks of the function that it is handed.
package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"backstay/internal/effect"
)

// Limits. A line past one of them is refused with an error.
const (
	MaxSource = 1 << 20 // bytes in a line, a script, or one expanded value
	MaxDepth  = 64      // nested blocks, substitutions, functions, wrappers and scripts
	MaxBraces = 256     // unquoted in one word, as splitting them takes quadratic space

	maxSteps       = 100_000 // commands followed, files looked at and effects found; longer work counts as several
	maxMatches     = 20_000  // of one glob; past this it stays unresolved
	maxGlobEntries = 200_000 // names read for globs; past this a glob stays unresolved
	maxChain       = 2000    // commands joined by &&, || and |, each of which takes stack
	maxStates      = 8       // paths followed side by side before they are merged
)

// The errors for input past a limit.
var (
	ErrTooLong    = fmt.Errorf("the command, or a value in it, is over the limit of %d MiB; put the data in a file", MaxSource>>20)
	ErrTooDeep    = fmt.Errorf("the command is nested more than %d levels deep, or calls itself; flatten it", MaxDepth)
	ErrTooComplex = fmt.Errorf("the command expands to more than %d steps; split it up", maxSteps)
)

// View is a read-only window on this machine. Paths are absolute.
type View interface {
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	// Spelling returns path with its last name as the disk spells it, or false if it is known not to be there.
	Spelling(path string) (string, bool)
	ReadDir(path string) ([]fs.DirEntry, error)
	// ReadFile reads a regular file, and fails if it is over limit bytes.
	ReadFile(path string, limit int64) ([]byte, error)
	// Git asks git a question in dir, and returns its standard output.
	Git(dir string, args ...string) (string, error)
}

// Context is where a line would run.
type Context struct {
	View View
	// Programs is called for each command that is not the shell's own.
	Programs func(*Command)
	// Sockets, if set, is called for the data that a command writes to /dev/tcp or /dev/udp.
	Sockets func(c *Command, address, data string)
	Dir     string
	Env     []string
	// WholeEnv says that Env is all that the line will see, so that any other
	// variable is empty. Otherwise, as in a hook, any other is unknown.
	WholeEnv bool
	// Strict asks for doubts too, which otherwise get the benefit of good faith.
	Strict bool
	// Stdin, if set, returns what the line is fed, or false if that can't be known.
	Stdin func() (string, bool)
}

// Result is what a line would do.
type Result struct {
	Effects []effect.Effect
	// Makes holds the things that it would make, which are then its run's own.
	Makes []effect.Thing
	// Claims holds, by [effect.Effect.Command], what the clients of databases would write to.
	Claims map[string]effect.Claim
	// Background is set if something may still be running when the line ends.
	Background bool
	// MayDoMore is set if what it does depends on a file's text, a folder's listing or a search, which may differ by the time that it runs.
	MayDoMore bool
}

// Line analyses a shell line.
func Line(ctx Context, line string) (Result, error) {
	return analyse(ctx, func(c *Command) {
		file, err := parse(Disarm(line))
		if err != nil {
			c.a.fail(err)
			return
		}
		c.a.shell(c.frame, c.state, file.Stmts)
	})
}

// Argv analyses one command that is started with no shell.
func Argv(ctx Context, argv []string) (Result, error) {
	return analyse(ctx, func(c *Command) {
		args := make([]string, len(argv))
		for i, arg := range argv {
			args[i] = Disarm(arg)
		}
		c.Exec(args...)
	})
}

// analysis is what all paths through one line share.
type analysis struct {
	Context
	env     map[string]string
	holes   holes
	overlay overlay
	links   map[string]string // what the view has said of each path, "" for no link
	lists   map[string]bool   // the output that went into values, and whether it may have lines too many
	// spellings has the spelling of each path, and unmade the first one of each that is missing, by its folded name.
	spellings, unmade map[string]string
	notes             map[string]*note
	sockets           map[string]string // the connection that each descriptor was opened on
	result            Result
	seen              map[effect.Effect]bool

	// unseenExports is set once the line may have exported a variable whose name we don't know.
	unseenExports bool

	steps   int // left to spend
	globbed int
	guesses int // see [Command.Some]
	err     error
}

// consult returns the view, for a look that decides what the line does, and not just to which path.
func (a *analysis) consult() View {
	a.result.MayDoMore = true
	return a.View
}

func analyse(ctx Context, start func(*Command)) (Result, error) {
	a := &analysis{
		Context: ctx, steps: maxSteps, env: make(map[string]string, len(ctx.Env)),
		links: map[string]string{}, spellings: map[string]string{}, unmade: map[string]string{},
		lists: map[string]bool{}, notes: map[string]*note{}, sockets: map[string]string{}, seen: map[effect.Effect]bool{},
	}
	for _, pair := range ctx.Env {
		name, value, _ := strings.Cut(pair, "=")
		a.env[name] = value
	}
	if onWindows {
		windowsVariables(a.env)
	}
	start(&Command{
		a:     a,
		state: &state{dir: ctx.Dir, name: "bash"},
		frame: frame{stdin: a.input, stdout: new(output)},
	})
	return a.result, a.err
}

func (a *analysis) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// spend charges work to the line's budget, and reports whether to go on.
func (a *analysis) spend(steps int) bool {
	if a.steps -= steps; a.steps < 0 {
		a.fail(ErrTooComplex)
	}
	return a.err == nil
}

// spendOn charges for the handling of a value, in proportion to its size.
func (a *analysis) spendOn(value string) bool {
	if len(value) > MaxSource {
		a.fail(ErrTooLong)
	}
	return a.spend(len(value) >> 8)
}

func (a *analysis) record(e effect.Effect) {
	steps := 1 // for all that will be done with it
	if !e.Kind.OnFiles() {
		steps = 4 // each becomes a reason
	}
	if !a.seen[e] && a.spend(steps) {
		a.seen[e] = true
		a.result.Effects = append(a.result.Effects, e)
	}
}

// parse reads src as bash or, failing that, as zsh, which agents use on macOS.
func parse(src string) (*syntax.File, error) {
	if len(src) > MaxSource {
		return nil, ErrTooLong
	}
	as := func(lang syntax.LangVariant) (*syntax.File, error) {
		file, err := syntax.NewParser(syntax.Variant(lang)).Parse(&shallowReader{rest: src}, "")
		if err == nil && len(src) > maxHeight && isTooTall(file) {
			return nil, ErrTooComplex
		}
		return file, err
	}
	file, err := as(syntax.LangBash)
	if err == nil || errors.Is(err, ErrTooDeep) || errors.Is(err, ErrTooComplex) {
		return file, err
	}
	if file, zshErr := as(syntax.LangZsh); zshErr == nil {
		return file, nil
	}
	return nil, fmt.Errorf("the command can't be parsed (%w); check its quoting", err)
}
