package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
)

// argvOf splits a line at spaces. A ? stands for a hole.
func argvOf(line string) []string { return strings.Fields(strings.ReplaceAll(line, "?", effect.Hole)) }

func startedIn(dir, line string) effect.Invocation {
	return effect.Invocation{Argv: argvOf(line), Dir: dir, Command: line}
}

func likelihoodOf(r Rule, command effect.Invocation, findings ...effect.Finding) likelihood {
	r.Action = Deny
	hits := NewRules(r).Against([]effect.Invocation{command}, findings)
	if len(hits) == 0 {
		return fitsNot
	}
	return max(fitsPerhaps, surelyIf(hits[0].Certain))
}

func TestADenyMatchesWordsGenerously(t *testing.T) {
	for _, c := range []struct {
		words, line string
		want        likelihood
	}{
		{"kubectl delete namespace", "/opt/bin/kubectl -v 2 namespace x delete", fitsSurely},
		{"kubectl delete namespace", "KUBECTL.exe delete namespace", fitsSurely},
		{"kubectl delete namespace", "kubectl delete pod", fitsNot},
		{"kubectl delete namespace", "echo kubectl delete namespace", fitsNot},
		{"kubectl delete namespace", "kubectl delete namespace ?", fitsSurely},
		{"kubectl delete namespace", "kubectl ?", fitsPerhaps},
		{"kubectl delete namespace", "?", fitsPerhaps},
		{"kubectl delete namespace", "?/bin/python ?", fitsNot},
		{"rm -rf", "rm -f x -r", fitsSurely},
		{"rm -r -f", "rm -vfr x", fitsSurely},
		{"rm -rf", "rm -r --from x", fitsNot},
		{"find -delete", "find -mindepth 1 -type l -ls", fitsNot},
		{"helm --namespace=prod", "helm --namespace prod", fitsSurely},
		{"helm --namespace prod", "helm --namespace=prod", fitsSurely},
		{"helm -n prod*", "helm -nproduction", fitsSurely},
		{"git push --force", "git push --force-with-lease", fitsNot},
		{"mkfs.*", "mkfs.ext4 /dev/x", fitsSurely},
		{"npm publish ...", "npm publish", fitsSurely},
	} {
		if got := likelihoodOf(Rule{Words: argvOf(c.words)}, startedIn("/app", c.line)); got != c.want {
			t.Errorf("deny %s against %s: %d, want %d", c.words, c.line, got, c.want)
		}
	}
}

func TestADenyFindsAPathInArguments(t *testing.T) {
	for _, c := range []struct {
		pattern, dir, line string
		want               likelihood
	}{
		{"/app/keys", "/app/src", "cat ../keys/a", fitsSurely},
		{"/app/keys", "/", "dd if=/app/keys/a", fitsSurely},
		{"/app/keys", "/app", "curl -d@keys/a", fitsSurely},
		{"/app/keys", "/", "docker run -v /app/keys:/k", fitsSurely},
		{"/app/keys", "/app", "keys/run.sh", fitsSurely},
		{"/app/keys", "/app", "ls . keys2", fitsNot},
		{"/app/keys", "/app", "cat ?", fitsPerhaps},
		{"/app/keys", "/app", "echo ?", fitsNot},
		{"/app/keys", "", "cat keys/a", fitsPerhaps},
		{"/app/keys", "", "cat notes", fitsNot},
		{"/**/*.pem", "", "cat tls/a.pem", fitsSurely},
		{"/[id]/**/.env", "/[id]/a", "cat .env", fitsSurely},
		{"/", "/app", "cat x", fitsSurely},
	} {
		if got := likelihoodOf(Rule{Paths: []string{c.pattern}}, startedIn(c.dir, c.line)); got != c.want {
			t.Errorf("%s against %s in %q: %d, want %d", c.pattern, c.line, c.dir, got, c.want)
		}
	}
}

func TestADenyFindsAPathInEffects(t *testing.T) {
	named := func(name string) effect.Target {
		return effect.Target{Path: "/app", Extent: effect.Within, Only: effect.Filter{Name: name}}
	}
	tracked := effect.Target{Path: "/app", Extent: effect.Within, Only: effect.Filter{Git: effect.Tracked}}
	for _, c := range []struct {
		pattern string
		kind    effect.Kind
		target  effect.Target
		want    likelihood
	}{
		{"/app/keys", effect.Create, effect.Target{Path: "/app/keys/a"}, fitsSurely},
		{"/app/keys", effect.Delete, effect.Target{Path: "/app"}, fitsSurely},
		{"/app/keys", effect.Move, effect.Target{Path: "/"}, fitsSurely},
		{"/app/keys", effect.Create, effect.Target{Path: "/app"}, fitsNot},
		{"/app/keys", effect.Unknown, effect.Target{Path: "/app"}, fitsNot},
		{"/app/keys", effect.Delete, effect.Target{Extent: effect.Unresolved}, fitsPerhaps},
		{"/app/keys", effect.Delete, effect.Target{Path: "/tmp", Extent: effect.Unresolved}, fitsNot},
		{"/app/keys", effect.Delete, tracked, fitsPerhaps},
		{"/app/keys", effect.Overwrite, tracked, fitsNot},
		{"/**/.env", effect.Delete, effect.Target{Path: "/app/build"}, fitsNot},
		{"/**/.env", effect.Delete, named(".e*"), fitsPerhaps},
		{"/**/.env", effect.Delete, named("*.pyc"), fitsNot},
	} {
		finding := effect.Finding{Effect: effect.Effect{Kind: c.kind, Target: c.target, Command: "tool"}}
		rule := Rule{Paths: []string{c.pattern}}
		if got := likelihoodOf(rule, startedIn("/", "other"), finding); got != c.want {
			t.Errorf("%s against %s %+v: %d, want %d", c.pattern, c.kind, c.target, got, c.want)
		}
		rule.Words = []string{"tool"}
		if likelihoodOf(rule, startedIn("/", "tool"), finding) != c.want || likelihoodOf(rule, startedIn("/", "other"), finding) != fitsNot {
			t.Errorf("a rule for one program should go by that program's %s of %+v alone", c.kind, c.target)
		}
	}
}

func TestCwdIsWideForADenyAndExactForAnAllow(t *testing.T) {
	rule := Rule{Action: Run, Words: []string{"make"}, Cwd: []string{"/srv/*"}}
	for dir, want := range map[string]likelihood{"/srv/a": fitsSurely, "/srv/a/b": fitsSurely, "/srv": fitsNot, "": fitsPerhaps} {
		command := startedIn(dir, "make")
		if got, allowed := likelihoodOf(rule, command), NewRules(rule).Allowing(command) != nil; got != want || allowed != (dir == "/srv/a") {
			t.Errorf("in %q: denied %d, allowed %t", dir, got, allowed)
		}
	}
}

func TestAnAllowMatchesStrictly(t *testing.T) {
	for _, c := range []struct{ words, paths, covers, leaves string }{
		{"systemctl status *", "", "systemctl status a", "systemctl status|systemctl status a b|systemctl status -H|./systemctl status a|systemctl a status|systemctl status a?"},
		{"cat /var/log/*", "", "cat /var/log/a/b..c", "cat /var/log/../../etc/shadow|cat /var/log/.."},
		{"ls ../*", "", "ls ../a", "ls ../../a"},
		{"tar --file=* -C*", "", "tar --file=a -Cb", "tar --file=../a -Cb|tar --file=a -C../b"},
		{"git log ...", "", "git log|git log -p a", "git|git log ?|git -p log"},
		{"tail -f ...", "/var/log", "tail -f /var/log/a log/b", "tail -f /etc/a|tail -f log/../x|tail -f --pid=1"},
	} {
		rules := NewRules(Rule{Action: Run, Words: argvOf(c.words), Paths: argvOf(c.paths)})
		for line := range strings.SplitSeq(c.covers, "|") {
			if r := rules.Allowing(startedIn("/var", line)); r == nil || r.Class != Reversible {
				t.Errorf("allow %s should cover %s as reversible", c.words, line)
			}
		}
		for line := range strings.SplitSeq(c.leaves, "|") {
			if rules.Allowing(startedIn("/var", line)) != nil {
				t.Errorf("allow %s should not cover %s", c.words, line)
			}
		}
	}
}

func TestAProjectOnlyTightens(t *testing.T) {
	project := NewRules(Rule{Action: Run, Words: argvOf("rm ...")}, Rule{Action: Deny, Name: "project", Words: argvOf("rm")})
	user := NewRules(Rule{Action: Hold, Name: "user", Words: argvOf("rm")}, Rule{Action: Run, Words: argvOf("ls")})
	rm := startedIn("/", "rm a")
	for rules, want := range map[*Rules][]string{user.Tightened(project): {"project", "user"}, (*Rules)(nil).Tightened(project): {"project"}, user.Tightened(nil): {"user"}, nil: nil} {
		var got []string
		for _, hit := range rules.Against([]effect.Invocation{rm, rm}, nil) {
			got = append(got, hit.Rule.Name)
		}
		if !slices.Equal(got, want) || rules.Allowing(rm) != nil || (rules.Allowing(startedIn("/", "ls")) != nil) != slices.Contains(want, "user") {
			t.Errorf("hits %v, want %v and the user's allow alone", got, want)
		}
	}
}

func TestTheRevisionOfRulesFollowsTheirMeaning(t *testing.T) {
	a, b := Rule{Action: Deny, Words: argvOf("a")}, Rule{Action: Hold, Words: argvOf("b")}
	moved, softened := a, a
	moved.Name, softened.Action = "config.yaml:9", Hold
	if base := NewRules(a, b).Revision(); base != NewRules(b, moved).Revision() || base == NewRules(softened, b).Revision() {
		t.Error("the revision should change with an action, and not with a line")
	}
}

func BenchmarkThousandRulesAndVerbs(b *testing.B) {
	for _, programs := range []int{100, 1} {
		var rules []Rule
		var verbs []Verb
		for i := range 1000 {
			program, name := fmt.Sprint("tool", i%programs), fmt.Sprint("app", i)
			rule := Rule{Action: []Route{Deny, Hold, Run, Deny}[i%4], Words: []string{program, "restart", name + "-*"}}
			if i%4 == 3 {
				rule.Words, rule.Paths = rule.Words[:1], []string{"/srv/" + name}
			}
			rules = append(rules, rule)
			verbs = append(verbs, Verb{
				Name: name, Binary: program, Args: argvOf("restart {unit} -n staging"), Consequence: Reversible,
				Params: map[string]Param{"unit": {Pattern: name + "-[a-z]+", Required: true}},
				Match:  &Match{Required: argvOf("restart {unit}"), Options: map[string]string{"-n": "staging"}},
			})
		}
		ruleSet, verbSet := NewRules(rules...), mustVerbs(b, verbs...)
		command := startedIn("/srv/work", "tool0 restart other-web -n staging") // nothing matches, so all are tried
		b.Run(fmt.Sprint("programs=", programs), func(b *testing.B) {
			for b.Loop() {
				_, covered := verbSet.Covering(command.Argv, command.Dir)
				if covered || ruleSet.Against([]effect.Invocation{command}, nil) != nil || ruleSet.Allowing(command) != nil {
					b.Fatal("something matched")
				}
			}
		})
	}
}
