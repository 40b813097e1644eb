//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestAnOperatorDecidesAProvisionalEarly(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		operator := s.operator()
		p := s.exits(0, "run", "--revert", stopApp, "--confirm-check", checkApp, "--revert-control-path", "local systemd control socket",
			"--confirm-within", "900", "systemctl", "restart", "app").
			says(`PROVISIONAL .* 900 seconds, at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*--confirm-within`).handle()
		s.exits(0, "provisionals").says(p + " +armed +" + restartApp)
		s.show(p).has("revert_control_path", "local systemd control socket")
		operator.exits(0, "confirm", p)
		operator.exits(1, "revert", p).says("confirmed by")
		s.wantCalls(stopApp, 0)

		p = s.provisional(restartApp, stopApp)
		s.show(p).has("confirm_within", "300")
		operator.exits(0, "revert", p)
		operator.exits(0, "revert", p)
		s.wantCalls(stopApp, 1)
		s.exits(0, "provisionals", "--json").has("provisionals.#", "0")
	})
}

func TestAtTheDeadlineOnlyAPassingCheckKeepsAChange(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.on(checkApp, `[ "$2" = good ]`)
		good := s.provisional(restartApp, "systemctl stop good", "--confirm-within=1", "--confirm-check=systemctl is-active good")
		bad := s.provisional(restartApp, "systemctl stop bad", "--confirm-within=1", "--confirm-check=systemctl is-active bad")
		unchecked := s.provisional(restartApp, stopApp, "--confirm-within=1")
		s.settled(good).has("state", "confirmed", "decided_by", "check")
		s.settled(bad).has("state", "reverted", "detail", "the check exited with 1")
		s.settled(unchecked).has("state", "reverted", "decided_by", "deadline")
		const told = `automatic rollback ran at \d{4}.*window of 1 second`
		s.operator().exits(1, "confirm", unchecked).says(told)
		s.operator().exits(0, "revert", unchecked).says(told)
		s.wantCalls("systemctl stop good", 0)
		s.wantCalls("systemctl stop bad", 1)
		s.wantCalls(stopApp, 1)
	})
}

func TestTheRowComesBeforeTheCommandAndTheWindowAfterIt(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		release := s.block(restartApp)
		run := s.start("run", "--revert", stopApp, "-c", restartApp)
		s.awaitCall(restartApp)
		p := s.exits(0, "provisionals", "--json").has("provisionals.0.state", "starting", "provisionals.0.deadline", "").handle()
		s.operator().exits(126, "revert", p).says("still running")
		release()
		run.ends(0).says("PROVISIONAL +" + p)
	})
}

func TestAnEnvelopeThatCannotBeCountedOnRunsNothing(t *testing.T) {
	inBothPostures(t, func(t *testing.T, s *site) {
		const operate = "backstay confirm p-222222"
		for _, c := range []struct {
			code  int
			why   string
			flags []string
		}{
			{127, "give a rollback with --revert", []string{"-c", restartApp}},
			{127, "HELD +kubectl delete", []string{"-c", dropNamespace, "--revert", "kubectl create namespace shop"}},
			{127, "in the rollback, kubectl delete", []string{"-c", restartApp, "--revert", dropNamespace}},
			{127, "in the check, kubectl delete", []string{"-c", restartApp, "--revert", stopApp, "--confirm-check", dropNamespace}},
			{126, "(?s)DENIED.*in the rollback", []string{"-c", restartApp, "--revert", operate}},
			{126, "(?s)DENIED.*in the check", []string{"-c", restartApp, "--revert", stopApp, "--confirm-check", operate}},
			{126, "the rollback can't be used", []string{"-c", restartApp, "--revert", "systemctl stop 'app"}},
			{127, "cut the way back", []string{"-c", "systemctl stop sshd", "--revert", "systemctl start sshd"}},
			{127, "cut the way back", []string{"-c", restartApp, "--revert", "systemctl restart backstay"}},
			{125, "must each be a command", []string{"-c", restartApp, "--revert", " "}},
			{125, "1 to 86400", []string{"-c", restartApp, "--revert", stopApp, "--confirm-within", "0"}},
			{125, "1 to 86400", []string{"-c", restartApp, "--revert", stopApp, "--confirm-within", "86401"}},
		} {
			s.exits(c.code, append([]string{"run"}, c.flags...)...).says(c.why)
		}
		if calls := s.Read("~/calls"); calls != "" {
			t.Errorf("these ran:\n%s", calls)
		}
	})
}

func TestAChangeThatCouldCutItsOwnWayBackIsHeld(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("k8s/access.yaml", "kind: Deployment\n---\nkind: ClusterRoleBinding\n")
	s.Write("app.yaml", "kind: Deployment\n---\nkind: ServiceAccount\n")
	s.Write("~/bin/ssh", fmt.Sprintf(standIn, s.Dir))
	const drop, accept, undo = "iptables -P INPUT DROP", "iptables -P INPUT ACCEPT", "kubectl rollout undo deploy/app"
	for _, c := range [][]string{
		{"ssh web " + drop, "ssh web " + accept},
		{"ssh web ip link set eth0 down", "ssh web ip link set eth0 up"},
		{"ssh web 'echo Port 2222 >>/etc/ssh/sshd_config'", "ssh web systemctl restart app"},
		{"ssh web chmod 000 .ssh", "ssh web chmod 700 .ssh"},
		{"ssh web usermod -L deploy", "ssh web usermod -U deploy"},
		{"ssh web pkill sshd", "ssh web systemctl restart app"},
		{"systemctl --user stop backstay", "systemctl --user start backstay"},
		{"systemctl stop user@1000", "systemctl start user@1000"},
		{drop, accept + "; ssh web systemctl restart app"},
		{drop, accept + "; systemctl -H web restart app"},
		{drop, "./restore-rules"},
		{drop, accept, "--confirm-check", "curl -f https://example.com"},
		{drop, accept, "--revert-control-path", "SSH from the bastion"},
		{"kubectl patch clusterrolebinding/ops -p {}", undo},
		{"kubectl -n kube-system scale deploy/coredns --replicas 0", undo},
		{"kubectl apply -f k8s", undo},
		{"kubectl config use-context other; kubectl rollout restart deploy/app", undo},
		{"echo >~/.kube/config; kubectl rollout restart deploy/app", undo},
		{"aws iam update-access-key --access-key-id A --status Inactive", "aws iam update-access-key --access-key-id A --status Active"},
	} {
		s.exits(127, append([]string{"run", "--json", "-c", c[0], "--revert", c[1]}, c[2:]...)...).says("could cut the way back")
	}
	if calls := s.Read("~/calls"); calls != "" {
		t.Fatalf("these ran:\n%s", calls)
	}
	s.exits(0, "confirm", s.provisional("kubectl apply -f app.yaml", undo))
	s.exits(0, "confirm", s.provisional("ssh web systemctl restart app", "ssh web systemctl stop app"))
	s.exits(0, "confirm", s.provisional("systemctl restart nftables", "systemctl stop nftables"))
	s.exits(0, "revert", s.provisional(drop, accept, "--confirm-check", checkApp, "--revert-control-path", "local systemd control socket"))
	s.wantCalls(accept, 1)
}

func TestAnApprovedLifelineStillRunsInItsEnvelope(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		h := s.approve(s.hold("systemctl stop sshd", "--revert", "systemctl start sshd"))
		p := s.exits(0, "approval", "resume", h).says("PROVISIONAL").handle()
		s.show(h).has("provisional", p)
		s.operator().exits(0, "revert", p)
		s.wantCalls("systemctl start sshd", 1)
	})
}

func TestContainmentFailedArmsNoTimer(t *testing.T) {
	inBothPostures(t, func(t *testing.T, s *site) {
		failed := func(r reply, why string) {
			p := r.says("CONTAINMENT_FAILED .*" + why + ".*no auto-revert timer is armed").handle()
			s.show(p).has("state", "needs_operator", "deadline", "")
		}
		run := []string{"run", "--revert", stopApp, "systemctl", "restart", "app"}
		s.on(restartApp, "exit 7")
		failed(s.exits(7, run...), "exited with 7")
		s.on(restartApp, "kill -KILL $$")
		failed(s.exits(137, run...), "without an exit code")
		if s.broker == nil {
			release := s.block(restartApp)
			running := s.start(run...)
			running.awaitOutput("before")
			s.stopTimer()
			testbed.Check(t, os.Remove(s.state+"/daemon.sock"))
			s.Write(s.state+"/daemon.sock", "in the way")
			release()
			failed(running.ends(125), "could not be armed")
		}
		s.wantCalls(stopApp, 0)
	})
}

func TestAFailedRollbackStaysVisibleAndCanBeRetried(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		s.on(stopApp, "echo stuck >&2; exit 1")
		p := s.provisional(restartApp, stopApp)
		s.operator().exits(125, "revert", p).says("stuck")
		s.exits(0, "provisionals").says(p+" +revert_failed", "No timer is armed")
		s.on(stopApp, "true")
		s.operator().exits(0, "revert", p)
		s.wantCalls(stopApp, 2)
	})
}

func TestARollbackRefusesAnotherCluster(t *testing.T) {
	inBothPostures(t, func(_ *testing.T, s *site) {
		const back = "kubectl scale deploy/web --replicas=2"
		s.useCluster("staging")
		p := s.provisional("kubectl scale deploy/web --replicas=5", back)
		s.useCluster("production")
		s.operator().exits(125, "revert", p).says("was for kube context staging.*now reach kube context production")
		s.wantCalls(back, 0)
		s.useCluster("staging")
		s.operator().exits(0, "revert", p)
		s.wantCalls(back, 1)
	})
}

func TestARollbackIsNotPutOffByTheChangeThatItUndoes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("compose.yaml", "image: app:1\n")
	s.Must("sh", "-c", commitAll)
	for change, revert := range map[string]string{
		"echo 'image: app:2' >compose.yaml && git commit -qam Next": "git reset -q --hard HEAD~",
		"echo 'image: app:2' >compose.yaml && docker compose up -d": "echo 'image: app:1' >compose.yaml && docker compose up -d",
	} {
		s.exits(0, "revert", s.provisional(change, revert))
		if got := s.Read("compose.yaml"); got != "image: app:1\n" {
			t.Errorf("after %s, the file has %q", revert, got)
		}
	}
}

func TestABrokerDerivesARollback(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	const jobs = "MAILTO=ada\n*/5 * * * * echo 'it''s 100%' \"$HOME\" \\n\n"
	table := s.Write("~/table", jobs)
	s.on("crontab -l", "cat "+table)
	s.on("crontab -r", ": >"+table)
	s.on("crontab -", "cat >"+table)
	s.on("systemctl is-active", "echo inactive; exit 3")
	s.on("kubectl get", "printf 2")
	s.on("sysctl -n", "echo 60")
	for change, back := range map[string]string{
		"systemctl start app":                   stopApp,
		"kubectl scale deploy/web --replicas=5": "kubectl scale deploy/web --current-replicas=5 --replicas=2",
		"sysctl -w vm.swappiness=10":            "sysctl -w vm.swappiness=60",
		"crontab -r":                            "crontab -",
	} {
		p := s.exits(0, append([]string{"run", "--json"}, strings.Fields(change)...)...).has("status", "provisional", "revert_derived", "true").handle()
		s.operator().exits(0, "revert", p)
		s.wantCalls(change, 1)
		s.wantCalls(back, 1)
	}
	if got := s.Read(table); got != jobs {
		t.Errorf("the jobs came back as %q", got)
	}
	s.on("systemctl is-active", "echo activating")
	s.hold("systemctl start app")
}
