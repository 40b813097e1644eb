package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

var machine = []entry{
	{names: "mkfs* mke2fs mkswap mkdosfs mkntfs newfs* blkdiscard", judge: diskFormatter},
	{names: "wipefs", judge: wipefsTool, longFlags: "--all --offset --no-act"},
	{names: "fdisk sfdisk gdisk cfdisk sgdisk parted", judge: diskPartitioner},
	{names: "lvremove vgremove pvremove lvreduce lvresize pvcreate", judge: volumeRemover},
	{names: "lvcreate lvextend lvchange lvrename vgcreate vgextend vgreduce vgchange pvmove pvresize resize2fs swapoff modprobe rmmod insmod", judge: machineSetter},
	{names: "umount", judge: unmounts},
	{names: "lvs vgs pvs lvdisplay vgdisplay pvdisplay lvscan vgscan pvscan modinfo blkid atq iptables-save ip6tables-save apt-cache dpkg-query", judge: reads},
	{names: "cryptsetup zfs zpool btrfs diskutil nvme", judge: storageManager},
	{names: "mdadm", judge: raidManager},
	{names: "mount swapon", judge: mountTool},
	{names: "iptables ip6tables iptables-legacy iptables-nft iptables-restore ip6tables-restore", judge: iptablesTool},
	{names: "nft ufw", judge: firewallTool},
	{names: "firewall-cmd pfctl", judge: firewallSwitches},
	{names: "ip", judge: ipTool},
	{names: "ifconfig route ifup ifdown nmcli netplan wg-quick tailscale", judge: networkSetter},
	{names: "systemctl", judge: systemctlTool, invert: invertSystemctl, subjects: unitSubjects},
	{names: "service rc-service invoke-rc.d", judge: serviceTool},
	{names: "hostnamectl timedatectl localectl", judge: machineSettings},
	{names: "launchctl supervisorctl", judge: serviceManager},
	{names: "nginx apachectl apache2ctl", judge: webServerControl},
	{names: "pg_ctl pg_ctlcluster", judge: postgresControl},
	{names: "initdb", judge: makesCluster},
	{names: "lvm", judge: wrapper{}.run},
	{names: "crontab", judge: crontabTool, invert: invertCrontab, subjects: crontabSubjects},
	{names: "at batch atrm", judge: atTool},
	{names: "sysctl", judge: sysctlTool, invert: invertSysctl, subjects: sysctlSubjects},
	{names: "shutdown reboot poweroff halt", judge: powerTool},
	{names: "init telinit", judge: runLevelTool},
	{names: "useradd adduser usermod groupadd addgroup groupmod gpasswd passwd chpasswd chsh userdel deluser groupdel delgroup", judge: accountTool},
	{names: "journalctl", judge: journalTool},
	{names: "apt apt-get aptitude dnf yum microdnf zypper apk snap flatpak port", judge: systemPackages},
	{names: "pacman yay dpkg rpm", judge: systemPackagesByFlag},
	{names: "brew", judge: homebrew},
}

// changeMachine records a change that a rollback could reverse.
func changeMachine(c *shell.Command, lifeline bool, summary string, args ...any) {
	c.Emit(effect.Effect{Kind: effect.MachineChange, Summary: strings.TrimSpace(fmt.Sprintf(summary, args...)), Lifeline: lifeline})
}

func machineSetter(c *shell.Command) {
	a := parse(c.Args[1:], "")
	if !onlyRehearses(a, "-h --version --test --show*") && (c.Name() != "modprobe" || !a.has("-n -c")) {
		changeMachine(c, false, "change this machine's storage or drivers: %s", namesOr(a.operands, "all of them"))
	}
}

// unitIsLifeline reports whether stopping a service could cut the way back to this machine.
func unitIsLifeline(unit string) bool {
	return !shell.Known(unit) || strings.Contains(unit, "*") || among(strings.ToLower(unit[strings.LastIndexByte(unit, '/')+1:]),
		"ssh* dropbear* com.openssh.* network* systemd-networkd* systemd-resolved* systemd-logind* dhcp* wpa_supplicant* iwd* dbus* polkit* sssd* "+
			"user@* user-* user.slice fail2ban* wg-quick* openvpn* tailscale* zerotier* strongswan* backstay* "+firewallUnits)
}

const firewallUnits = "firewalld* ufw* nftables* iptables* netfilter*"

func changeService(c *shell.Command, verb string, units []string) {
	e := effect.Effect{Kind: effect.MachineChange, Summary: verb + " " + namesOr(units, "this machine's services"), Lifeline: slices.ContainsFunc(units, unitIsLifeline)}
	e.IfOnline = e.Lifeline && !slices.ContainsFunc(units, func(unit string) bool { return unitIsLifeline(unit) && !among(unit, firewallUnits) })
	c.Emit(e)
}

func systemctlTool(c *shell.Command) {
	a := parse(c.Args[1:], "-t --type -p --property -H --host -M --machine -n --lines -o --output -s --signal --state --root "+
		"-P --job-mode --kill-whom --what --preset-mode --message --timestamp --image")
	if host := a.value("-H --host"); host != "" {
		c = c.At(shell.Place{Name: host, Guarded: true})
	}
	switch verb := a.operand(0); {
	case verb == "", a.has("--help -h --version"), among(verb, "status show* cat list-* is-* get-default help daemon-reload"):
	case among(verb, "reboot poweroff halt kexec soft-reboot suspend hibernate rescue emergency"):
		if !a.has("--dry-run") { // which no other verb heeds
			powerOff(c)
		}
	case verb == "isolate":
		changeMachine(c, true, "stop every service outside %s", a.operand(1))
	case verb == "clean":
		c.Would(effect.MachineDestroy, "delete the stored data of %s", publicNames(a.from(1)))
	default:
		changeService(c, verb, a.from(1))
	}
}

func serviceTool(c *shell.Command) {
	if a := parse(c.Args[1:], ""); len(a.operands) > 1 && !among(a.operand(1), "status configtest") {
		changeService(c, a.operand(1), a.operands[:1])
	}
}

func machineSettings(c *shell.Command) {
	if a := parse(c.Args[1:], "-p --property -H --host -M --machine"); len(a.operands) > 1 && !a.has("-h --help") {
		changeMachine(c, false, "change this machine's %s", strings.TrimPrefix(a.operand(0), "set-"))
	}
}

// isInitScript reports whether a program is the script that starts and stops a service.
func isInitScript(program string) bool {
	return among(path.Dir(program), "/etc/init.d /etc/rc.d /etc/rc.d/init.d")
}

func serviceManager(c *shell.Command) {
	switch a := parse(c.Args[1:], "-c --configuration -s --serverurl -u -p"); {
	case len(a.operands) == 0, among(a.operand(0), "list print* status tail maintail pid avail version help getenv blame dumpstate manager*"):
	case a.operand(0) == "reboot":
		powerOff(c)
	default:
		changeService(c, a.operand(0), a.from(1))
	}
}

func webServerControl(c *shell.Command) {
	a := parse(c.Args[1:], "-s -k -c -p -g -f")
	if !a.has("-t -T -v -V -h -S -M -l") && !among(a.operand(0), "configtest status fullstatus") {
		changeMachine(c, false, "%s the web server", cmp.Or(a.value("-s -k"), a.operand(0), "start"))
	}
}

func postgresControl(c *shell.Command) {
	a := parse(c.Args[1:], "-D --pgdata -l --log -m --mode -o -t")
	if c.Name() == "pg_ctlcluster" { // which names the cluster first
		a.operands = a.from(max(len(a.operands)-1, 0))
	}
	switch {
	case a.has("--help --version -V"), a.operand(0) == "status":
	case among(a.operand(0), "start init initdb"):
		if c.Opaque(); a.operand(0) != "start" {
			c.Makes(clusterIn(c, a.value("-D --pgdata")))
		}
	default:
		e := effect.Effect{Kind: effect.MachineChange, Summary: strings.TrimSpace(a.operand(0) + " the PostgreSQL server")}
		if dir := cmp.Or(a.value("-D --pgdata"), c.Getenv("PGDATA")); dir != "" && c.Name() == "pg_ctl" {
			e.Thing = clusterIn(c, dir)
		}
		c.Emit(e)
	}
}

func clusterIn(c *shell.Command, dir string) effect.Thing {
	return effect.NewThing(effect.Cluster, c.Resolve(cmp.Or(dir, c.Getenv("PGDATA"))))
}

func makesCluster(c *shell.Command) {
	a := parse(c.Args[1:], "-D --pgdata -A --auth* -E --encoding -U --username --pwfile --locale* --lc-* -X --waldir -c --set -T")
	c.Opaque()
	c.Makes(clusterIn(c, cmp.Or(a.value("-D --pgdata"), a.operand(0))))
}

func unmounts(c *shell.Command) {
	a := parse(c.Args[1:], "-t --types -O -N")
	if len(a.operands) == 0 || a.has("-a -A -N -h --help --version --all*") {
		machineSetter(c)
		return
	}
	for _, point := range a.operands {
		e := effect.Effect{Kind: effect.MachineChange, Summary: "unmount " + point}
		if !strings.Contains(point, ":") && !strings.HasPrefix(point, "/dev/") { // a device has many names
			e.Thing = effect.NewThing(effect.Mount, c.Resolve(point))
		}
		c.Emit(e)
	}
}

func crontabTool(c *shell.Command) {
	switch a := parse(c.Args[1:], "-u"); {
	case a.has("-r"):
		changeMachine(c, false, "delete all the scheduled jobs of %s", cmp.Or(a.value("-u"), "this account"))
	case !a.has("-l -T -V -h --help"):
		changeMachine(c, false, "replace the scheduled jobs of %s", cmp.Or(a.value("-u"), "this account"))
	}
}

func atTool(c *shell.Command) {
	if !parse(c.Args[1:], "-f -q -t").has("-l -c -V") {
		changeMachine(c, false, "change the jobs that are scheduled to run later")
	}
}

func sysctlTool(c *shell.Command) {
	a := parse(c.Args[1:], "-r --pattern")
	if a.has("-p -f --load --system") {
		changeMachine(c, true, "load kernel settings from a file")
	}
	for _, setting := range a.operands {
		if name, _, sets := strings.Cut(setting, "="); sets || a.has("-w --write") {
			changeMachine(c, among(name, "net.* net/*") || !shell.Known(name), "change the kernel setting %s", name)
		}
	}
}

func powerTool(c *shell.Command) {
	if !parse(c.Args[1:], "").has("--help -c -k --show -w") {
		powerOff(c)
	}
}

func runLevelTool(c *shell.Command) {
	if among(c.Arg(1), "0 1 6") {
		powerOff(c)
	} else {
		c.Opaque()
	}
}

func powerOff(c *shell.Command) {
	c.Emit(effect.Effect{Kind: effect.MachineDestroy, Summary: "shut down or restart the machine, ending everything that runs there", Lifeline: true})
}

func accountTool(c *shell.Command) {
	a := parse(c.Args[1:], "-p --password")
	switch name := a.operand(max(len(a.operands)-1, 0)); {
	case a.has("--help -h"), c.Name() == "passwd" && a.has("-S --status"):
	case strings.Contains(c.Name(), "del"):
		c.Would(effect.MachineDestroy, "delete the account or group %s", name)
	default:
		changeMachine(c, !strings.Contains(c.Name(), "add"), "change the account or group %s", name)
	}
}

func journalTool(c *shell.Command) {
	if parse(c.Args[1:], "").has("--vacuum-*") {
		c.Would(effect.MachineDestroy, "delete old system logs")
	}
}

func systemPackages(c *shell.Command) {
	a := parse(c.Args[1:], "-o --option -c --config* -t --target-release --repo --repository -X --enablerepo --disablerepo --setopt --releasever --installroot")
	rehearses := "-h --simulate --assumeno"
	if among(c.Name(), "apt* apk") {
		rehearses += " -s --just-print --no-act"
	}
	switch verb := a.operand(0); {
	case verb == "", onlyRehearses(a, rehearses), among(verb, "list search show info policy depends rdepends provides find repolist check-update version"):
	case among(verb, "remove rm purge autoremove autopurge erase del uninstall"), !shell.Known(verb):
		changeMachine(c, slices.ContainsFunc(a.from(1), packageIsLifeline), "remove %s from this machine", namesOr(a.from(1), "unused packages"))
	default:
		c.Opaque()
	}
}

func systemPackagesByFlag(c *shell.Command) {
	removes, queries := "-R --remove", "-Q --query -F"
	switch c.Name() {
	case "dpkg":
		removes, queries = "-r --remove -P --purge", "-l --list -L -s --status -S --search --print-* --get-selections"
	case "rpm":
		removes, queries = "-e --erase", "-q --query"
	}
	switch a := parse(c.Args[1:], ""); {
	case onlyRehearses(a, queries):
	case a.has(removes):
		changeMachine(c, slices.ContainsFunc(a.operands, packageIsLifeline), "remove %s from this machine", publicNames(a.operands))
	default:
		c.Opaque()
	}
}

func packageIsLifeline(name string) bool {
	return unitIsLifeline(name) || among(name, "openssh* wireguard*")
}

func homebrew(c *shell.Command) {
	switch a := parse(c.Args[1:], ""); {
	case a.operand(0) == "services":
		if len(a.operands) > 1 && !among(a.operand(1), "list ls info") {
			changeService(c, a.operand(1), a.from(2))
		}
	case len(a.operands) > 0 && !a.has("--prefix --cellar") && !among(a.operand(0), "list ls info search outdated deps uses leaves doctor config desc help"):
		c.Opaque()
	}
}
