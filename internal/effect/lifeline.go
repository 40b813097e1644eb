package effect

import (
	"path/filepath"
	"slices"
	"strings"
)

const (
	accessFiles = "/etc/ssh/ /etc/netplan/ /etc/network /etc/NetworkManager/ /etc/systemd/network/ /etc/resolv.conf /etc/wireguard/ /etc/sudoers /etc/pam.d/ /etc/security/ " +
		"/etc/nsswitch.conf /etc/nologin /etc/polkit-1/ /etc/passwd /etc/shadow /etc/group /etc/backstay/ /.ssh/ /backstay.service /ssh.service /sshd.service /ssh.socket /proc/sys/net/"
	// onlineFiles are those of firewalls, and those by which clients find their servers and sign in.
	onlineFiles = "/etc/nftables /etc/iptables/ /etc/ufw/ /etc/firewalld/ /etc/pf.conf /etc/hosts /etc/kubernetes/ /etc/rancher/ " +
		"/.kube/ /kubeconfig/ /.aws/ /.azure/ /.config/gcloud/ /.config/gh/ /.docker/ /.netrc/ /.pgpass/ /.vault-token/"
)

// Touching returns the effect as a lifeline, if it changes a file on which access to a system rests. The path may be relative.
func (e Effect) Touching(path string) Effect {
	if !e.Kind.OnFiles() || e.Kind == Named || e.Kind == Unknown {
		return e
	}
	path = "/" + filepath.ToSlash(path) + "/"
	isIn := func(files string) bool {
		return slices.ContainsFunc(strings.Fields(files), func(file string) bool { return strings.Contains(path, file) })
	}
	if isIn(accessFiles) {
		e.Lifeline, e.IfOnline = true, false
	} else if !e.Lifeline && isIn(onlineFiles) {
		e.Lifeline, e.IfOnline = true, true
	}
	return e
}
