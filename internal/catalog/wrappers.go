package catalog

import (
	"cmp"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// wrappers are the programs whose job is to start another.
var wrappers = []program{
	{"timeout gtimeout nice ionice chrt taskset stdbuf unbuffer caffeinate xvfb-run chronic fakeroot setarch prlimit " +
		"busybox toybox noglob nocorrect proxychains proxychains4 torsocks systemd-inhibit dbus-run-session gosu su-exec " +
		"time gtime strace ltrace valgrind sshpass numactl", wrapPrefix},
	{"nohup setsid", wrapDetached},
	{"sudo doas pkexec run0", wrapSudo},
	{"su runuser", wrapSu},
	{"env genv cross-env", wrapEnv},
	{"cross-env-shell", wrapEnvShell},
	{"watch", wrapWatch},
	{"flock", wrapFlock},
	{"chroot", wrapChroot},
	{"script", wrapScript},
	{"tmux", wrapTmux},
	{"screen", wrapScreen},
	{"hyperfine", wrapHyperfine},
	{"entr", wrapEntr},
	{"nix-shell", wrapNixShell},
	{"nix", wrapNix},
	{"rtk", wrapRtk},
	{"direnv dotenv dotenvx env-cmd doppler op infisical aws-vault chamber asdf rbenv pyenv nodenv fnm volta " +
		"conda mamba micromamba pixi devbox rustup corepack", wrapEnvironment},
}

// A prefixGrammar says what comes between a wrapper's name and its command.
type prefixGrammar struct {
	names    string
	valued   string
	operands int    // how many belong to the wrapper itself
	report   string // the flags that name a file to write
	verbs    string // the subcommands that start a command
}

// A wrapper that is not here has only flags with no value.
var prefixGrammars = []prefixGrammar{
	{names: "timeout gtimeout", valued: "-s --signal -k --kill-after", operands: 1},
	{names: "nice", valued: "-n --adjustment"},
	{names: "ionice", valued: "-c --class -n --classdata -p --pid"},
	{names: "chrt taskset setarch gosu su-exec", operands: 1},
	{names: "stdbuf", valued: "-i -o -e --input --output --error"},
	{names: "sshpass", valued: "-p -f -d -P"},
	{names: "numactl", valued: "-C -N -m -i -p"},
	{names: "caffeinate", valued: "-t -w"},
	{names: "xvfb-run", valued: "-e -f -n -p -s -w --server-args --server-num --error-file --auth-file"},
	{names: "proxychains proxychains4", valued: "-f"},
	{names: "systemd-inhibit", valued: "--what --who --why --mode"},
	{names: "time gtime", valued: "-f --format -o --output", report: "-o --output"},
	{names: "strace ltrace", valued: "-a -b -e -E -I -o -O -p -P -s -S -u -X --output", report: "-o --output"},

	{names: "direnv chamber", verbs: "exec", operands: 1},
	{names: "aws-vault", verbs: "exec", valued: "-d --duration -t --mfa-token --region --backend --prompt", operands: 1},
	{names: "dotenv env-cmd", valued: "-e -f -v --file --environments"},
	{names: "dotenvx doppler op infisical", verbs: "run", valued: "-f -e -p -c --env --env-file --project --config --command"},
	{names: "asdf rbenv pyenv nodenv fnm", verbs: "exec", valued: "--using"},
	{names: "volta", verbs: "run", valued: "--node --npm --pnpm --yarn --env"},
	{names: "conda mamba micromamba pixi devbox", verbs: "run", valued: "-n --name -p --prefix --cwd -e --environment"},
	{names: "rustup", verbs: "run", operands: 1},
}

func prefixGrammarOf(c *shell.Command) prefixGrammar {
	for _, g := range prefixGrammars {
		if among(c.Name(), g.names) {
			return g
		}
	}
	return prefixGrammar{}
}

// ownFlags splits a wrapper's flags from the command that follows them.
func ownFlags(argv []string, valued string) args {
	return grammar{valued: valued, leading: true}.parse(argv)
}

func wrapPrefix(c *shell.Command) {
	g := prefixGrammarOf(c)
	a := ownFlags(c.Args[1:], g.valued)
	c.Do(effect.Overwrite, a.value(g.report))
	c.Exec(ownFlags(a.from(g.operands), g.valued).operands...)
}

func wrapDetached(c *shell.Command) {
	if c.Name() == "setsid" {
		c.Detach()
	}
	wrapPrefix(c)
}

// wrapEnvironment judges the tools that set up secrets or versions for a
// command. They run hooks of their own, so they are opaque as well.
func wrapEnvironment(c *shell.Command) {
	c.Opaque()
	g := prefixGrammarOf(c)
	a := ownFlags(c.Args[1:], g.valued)
	switch {
	case g.verbs != "" && !among(a.operand(0), g.verbs):
		return
	case g.verbs != "", a.operand(0) == "run": // Python's dotenv has the verb, and Node's has none
		a = ownFlags(a.from(1), g.valued)
	}
	if a.has("--command") {
		c.Shell(a.value("--command"))
	}
	c.In(cmp.Or(a.value("--cwd"), ".")).Exec(ownFlags(a.from(g.operands), g.valued).operands...)
}

// withAssignments exports the NAME=value words at the start of argv, and returns the rest.
func withAssignments(c *shell.Command, argv []string) (*shell.Command, []string) {
	for ; len(argv) > 0; argv = argv[1:] {
		name, value, ok := strings.Cut(argv[0], "=")
		if !ok {
			break
		}
		c = c.WithEnv(name, value)
	}
	return c, argv
}

// inFolder is c.In for a flag that may not have been given.
func inFolder(c *shell.Command, dir string) *shell.Command {
	if dir == "" {
		return c
	}
	return c.In(dir)
}

func wrapSudo(c *shell.Command) {
	a := ownFlags(c.Args[1:], "-u --user -g --group -C --close-from -D --chdir -h --host -p --prompt -R --chroot -r --role -t --type -T -U")
	c, argv := withAssignments(inFolder(c.Elevated(), a.value("-D --chdir")), a.operands)
	switch {
	case a.has("-l --list -V --version --help"):
	case a.has("-e --edit"):
		for _, file := range argv {
			c.Do(effect.Overwrite, file)
		}
	case len(argv) == 0 && a.has("-s --shell -i --login"):
		c.Exec("sh")
	default:
		c.Exec(argv...)
	}
}

func wrapSu(c *shell.Command) {
	const valued = "-c --command --session-command -s --shell -g --group -G --supp-group -u --user -w"
	if a := ownFlags(c.Args[1:], valued); a.has("-u --user") {
		c.Elevated().Exec(a.operands...)
	} else if line := parse(c.Args[1:], valued).value("-c --command --session-command"); line != "" {
		c.Elevated().Shell(line)
	} else {
		c.Elevated().Exec("sh")
	}
}

func wrapEnv(c *shell.Command) {
	a := ownFlags(c.Args[1:], "-u --unset -C --chdir -S --split-string -P -a --argv0")
	c = inFolder(c, a.value("-C --chdir"))
	if a.has("-i --ignore-environment") {
		c = c.WithEmptyEnv()
	}
	if a.operand(0) == "-" {
		c, a.operands = c.WithEmptyEnv(), a.from(1)
	}
	for _, name := range a.values("-u --unset") {
		c = c.WithoutEnv(name)
	}
	if a.has("-S --split-string") {
		c.Shell("env "+a.value("-S --split-string")+` "$@"`, append([]string{"env"}, a.operands...)...)
		return
	}
	c, argv := withAssignments(c, a.operands)
	if len(argv) == 0 {
		c.PrintEnvironment()
	}
	c.Exec(argv...)
}

func wrapEnvShell(c *shell.Command) {
	c, argv := withAssignments(c, c.Args[1:])
	c.Shell(strings.Join(argv, " "))
}

func wrapWatch(c *shell.Command) {
	a := grammar{valued: "-n --interval -q --equexit", attached: "-d", leading: true}.parse(c.Args[1:])
	if a.has("-x --exec") {
		c.Exec(a.operands...)
	} else {
		c.Shell(strings.Join(a.operands, " "))
	}
}

func wrapFlock(c *shell.Command) {
	a := ownFlags(c.Args[1:], "-w --wait --timeout -E --conflict-exit-code")
	// It makes its lock, which is nobody's work in the folders that are meant for that.
	if lock := a.operand(0); len(a.operands) > 1 && shell.Known(lock) && !among(lock, "/tmp/* /var/* /run/*") && !c.Exists(lock) {
		c.Do(effect.Create, lock)
	}
	if among(a.operand(1), "-c --command") {
		c.Shell(a.operand(2))
	} else {
		c.Exec(a.from(1)...)
	}
}

func wrapChroot(c *shell.Command) {
	a := ownFlags(c.Args[1:], "--userspec --groups")
	c.Opaque()
	c.Elevated().At(shell.Place{Name: "the system in " + a.operand(0)}).Exec(a.from(1)...)
}

func wrapHyperfine(c *shell.Command) {
	const hooks = "-p --prepare -s --setup -c --cleanup -C --conclude"
	a := parse(c.Args[1:], hooks+" -w --warmup -r --runs -m --min-runs -M --max-runs -n --command-name -S --shell --export-*")
	c.Opaque()
	for _, line := range append(a.values(hooks), a.operands...) {
		c.Script(line)
	}
}

func wrapEntr(c *shell.Command) {
	c.Opaque()
	if a := ownFlags(c.Args[1:], ""); a.has("-s") {
		c.Shell(a.operand(0))
	} else {
		c.Exec(a.operands...)
	}
}

func wrapNixShell(c *shell.Command) {
	c.Opaque()
	c.Shell(parse(c.Args[1:], "--run --command").value("--run --command"))
}

func wrapNix(c *shell.Command) {
	c.Opaque()
	if i := slices.IndexFunc(c.Args, func(arg string) bool { return among(arg, "-c --command") }); i > 0 {
		c.Exec(c.Args[i+1:]...)
	}
}

// wrapRtk judges a proxy that shortens the output of the command it is given.
func wrapRtk(c *shell.Command) {
	switch a := ownFlags(c.Args[1:], ""); {
	case among(a.operand(0), "read gain"):
	case a.operand(0) == "proxy":
		c.Exec(a.from(1)...)
	case among(a.operand(0), "err test summary"):
		c.Script(strings.Join(a.from(1), " "))
	default:
		c.Exec(a.operands...)
	}
}
