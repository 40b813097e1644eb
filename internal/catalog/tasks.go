package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"backstay/internal/shell"
	"backstay/internal/yamltree"
)

// A taskBook is the named tasks of a justfile, a Taskfile or a mise.toml.
type taskBook struct {
	c     *shell.Command
	tasks map[string]*projectTask
	vars  map[string]string
	done  map[string]bool
}

type projectTask struct {
	dir    string
	params []string // each a name, or name=default
	needs  []string
	lines  []string
}

func newTaskBook(c *shell.Command) taskBook {
	return taskBook{c: c, tasks: map[string]*projectTask{}, vars: map[string]string{}, done: map[string]bool{}}
}

// run follows a task after those that it needs. It returns the arguments that the task doesn't take.
func (b taskBook) run(name string, argv []string) []string {
	task := b.tasks[name]
	c, fresh := b.c.Inside("task", b.c.Dir(), name)
	if task == nil || b.done[name] || !fresh || !c.Spend(1) {
		return argv
	}
	b.done[name] = true
	for _, need := range task.needs {
		b.run(need, nil)
	}
	for _, param := range task.params {
		name, value, _ := strings.Cut(param, "=")
		switch value = strings.Trim(value, `"'`); {
		case len(argv) == 0:
		case strings.ContainsAny(name, "*+"):
			value, argv = strings.Join(argv, " "), nil
		default:
			value, argv = argv[0], argv[1:]
		}
		b.vars[strings.TrimLeft(name, "*+$")] = value
	}
	for _, line := range task.lines {
		inFolder(c, b.fill(task.dir)).Script(b.fill(line))
	}
	return argv
}

// fill replaces each {{name}} or {{.NAME}}. Any other template is a hole.
func (b taskBook) fill(text string) string {
	var filled strings.Builder
	for text != "" && filled.Len() <= shell.MaxSource {
		before, after, found := strings.Cut(text, "{{")
		if filled.WriteString(before); !found {
			break
		}
		var name string
		name, text, _ = strings.Cut(after, "}}")
		value, ok := b.vars[strings.Trim(name, " .")]
		if !ok || strings.Contains(value, "{{") {
			value = b.c.Hole(shell.Unseen, "{{"+name+"}}")
		}
		filled.WriteString(value)
	}
	return filled.String()
}

// assign takes the NAME=value words of a command line, and returns the others.
func (b taskBook) assign(words []string) (others []string) {
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok {
			b.vars[name] = value
		} else {
			others = append(others, word)
		}
	}
	return others
}

func carryJust(c *shell.Command) {
	a := ownFlags(c.Args[1:], "-f --justfile -d --working-directory --shell --shell-arg -E --dotenv-path --dotenv-filename --color --tempdir")
	if asksVersion(c) || a.has("-l --list --summary -s --show --dump -n --dry-run") {
		return
	}
	c.Opaque()
	c, text := findUpwards(c, cmp.Or(a.value("-f --justfile"), "justfile Justfile .justfile"))
	b := newTaskBook(inFolder(c, a.value("-d --working-directory")))
	first := b.readJustfile(text)
	words := b.assign(a.operands)
	if words == nil {
		words = []string{first}
	}
	for len(words) > 0 {
		words = b.run(words[0], words[1:])
	}
}

// readJustfile returns the name of the first recipe.
func (b taskBook) readJustfile(text string) (first string) {
	b.vars["justfile_directory()"] = b.c.Dir()
	bodies := map[*projectTask][]string{}
	var current *projectTask
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		head, tail, found := strings.Cut(strings.TrimSpace(line), ":")
		words := strings.Fields(head)
		switch {
		case line[0] == ' ' || line[0] == '\t':
			bodies[current] = append(bodies[current], strings.TrimLeft(line, " \t@-"))
		case !found || len(words) == 0 || line[0] == '#' || line[0] == '[':
		case strings.HasPrefix(tail, "="):
			name, value := words[len(words)-1], strings.TrimSpace(tail[1:])
			if words[0] == "alias" {
				b.tasks[name] = &projectTask{lines: []string{"just " + value}}
			} else if plain := strings.Trim(value, `"'`); len(plain) == len(value)-2 && !strings.ContainsAny(plain, `"'`) {
				b.vars[name] = plain
			}
		default:
			tail, _, _ = strings.Cut(tail, "#")
			current = &projectTask{params: words[1:], needs: strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(tail))}
			name := strings.TrimPrefix(words[0], "@")
			b.tasks[name], first = current, cmp.Or(first, name)
		}
	}
	for _, task := range b.tasks {
		body := bodies[task]
		if len(body) == 0 || shebang(body[0]) == nil {
			task.lines = append(task.lines, body...)
		} else if among(shebang(body[0])[0], posixShells) {
			task.lines = []string{strings.Join(body, "")}
		}
	}
	return first
}

func carryTaskfile(c *shell.Command) {
	a := parse(c.Args[1:], "-d --dir -t --taskfile -o --output -C --concurrency")
	if asksVersion(c) || a.has("-l --list -a --list-all --summary --status -n --dry") {
		return
	}
	c = inFolder(c, a.value("-d --dir"))
	c.Opaque()
	c, text := findUpwards(c, cmp.Or(a.value("-t --taskfile"), "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml"))
	b := newTaskBook(c)
	b.readTaskfile(text)
	if a.dashes >= 0 {
		b.vars["CLI_ARGS"], a.operands = strings.Join(a.from(a.dashes), " "), a.operands[:a.dashes]
	}
	names := b.assign(a.operands)
	if names == nil {
		names = []string{"default"}
	}
	for _, name := range names {
		b.run(name, nil)
	}
}

func (b taskBook) readTaskfile(text string) {
	const longest = 128 << 10 // parsing is slow, and the line is not charged for it
	var file struct{ Vars, Tasks map[string]any }
	if len(text) > longest || yamltree.Unmarshal(text, &file) != nil {
		return
	}
	b.vars["CLI_ARGS"], b.vars["ROOT_DIR"] = "", b.c.Dir()
	define := func(vars map[string]any) {
		for name, value := range vars {
			if text, ok := value.(string); ok {
				b.vars[name] = text
			}
		}
	}
	define(file.Vars)
	for name, body := range file.Tasks {
		task := new(projectTask)
		steps := itemsOf(body)
		if fields, ok := body.(map[string]any); ok {
			steps = slices.Concat(itemsOf(fields["cmd"]), itemsOf(fields["cmds"]))
			task.dir, _ = fields["dir"].(string)
			task.needs = textsOf(fields["deps"])
			vars, _ := fields["vars"].(map[string]any)
			for name, value := range vars {
				if text, ok := value.(string); ok {
					task.params = append(task.params, name+"="+text)
				}
			}
		}
		for _, step := range steps {
			if fields, ok := step.(map[string]any); ok {
				task.needs = append(task.needs, textsOf(fields["task"])...)
				step = []any{fields["cmd"], fields["defer"]}
			}
			task.lines = append(task.lines, textsOf(step)...)
		}
		b.tasks[name] = task
	}
}

func carryMise(c *shell.Command) {
	const valued = "-C --cd -E --env -j --jobs -c --command"
	a := ownFlags(c.Args[1:], valued)
	if asksVersion(c) || among(a.operand(0), "ls list current which where version doctor") {
		return
	}
	c = inFolder(c, a.value("-C --cd"))
	c.Opaque()
	if among(a.operand(0), "exec x") {
		if a = parse(a.from(1), valued); a.dashes >= 0 {
			c.Exec(a.from(a.dashes)...)
		} else {
			c.Shell(a.value("-c --command"))
		}
		return
	}
	if among(a.operand(0), "run r") {
		a = ownFlags(a.from(1), valued)
	}
	if a.has("-n --dry-run") || len(a.operands) == 0 {
		return
	}
	c, text := findUpwards(c, "mise.toml .mise.toml")
	b := newTaskBook(c)
	b.readMise(text)
	b.run(a.operand(0), nil)
	for _, dir := range []string{"mise-tasks/", ".mise-tasks/", ".mise/tasks/", "mise/tasks/"} {
		if file := dir + strings.ReplaceAll(a.operand(0), ":", "/"); c.Exists(file) {
			c.Exec(append([]string{file}, a.from(1)...)...)
		}
	}
}

const tomlString = `"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`

var (
	tomlStrings = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(tomlString) })
	// tomlEntries matches a table's header, or a key whose value is a string or a list of them.
	tomlEntries = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t]*(?:\[(.+)\]|([\w":-]+)[ \t]*=[ \t]*(` + tomlString + `|\[(?:\s|,|` + tomlString + `)*\]))`)
	})
)

// readMise reads the plain forms of a task: [tasks.name] with run, depends and dir, or one line under [tasks].
func (b taskBook) readMise(text string) {
	b.vars["config_root"] = b.c.Dir()
	table, task := "", new(projectTask)
	for _, match := range tomlEntries().FindAllStringSubmatch(text, -1) {
		switch header, key, values := match[1], strings.Trim(match[2], `"`), tomlTexts(match[3]); {
		case header != "":
			table, task = header, new(projectTask)
			if name, ok := strings.CutPrefix(header, "tasks."); ok {
				b.tasks[strings.Trim(name, `"'`)] = task
			}
		case table == "tasks":
			b.tasks[key] = &projectTask{lines: values}
		case key == "run":
			task.lines = slices.DeleteFunc(values, func(src string) bool {
				interpreter := shebang(strings.TrimSpace(src))
				return interpreter != nil && !among(interpreter[0], posixShells)
			})
		case key == "depends":
			task.needs = values
		case key == "dir":
			task.dir = strings.Join(values, "")
		}
	}
}

func tomlTexts(value string) []string {
	texts := tomlStrings().FindAllString(value, -1)
	for i, text := range texts {
		if len(text) >= 6 && text[1] == text[0] {
			texts[i] = text[3 : len(text)-3]
		} else if plain, err := strconv.Unquote(text); err == nil {
			texts[i] = plain
		} else {
			texts[i] = text[1 : len(text)-1]
		}
	}
	return texts
}
