package catalog

import (
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// partlyKnown are programs of which we know a few commands. In all else, and
// to a broker, they are unlisted.
var partlyKnown = []program{
	{"claude codex gemini copilot", agentCLI},
	{"openssl", opensslTool},
	{"gpg gpg2 age uuencode lz4 lzop", encodesFiles},
	{"pg_dropcluster pg_resetwal pgbench mysqlimport mariadb-import rpk nats nodetool wp console " +
		"skopeo crane oras regctl sbt nx colima limactl multipass virsh lxc incus kubeadm " +
		"hdparm badblocks xfs_repair fsck fsck.* e2fsck lvconvert smartctl ipset tc pm2 certbot", hazardousTool},
}

// A hazard is a loss that some of a program's commands cause.
type hazard struct {
	programs string
	// words are subcommands or flags, any of which causes it. * stands for every use.
	words   string
	kind    effect.Kind
	summary string
}

var hazards = []hazard{
	{"pg_dropcluster pg_resetwal", "*", effect.MachineDestroy, "discard data of a PostgreSQL server"},
	{"pgbench", "-i --initialize", effect.RemoteDestroy, "drop and refill its tables in the database"},
	{"mysqlimport mariadb-import", "-d --delete -r --replace", effect.RemoteDestroy, "delete or overwrite rows in the database"},
	{"rpk nats nodetool", "delete del rm purge trim-prefix truncate clearsnapshot decommission removenode assassinate", effect.RemoteDestroy, "delete data from the server"},
	{"wp", "reset drop clean import empty delete", effect.RemoteDestroy, "delete or replace the site's data"},
	{"console", "doctrine:database:drop doctrine:schema:drop doctrine:fixtures:load d:d:d d:s:d d:f:l", effect.RemoteDestroy, losesProjectData},
	{"skopeo crane oras regctl", "delete rm push sync", effect.RemoteDestroy, "delete or replace images in a registry"},
	{"crane oras regctl", "copy cp tag", effect.RemoteDestroy, "replace any image with the same tag in a registry"},
	{"sbt nx", "publish +publish publishSigned +publishSigned ci-release", effect.RemoteDestroy, publishesRelease},
	{"colima limactl multipass virsh lxc incus", "delete rm purge factory-reset restore rebuild undefine vol-delete vol-wipe pool-delete snapshot-delete snapshot-revert",
		effect.RemoteDestroy, "discard a virtual machine, or data on its disks"},
	{"kubeadm", "reset", effect.MachineDestroy, "wipe this node's part of the cluster"},
	{"hdparm", "--security-erase* --sanitize-* --trim-* --write-sector", effect.MachineDestroy, "erase data on a disk"},
	{"badblocks", "-w", effect.MachineDestroy, "erase data on a disk"},
	{"xfs_repair", "-L", effect.MachineDestroy, "discard a file system's latest changes"},
	{"fsck fsck.* e2fsck", "-y", effect.MachineDestroy, "repair a file system, discarding whatever is damaged"},
	{"lvconvert", "--merge --mergesnapshot", effect.MachineDestroy, "take a volume back to its snapshot"},
	{"ipset tc", "add del delete destroy flush replace change restore", effect.MachineChange, "change the network's filters"},
	{"certbot", "delete revoke", effect.RemoteDestroy, "withdraw a certificate"},
}

// harmlessUses lists subcommands and flags that only look, so that they may run on another host too.
var harmlessUses = []struct{ programs, words string }{
	{"pm2 virsh lxc incus multipass colima limactl ipset nodetool", "list ls status info logs show describe jlist dominfo"},
	{"certbot", "certificates"},
	{"smartctl", "-a --all -x --xall -i --info -H --health -A --attributes"},
}

func hazardousTool(c *shell.Command) {
	const deepestCommand = 3
	a := parse(c.Args[1:], "")
	for _, use := range harmlessUses {
		onlyFlags := len(a.flags) > 0 && a.only(use.words)
		if among(c.Name(), use.programs) && (among(a.operand(0), use.words) || onlyFlags) {
			return
		}
	}
	unlisted(c)
	if asksVersion(c) || onlyRehearses(a, "") {
		return
	}
	command := a.operands[:min(len(a.operands), deepestCommand)]
	for _, h := range hazards {
		if among(c.Name(), h.programs) && (a.has(h.words) || slices.ContainsFunc(command, func(w string) bool { return among(w, h.words) })) {
			c.Emit(effect.Effect{Kind: h.kind, Summary: h.summary, Lifeline: h.kind == effect.MachineChange})
		}
	}
	if c.Name() == "skopeo" && a.operand(0) == "copy" && strings.HasPrefix(a.operand(len(a.operands)-1), "docker://") {
		publishesImage(c)
	}
}

// agentCLI knows the commands by which an agent's own program turns its hooks off in its settings.
func agentCLI(c *shell.Command) {
	unlisted(c)
	a := parse(c.Args[1:], "")
	switch command := a.operand(0) + "/" + a.operand(1); {
	case a.has("-h --help"):
	case command == "config/set" && a.operand(2) == "disableAllHooks" && a.operand(3) != "false",
		among(command, "config/set config/remove config/rm") && among(a.operand(2), "hooks hooks.* hooksConfig*"),
		command == "features/disable" && among(a.operand(2), "hooks codex_hooks"),
		among(command, "hooks/disable hooks/disable-all"):
		c.Would(effect.Operate, "turn this agent's hooks off, and Backstay with them")
	}
}

// opensslTool follows a file through the subcommands that keep all of it, in another form.
func opensslTool(c *shell.Command) {
	a := grammar{words: true, valued: "-in -out -pass -k -kfile"}.parse(c.Args[1:])
	verb := a.operand(0)
	if among(verb, "x509 s_client verify version") && !a.has("-out -CAcreateserial -keylogfile -sess_out -msgfile") {
		return
	}
	unlisted(c)
	encodes := among(verb, "base64 enc aes* des* chacha* zlib smime cms pkeyutl rsautl") && !a.has("-sign -verify")
	convertsKey := among(verb, "rsa ec pkey pkcs8 pkcs12") && !a.has("-pubout -pubin -noout -nokeys")
	if encodes || convertsKey {
		printOrWrite(c, a.value("-out"), madeFrom(c, a.values("-in")))
	}
}

// encodesFiles follows files through a program that encrypts or packs them.
func encodesFiles(c *shell.Command) {
	a := parse(c.Args[1:], "-o --output -r --recipient -R --recipients-file -i --identity -u --local-user --passphrase --passphrase-file --homedir")
	unlisted(c)
	if !a.has("-b --detach-sign --verify") {
		printOrWrite(c, a.value("-o --output"), madeFrom(c, a.operands))
	}
}
