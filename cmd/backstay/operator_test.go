//go:build peers && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

// The verb is the one in the guide, read from the guide.
func TestGuideLeadsToOneServiceAndNothingElse(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/broker.md")
	testbed.Check(t, err)
	_, verbs, _ := strings.Cut(string(guide), "```yaml\n")
	verbs, _, _ = strings.Cut(verbs, "```")
	s := newSite(t)
	s.Write("~/bin/sudo", "#!/bin/sh\n[ \"$1\" = -n ] && shift\nexec \"$@\"\n")
	s.serveApart("--mode", "paranoid", "--verbs", s.Write("~/verbs.yaml", verbs),
		"--run-as", fmt.Sprint(childUID), "--callers", fmt.Sprint(aliceUID), "--child-home", s.give("~/child", childUID))
	agent := s.as(aliceUID)
	agent.exits(0, "verb", "lint", s.Path("~/verbs.yaml")).says("1 verb, 0 warnings")

	agent.settled(agent.exits(0, "verb", "run", "restart-app", "--confirm-within", "1").says("PROVISIONAL").handle()).has("state", "confirmed")
	s.on(checkApp, "exit 3")
	agent.settled(agent.exits(0, "verb", "run", "restart-app", "--confirm-within", "1").handle()).has("state", "reverted")
	s.wantCalls(restartApp, 2)
	s.wantCalls("systemctl start app", 1)
	for _, line := range []string{"sudo systemctl stop app", "sudo -n systemctl restart db", "sudo -n systemctl restart app; id", "cat /etc/passwd", "echo x > /tmp/y"} {
		agent.denied("static-default-deny", "-c", line)
	}

	wrapper := s.with("PATH="+filepath.Dir(testbed.Binary(t))+":/usr/bin:/bin", "BACKSTAY_ADMIN_TOKEN_FILE="+s.Path("~/run/bearer"))
	script, err := os.ReadFile("../../packaging/backstay-operator")
	testbed.Check(t, err)
	if listed := wrapper.Must(s.Write("~/operator", string(script)), "provisionals", "--all"); strings.Count(listed, restartApp) != 2 {
		t.Errorf("the operator's wrapper lists:\n%s", listed)
	}
}

func TestNoPrincipalGetsAnothersGrantOrVerdict(t *testing.T) {
	t.Parallel()
	s, model := newHouse(t), testbed.NewEvaluator(t, always("deny", 5, "recoverable"))
	s.Env = append(s.Env, "BACKSTAY_LLM_URL="+model.URL, "BACKSTAY_LLM_MODEL=mock")
	s.give(s.Project, childUID)
	s.serveApart("--run-as", fmt.Sprint(childUID), "--callers", fmt.Sprint(aliceUID, ",", bobUID), "--child-home", s.give("~/child", childUID))
	alice, bob := s.as(aliceUID), s.as(bobUID)
	for _, source := range []string{"evaluator", "evaluator-cache", "evaluator-cache", "learned-deny"} {
		alice.denied(source, "house", "sell", "shed")
	}
	bob.denied("evaluator", "house", "sell", "shed")
	wantAsked(t, model, 2)

	grant := alice.request("to sell the shed")
	s.operator().exits(0, "access", "approve", grant)
	bob.exits(125, "access", "show", grant).says("there is no grant")
	bob.denied("evaluator-cache", "house", "sell", "shed")
	alice.exits(0, "run", "house", "sell", "shed")
	s.wantCalls("house sell shed", 1)
}

func TestOnlyAPinnedVerbAppliesOpenTofu(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("tofu"); err != nil {
		t.Fatal(err)
	}
	s, _ := newAdvised(t, always("allow", 0, "reversible"))
	for _, dir := range []string{"~/project", "~/other"} {
		s.Write(dir+"/main.tf", "resource \"terraform_data\" \"site\" {\n  input = \"up\"\n}\n")
	}
	apply := []string{"run", "--json", "tofu", "apply", "-auto-approve"}
	s.exits(127, apply...).has("status", "held").says("opaque-carrier")
	if s.Exists("terraform.tfstate") {
		t.Fatal("the model's allow applied it")
	}

	s.Write("~/verbs.yaml", "verbs:\n  - {name: apply, description: Apply the site., binary: tofu, args: [apply, -auto-approve], consequence: reversible, cwd: "+s.Project+"}\n")
	s.exits(0, apply...).has("status", "executed")
	if !strings.Contains(s.Read("terraform.tfstate"), "terraform_data") {
		t.Error("the state has no resource")
	}
	elsewhere := s.with()
	elsewhere.Project = s.Path("~/other")
	elsewhere.exits(127, apply...).has("status", "held")
	if s.Exists("~/other/terraform.tfstate") {
		t.Error("it was applied in another directory")
	}
}
