package catalog

import (
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

func changeFirewall(c *shell.Command) {
	c.Emit(effect.Effect{Kind: effect.MachineChange, Summary: "change the firewall's rules", Lifeline: true, IfOnline: true})
}

func changeNetwork(c *shell.Command) {
	changeMachine(c, true, "change the network's interfaces or routes")
}

func iptablesTool(c *shell.Command) {
	a := parse(c.Args[1:], "-t --table -j -p -s -d -i -o -m --log-prefix --comment")
	if !a.has("-L --list -S --list-rules -C --check -h --help -V --version --test") || a.has("-F --flush") {
		changeFirewall(c)
	}
}

func firewallTool(c *shell.Command) {
	a := parse(c.Args[1:], "-f --file")
	command := strings.Join(a.operands, " ")
	if a.has("-i --interactive") {
		command = strings.ReplaceAll(strings.TrimSpace(c.Stdin()), "\n", ";")
	}
	shows := among(command, "list* status* show* version monitor* describe*") && !strings.Contains(strings.TrimRight(command, "; "), ";") ||
		a.operand(0) == "app" && among(a.operand(1), "list info") || command == "" && !a.has("-f --file")
	if !shows && !onlyRehearses(a, "-c --check") {
		changeFirewall(c)
	}
}

func firewallSwitches(c *shell.Command) {
	a := parse(c.Args[1:], "-s -a -t -f -F -T")
	changes := func(f flag) bool {
		return !among(f.name, "--state --list-* --get-* --query-* --info-* --zone --permanent --check-config --help --version -s -a -t -v -q") && f != flag{"-T", "show"}
	}
	if slices.ContainsFunc(a.flags, changes) && !a.has("-n") {
		changeFirewall(c)
	}
}

func ipTool(c *shell.Command) {
	a := grammar{words: true, leading: true, valued: "-f -family -n -netns -b -batch"}.parse(c.Args[1:])
	switch verb := a.operand(1); {
	case a.operand(0) == "netns" && verb == "exec":
		c.Exec(a.from(3)...)
	case a.has("-b -batch"), verb == "s" && among(a.operand(0), "l li link"): // there, s is short for set
		changeNetwork(c)
	case verb != "" && a.operand(0) != "monitor" && !among(verb, "s sh sho show l ls li list lst get g save help identify pids"):
		changeNetwork(c)
	}
}

func networkSetter(c *shell.Command) {
	a := grammar{words: true, valued: "-f --fields -g --get-values -m --mode"}.parse(c.Args[1:])
	var shows bool
	switch c.Name() {
	case "ifconfig":
		shows = len(a.operands) < 2
	case "nmcli":
		shows = len(a.operands) < 2 || among(a.operand(1), "s sh show status list monitor connectivity permissions") || a.operand(1) == "wifi" && (len(a.operands) == 2 || among(a.operand(2), "list rescan"))
	default:
		shows = len(a.operands) == 0 && !a.has("-a --all") || among(a.operand(0), "get show status info ip ping netcheck whois version help") ||
			among(a.operand(1), "status list")
	}
	if !shows && !a.has("--help") {
		changeNetwork(c)
	}
}
