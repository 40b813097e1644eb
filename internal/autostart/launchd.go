package autostart

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"
)

const label = "backstay.daemon"

const plist = `<?xml version="1.0" encoding="UTF-8"?>
<!-- %s -->
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>StandardErrorPath</key><string>%s</string>
	<key>KeepAlive</key><true/>
	<key>ExitTimeOut</key><integer>%.0f</integer>
</dict>
</plist>
`

func launchd(p Program) Service {
	var argv, env strings.Builder
	for _, arg := range p.Argv {
		fmt.Fprintf(&argv, "\t\t<string>%s</string>\n", html.EscapeString(arg))
	}
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(html.EscapeString(pair), "=")
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", name, value)
	}
	path := filepath.Join(p.Home, "Library", "LaunchAgents", label+".plist")
	domain := fmt.Sprint("gui/", p.UID)
	job := domain + "/" + label
	return Service{
		Manager: "launchd",
		Path:    path,
		Content: fmt.Sprintf(plist, marker, label, &argv, &env, html.EscapeString(p.Log), stopTime.Seconds()),
		probe:   []string{"launchctl", "print", job},
		stop:    []string{"launchctl", "bootout", job},
		start:   [][]string{{"launchctl", "enable", job}, {"launchctl", "bootstrap", domain, path}},
	}
}
