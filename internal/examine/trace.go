package examine

import (
	"slices"

	"backstay/internal/catalog"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/shell"
)

// A trace stands between the analysis and the machine, and remembers what a verdict rests on.
type trace struct {
	evidence.View
	request  Request
	commands []*shell.Command
	// roots has, for each command, the index of the outermost one that led to it.
	roots []int
	root  int
	// shells are the commands, outside any script, that hand text to a shell.
	shells []*shell.Command
	// read holds the files that the analysis opened: scripts, recipes, SQL.
	read map[string][]byte
	// opened says, for each command being judged from the outermost in, whether it has opened a file.
	opened []bool
}

func (t *trace) ReadFile(path string, limit int64) ([]byte, error) {
	data, err := t.View.ReadFile(path, limit)
	if t.read == nil {
		t.read = map[string][]byte{}
	}
	if t.read[path] = data; err == nil && len(t.opened) > 0 {
		t.opened[len(t.opened)-1] = true
	}
	return data, err
}

func (t *trace) judge(c *shell.Command) {
	if len(t.opened) == 0 {
		t.root = len(t.commands)
	}
	t.commands, t.roots = append(t.commands, c), append(t.roots, t.root)
	scripted := slices.Contains(t.opened, true)
	t.opened = append(t.opened, false)
	if t.request.ToolsDatabase != nil && len(t.commands) == 1 {
		catalog.JudgeTool(c, string(t.request.Stdin), t.request.ToolsDatabase)
	} else {
		catalog.Judge(c)
	}
	inFile := slices.Contains(t.opened, true)
	t.opened = t.opened[:len(t.opened)-1]
	if t.request.Strict {
		t.doubt(c, inFile)
	}
	if t.request.Strict && !scripted { // a script as a whole is already code that we can't vouch for
		tampering(c)
		if runsLines(c) && !inFile {
			t.shells = append(t.shells, c)
		}
	}
}

// programs returns the names of the commands that were judged.
func (t *trace) programs() (names []string) {
	for _, c := range t.commands {
		names = append(names, c.Name())
	}
	return names
}

// invocations returns the commands that were judged, for rules to be matched against.
func (t *trace) invocations(mask func(string) string) []effect.Invocation {
	all := make([]effect.Invocation, len(t.commands))
	for i, c := range t.commands {
		all[i] = effect.Invocation{Argv: make([]string, len(c.Args)), Outermost: t.roots[i] == i, Root: t.roots[i], Command: mask(c.String())}
		for n, arg := range c.Args {
			all[i].Argv[n] = shell.Blank(arg)
		}
		if c.Local() && shell.Known(c.Dir()) {
			all[i].Dir = c.Dir()
		}
	}
	return all
}

// markLifelines marks the effects of commands that are lifelines by what they send.
func (t *trace) markLifelines(effects []effect.Effect) {
	for _, c := range t.commands {
		if catalog.SendsLifeline(c, t.View) {
			for i, e := range effects {
				effects[i].Lifeline = e.Lifeline || e.Command == c.String() && e.Kind == effect.RemoteChange
			}
		}
	}
}
