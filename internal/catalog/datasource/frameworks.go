package datasource

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"backstay/internal/yamltree"
)

// of marks the sources that a file has given as those of some tools. If it has given none, it was not understood.
func of(tools, file string, sources []Source) []Source {
	if file != "" && len(sources) == 0 {
		sources = []Source{{File: file}}
	}
	for i := range sources {
		sources[i].Tools = tools
	}
	return sources
}

// codeSources reads the settings that are an object in a file of a known name.
func codeSources(p Project, v variables) (all []Source) {
	for _, kind := range []struct{ tools, files, engine string }{
		{"knex", "knexfile.js knexfile.ts knexfile.cjs knexfile.mjs", ""},
		{"drizzle-kit", "drizzle.config.ts drizzle.config.js", ""},
		{"typeorm", "src/data-source.ts data-source.ts ormconfig.json", ""},
		{"mix", "config/" + strings.Replace(v.stage, Development, "dev", 1) + ".exs", PostgreSQL},
	} {
		file, code := p.first(kind.files)
		all = append(all, of(kind.tools, file, v.inCode(file, code, kind.engine))...)
	}
	if file, code := p.first("config/config.json config/config.js"); strings.Contains(code, "dialect") { // others use those names too
		all = append(all, of("sequelize sequelize-cli", file, v.inCode(file, code, ""))...)
	}
	return append(all, prismaSources(p, v)...)
}

// prismaSources takes the config file's URL before the schema's. A SQLite file's name starts from the folder of either.
func prismaSources(p Project, v variables) (sources []Source) {
	found := ""
	for _, files := range []string{"prisma.config.ts prisma.config.js", "prisma/schema.prisma schema.prisma prisma/schema/schema.prisma"} {
		if file, code := p.first(files); file != "" && len(sources) == 0 {
			found, sources = file, v.inCode(file, strings.ReplaceAll(code, "directUrl", "}{url"), "") // migrations use that one
		}
	}
	for _, s := range sources {
		if s.URL != nil && s.URL.Scheme == SQLite && !path.IsAbs(s.URL.Path) {
			s.URL.Path = path.Join(path.Dir(found), s.URL.Path)
		}
	}
	return of("prisma", found, sources)
}

// djangoSources reads the settings module or, if that names no database, the one from which it imports all.
func djangoSources(p Project, v variables) (sources []Source) {
	module, places := v.value("DJANGO_SETTINGS_MODULE"), "manage.py"
	if v.stage == Test {
		places = "pytest.ini pyproject.toml setup.cfg tox.ini manage.py"
	}
	for file := range strings.FieldsSeq(places) {
		if text := p.ReadFile(file); module == "" && strings.Contains(text, "DJANGO_SETTINGS_MODULE") {
			module = submatch(`DJANGO_SETTINGS_MODULE['"]?\s*[,=]\s*['"]?([\w.]+)`, text)
		}
	}
	const deepest = 3
	found, name := "", strings.ReplaceAll(module, ".", "/")
	for depth := 0; name != "" && depth < deepest && len(sources) == 0; depth++ {
		file, code := p.first(name + ".py " + name + "/__init__.py")
		found, sources = cmp.Or(found, file), v.inCode(file, code, "")
		if name = submatch(`from\s+([\w.]+)\s+import\s+\*`, code); strings.HasPrefix(name, ".") {
			name = path.Dir(file) + name
		}
		name = strings.ReplaceAll(name, ".", "/")
	}
	return of("manage.py django-admin", found, sources)
}

func submatch(expression, text string) string {
	if match := pattern(expression).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func railsSources(p Project, v variables) (sources []Source) {
	const tools = "rails rake"
	file, template := p.first("config/database.yml")
	if file == "" {
		return nil
	} else if !strings.Contains(p.ReadFile("Gemfile"), "dotenv") {
		v.layers = slices.DeleteFunc(slices.Clone(v.layers), func(l layer) bool { return l.file != Environment })
	}
	const vagueMark = "<vague>"
	r := v.newReader()
	text := pattern(`(?s)<%.*?%>`).ReplaceAllStringFunc(template, func(tag string) string {
		if s := r.evaluate(tokens(strings.Trim(tag, "<%=->"))); strings.HasPrefix(tag, "<%=") {
			return map[bool]string{false: s.text, true: vagueMark}[s.vague]
		}
		return ""
	})
	var stages map[string]any
	_ = yamltree.Unmarshal(text, &stages) // then it is not understood
	section, _ := stages[v.stage].(map[string]any)
	databases := map[string]any{"primary": section}
	if section["adapter"] == nil && section["url"] == nil {
		databases = section
	}
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		b := block{fields: map[string]setting{}}
		if text, file := v.get("DATABASE_URL"); text != "" && name == "primary" {
			b.fields["url"] = setting{text: text, file: file}
		}
		keys, _ := databases[name].(map[string]any)
		for key, value := range keys {
			if text := fmt.Sprint(value); value != nil && fieldOf(key) != "" {
				b.fields[fieldOf(key)] = setting{text: text, vague: strings.Contains(text, vagueMark)}
			}
		}
		if s, ok := b.source(file, ""); ok {
			sources = append(sources, s)
		}
	}
	return of(tools, file, sources)
}

// alembicSources adds the variables' database, which the project's env.py most often puts in place of that in the file.
func alembicSources(p Project, v variables) (sources []Source) {
	file, text := p.first("alembic.ini")
	if file == "" {
		return nil
	}
	if u := ParseURL(submatch(`(?m)^sqlalchemy\.url\s*=\s*(\S+)`, text)); u != nil {
		sources = []Source{{URL: u, File: file}}
	}
	return of("alembic", file, append(sources, v.source()...))
}

func springSources(p Project, v variables) []Source {
	files := "src/main/resources/application.properties"
	if v.stage == Test {
		files = "src/test/resources/application.properties " + files
	}
	file, text := p.first(files)
	property := func(name string) string {
		written := submatch(`(?m)^spring\.datasource\.`+name+`\s*=[ \t]*(\S*)`, text)
		return cmp.Or(v.value("SPRING_DATASOURCE_"+strings.ToUpper(name)), v.expand(written))
	}
	if file == "" || property("url") == "" {
		return nil
	}
	return []Source{{URL: parts{url: property("url"), user: property("username"), password: property("password")}.toURL(), File: file}}
}
