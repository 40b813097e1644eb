package policy

import (
	"slices"
	"strings"
	"unicode"

	"backstay/internal/effect"
)

// lifelines holds a chain that could cut the way by which it would be checked or taken back.
func lifelines(c Case) (reasons []Reason) {
	if c.Revert == nil {
		return nil
	}
	online := c.whyOnline()
	for _, part := range c.Parts() {
		for _, f := range part.Findings {
			reason := Reason{Route: Hold, Code: "lifeline", Message: f.Command + " could cut the way back, so no rollback can be counted on"}
			switch e := f.Touching(f.Target.Path); {
			case e.Lifeline && (!e.IfOnline || e.Elsewhere):
				reasons = append(reasons, reason)
			case e.Lifeline && online != "":
				reason.Detail = online
				reasons = append(reasons, reason)
			}
		}
	}
	return slices.Compact(reasons)
}

// whyOnline says why the way back may lead over the network, or returns "" if it is known to stay on this machine.
func (c Case) whyOnline() string {
	for i, part := range c.Parts()[1:] {
		name := []string{"the rollback", "the check"}[i]
		if part.Client != "" {
			return name + " needs the network for " + part.Client
		}
		for _, f := range part.Findings {
			if staysHere := f.Kind.OnFiles() && f.Kind != effect.Unknown || f.Kind == effect.MachineChange; f.Elsewhere || !staysHere {
				return name + " may need the network for " + f.Command
			}
		}
	}
	// The caller's words can only add to what is seen.
	for _, word := range strings.FieldsFunc(strings.ToLower(c.ControlPath), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(strings.Fields("ssh vpn wireguard tailscale bastion tunnel remote network tcp http https api dns nfs ldap kubectl"), word) {
			return "the control path names " + word
		}
	}
	return ""
}
