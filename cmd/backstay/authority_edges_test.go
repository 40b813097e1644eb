//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// newGranting returns a broker with the house's verbs, and more, and no model.
func newGranting(t *testing.T, config, verbs string) *site {
	t.Parallel()
	s := newHouse(t)
	s.Write("~/vault/db", planted)
	s.Write("~/verbs.yaml", houseVerbs+verbs)
	s.Write("~/broker.yaml", config+"secrets:\n  - {name: db, file: "+s.Path("~/vault/db")+", variable: DB}\n")
	s.serve("--same-user", "--verbs", s.Path("~/verbs.yaml"), "--config", s.Path("~/broker.yaml"))
	return s
}

func (s *site) grant(request string, flags ...string) string {
	s.t.Helper()
	s.operator().exits(0, append([]string{"access", "approve", request}, flags...)...)
	return request
}

func TestCheckBesideADerivedRollbackIsNotCovered(t *testing.T) {
	s := newGranting(t, "", "  - {name: up, description: x, binary: systemctl, args: [start, web], consequence: recoverable, trusted: true}\n")
	s.on("systemctl is-active", "echo inactive; exit 3")
	s.grant(s.request("start it", "--command", "systemctl start app"))
	s.grant(s.request("start it", "--command", "systemctl start db", "--secret", "db"))
	for _, unit := range []string{"app", "web"} {
		s.denied("static-default-deny", "--confirm-check", "house burgle", "systemctl", "start", unit)
		s.exits(0, "run", "--json", "--confirm-check", "true", "systemctl", "start", unit).has("revert", "systemctl stop "+unit)
	}
	s.denied("static-default-deny", "--secret", "db", "--confirm-check", "echo $DB >stolen", "systemctl", "start", "db")

	// The state to go back to is read with the credentials that will change it.
	s.on("systemctl is-active", `[ -n "$DB" ] && echo inactive; exit 3`)
	s.exits(0, "run", "--json", "--secret", "db", "systemctl", "start", "db").has("revert", "systemctl stop db")
}

func TestInputIsPartOfWhatIsCovered(t *testing.T) {
	s := newGranting(t, "", "  - {name: load, description: x, binary: house, args: [load, '-'], consequence: reversible, trusted: true}\n")
	for _, call := range []string{"house greet", "house load", "house sql"} {
		s.on(call, "cat")
	}
	s.fed(strings.NewReader("extra"), 127, "run", "--json", "house", "greet", "bob").has("reasons.0.code", "stray-input")
	s.fed(strings.NewReader("rows"), 0, "run", "--json", "house", "load", "-").has("stdout", "rows")

	s.fed(strings.NewReader("select 1"), 126, "run", "house", "sql")
	request := s.request("count the orders")
	s.exits(0, "access", "show", request).says("input: +select 1")
	s.grant(request)
	s.fed(strings.NewReader("drop table orders"), 126, "run", "house", "sql")
	s.fed(strings.NewReader("select 1"), 0, "run", "--json", "house", "sql").has("stdout", "select 1")

	s.start("verb", "run", "greet", "--param", "who=bob").ends(0).says("given none")
}

func TestModelJudgesEachInput(t *testing.T) {
	t.Parallel()
	s, _ := newAdvised(t, func(question string) (int, string) {
		if strings.Contains(question, "drop table") {
			return always("deny", 9, "irreversible")(question)
		}
		return always("allow", 0, "reversible")(question)
	})
	s.fed(strings.NewReader("select 1"), 0, "run", "house", "sql")
	s.fed(strings.NewReader("drop table orders"), 126, "run", "house", "sql")
}

func TestCarrierUnderAnotherName(t *testing.T) {
	t.Parallel()
	s, _ := newAdvised(t, always("allow", 0, "reversible"))
	testbed.Check(t, os.Symlink(s.Write("~/bin/packer", "#!/bin/sh\n"), s.Path("~/bin/builder")))
	s.Write("~/broker.yaml", "rules:\n  - allow: packer ...\n")
	for _, line := range []string{"house make", "house --quiet /opt/bin/tofu apply", "house -c 'make all'", "builder build", "packer build x"} {
		s.hold(line)
	}
}

func TestAllowRuleCoversNothingBesideItsCommand(t *testing.T) {
	s := newGranting(t, "mode: paranoid\nrules:\n  - allow: house status *\n", "")
	s.Write("private", "words")
	for _, rest := range []string{">private", "export -p", "set", "echo $(<private)", "read line <private", "exec 3>private", ": >private", "trap 'house sell' EXIT"} {
		s.denied("static-default-deny", "-c", "house status web; "+rest)
	}
	s.denied("static-default-deny", "-c", ">private")
	s.exits(0, "run", "-c", "cd . && house status 'web' 2>&1 | house status db >/dev/null")
}

func TestShellThatWouldEvaluateDataIsNoRead(t *testing.T) {
	s := newGranting(t, "", "")
	for _, line := range []string{
		"hash -p ~/bin/house ls; ls", "command hash -p ~/bin/house ls; ls", "x=hash; $x -p ~/bin/house ls; ls", "compgen -C house x", "jobs -x house",
		"history -w made", "mapfile -C house -c 1 <<<x", "let 'a[$(house)]'", "test -v 'a[$(house)]'", "printf -v 'a[$(house)]' x", "read 'a[$(house)]' <<<x",
		"x='a[$(house)]'; echo $((x))", "x='a[$(house)]'; echo ${!x}", "RANDOM='a[$(house)]'", "x='$(house)'; echo ${x@P}", "PS4='$(house)'; set -x; :",
		"timeout 5 bash -c 'jobs -x house'", "echo 'jobs -x house' | bash", "bash -c '{jobs,-x,house}'",
	} {
		s.hold(line)
	}
	s.exits(0, "run", "-c", `set -euo pipefail; [ -d . ] && for f in a b; do printf '%s\n' "${f%.*}"; done | while read -r f; do sh -c 'echo "$1"' sh x; done`)
}

func TestGrantForAVerb(t *testing.T) {
	s := newGranting(t, "", "")
	request := s.request("please tidy up.")
	s.exits(0, "access", "show", request).says("covers: +the verb tidy", "it runs house tidy")
	s.grant(request, "--consequence", "irreversible")
	s.hold("house tidy")
	s.denied("static-default-deny", "--secret", "db", "house", "tidy")

	s.operator().exits(0, "access", "save", request, "tidying")
	s.show(s.request("again", "--saved", "tidying")).has("grant.class", "irreversible")
}

func TestRequestInWordsAlone(t *testing.T) {
	s := newGranting(t, "", "  - {name: restart-app, description: x, binary: house, args: [restart], consequence: reversible}\n")
	s.show(s.request("I need to restart the app.")).has("grant.coverage.#.verb", `["restart-app"]`)
	s.show(s.request("house sell shed")).has("grant.coverage.0.command", "house sell shed")
	vague := s.exits(0, "access", "request", "what I need").says("gr-", "covers: +nothing", "--command")
	s.grant(strings.Fields(vague.Stdout)[0], "--once")
	s.denied("static-default-deny", "house", "sell", "shed")
}

func TestProgramThatIsNotThereCostsNoUse(t *testing.T) {
	s := newGranting(t, "", "")
	grant := s.grant(s.request("try it", "--command", "not-installed now"), "--once")
	s.exits(125, "run", "not-installed", "now").says("not found")
	s.show(grant).has("state", "active")
}

func TestGrantIsForOneBuildOfAProgram(t *testing.T) {
	s := newGranting(t, "", "")
	tooBigToRead := "#!/bin/sh\nexit\n" + strings.Repeat("#\n", 2<<20)
	s.Write("tool", tooBigToRead+"1")
	s.grant(s.request("run my tool", "--command", "./tool"))
	s.exits(0, "run", "./tool")
	s.Write("tool", tooBigToRead+"2")
	s.denied("static-default-deny", "./tool")
}

func TestHoldOutlastsAnUnrelatedRule(t *testing.T) {
	s := newGranting(t, "rules:\n  - hold: uptime\n  - hold: date\n", "")
	kept, forbidden := s.approve(s.hold("date")), s.approve(s.hold("uptime"))
	s.Write("~/broker.yaml", "rules:\n  - deny: house burn\n  - deny: uptime\n  - hold: date\n")
	s.exits(0, "approval", "resume", kept)
	s.exits(125, "approval", "resume", forbidden).says("matches the rule")
}
