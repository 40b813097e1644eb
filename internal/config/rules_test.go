package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/testbed"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	testbed.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func hits(rules *policy.Rules, dir string, argv ...string) []policy.Hit {
	return rules.Against([]effect.Invocation{{Argv: argv, Dir: dir}}, nil)
}

func TestLoadReadsRulesAndSecrets(t *testing.T) {
	config, err := load(t, `mode: ReadOnly
rules:
  - deny: psql -c 'drop table *' a\ b
    reason: Use a migration.
  - &keys {hold: any, paths: [~/.ssh/**, "*.pem"]}
  - {<<: *keys, paths: /etc/shadow}
  - allow: [chmod, 0644, ~/a]
    consequence: Recoverable
secrets:
  - {name: kube, variable: KUBECONFIG, as_file: yes, programs: kubectl, file: ~/kube}
  - {name: db, variable: PGPASSWORD, optional: true, command: pass show "db main"}
`)
	testbed.Check(t, err)
	want := []Secret{
		{Name: "kube", Variable: "KUBECONFIG", AsFile: true, Programs: []string{"kubectl"}, File: "/home/ada/kube"},
		{Name: "db", Variable: "PGPASSWORD", Optional: true, Command: []string{"pass", "show", "db main"}},
	}
	if config.Mode != policy.ReadOnlyMode || !reflect.DeepEqual(config.Secrets, want) {
		t.Errorf("read as %+v", config)
	}
	if got := hits(config.Rules, "/", "psql", "a b", "-c", "drop table x"); len(got) != 1 || !strings.HasSuffix(got[0].Rule.Name, "config.yaml:3") || got[0].Rule.Reason != "Use a migration." {
		t.Errorf("the deny gave %+v", got)
	}
	for _, file := range []string{".ssh/id", "tls/a.pem", "/etc/shadow"} {
		if len(hits(config.Rules, "/home/ada", "cat", file)) != 1 {
			t.Errorf("%s is not held", file)
		}
	}
	if r := config.Rules.Allowing(effect.Invocation{Argv: []string{"chmod", "0644", "/home/ada/a"}}); r == nil || r.Class != policy.Recoverable {
		t.Errorf("the allow gave %+v", r)
	}
}

func TestAMistakeInRulesOrSecretsHasItsLine(t *testing.T) {
	for text, cause := range map[string]string{
		"mode: strict":                                               `:1: the mode "strict"`,
		"rules:\n  deny: rm":                                         `:2: expected a list`,
		"rules:\n- rm -rf":                                           `:2: expected keys`,
		"rules:\n- reason: x":                                        `:2: a rule needs one of`,
		"rules:\n- deny:":                                            `:2: expected a command`,
		"rules:\n- deny: rm\n  hold: mv":                             `:3: a rule has only one`,
		"rules:\n- deny: rm\n  path: /a":                             `:3: unknown field "path"`,
		"rules:\n- deny: git\u00a0push":                              `:2: this rule has a no-break space`,
		"rules:\n- deny: git push –force":                            `:2: this rule has a no-break space`,
		"rules:\n- deny: any.":                                       `:2: "any." ends in a full stop`,
		"rules:\n- deny: ANY":                                        `:2: any stands alone, and needs paths`,
		"rules:\n- deny: curl | sh":                                  `:2: "curl | sh" is not one command`,
		"rules:\n- deny: rm $HOME":                                   `:2: "rm $HOME" is not one command`,
		"rules:\n- deny: rm {a,b}":                                   `:2: "rm {a,b}" is not one command`,
		"rules:\n- deny: [git push, rm]":                             `:2: "git push" is taken as one program`,
		"rules:\n- allow: '* status'":                                `:2: an allow rule must name its program`,
		"rules:\n- allow: ls ... a":                                  `:2: ... can only be the last`,
		"rules:\n- allow: ls\n  cwd:":                                `:3: expected a path`,
		"rules:\n- deny: rm\n  paths: [./a]":                         `:3: "./a" is relative to nothing`,
		"rules:\n- deny: rm\n  paths: [/a**]":                        `:3: in "/a**", ** must stand alone`,
		"rules:\n- deny: rm\n  paths:\n  - *.pem":                    `:4: *.pem names no anchor`,
		"secrets:\n- {name: a, variable: $A}":                        `:2: expected a variable's name`,
		"secrets:\n- {name: a, variable: A}":                         `:2: the secret a needs exactly one`,
		"secrets:\n- {name: a, variable: A, env: A, file: /a}":       `:2: the secret a needs exactly one`,
		"secrets:\n- {name: a, variable: A, env: A}\n- name: a":      `:3: another secret is called "a"`,
		"secrets:\n- {name: a, variable: A, env: A, programs: a b }": `:2: "a b" is not one name`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %s", text, err, cause)
		}
	}
}

func TestAProjectsPathsAreItsOwn(t *testing.T) {
	workspace := testbed.TempDir(t)
	if rules, _, err := LoadProject(workspace, "/home/ada"); rules != nil || err != nil {
		t.Fatalf("no file gave %v, %v", rules, err)
	}
	write(t, workspace, ProjectFile, "rules:\n- allow: rm ...\n- deny: any\n  paths: [.env, db/data]")
	rules, ignored, err := LoadProject(workspace, "/home/ada")
	if err != nil || ignored != 1 || rules.Allowing(effect.Invocation{Argv: []string{"rm"}}) != nil {
		t.Fatalf("ignored %d allows, %v", ignored, err)
	}
	for file, want := range map[string]int{".env": 1, "a/.env": 1, "db/data/x": 1, "a/db/data": 0, "../.env": 0} {
		if got := hits(rules, workspace, "cat", file); len(got) != want {
			t.Errorf("%s has %d hits, want %d", file, len(got), want)
		}
	}
}

func TestAProjectsFileIsBounded(t *testing.T) {
	bomb := "rules:\n- &a0 {deny: rm}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("- &a%d {<<: [*a%d, *a%d]}\n", i+1, i, i)
	}
	for text, cause := range map[string]string{
		bomb:                                  "aliases stand for too much",
		"mode: workstation":                   `unknown field "mode"`,
		"rules: &a [*a]":                      "names no anchor",
		strings.Repeat("[", 30000):            "nested too deeply",
		strings.Repeat("- ", 30000):           "nested too deeply",
		strings.Repeat("k", 30000) + ": [a]":  "key is too long",
		strings.Repeat("#", maxProjectSize+1): "over the limit of 64 KiB",
	} {
		workspace := t.TempDir()
		write(t, workspace, ProjectFile, text)
		if _, _, err := LoadProject(workspace, "/"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q gave %.200v, want %s", text, err, cause)
		}
	}
}

func FuzzAProjectsFileCannotCrashUs(f *testing.F) {
	for _, seed := range []string{"rules:\n- deny: a 'b c'\n  paths: [~/x, '**/y']", "rules:\n- &a {hold: [a, {b}]}\n- <<: *a", "rules: !!seq\n- deny: |\n    a", "rules: &a", "rules: !!str"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var rules []policy.Rule
		err := readDocument("file", []byte(text), keys{"rules": ruleFile{home: "/h", folder: "/w"}.rules(&rules)})
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("%v does not name the file", err)
		}
	})
}
