package autostart

import (
	"fmt"
	"path/filepath"
	"strings"
)

const unitName = "backstay.service"

// The colon keeps systemd from expanding variables in the command. The unit is
// not confined, as a rollback needs all the authority that its command had.
const unit = `# %s
[Unit]
Description=Backstay's rollbacks and autopilot

[Service]
ExecStart=:%s
Environment=%s
# It exits to make way for a newer version.
Restart=always
RestartSec=5
# Only the daemon is stopped: what a rollback has started must live on.
KillMode=process
TimeoutStopSec=%.0f

[Install]
WantedBy=default.target
`

func systemd(p Program) (Service, error) {
	if strings.ContainsAny(p.Argv[0], `"'\`) {
		return Service{}, fmt.Errorf("systemd won't run %s, as its path has a quote or a backslash; move it", p.Argv[0])
	}
	return Service{
		Manager: "systemd",
		Path:    filepath.Join(p.ConfigHome, "systemd", "user", unitName),
		Content: fmt.Sprintf(unit, marker, unitWords(p.Argv), unitWords(p.Env), stopTime.Seconds()),
		probe:   systemctl("is-active", unitName),
		stop:    systemctl("disable", "--now", unitName),
		start:   [][]string{systemctl("daemon-reload"), systemctl("enable", "--now", unitName)},
		linger:  []string{"loginctl", "--no-ask-password", "enable-linger"},
	}, nil
}

func systemctl(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }

// unitWords quotes each word, and keeps a % from being taken for a specifier.
func unitWords(words []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + escape.Replace(word) + `"`
	}
	return strings.Join(quoted, " ")
}
