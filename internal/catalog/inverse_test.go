package catalog

import (
	"strings"
	"testing"
)

func TestInvert(t *testing.T) {
	says := func(words ...string) (answers []Answer) {
		for _, word := range words {
			answers = append(answers, Answer{Stdout: word + "\n"})
		}
		return answers
	}
	for _, c := range []struct {
		command, probes string
		answers         []Answer
		rollback        string
	}{
		{"systemctl start app", "systemctl is-active app", says("inactive"), "systemctl stop app"},
		{"systemctl start app", "systemctl is-active app", says("active"), "systemctl start app"},
		{"systemctl start app", "systemctl is-active app", says("activating"), ""},
		{"systemctl disable app", "systemctl is-enabled app", says("static"), ""},
		{"systemctl --user stop a b", "systemctl --user is-active a; systemctl --user is-active b", says("active", "failed"), "systemctl --user stop b; systemctl --user start a"},
		{"systemctl enable --now app", "systemctl is-enabled app; systemctl is-active app", says("disabled", "inactive"), "systemctl stop app; systemctl disable app"},
		{"sudo -n systemctl stop app", "sudo -n systemctl is-active app", says("active"), "sudo -n systemctl start app"},
		{"kubectl -n shop scale deploy web --replicas 5", "kubectl -nshop get deploy/web -o jsonpath={.spec.replicas}", says("2"), "kubectl -nshop scale deploy/web --current-replicas=5 --replicas=2"},
		{"kubectl scale --context prod sts/db --replicas=0", "kubectl --context=prod get sts/db -o jsonpath={.spec.replicas}", says(""), ""},
		{"sysctl -w a.b=1 c.d=2", "sysctl -n a.b; sysctl -n c.d", says("0", "4\t8"), "sysctl -w c.d=4 8; sysctl -w a.b=0"},
		{"sysctl -w a.b=1", "sysctl -n a.b", []Answer{{Code: 1}}, ""},
		{"crontab -u ada -r", "crontab -uada -l", says("@daily true"), "crontab -uada - <@daily true\n"},
		{"crontab jobs", "crontab -l", []Answer{{Code: 1, Stderr: "no crontab for ada"}}, "crontab - <"},
		{"crontab jobs", "crontab -l", []Answer{{Code: 1, Stderr: "permission denied"}}, ""},
	} {
		inverse := Invert(strings.Fields(c.command))
		if inverse == nil {
			t.Errorf("%s has no inverse", c.command)
			continue
		}
		var probes, steps []string
		for _, probe := range inverse.Probes {
			probes = append(probes, strings.Join(probe, " "))
		}
		for _, step := range inverse.Rollback(c.answers) {
			if step.Input != nil {
				step.Argv = append(step.Argv, "<"+*step.Input)
			}
			steps = append(steps, strings.Join(step.Argv, " "))
		}
		if got, want := strings.Join(probes, "; ")+" => "+strings.Join(steps, "; "), c.probes+" => "+c.rollback; got != want {
			t.Errorf("%s\n got %q\nwant %q", c.command, got, want)
		}
	}
}

func TestWhatCannotBeReadFromThePresentHasNoInverse(t *testing.T) {
	for _, command := range []string{
		"systemctl restart app", "systemctl stop", "systemctl stop app*", "systemctl -H other stop app", "systemctl enable ./app.service",
		"sudo", "sudo -u ada systemctl stop app", "kubectl scale deploy --all --replicas=0", "kubectl scale -f web.yaml --replicas=0",
		"kubectl scale deploy --replicas=0", "kubectl delete deploy/web", "sysctl -p", "sysctl a.b", "crontab -e", "crontab -l", "rm file",
	} {
		if inverse := Invert(strings.Fields(command)); inverse != nil {
			t.Errorf("%s has an inverse, with the probes %q", command, inverse.Probes)
		}
	}
}
