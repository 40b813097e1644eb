package catalog

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"backstay/internal/catalog/datasource"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

// This file finds the scripts that destroy rows. It goes by their lines, whatever their language.

type scriptPatterns struct{ destroys, serves, imports, defines, tests, seeds *regexp.Regexp }

var scriptSigns = sync.OnceValue(func() scriptPatterns {
	return scriptPatterns{
		destroys: regexp.MustCompile(`(?i:(?:["'` + "`" + `;]|^)\s*(?:delete\s+from|truncate\s|drop\s+(?:table|schema|database)|alter\s+table\s.*\sdrop\s))|` +
			`\.(?:deleteMany|delete_many|delete_all|destroy_all|drop_all|truncate|dropTable(?:IfExists)?|dropDatabase|drop_database|(?i:flushall|flushdb))\b|` +
			`(?:\)|\.query)(?:\.|->)(?:del|delete)\(\)|\bdb\.delete\(|\.destroy\(\{|\.sync\(\{\s*force:\s*true`),
		serves:  regexp.MustCompile(`\.listen\(|\b(?:createServer|express|fastify|Flask|FastAPI|APIRouter|Blueprint|Router|Hono|Koa)\(|\b(?:uvicorn\.run|app\.run|Bun\.serve|Deno\.serve|serve_forever)\(`),
		imports: regexp.MustCompile(`(?m)(?:require\(|from\s|import[\s(]|require_relative\s)\s*["']([.\w/-]+)["']|^\s*(?:from|import)\s+([.\w]+)(?:\s+import\s+(\w+))?`),
		defines: regexp.MustCompile(`\b(?:def|function)\s+(\w+)|(\w+)\s*[=:]\s*(?:async\b|function\b|\(.*=>)|^\s*(?:async\s+)?(\w+)\(.*\)\s*\{`),
		tests:   regexp.MustCompile(`(?i)(?:^|[\W_])(?:tests?|spec|e2e)(?:$|[\W_])`),
		seeds:   regexp.MustCompile(`(?i)(?:^|[\W_])seed`),
	}
})

// judgeScriptRows holds a script that would destroy rows on another host. One that starts the app is left alone, whatever its routes can do.
func judgeScriptRows(c *shell.Command, file, code string) {
	if !c.Local() || code == "" {
		return
	}
	project, stage := projectOf(c), stageOf(c)
	signs, role := scriptSigns(), filepath.Base(file)
	for _, key := range slices.Concat(c.Carriers("script"), c.Carriers("task")) {
		role += " " + key[1]
	}
	if signs.tests.MatchString(role) {
		stage = datasource.Test
	}
	inUse := project.InUse(stage)
	if len(inUse) == 0 && !strings.Contains(code, "://") && !strings.Contains(strings.ToLower(code), "host") || signs.serves.MatchString(code) && stage != datasource.Test {
		return
	}
	destroys, own := signs.tests.MatchString(role) || signs.seeds.MatchString(role), []datasource.Source(nil)
	for _, m := range localModules(c, file, code) {
		destroys = destroys || m.destroysRows()
		own = append(own, project.InScript(effect.Relative(m.file, c.Dir()), m.code)...)
	}
	if len(own) > 0 || strings.Contains(code, "sqlite") {
		inUse = own
	}
	if destroys {
		mayEmpty(c, inUse)
	}
}

// A module is a script, or a file of the project that it imports.
type module struct {
	file, code string
	// importer is the code that imports it, and is empty for the script.
	importer string
}

// localModules returns the script, and the first few modules that it leads to.
func localModules(c *shell.Command, file, code string) []module {
	const most = 24
	all := []module{{file: file, code: code}}
	for i := 0; i < len(all); i++ {
		for _, match := range scriptSigns().imports.FindAllStringSubmatch(all[i].code, most) {
			for _, candidate := range moduleFiles(c, all[i].file, match) {
				if len(all) < most && !slices.ContainsFunc(all, func(m module) bool { return m.file == candidate }) {
					if code, ok := c.ReadFile(candidate); ok {
						all = append(all, module{candidate, code, all[i].code})
					}
				}
			}
		}
	}
	return all
}

// moduleFiles returns where an import's match may lead.
func moduleFiles(c *shell.Command, importer string, match []string) (files []string) {
	dir, extension := filepath.Dir(importer), filepath.Ext(importer)
	if name := match[1]; name != "" {
		if name = filepath.Join(dir, name); strings.HasPrefix(match[1], ".") || extension == ".rb" {
			files = []string{name, strings.TrimSuffix(name, ".js") + extension, filepath.Join(name, "index"+extension)}
		}
		return files
	} else if extension != ".py" {
		return nil
	}
	name := strings.ReplaceAll(match[2], ".", "/")
	for _, base := range slices.Compact([]string{dir, c.Dir()}) {
		files = append(files, filepath.Join(base, name+".py"), filepath.Join(base, name, "__init__.py"), filepath.Join(base, name, match[3]+".py"))
	}
	return files
}

// destroysRows counts a line of an imported module only if that runs on import, or is in a function that the importer names.
func (m module) destroysRows() bool {
	type scope struct {
		indent int
		name   string
	}
	var scopes []scope
	signs := scriptSigns()
	if m.importer != "" && signs.serves.MatchString(m.code) {
		return false
	}
	for line := range strings.Lines(m.code) {
		text := strings.TrimSpace(line)
		if text == "" || text[0] == '#' || text[0] == '*' || strings.HasPrefix(text, "//") {
			continue
		}
		indent := strings.Index(line, text[:1])
		scopes = slices.DeleteFunc(scopes, func(s scope) bool { return s.indent >= indent })
		if match := signs.defines.FindStringSubmatch(line); match != nil && !among(match[3], "if for while switch catch") {
			scopes = append(scopes, scope{indent, match[1] + match[2] + match[3]})
		}
		if signs.destroys.MatchString(text) && (m.importer == "" || len(scopes) == 0 || strings.Contains(m.importer, scopes[0].name)) {
			return true
		}
	}
	return false
}

// inlineSources returns the databases of code that is given on the line. Unless it spells them out, they may be any.
func inlineSources(c *shell.Command, code string) []datasource.Source {
	project := projectOf(c)
	if sources := project.InScript("the command", code); len(sources) > 0 && project.hasSeenAll() {
		return sources
	}
	return []datasource.Source{{}}
}
