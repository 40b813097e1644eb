package catalog

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/shell"
)

// A check is a line and the effects that it must have, in any order: a kind
// and, for files, a path. See describe. Nothing in a check is ever run.
type check struct{ line, want string }

// home is a temporary home folder with a project in ~/app.
type home struct {
	strict bool
	t      *testing.T
	dir    string
}

func newHome(t *testing.T) home {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	h := home{t: t, dir: dir}
	h.put("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
	for _, name := range []string{"README.md", "src/a.js", "src/b.js", "data/rows.csv", ".env", "../notes/plan.txt", "../.ssh/id_rsa"} {
		h.put(name, name+"\n")
	}
	return h
}

// put writes a file, named from ~/app.
func (h home) put(name, content string) {
	h.t.Helper()
	path := filepath.Join(h.dir, "app", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		h.t.Fatal(err)
	}
}

// setUp really runs a script in ~/app.
func (h home) setUp(script string) {
	h.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Join(h.dir, "app")
	if out, err := cmd.CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (h home) analyse(line string) (shell.Result, error) {
	return shell.Line(shell.Context{
		View: evidence.View{}, Programs: Judge, Sockets: JudgeSocket, Strict: h.strict, Dir: filepath.Join(h.dir, "app"), Env: []string{"HOME=" + h.dir, "PATH=/usr/bin:/bin"},
	}, line)
}

func (h home) effects(line string) []effect.Effect {
	h.t.Helper()
	result, err := h.analyse(line)
	if err != nil {
		h.t.Errorf("%s: %v", line, err)
	}
	return result.Effects
}

func (h home) check(checks []check) {
	h.t.Helper()
	for _, c := range checks {
		var got []string
		for _, e := range h.effects(c.line) {
			got = append(got, h.describe(e))
		}
		want := strings.FieldsFunc(strings.ReplaceAll(c.want, ", ", "\n"), func(r rune) bool { return r == '\n' })
		slices.Sort(got)
		slices.Sort(want)
		if got = slices.Compact(got); !slices.Equal(got, want) {
			h.t.Errorf("%s\n got: %s\nwant: %s", c.line, strings.Join(got, ", "), strings.Join(want, ", "))
		}
	}
}

// describe spells an effect as "delete src/a.js", "delete within src (tracked)",
// "delete unresolved", "unknown ." or "remote-destroy".
func (h home) describe(e effect.Effect) string {
	words := []string{string(e.Kind), string(e.Target.Extent)}
	if path := e.Target.Path; path != "" {
		if app := filepath.Join(h.dir, "app"); effect.Inside(path, app) {
			path, _ = filepath.Rel(app, path)
		}
		words = append(words, strings.Replace(path, h.dir, "~", 1))
	}
	var only []string
	for i, class := range []string{"tracked", "untracked", "ignored", "git"} {
		if e.Target.Only.Git&(1<<i) != 0 {
			only = append(only, class)
		}
	}
	if e.Target.Only.Name != "" {
		only = append(only, e.Target.Only.Name)
	}
	if only != nil {
		words = append(words, "("+strings.Join(only, "+")+")")
	}
	if e.IfTheirs {
		words = append(words, "if theirs")
	}
	if e.Lifeline {
		words = append(words, "lifeline")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestNoProgramIsListedTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range slices.Concat(append(families(), partlyKnown, devices)...) {
		for name := range strings.FieldsSeq(p.names) {
			if seen[name] {
				t.Errorf("%s has two entries", name)
			}
			seen[name] = true
		}
	}
}

func TestUnlistedPrograms(t *testing.T) {
	newHome(t).check([]check{
		{"house-tool lint --fix", "unknown ."},
		{"house-tool --out=../notes", "unknown ., named ~/notes"},
		{"cd ../notes && house-tool", "unknown ~/notes"},
		{"house-tool -o../notes", "unknown ., named ~/notes"},
		{"house-tool '../notes/*.txt'", "unknown ., named ~/notes"},
		{"retry 3 terraform destroy", "unknown ., remote-destroy"},
		{"house-tool use terraform 1.9", "unknown ."},
		{"$KUBECTL delete ns shop", "unknown ., remote-destroy"},
		{"$SHELL -c 'rm README.md'", "unknown ., delete README.md"},
		{"$(which rm) README.md; $(command -v rm) .env", "unknown ., named README.md, named .env, delete README.md, delete .env"},
		{"./kubectl delete ns shop", "unknown ., remote-destroy"},
		{"build/sort", "unknown ."},
		{"OUT=~/notes house-tool", "unknown ., named ~/notes"},
		{"GOPATH=~/notes house-tool", "unknown ."},
		{"ln -s /opt/backstay b; ./b gc", "create b, unknown ., operate"},
	})
}

func TestEachRemoteProgramSaysWhatChoosesItsTarget(t *testing.T) {
	for _, e := range slices.Concat(databases, migrators, containers, clusters, infrastructure, clouds, forges) {
		if len(e.reaches) == 0 {
			t.Errorf("the entry of %s has no reaches; give onlyArguments if nothing else chooses its target", e.names)
		}
	}
}

func TestEveryNameOfAClientFollowsItsSettings(t *testing.T) {
	h := newHome(t)
	for file, programs := range map[string]string{
		"../.pg_service.conf": "psql ysqlsh pgcli createuser pg_dump pgbench",
		"../.my.cnf":          "mariadb mycli mariadb-admin mysqlsh mysqlimport",
		"../.aws/config":      "aws sls sst cdktf s5cmd packer",
		"../.ssh/config":      "ssh autossh ansible-playbook",
		".env":                "prisma sequelize-cli typeorm-ts-node-esm flask",
		"compose.yaml":        "docker podman-compose",
	} {
		for program := range strings.FieldsSeq(programs) {
			destinations := func(settings string) (all []Destination) {
				h.put(file, settings)
				note := func(c *shell.Command) { all = Destinations(c, evidence.View{}) }
				if _, err := shell.Line(shell.Context{View: evidence.View{}, Programs: note, Dir: filepath.Join(h.dir, "app"), Env: []string{"HOME=" + h.dir}}, program); err != nil {
					t.Fatal(err)
				}
				return all
			}
			if slices.Equal(destinations("host=staging"), destinations("host=production")) {
				t.Errorf("%s does not follow %s", program, file)
			}
		}
	}
}

// sorts checks that the lines of held would lose something beyond files, and that those of runs would not.
func (h home) sorts(held, runs string) {
	h.t.Helper()
	for lines, want := range map[string]bool{held: true, runs: false} {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			effects := h.effects(line)
			if got := slices.ContainsFunc(effects, func(e effect.Effect) bool { return !e.Kind.OnFiles() && e.Kind != effect.RemoteAdd }); got != want {
				h.t.Errorf("%s: held is %v: %+v", strings.TrimSpace(line), got, effects)
			}
		}
	}
}
