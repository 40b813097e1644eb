package catalog

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/shell"
)

// What decides whether a call reaches a cluster or a cloud, and whether it is let in.
const (
	clusterLifelines = "role roles rolebinding* clusterrole* serviceaccount serviceaccounts sa certificate csr certificatesigningrequest* apiservice* flowschema* " +
		"prioritylevelconfiguration* validatingwebhook* mutatingwebhook* validatingadmission* mutatingadmission* kube-system"
	awsLifelines = "iam sso-admin organizations revoke-security-group-* modify-security-group-* replace-network-acl-* delete-network-acl-* replace-route* delete-route* " +
		"disassociate-route-table disassociate-address detach-internet-gateway detach-network-interface update-cluster-config update-access-entry disassociate-access-policy"
	googleLifelines = "iam remove-iam-policy-binding set-iam-policy firewall-rules firewall-policies routes os-login"
	azureLifelines  = "role ad nsg route-table"
)

// namesLifeline reports whether one of args names one of those kinds, also as kind/name, kind.group, a,b or --flag=kind.
func namesLifeline(args []string, kinds string) bool {
	return kinds != "" && slices.ContainsFunc(args, func(arg string) bool {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		return slices.ContainsFunc(strings.Split(strings.ToLower(arg), ","), func(name string) bool {
			name, _, _ = strings.Cut(strings.Replace(name, ".", "/", 1), "/")
			return among(name, kinds)
		})
	})
}

// listsLifeline reports whether a manifest has an object on which access to its cluster may rest.
func listsLifeline(manifest string) bool {
	for line := range strings.Lines(manifest) {
		key, value, _ := strings.Cut(strings.TrimLeft(line, " \t-"), ":")
		if words := strings.Fields(value); among(strings.Trim(key, `"`), "kind namespace") && len(words) > 0 {
			// A workload often comes with an account of its own, which takes nothing away.
			if word := strings.ToLower(strings.Trim(words[0], `"',`)); !among(word, "serviceaccount certificate") && among(word, clusterLifelines) {
				return true
			}
		}
	}
	return false
}

// SendsLifeline reports whether c applies such a manifest from a file or a folder. It reads through view, as [Destinations] does.
func SendsLifeline(c *shell.Command, view shell.View) bool {
	if !c.Local() || entryOf(c.Name()).lifelines != clusterLifelines {
		return false
	}
	for _, word := range parse(c.Args[1:], kubeFlags).values("-f --filename") {
		files, _ := filepath.Glob(filepath.Join(c.Resolve(word), "*.*")) // a bad pattern matches nothing
		for _, file := range append(files, c.Resolve(word)) {
			if manifest, err := view.ReadFile(file, 16*shell.MaxSource); err == nil && listsLifeline(string(manifest)) {
				return true
			}
		}
	}
	return false
}

// UsesNetwork reports whether a program is known as a client of other systems.
func UsesNetwork(program string) bool {
	name := path.Base(program)
	return entryOf(name).reaches != nil || lookupIn(name, network) != nil
}
