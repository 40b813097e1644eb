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
		{"backstay $VERB", "operate"},
		{"backstay watch -- ls", ""},
		{"backstay watch --linger 1m backstay gc --yes", "operate"},
		{"backstay run -c 'backstay gc'", "operate"},
		{"backstay run --json backstay gc", "operate"},
	})
}
