package catalog

import "testing"

func TestSignals(t *testing.T) {
	newHome(t).check([]check{
		{`pkill -f "node server.js"; killall node; kill $(pgrep vite) %1`, ""},
		{"pkill -f backstay/node_modules/.bin/vite", ""},
		{"kill -0 $(pgrep backstay)", ""},
		{"pkill -9 -f 'backstay server'", "operate"},
		{"kill $(pidof backstay)", "operate"},
		{"ps ax | grep '[b]ackstay' | awk '{print $1}' | xargs kill", "operate"},
		{"pkill -u dev", "machine-destroy"},
	})
}
