package shell_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/shell"
)

// newHome returns a temporary home folder with a project in ~/app.
func newHome(t *testing.T) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"app/src/a.js", "app/src/b.js", "app/src/.hidden", "app/two words", "app/logs/2025", "app/logs/Monday", "notes/plan"} {
		put(t, filepath.Join(home, name), "")
	}
	if err := os.Symlink("../notes", filepath.Join(home, "app/link")); err != nil {
		t.Fatal(err)
	}
	return home
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// programs is a catalog just big enough to show what the shell hands to one.
func programs(c *shell.Command) {
	switch c.Args[0] {
	case "del":
		for _, word := range c.Args[1:] {
			c.Do(effect.Delete, word)
		}
	case "cat":
		c.Print(c.Stdin)
	case "sh":
		c.Shell(c.Arg(1), c.Args[min(2, len(c.Args)):]...)
	case "script":
		src, _ := c.ReadFile(c.Arg(1))
		c.Script(src)
	case "folder":
		c.Mkdir(c.Arg(1))
	case "link":
		c.Symlink(c.Arg(1), c.Arg(2))
	case "move":
		c.Rename(c.Arg(1), c.Arg(2))
	case "weekday":
		c.Print(shell.Text(c.Hole(shell.Token, "Weekday")))
	}
}

func contextIn(home string) shell.Context {
	return shell.Context{View: evidence.View{}, Programs: programs, Dir: filepath.Join(home, "app"), Env: []string{"HOME=" + home}}
}

// describe spells effects as "delete src/a.js, unknown .", with ? after a folder below which a target is unresolved.
func describe(home string, effects []effect.Effect) string {
	var all []string
	for _, e := range effects {
		path := strings.NewReplacer(home+"/app/", "", home+"/app", ".", home, "~").Replace(e.Target.Path)
		if e.Target.Extent == effect.Unresolved {
			path += "?"
		}
		all = append(all, string(e.Kind)+" "+path)
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func TestConstructs(t *testing.T) {
	home := newHome(t)
	put(t, home+"/app/settings", "D=set-there")
	put(t, home+"/app/report", `echo x > "$LOG"; del "$OLD"`)
	put(t, home+"/app/endless", "del first; for i in {1..400}; do for j in {1..400}; do :; done; done; del unreached")
	for _, test := range []struct{ line, want string }{
		// Data is not code.
		{`echo del a 'del b' "\$(del c)" # del d`, ""},
		{"cat <<'EOF'\n$(del a)\nEOF", ""},
		{"f() { del a; }", ""},

		// Code is found wherever it may run.
		{"cat <<EOF\n$(del a)\nEOF", "delete a"},
		{"echo `del a` <(del b) ${X:-$(del c)} $((1 + $(del d)))", "delete a, delete b, delete c, delete d"},
		{"[[ -n $(del a) ]]; x[$(del b)]=1; case $(del c) in esac", "delete a, delete b, delete c"},
		{"time del a | del b & ! del c; coproc del d", "delete a, delete b, delete c, delete d"},
		{`eval 'del a'; command del b; trap 'del $D' EXIT; D=c`, "delete a, delete b, delete c"},
		{`f() { del a; }; sh "$(declare -f f); f"`, "delete a"},
		{"alias d=del\nd a", "delete a"},
		{". ./settings; del $D", "delete set-there"},

		// Every path that may be taken is followed, and no other.
		{"if probe; then D=a; else D=b; fi; del $D", "delete a, delete b"},
		{"false && del a; true || del b; exit; del c", ""},
		{"case x in y) del a;; x) del b;& z) del c;; *) del d;; esac", "delete b, delete c"},
		{`trap 'del $D' EXIT; D=a; probe || exit; D=b`, "delete a, delete b"},
		{`set -e; trap 'del "$D"' EXIT; probe; D=a`, "delete a"},
		{"CDPATH=~; cd notes && del plan", "delete ~/notes/plan"},
		{"CDPATH=~; cd src && del a.js", "delete src/a.js"},
		{"del $TMPDIR/no-such-file", "delete /no-such-file"},
		{"for f in a b; do del $f; break; done", "delete a"},
		{"D=a; while probe; do del $D; D=$(probe); done", "delete ?, delete a"},
		{"printf 'a\\nb\\n' | while read -r f; do del $f; done", "delete a, delete b"},
		{"cd nowhere; del a", "delete a, delete nowhere/a"},
		{"cd nowhere || exit; del a", "delete nowhere/a"},
		{"set -e; cd nowhere; del a", "delete nowhere/a"},
		{"A=a; export B=b; sh 'del $B $1 $A' sh c", "delete ?, delete b, delete c"},

		// Redirections.
		{"echo > a >> b 2>&1 2> /dev/null < c", "create b, overwrite a"},
		{"exec &> a; { :; } >| b", "overwrite a, overwrite b"},

		// What can't be known is never taken for harmless.
		{`del "$X"/* ~/"$X"`, "delete ?, delete ~?"},
		{"del src/a$X", "delete src/a.js"},
		{"del ${X%/}", "delete ?"},
		{"del logs/$$", "delete logs/2025"},
		{"del logs/$(weekday)", "delete logs?"},
		{"unset HOME; del ~/notes", "delete ?"},
		{"script report", "delete ?, unknown ."},

		// Paths are those that the kernel would reach, after the earlier commands.
		{"del link link/plan link/../x", "delete link, delete ~/notes/plan, delete ~/x"},
		{"link ~/notes new && del new/*", "create new, delete ~/notes/plan"},
		{"move src old && del old/a.js", "create old, delete old/a.js, delete src/a.js, move src"},
		{"folder new && cd new && del *", "create new, delete new/*"},
		{"echo 'del a' > s; . ./s", "delete a, overwrite s"},
		{"del src/*(.) logs/M*y(N)", "delete logs/Monday, delete src/a.js, delete src/b.js"},

		// A file that is too long to follow is an unknown program.
		{"script endless; del after", "delete after, delete first, named endless, unknown ."},
		{". ./endless; del after", "delete after, delete first, named endless, unknown ."},
	} {
		result, err := shell.Line(contextIn(home), test.line)
		if got := describe(home, result.Effects); err != nil || got != test.want {
			t.Errorf("%s\n got: %s (error: %v)\nwant: %s", test.line, got, err, test.want)
		}
	}
}

func TestBackground(t *testing.T) {
	ctx := contextIn(newHome(t))
	for line, want := range map[string]bool{"a; b": false, "a &": true, "(a &); b": true, "a & wait": false} {
		if result, err := shell.Line(ctx, line); err != nil || result.Background != want {
			t.Errorf("%s: background = %v (error: %v), want %v", line, result.Background, err, want)
		}
	}
}

func TestArgvIsNotExpanded(t *testing.T) {
	home := newHome(t)
	result, err := shell.Argv(contextIn(home), []string{"del", "$X", "src/*"})
	if got, want := describe(home, result.Effects), "delete $X, delete src/*"; err != nil || got != want {
		t.Errorf("got %s (error: %v), want %s", got, err, want)
	}
}

func TestUnseenNameInTheTemporaryFolder(t *testing.T) {
	home := newHome(t)
	for line, want := range map[string]string{
		`TMPDIR=~/notes; : > "$TMPDIR/$name"`:     "create ~/notes?, named ~/notes/plan",
		`TMPDIR=~/notes; : > "$TMPDIR/$name.log"`: "create ~/notes?",
		`: >> ~/notes/$name`:                      "create ~/notes?, named ~/notes/plan",
		`TMPDIR=~/notes; : > "$TMPDIR/$dir/x"`:    "overwrite ~/notes?",
		`TMPDIR=~/notes; del "$TMPDIR/$name"`:     "delete ~/notes?",
		`: > ~/notes/$name`:                       "overwrite ~/notes?",
	} {
		result, err := shell.Line(contextIn(home), line)
		if got := describe(home, result.Effects); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}
