package inline

import (
	"cmp"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// A function is what we know of the calls by some names. A name that starts
// with a dot matches whatever comes before it, or nothing.
type function struct {
	names string
	do    func(*scanner, call) value
}

var functions = [...][]function{
	Python: {
		{".rmtree", removeTree},
		{"os.remove os.unlink .send2trash", remove},
		{"os.rename os.replace os.renames shutil.move", rename},
		{"shutil.copy shutil.copy2 shutil.copyfile", copyFile},
		{"os.truncate", overwrite},
		{"open io.open codecs.open gzip.open", open},
		{"os.system os.popen subprocess.getoutput subprocess.getstatusoutput", shellOut},
		{"subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen", subprocess},
		{"exec eval", evalCode},
		{"os.chdir", changeDir},
		{".Path .PosixPath", newPath},
		{"os.path.join", resolvePath},
		{"os.path.expanduser", expandUser},
		{"os.path.expandvars", expandVariables},
		{"os.path.dirname", parentPath},
		{"str os.fspath os.path.abspath os.path.realpath os.path.normpath list sorted", identity},
		{"shlex.split", splitWords},
		{"Path.home pathlib.Path.home", homeFolder},
		{"os.getcwd Path.cwd pathlib.Path.cwd", workingFolder},
		{"os.getenv os.environ.get", getenv},
		{"tempfile.mkdtemp", tempFolder},
		{"glob.glob glob.iglob", glob},
		{"__import__", require},
		{"requests.delete httpx.delete", httpDelete},
		{"requests.get httpx.get requests.request httpx.request .urlopen .Request", httpRequest},
		{"sys.stdin.read", readStdin},
		{".execute .executemany .exec_driver_sql", query},
		{"text sqlalchemy.text", identity},
		{".flushall .flushdb .drop_database .drop_collection .drop_all .delete_many .delete_bucket .delete_objects .terminate_instances", wipeServer},
	},
	JavaScript: {
		{".rmSync .rm .rmdirSync .rmdir .unlinkSync .unlink Deno.remove Deno.removeSync", remove},
		{"rimraf rimraf.sync .rimrafSync fs.remove .removeSync .emptyDirSync .emptyDir", removeTree},
		{".renameSync fs.rename fs.promises.rename", rename},
		{".copyFileSync .copyFile", copyFile},
		{".writeFileSync .writeFile .truncateSync .createWriteStream .writeTextFile .writeTextFileSync Bun.write", overwrite},
		{".openSync", open},
		{".execSync exec child_process.exec cp.exec", shellOut},
		{".spawnSync .spawn .execFileSync .execFile", spawn},
		{"eval", evalCode},
		{"process.chdir", changeDir},
		{"path.join join", joinPath},
		{"path.resolve", resolvePath},
		{".dirname", parentPath},
		{".homedir", homeFolder},
		{"process.cwd Deno.cwd", workingFolder},
		{"Deno.env.get", getenv},
		{".mkdtempSync", tempFolder},
		{"require import", require},
		{"axios.delete", httpDelete},
		{"fetch", httpRequest},
		{".query .execute .$executeRawUnsafe", query},
		{".flushall .flushAll .flushdb .flushDb .dropDatabase .deleteMany", wipeServer},
	},
	Perl: {
		{".rmtree .remove_tree", removeTrees},
		{"unlink", removeEach},
		{"rename move", rename},
		{"copy", copyFile},
		{"truncate", overwrite},
		{"open", perlOpen},
		{"system exec", system},
		{"chdir", changeDir},
		{"glob", shellGlob},
		{".do", query},
	},
	Ruby: {
		{".rm_rf .rm_r .remove_dir .remove_entry .remove_entry_secure FileUtils.rmtree", removeTree},
		{"File.delete File.unlink FileUtils.rm FileUtils.rm_f", removeEach},
		{"File.rename FileUtils.mv", rename},
		{"FileUtils.cp", copyFile},
		{"File.write IO.write File.binwrite File.truncate", overwrite},
		{"File.open File.new open", open},
		{"system exec spawn IO.popen", system},
		{"Dir.chdir", changeDir},
		{"File.join", joinPath},
		{"File.expand_path", expandUser},
		{"File.dirname", parentPath},
		{"Pathname Pathname.new", newPath},
		{"Dir.glob", glob},
		{"ENV.fetch", getenv},
		{".exec .execute .query", query},
	},
	PHP: {
		{"unlink", remove},
		{"rename", rename},
		{"copy", copyFile},
		{"file_put_contents", overwrite},
		{"fopen", open},
		{"system exec shell_exec passthru", shellOut},
		{"chdir", changeDir},
		{"dirname", parentPath},
		{"getenv", getenv},
		{".exec .query", query},
	},
}

// A call is the arguments of a function.
type call struct {
	name string
	args []value
}

// arg returns the argument with one of the keywords, or else the one at position i.
func (c call) arg(i int, keywords string) value {
	if v, ok := c.option(keywords); ok {
		return v
	}
	if i < len(c.args) && c.args[i].key == "" {
		return c.args[i]
	}
	return value{}
}

// option finds a keyword argument, or a field of an object that is passed last.
func (c call) option(keywords string) (value, bool) {
	const longestObject = 32
	var fields []value
	if len(c.args) > 1 {
		fields = c.args[len(c.args)-1].items
	}
	for _, group := range [][]value{c.args, fields[:min(len(fields), longestObject)]} {
		for _, v := range group {
			if v.key != "" && oneOf(v.key, keywords) {
				v.key = ""
				return v, true
			}
		}
	}
	return value{}, false
}

func (c call) enabled(keyword string) bool {
	v, _ := c.option(keyword)
	return strings.EqualFold(v.name, "true")
}

func (s *scanner) lookup(name string) func(*scanner, call) value {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if last == "" {
		return nil
	}
	for _, f := range s.library {
		if strings.Contains(f.names, last) && (oneOf(name, f.names) || oneOf("."+last, f.names)) {
			return f.do
		}
	}
	return nil
}

func (s *scanner) call(name string, receiver value, args []value) value {
	for _, arg := range args {
		if !s.afford(len(arg.text) + 16*len(arg.items)) {
			return s.opaque()
		}
	}
	method := name[strings.LastIndexByte(name, '.')+1:]
	if receiver.path {
		return s.pathMethod(method, receiver, args)
	}
	if do := s.lookup(name); do != nil {
		return do(s, call{name, args})
	}
	switch {
	case method == "format":
		return s.format(receiver, "{}", args)
	case method == "split" && len(args) == 0:
		return splitWords(s, call{args: []value{receiver}})
	case oneOf(method, "read decode text"):
		return value{text: s.derived(receiver.text)}
	}
	return s.opaque()
}

// pathMethod calls a method of Python's Path or Ruby's Pathname.
func (s *scanner) pathMethod(method string, p value, args []value) value {
	c := call{args: append([]value{{text: p.text}}, args...)}
	switch method {
	case "resolve", "absolute":
		return value{text: s.c.Resolve(s.concat(p.text)), path: true}
	case "expanduser":
		return value{text: s.expandHome(p.text), path: true}
	case "joinpath", "join":
		return newPath(s, c)
	case "iterdir", "glob", "rglob":
		return value{text: s.concat(p.text, "/", s.namesLike(c.arg(1, "pattern").text)), path: true}
	case "unlink":
		return remove(s, c)
	case "rmtree":
		return removeTree(s, c)
	case "write_text", "write_bytes", "write":
		return overwrite(s, c)
	case "rename", "replace":
		if len(args) == 1 { // with two, it is the method of a string
			return rename(s, c)
		}
	case "open":
		return open(s, c)
	}
	return s.opaque()
}

func identity(s *scanner, c call) value {
	if len(c.args) == 0 {
		return s.opaque()
	}
	return c.args[0]
}

func newPath(s *scanner, c call) value     { return value{text: s.join(c.args, true), path: true} }
func resolvePath(s *scanner, c call) value { return value{text: s.join(c.args, true)} }
func joinPath(s *scanner, c call) value    { return value{text: s.join(c.args, false)} }
func parentPath(s *scanner, c call) value  { return value{text: s.dirname(c.arg(0, "").text)} }
func readStdin(s *scanner, _ call) value   { return value{text: s.c.Stdin()} }
func tempFolder(s *scanner, _ call) value  { return value{text: s.c.Temp("/tmp", true)} }

func homeFolder(s *scanner, _ call) value {
	return value{text: s.getenv("HOME"), path: s.Language == Python}
}

func workingFolder(s *scanner, c call) value {
	return value{text: s.c.Dir(), path: strings.Contains(c.name, "Path")}
}

func expandUser(s *scanner, c call) value {
	if len(c.args) > 1 { // Ruby's takes the folder to start from
		return value{text: s.join([]value{c.args[1], c.args[0]}, true)}
	}
	return value{text: s.expandHome(c.arg(0, "").text)}
}

func expandVariables(s *scanner, c call) value {
	text := strings.NewReplacer("$HOME", "~", "${HOME}", "~").Replace(c.arg(0, "").text)
	if before, _, ok := strings.Cut(text, "$"); ok {
		text = before + s.unknown
	}
	return value{text: s.expandHome(text)}
}

func getenv(s *scanner, c call) value {
	return value{text: cmp.Or(s.c.Getenv(c.arg(0, "key").text), c.arg(1, "default").text, s.unknown)}
}

func splitWords(s *scanner, c call) value {
	v := s.opaque()
	for word := range strings.FieldsSeq(s.concat(c.arg(0, "").text)) {
		v.items = append(v.items, value{text: strings.Trim(word, `"'`)})
	}
	return v
}

// glob returns a path that is known up to the name with the first wildcard.
func glob(s *scanner, c call) value {
	text := c.arg(0, "pathname").text
	if i := strings.IndexAny(text, "*?["); i >= 0 {
		text = text[:strings.LastIndexByte(text[:i], '/')+1] + s.namesLike(text)
	}
	return value{text: text}
}

// namesLike stands for the paths whose last name fits that of a pattern.
func (s *scanner) namesLike(pattern string) string {
	var only effect.Filter
	if name := pattern[strings.LastIndexByte(pattern, '/')+1:]; shell.Known(name) && len(name) < maxName {
		only.Name = name
	}
	return s.c.Names(only)
}

func shellGlob(s *scanner, c call) value { return glob(s, call{args: []value{expandUser(s, c)}}) }

func require(s *scanner, c call) value {
	module := c.arg(0, "").text
	if !shell.Known(module) || len(module) > maxName {
		return s.opaque()
	}
	module = strings.TrimSuffix(strings.TrimPrefix(module, "node:"), "-extra")
	return value{text: s.unknown, name: strings.ReplaceAll(module, "/", ".")}
}
