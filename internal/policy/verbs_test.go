package policy

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func mustVerbs(t testing.TB, verbs ...Verb) *Verbs {
	t.Helper()
	set, err := NewVerbs(verbs...)
	testbed.Check(t, err)
	return set
}

func deployVerb() Verb {
	return Verb{
		Name: "deploy", Binary: "/bin/ship", Consequence: Recoverable,
		Args: argvOf("up {app} --tag={tag} {note}"), Revert: argvOf("ship down {app} --tag={tag}"),
		Params: map[string]Param{"app": {Pattern: "(?ms)^web$|-?api", Required: true}, "tag": {Pattern: "-?v[0-9]", Default: "v1"}, "note": {Pattern: "(?s).*"}},
	}
}

func TestFill(t *testing.T) {
	verb := deployVerb()
	for given, want := range map[string]string{
		"app=web":              "/bin/ship up web --tag=v1",
		"app=web,tag=-v2":      "/bin/ship up web --tag=-v2",
		"app=web,note={app}":   "/bin/ship up web --tag=v1 {app}",
		"tag=v2":               "app is missing; it must match (?ms)^web$|-?api",
		"app=web,colour=red":   `no parameter "colour"; it takes app, note, tag`,
		"app=apis":             "app must match (?ms)^web$|-?api",
		"app=web\nx":           "app needs one line",
		"app=web,note=":        "note needs one line",
		"app=-api":             "app may not start with a dash",
		"app=web,note=a\x00-b": "note needs one line",
	} {
		params := map[string]string{}
		for pair := range strings.SplitSeq(given, ",") {
			name, value, _ := strings.Cut(pair, "=")
			params[name] = value
		}
		if use, err := verb.Fill(params); strings.Join(use.Argv, " ") != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %q, %v; want %s", given, use.Argv, err, want)
		}
	}
}

func TestOtherLanguagesKeepTheirBraces(t *testing.T) {
	args := []string{"{range .items[*]}{.metadata.name}{end}", "{{if .A}}{{else}}{{end}}", "%{http_code}", "HEAD^{tree}", "{}", "{", ""}
	verb := Verb{Name: "v", Binary: "x", Consequence: Reversible, Args: append(args, `\{print}`, `{"n":{n}}`), Params: map[string]Param{"n": {Pattern: "3", Default: "3"}}}
	if use, err := verb.Fill(nil); err != nil || !slices.Equal(use.Argv[1:], append(args, "{print}", `{"n":3}`)) {
		t.Errorf("gave %q, %v", use.Argv, err)
	}
}

func TestCovering(t *testing.T) {
	verb := deployVerb()
	verb.Cwd, verb.Args = "/srv", verb.Args[:3]
	verb.Match = &Match{
		Required: argvOf("up {app} --safe=on"), Forbidden: []string{"prod*"}, Operands: "[a-z]+",
		Options: map[string]string{"--tag": "{tag}", "-t": "{tag}", "-q": "", "--wait=": "[0-9]+", "--safe": "on|off"},
	}
	verbs := mustVerbs(t, verb)
	for line, revert := range map[string]string{
		"ship up api --tag=v2":                     "ship down api --tag=v2",
		"/bin/ship -t v3 up -q web eu --safe=on":   "ship down web --tag=v3",
		"ship up web --safe=on --tag v3 --wait=5":  "ship down web --tag=v3",
		"./ship up api --tag=v2":                   "",
		"ship up -api --tag=v2":                    "",
		"ship up api --tag=?":                      "",
		"ship up web --safe=on":                    "", // the revert would have to guess the tag
		"ship up web -t v3":                        "",
		"ship up web -t v3 --safe=on --safe=off":   "",
		"ship web up -t v3 --safe=on":              "",
		"ship up web -t v3 --safe=on production":   "",
		"ship up web -t v3 --safe=on EU":           "",
		"ship up web -t v3 --safe=on -t v4":        "",
		"ship up web -t v3 --safe=on --force":      "",
		"ship up web -t v3 --safe=on -q=1":         "",
		"ship up web -t v3 --safe=on --wait 5":     "",
		"ship up web -t v3 --safe=on --wait=never": "",
		"ship up web -t v3 -- --safe=on":           "",
		"ship up web --safe=on -t":                 "",
	} {
		use, ok := verbs.Covering(argvOf(line), "/srv")
		if ok != (revert != "") || strings.Join(use.Revert, " ") != revert || ok && use.Argv[0] != "/bin/ship" {
			t.Errorf("%s gave %q with the revert %q, want %q", line, use.Argv, use.Revert, revert)
		}
		if _, ok := verbs.Covering(argvOf(line), "/srv/below"); ok {
			t.Errorf("%s is covered outside the verb's directory", line)
		}
	}
}

func TestTheMostCautiousVerbCovers(t *testing.T) {
	verbs := []Verb{
		{Name: "a", Binary: "x", Consequence: Reversible},
		{Name: "b", Binary: "x", Consequence: Recoverable, Trusted: true},
		{Name: "c", Binary: "x", Consequence: Recoverable},
		{Name: "d", Binary: "/bin/x", Consequence: Irreversible, Trusted: true},
	}
	for i, want := range verbs {
		if use, ok := mustVerbs(t, verbs[:i+1]...).Covering([]string{"x"}, "/"); !ok || use.Verb.Name != want.Name {
			t.Errorf("want %s, got %+v", want.Name, use.Verb)
		}
	}
}

func TestASearchThatIsGivenUpCoversNothing(t *testing.T) {
	word := Param{Pattern: "a+", Required: true}
	verbs := mustVerbs(t,
		Verb{Name: "split", Binary: "x", Consequence: Irreversible, Args: []string{"{a}{b}{c}!"}, Params: map[string]Param{"a": word, "b": word, "c": word}},
		Verb{Name: "lax", Binary: "x", Consequence: Reversible, Args: []string{"{a}"}, Params: map[string]Param{"a": {Pattern: ".+"}}})
	if use, ok := verbs.Covering([]string{"x", strings.Repeat("a", 5000) + "!b"}, "/"); ok {
		t.Errorf("%s covered it", use.Verb.Name)
	}
}

func TestAVerbsRevisionIsItsOwn(t *testing.T) {
	verb, edited := deployVerb(), deployVerb()
	edited.Match = &Match{Required: []string{"up"}}
	alone, together := mustVerbs(t, verb), mustVerbs(t, Verb{Name: "other", Binary: "x", Consequence: Reversible}, verb)
	if own := alone.Find("deploy").Revision(); own != together.Find("deploy").Revision() || own == edited.Revision() || alone.Revision() == together.Revision() {
		t.Error("an edit should change the revisions of its verb and of the set, and no other")
	}
}

func TestAValueStaysInItsArgumentAndIsRecovered(t *testing.T) {
	testbed.Seed(t)
	anything := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a {}b:;$'"\n]{1,6}`))
	rapid.Check(t, func(t *rapid.T) {
		verb := Verb{Name: "v", Binary: "x", Consequence: Reversible, Params: map[string]Param{"a": {Pattern: "(?s).*", Required: true}, "b": {Pattern: "(?s).*"}}}
		verb.Args = append(rapid.SliceOfN(rapid.SampledFrom([]string{"up", "{a}", "{b}", "--b={b}", "{a}:{b}", "{b}{a}"}), 0, 4).Draw(t, "args"), "--a={a}")
		params := map[string]string{"a": anything.Draw(t, "a"), "b": anything.Draw(t, "b")}
		templates := slices.Clone(verb.Args)
		if params["b"] == "" {
			delete(params, "b")
			templates = slices.DeleteFunc(templates, func(arg string) bool { return strings.Contains(arg, "{b}") })
		}
		verbs, err := NewVerbs(verb)
		if err != nil {
			t.Fatal(err)
		}
		use, err := verbs.Find("v").Fill(params)
		if err != nil {
			t.Skip("a value was refused")
		}
		if len(use.Argv) != 1+len(templates) {
			t.Fatalf("%q became %q", templates, use.Argv)
		}
		for i, template := range templates {
			if arg := use.Argv[1+i]; arg != strings.NewReplacer("{a}", params["a"], "{b}", params["b"]).Replace(template) || isOption(arg) != isOption(template) {
				t.Fatalf("%q became %q", template, arg)
			}
		}
		if found, ok := verbs.Covering(use.Argv, "/"); !ok || !slices.Equal(found.Argv, use.Argv) {
			t.Fatalf("%q is not covered by the verb that made it", use.Argv)
		}
	})
}
