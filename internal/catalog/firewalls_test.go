package catalog

import "testing"

func TestFirewallsAndInterfaces(t *testing.T) {
	newHome(t).check([]check{
		{"iptables -t nat -nvL", ""},
		{"nft list ruleset", ""},
		{"ufw status", ""},
		{"firewall-cmd --list-all", ""},
		{"pfctl -sr", ""},
		{"ip -br a", ""},
		{"ip route get 192.0.2.1", ""},
		{"ifconfig en0", ""},
		{"route -n", ""},
		{"nmcli dev status", ""},
		{"iptables -F", "machine-change lifeline"},
		{"nft -f rules", "machine-change lifeline"},
		{"nft flush ruleset", "machine-change lifeline"},
		{"tailscale serve status", ""},
		{"nft -i <<< 'flush ruleset'", "machine-change lifeline"},
		{"ufw disable", "machine-change lifeline"},
		{"firewall-cmd --add-port=1/tcp", "machine-change lifeline"},
		{"pfctl -d", "machine-change lifeline"},
		{"ip link set eth0 down", "machine-change lifeline"},
		{"ifconfig en0 down", "machine-change lifeline"},
		{"route del default", "machine-change lifeline"},
		{"nmcli networking off", "machine-change lifeline"},
	})
}
