package catalog

import "testing"

func TestOwnCommands(t *testing.T) {
	newHome(t).check([]check{
		{"backstay explain -c 'backstay gc'", ""},
		{"backstay log --json; backstay undo --yes; backstay gc --help", ""},
		{"backstay doctor --json; backstay stats; backstay mcp", ""},
		{"backstay run -- rm -rf data", ""},
		{"backstay uninstall claude", "operate"},
		{"sudo /usr/local/bin/backstay gc --purge .env", "operate"},
		{"backstay disk; backstay disk scan ~; backstay disk free --target 20%; backstay disk plan --execute", ""},
		{"backstay disk execute node_modules; backstay disk autopilot show; backstay disk autopilot run", ""},
		{"backstay disk execute node_modules --confirm-ask --observed-fingerprint 5e1f", "operate"},
		{"backstay disk execute --confirm-ask=true --observed-fingerprint=5e1f node_modules", "operate"},
		{"backstay disk pick", "operate"},
		{"backstay disk autopilot enable --kinds all", "operate"},
		{"backstay disk autopilot revoke", "operate"},
		{"backstay disk --target scan pick", "operate"},
		{"backstay $VERB", "operate"},
		{"backstay watch -- ls", ""},
		{"backstay watch --linger 1m backstay gc --yes", "operate"},
		{"backstay run -c 'backstay gc'", "operate"},
		{"backstay run --json backstay gc", "operate"},
	})
}
