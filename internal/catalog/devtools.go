package catalog

import (
	"cmp"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// devTools are the package managers, build tools and release tools of languages.
var devTools = []program{
	{"go", devGo},
	{"gofmt gofumpt goimports", devGoFormat},
	{"cargo", devCargo},
	{"mvn mvnw", devMaven},
	{"gradle gradlew", devGradle},
	{"semantic-release release-it np", devRelease},
	{"dotnet", devDotnet},
	{"configure", opaque},
	{"pip pip3* gem nuget twine flit maturin goreleaser lerna changeset vsce ovsx jsr pod dart flutter", devTool},
}

// A toolchain sorts a tool's subcommands. One of two words is written "nuget/push".
// Any that it doesn't list is opaque.
type toolchain struct {
	names     string
	valued    string
	reads     string
	publishes string
	withdraws string
	rehearses string // the flags, beside --dry-run, that publish nothing
}

var toolchains = []toolchain{
	{
		names:     "npm pnpm yarn bun",
		reads:     "ls list ll view info show outdated why explain whoami ping search root prefix bin help config/get config/list pm/ls pkg/get",
		publishes: "publish npm/publish dist-tag/add",
		withdraws: "unpublish deprecate dist-tag/rm owner/rm",
	},
	{names: "deno jsr", reads: "info", publishes: "publish"},
	{names: "pip pip3*", reads: "list show freeze check help index config/list cache/dir"},
	{names: "uv", valued: "--directory --project", reads: "help pip/list pip/show pip/freeze python/list python/find tool/list", publishes: "publish"},
	{names: "poetry pdm hatch rye flit maturin", valued: "-C --directory", reads: "show list env/info", publishes: "publish upload"},
	{names: "twine", reads: "check", publishes: "upload"},
	{names: "gem", reads: "list search info which contents", publishes: "push", withdraws: "yank"},
	{names: "bundle bundler composer", reads: "list show info outdated"},
	{names: "cargo", valued: "-C -Z --config --color", reads: "version search help locate-project", publishes: "publish", withdraws: "yank", rehearses: "-n"},
	{names: "dotnet nuget", publishes: "nuget/push push", withdraws: "nuget/delete delete"},
	{names: "goreleaser", valued: "-f --config", reads: "check", publishes: "release publish", rehearses: "--snapshot --skip-publish"},
	{names: "lerna changeset", reads: "list ls status", publishes: "publish"},
	{names: "vsce ovsx", reads: "ls show", publishes: "publish", withdraws: "unpublish"},
	{names: "pod", publishes: "trunk/push", withdraws: "trunk/delete trunk/deprecate"},
	{names: "dart flutter", publishes: "pub/publish", rehearses: "-n"},
}

func toolchainOf(c *shell.Command) toolchain {
	for _, t := range toolchains {
		if among(c.Name(), t.names) {
			return t
		}
	}
	return toolchain{}
}

func devTool(c *shell.Command) {
	if t := toolchainOf(c); judgeVerbs(c, t, parse(c.Args[1:], t.valued)) {
		c.Opaque()
	}
}

// judgeVerbs records a publication, and reports whether the command may do more than read.
func judgeVerbs(c *shell.Command, t toolchain, a args) bool {
	if among(a.operand(0), "+*") { // cargo +nightly
		a.operands = a.from(1)
	} else if a.operand(0) == "workspace" { // yarn workspace NAME
		a.operands = a.from(2)
	}
	is := func(verbs string) bool {
		return among(a.operand(0), verbs) || among(a.operand(0)+"/"+a.operand(1), verbs)
	}
	if asksVersion(c) || is(t.reads) {
		return false
	}
	rehearsal := a.has("--dry-run -h --help "+t.rehearses) && a.value("--dry-run") != "false" || strings.Contains(a.value("--skip"), "publish")
	switch {
	case rehearsal:
	case is(t.publishes):
		wouldPublish(c)
	case is(t.withdraws):
		c.Would(effect.RemoteDestroy, "withdraw a release, or access to it, from those who depend on it")
	}
	return true
}

func wouldPublish(c *shell.Command) {
	c.Would(effect.RemoteDestroy, "publish a release, which can't be taken back")
}

// devRelease judges the tools that publish unless told not to.
func devRelease(c *shell.Command) {
	if asksVersion(c) {
		return
	}
	c.Opaque()
	if !parse(c.Args[1:], "").has("-d --dry-run --preview --noop --print*") {
		wouldPublish(c)
	}
}

func devGo(c *shell.Command) {
	a := grammar{valued: "-C -o -coverprofile -run -tags -ldflags", words: true}.parse(c.Args[1:])
	if verb := a.operand(0); among(verb, "version list doc help") || verb == "env" && !a.has("-w -u") {
		return
	}
	c = inFolder(c, a.value("-C"))
	c.Opaque()
	if !among(a.operand(0), "build test") {
		return
	}
	for _, output := range a.values("-o -coverprofile") {
		// Go refuses to build over a file that is not a program, so an output that we can't see loses nothing.
		if shell.Known(c.Resolve(output)) && !c.IsDir(output) && !strings.HasSuffix(output, "/") {
			c.Do(effect.Overwrite, output)
		}
	}
}

func devGoFormat(c *shell.Command) {
	a := grammar{valued: "-r -local -lang -modpath", words: true}.parse(c.Args[1:])
	if !a.has("-w") {
		return
	}
	for _, file := range a.operands {
		switch {
		case !shell.Known(file): // formatting loses nothing that is worth a question
			c.Opaque()
		case c.IsDir(file):
			c.DoWithin(effect.Overwrite, file, effect.Filter{Name: "*.go"})
		default:
			c.Do(effect.Overwrite, file)
		}
	}
}

func devCargo(c *shell.Command) {
	devTool(c)
	a := parse(c.Args[1:], "--target-dir --manifest-path -p --package")
	if a.operand(0) != "clean" || a.has("-n --dry-run -h --help") {
		return
	}
	dir := cmp.Or(a.value("--target-dir"), c.Getenv("CARGO_TARGET_DIR"))
	if dir == "" {
		c, _ = findUpwards(c, "Cargo.toml")
	}
	c.Do(effect.Delete, cmp.Or(dir, "target"))
}

func devDotnet(c *shell.Command) {
	if c.Arg(1) == "ef" {
		c.Exec(append([]string{"dotnet-ef"}, c.Args[2:]...)...)
	} else {
		devTool(c)
	}
}

func devMaven(c *shell.Command) {
	if asksVersion(c) {
		return
	}
	c.Opaque()
	a := grammar{valued: "-f --file -pl --projects -P -s --settings", words: true}.parse(c.Args[1:])
	publishes := slices.ContainsFunc(a.operands, func(goal string) bool { return among(goal, "deploy deploy:* release:perform") })
	if publishes && !a.has("-DdryRun -Dmaven.deploy.skip") {
		wouldPublish(c)
	}
}

func devGradle(c *shell.Command) {
	if asksVersion(c) {
		return
	}
	c.Opaque()
	a := parse(c.Args[1:], "-x --exclude-task -p --project-dir -P -D --tests")
	publishes := slices.ContainsFunc(a.operands, func(task string) bool {
		task = task[strings.LastIndexByte(task, ':')+1:]
		return among(task, "publish* uploadArchives") && !strings.HasSuffix(task, "MavenLocal")
	})
	if publishes && !a.has("-m --dry-run") {
		wouldPublish(c)
	}
}
