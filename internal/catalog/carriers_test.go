package catalog

import "testing"

func TestMake(t *testing.T) {
	h := newHome(t)
	h.put("config.mk", "OUT ?= out\n")
	h.put("src/Makefile", "clean: ; rimraf a.js\n")
	h.put("Makefile", `-include config.mk missing.mk
JUNK := one
JUNK += \
	two # not three
SRCS = $(wildcard src/*.js)
ifeq ($(STAGE),prod)
  WHERE = live
else
  WHERE = trial
endif
define wipe
rimraf $(1)
endef
LOOP = $(LOOP)$(LOOP)
.PHONY: all clean
all: out.txt
out.txt:
	@echo hi > $@
clean: junk
	-@rimraf $(OUT)
junk: clean
	rimraf ${JUNK}
stage:
	$(call wipe,$(WHERE))
objects:
	rimraf $(SRCS:.js=.js) $(shell house-tool list)
outside:
	rimraf $(shell house-tool list ~)
undefined:
	rimraf $(PREFIX)/lib
nested:
	$(MAKE) -C src clean
	$(MAKE) nested
drop-%:
	cd src
	rimraf $*
loop:
	echo $(LOOP)
`)
	h.check([]check{
		{"make", "unknown ., overwrite out.txt"},
		{"make -j 4 clean", "unknown ., delete out, delete one, delete two"},
		{"make junk JUNK=mine OUT=mine", "unknown ., delete mine"},
		{"make -n clean", "unknown ."},
		{"make stage", "unknown ., delete trial"},
		{"STAGE=prod make stage", "unknown ., delete live"},
		{"make objects", "unknown ., delete src/a.js, delete src/b.js, delete within ."},
		{"make outside", "unknown ., named ~, delete unresolved"},
		{"make undefined", "unknown ., delete unresolved"},
		{"make nested", "unknown ., unknown src, delete src/a.js"},
		{"make drop-old", "unknown ., delete old"},
		{"make missing", "unknown ."},
	})
}

func TestPackageScripts(t *testing.T) {
	h := newHome(t)
	h.put("package.json", `{"workspaces": ["libs/*"], "scripts": {
		"preclean": "rimraf pre", "clean": "rimraf out", "test": "npm run clean", "again": "npm run again",
		"postinstall": "rimraf cache", "wipe:a": "rimraf a", "wipe:b": "rimraf b"}}`)
	h.put("libs/ui/package.json", `{"name": "@shop/ui", "scripts": {"clean": "rimraf out"}}`)
	h.put("composer.json", `{"scripts": {"reset": ["@tidy"], "tidy": "rimraf gone"}}`)
	const clean, ui = "unknown ., delete pre, delete out", "unknown ., unknown libs/ui, delete libs/ui/out"
	h.check([]check{
		{"npm run clean", clean},
		{"npm test", clean},
		{"yarn clean", clean},
		{"bun run clean", clean},
		{"bun test", "unknown ."},
		{"npm run -s clean -- more", clean + ", delete more"},
		{"cd src && pnpm clean", clean + ", unknown src"},
		{"npm run again", "unknown ."},
		{"npm install", "unknown ., delete cache"},
		{"npm install left-pad", "unknown ."},
		{"npm ci --ignore-scripts", "unknown ., delete node_modules"},
		{"npm run clean -w @shop/ui", ui},
		{"pnpm --filter ui clean", ui},
		{"yarn workspace @shop/ui clean", ui},
		{"npm --prefix libs/ui run clean", "unknown libs/ui, delete libs/ui/out"},
		{"run-s 'wipe:*'", "unknown ., delete a, delete b"},
		{"concurrently npm:wipe:a 'rimraf c'", "unknown ., delete a, delete c"},
		{"composer reset", "unknown ., delete gone"},
		{"npx -y rimraf@5 gone", "unknown ., delete gone"},
		{"pnpm rimraf gone", "unknown ., delete gone"},
		{"npm exec -- rimraf gone", "unknown ., delete gone"},
		{"uvx twine==6.0 upload x", "unknown ., remote-destroy"},
		{"uv run --with x python -c 'os.remove(\"gone\")'", "unknown ., delete gone"},
		{"bundle exec gem push x", "unknown ., remote-destroy"},
		{"rimraf 'src/**/*.map'", "delete within src (*.map)"},
	})
}

func TestTaskRunners(t *testing.T) {
	h := newHome(t)
	h.put("justfile", "out := \"built\"\n\nclean: (drop)\n  @rimraf {{out}}\n\ndrop what='old':\n  #!/bin/sh\n  cd src\n  rimraf {{ what }}\n")
	h.put("Taskfile.yml", "vars: {OUT: built}\ntasks:\n  clean:\n    deps: [drop]\n    cmds: ['rimraf {{.OUT}}', {task: clean}]\n  drop: rimraf old\n")
	h.put("mise.toml", "[tasks]\ndrop = 'rimraf old'\n[tasks.\"clean:all\"]\ndepends = [\"drop\"]\nrun = \"\"\"\n[ -d src ]\nrimraf built\n\"\"\"\n")
	h.put("mise-tasks/db/reset", "rimraf db\n")
	h.check([]check{
		{"just", "unknown ., delete built, delete src/old"},
		{"just drop new", "unknown ., delete src/new"},
		{"just --list; task --list", ""},
		{"task clean", "unknown ., delete built, delete old"},
		{"task clean OUT=new", "unknown ., delete new, delete old"},
		{"mise run clean:all", "unknown ., delete built, delete old"},
		{"mise run db:reset", "unknown ., delete db"},
	})
}
