package catalog

import "testing"

func TestMachine(t *testing.T) {
	newHome(t).check([]check{
		{"systemctl status stop", ""},
		{"service a status", ""},
		{"nginx -t", ""},
		{"crontab -l", ""},
		{"sysctl -n hw.ncpu", ""},
		{"journalctl -u a", ""},
		{"dpkg -l", ""},
		{"brew services list", ""},
		{"apt-get -s remove a", ""},
		{"apt-get install -y remove", "unknown ."},
		{"brew uninstall a", "unknown ."},
		{"pacman -Syu", "unknown ."},
		{"systemctl restart nginx", "machine-change"},
		{"nginx -s reload", "machine-change"},
		{"crontab jobs", "machine-change"},
		{"sysctl -w vm.swappiness=1", "machine-change"},
		{"apt purge a", "machine-change"},
		{"pacman -Rns a", "machine-change"},
		{"brew services stop a", "machine-change"},
		{"useradd a", "machine-change"},
		{"systemctl stop sshd.service", "machine-change lifeline"},
		{"service networking restart", "machine-change lifeline"},
		{"sysctl net.ipv4.ip_forward=1", "machine-change lifeline"},
		{"crontab -r", "machine-change"},
		{"userdel -r a", "machine-destroy"},
		{"journalctl --vacuum-time=1d", "machine-destroy"},
		{"shutdown -h now", "machine-destroy lifeline"},
		{"systemctl reboot", "machine-destroy lifeline"},
		{`kill -9 -1`, "machine-destroy"},
		{`kill -1 42; systemctl daemon-reload`, ""},
		{`init 0`, "machine-destroy lifeline"},
	})
}
