package catalog

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"backstay/internal/catalog/wintext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

type windowsLanguage int

const (
	powerShell windowsLanguage = iota
	commandPrompt
)

// A windowsRun goes through PowerShell or cmd code, which as a whole counts as
// an unknown program. It takes every statement to run, and looks for the plain harm.
type windowsRun struct {
	*shell.Command
	language windowsLanguage
	// scriptDir is the script's own folder, if there is a script.
	scriptDir string
	// dirs has a view of the command in each folder that it may be in by now, and visited in each that it has been in.
	dirs, visited []*shell.Command
	downloads     bool
}

func newWindowsRun(c *shell.Command, language windowsLanguage, scriptDir string) *windowsRun {
	return &windowsRun{Command: c, language: language, scriptDir: scriptDir, dirs: []*shell.Command{c}, visited: []*shell.Command{c}}
}

func followWindows(c *shell.Command, language windowsLanguage, code string) {
	newWindowsRun(c, language, "").follow(code)
}

func (r *windowsRun) follow(code string) {
	if r.RefuseDownload(code) {
		return
	}
	split, lower := wintext.PowerShell, strings.ToLower(code)
	if r.language == commandPrompt {
		split = wintext.Cmd
	}
	values := map[string]string{}
	statements := split(code, func(source string) string {
		if _, ok := values[source]; !ok {
			values[source] = cmp.Or(r.value(strings.ToLower(source), lower), r.Hole(shell.Unseen, source))
		}
		return values[source]
	})
	r.downloads = slices.ContainsFunc(statements, fetches)
	for _, s := range statements {
		if !r.Spend(len(r.dirs)) {
			return
		}
		for _, c := range r.dirs {
			r.judge(c, s)
		}
		r.changeDir(s)
	}
}

// value returns what a variable in lower case holds, or "" if that is not known. Only those that name folders are.
func (r *windowsRun) value(variable, code string) string {
	switch variable {
	case "$null":
		return "nul"
	case "$psscriptroot", "%~dp0":
		return r.scriptDir
	case "$home":
		return r.Getenv("HOME")
	}
	name := strings.TrimPrefix(strings.Trim(variable, "%"), "$env:")
	if !among(name, "userprofile home temp tmp appdata localappdata systemroot windir") || strings.Contains(code, name+"=") || strings.Contains(code, name+" =") {
		return ""
	}
	return r.Getenv(strings.ToUpper(name))
}

func fetches(s wintext.Statement) bool {
	return len(s.Words) > 0 && among(windowsName(s.Words[0]), "iwr irm invoke-webrequest invoke-restmethod curl wget") ||
		slices.ContainsFunc(s.Words, func(word string) bool { return strings.Contains(strings.ToLower(word), ".downloadstring") })
}

// windowsName returns a command's name in lower case, with no folder, module or .exe.
func windowsName(word string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(slashed(word))), ".exe")
}

func (r *windowsRun) judge(c *shell.Command, s wintext.Statement) {
	call := windowsCall{Command: c, run: r, piped: s.Piped}
	call.change(effect.Overwrite, s.Outputs...)
	call.change(effect.Create, s.Appends...)
	if !s.Quoted {
		call.start(r.command(s.Words))
	}
}

// command returns a statement's words from its command on.
func (r *windowsRun) command(words []string) []string {
	switch {
	case len(words) == 0 || len(words) == 2 && words[1] == "=":
		return nil
	case among(strings.ToLower(words[0]), ". return call else sudo gsudo"):
		return r.command(words[1:])
	case r.language == commandPrompt && among(strings.ToLower(words[0]), "if for start"):
		// Where a condition ends takes cmd's grammar to tell, so go by the first word that is a command.
		if i := slices.IndexFunc(words[1:], isWindowsCommand); i >= 0 {
			return words[1+i:]
		}
	}
	return words
}

func (r *windowsRun) changeDir(s wintext.Statement) {
	const mostDirs = 16
	words := r.command(s.Words)
	if len(words) == 0 || s.Quoted {
		return
	}
	switch name := windowsName(words[0]); {
	case among(name, "pop-location popd"):
		r.dirs = r.visited
	case among(name, "set-location cd chdir sl push-location pushd"):
		var next []*shell.Command
		for _, c := range r.dirs {
			call := windowsCall{Command: c, run: r, words: words, piped: s.Piped}
			dir := call.path(append(call.paths(), "~")[0])
			if s.Nested || len(words) < len(s.Words) || !c.IsDir(dir) { // both shells carry on after a failure
				next = append(next, c)
			}
			next = append(next, c.In(dir))
			c.In(dir).Do(effect.Unknown, ".")
		}
		if r.dirs, r.visited = distinctDirs(next), distinctDirs(slices.Concat(r.visited, next)); len(r.visited) > mostDirs {
			r.visited = []*shell.Command{r.In(r.Hole(shell.Unseen, "$PWD"))}
			r.dirs = r.visited
		}
	}
}

func distinctDirs(views []*shell.Command) []*shell.Command {
	slices.SortFunc(views, func(a, b *shell.Command) int { return cmp.Compare(a.Dir(), b.Dir()) })
	return slices.CompactFunc(views, func(a, b *shell.Command) bool { return a.Dir() == b.Dir() })
}

// A windowsCall is one command, in one of the folders in which it may run.
type windowsCall struct {
	*shell.Command
	run   *windowsRun
	words []string
	piped bool
}

func (w windowsCall) start(words []string) {
	if w.words = words; len(words) == 0 {
		return
	}
	name := windowsName(words[0])
	_, isScript := scriptLanguage(name)
	switch judge := windowsCommand(name); {
	case isScript:
		w.Exec(append([]string{slashed(words[0])}, words[1:]...)...)
	case judge != nil && !w.rehearses():
		judge(w)
	case isPortableTool(name):
		w.exec()
	case w.run.language == powerShell:
		dotNetCall(w)
	}
}

// exec hands the call to the catalog's entry for the program.
func (w windowsCall) exec() {
	argv := []string{windowsName(w.words[0])}
	for _, word := range w.words[1:] {
		if last := len(argv) - 1; strings.HasPrefix(word, wintext.More) && last > 0 {
			argv[last] += word
		} else if strings.HasPrefix(word, `.\`) || strings.HasPrefix(word, `..\`) {
			argv = append(argv, slashed(word))
		} else {
			argv = append(argv, word)
		}
	}
	if w.piped {
		w.Command = w.WithStdin(shell.Text(w.Hole(shell.Unseen, "the pipeline")))
	}
	w.Exec(argv...)
}

// isPortableTool reports whether name is a listed program that means the same on Windows. Its rm and sort don't.
func isPortableTool(name string) bool {
	return among(name, "cmd "+powerShells) ||
		lookupIn(name, gitTools, carriers, interpreters, devTools, databases, migrators, containers, clusters, infrastructure, clouds, forges, network, backstay) != nil
}

func isWindowsCommand(word string) bool {
	name := windowsName(word)
	_, isScript := scriptLanguage(name)
	return isScript || windowsCommand(name) != nil || isPortableTool(name) || among(name, "cd chdir pushd popd echo")
}

// rehearses reports whether a cmdlet is only to say what it would do.
func (w windowsCall) rehearses() bool {
	isCmdlet := strings.Contains(w.words[0], "-") || among(strings.ToLower(w.words[0]), "ri rm rmdir rd del erase mv move cp copy")
	return w.run.language == powerShell && isCmdlet && w.has("-whatif")
}

// has reports whether any argument, in lower case, is among the space-separated ones.
func (w windowsCall) has(arguments string) bool {
	return slices.ContainsFunc(w.words[1:], func(word string) bool {
		word = strings.ToLower(word)
		if strings.HasPrefix(word, "/") { // cmd's switches may touch: /q/s
			return slices.ContainsFunc(strings.Split(word, "/"), func(name string) bool { return among("/"+name, arguments) })
		}
		return among(word, arguments)
	})
}

// parameters sorts the arguments by the parameter that takes them, which is one of valued, or "" for those with no name.
func (w windowsCall) parameters(valued string) map[string][]string {
	const common = " erroraction ea errorvariable warningaction outvariable filter include exclude encoding credential stream itemtype value inputobject"
	found, name, taken := map[string][]string{}, "", true
	for _, word := range w.words[1:] {
		item, more := strings.CutPrefix(word, wintext.More)
		flag, value, _ := strings.Cut(strings.TrimPrefix(word, "-"), ":")
		switch {
		case strings.HasPrefix(word, "/") && (w.run.language == commandPrompt || len(word) == 2):
			continue
		case strings.HasPrefix(word, "-") && w.run.language == powerShell:
			names := strings.Fields(valued + common)
			i := slices.IndexFunc(names, func(full string) bool { return len(flag) > 1 && strings.HasPrefix(full, strings.ToLower(flag)) })
			if name, taken, item = "", true, value; i >= 0 {
				name, taken = names[i], false
			}
			if i < 0 || value == "" {
				continue
			}
		case taken && !more:
			name = ""
		}
		found[name], taken = append(found[name], item), true
	}
	return found
}

const pathParameters = "path literalpath filepath lp pspath"

// paths returns the files that the call names, or a hole if it takes them from the pipeline.
func (w windowsCall) paths() (paths []string) {
	found := w.parameters(pathParameters)
	for name := range strings.FieldsSeq(pathParameters) {
		paths = append(paths, found[name]...)
	}
	if paths = append(paths, found[""]...); len(paths) == 0 && w.piped {
		return []string{w.Hole(shell.Unseen, "what is piped in")}
	}
	return paths
}

func (w windowsCall) path(word string) string {
	if word = slashed(word); w.run.language == powerShell && (word == "~" || strings.HasPrefix(word, "~/")) {
		return cmp.Or(w.Getenv("HOME"), w.Hole(shell.Unseen, "~")) + word[1:]
	}
	return word
}

// change records an effect on each of the items that words name. PowerShell has drives that hold no files.
func (w windowsCall) change(kind effect.Kind, words ...string) {
	for _, word := range words {
		drive, _, hasDrive := strings.Cut(strings.ToLower(word), ":")
		switch {
		case word == "" || among(drive, "nul con") || hasDrive && among(drive, "env variable function alias"):
		case hasDrive && among(drive, "hklm hkcu registry cert wsman"):
			changeMachine(w.Command, false, "change the system's settings in %s", word)
		case !shell.Known(word) && kind != effect.Delete: // scripts write their results to such paths, as any unknown program does
		case !w.Local():
			w.Do(kind, word)
		default:
			for _, file := range w.Glob(w.path(word)) {
				w.Do(kind, file)
			}
		}
	}
}
