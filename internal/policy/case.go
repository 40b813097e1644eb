package policy

import (
	"errors"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A Part is the evidence about one command of a request.
type Part struct {
	Findings []effect.Finding
	// Failure says why the command could not be looked at, if it could not.
	Failure string
}

// A Case is all that a decision is made from.
type Case struct {
	// Broker says that the command would run with an authority that its caller lacks.
	Broker  bool
	Command Part
	// Revert and Check are the containment envelope, if one is offered.
	Revert, Check *Part
}

// Decide routes a request. It takes the highest route that any part gives.
func Decide(c Case) Decision {
	if c.Command.Failure != "" {
		return Failure(errors.New(c.Command.Failure))
	}
	reasons := c.reasons(c.Command)
	if c.Revert != nil {
		reasons = slices.Concat(rolledBack(reasons), c.step("the rollback", c.Revert), c.step("the check", c.Check), c.lifelines())
		reasons = append(reasons, Reason{Route: Provisional, Code: "envelope", Message: "it is rolled back unless it is confirmed in time"})
	}
	return decideFrom(reasons)
}

// DecideStep routes a rollback or a check, which needs no rollback of its own.
func DecideStep(broker bool, step Part) Decision {
	if step.Failure != "" {
		return Failure(errors.New(step.Failure))
	}
	return decideFrom(rolledBack(Case{Broker: broker}.reasons(step)))
}

func decideFrom(reasons []Reason) Decision {
	d := decide(BuiltIn, reasons...)
	if !slices.ContainsFunc(d.Reasons(), func(r Reason) bool { return r.Code != string(effect.Unlisted) }) {
		d.source = DefaultDeny
	}
	return d
}

func (c Case) reasons(part Part) []Reason {
	if c.Broker {
		return apply(brokerRules, part.Findings)
	}
	return apply(workstationRules, part.Findings)
}

// rolledBack returns reasons as they stand when there is a rollback. It does
// nothing for a command that is irreversible.
func rolledBack(reasons []Reason) []Reason {
	for i, r := range reasons {
		if r.Recoverable {
			reasons[i].Route, reasons[i].Recoverable = Provisional, false
		}
	}
	return reasons
}

// step returns what stands against a rollback or a check: it must be neither denied nor irreversible.
func (c Case) step(name string, part *Part) (against []Reason) {
	if part == nil {
		return nil
	}
	if part.Failure != "" {
		return []Reason{{Route: Deny, Code: "malformed-envelope", Message: name + " can't be used: " + part.Failure}}
	}
	for _, r := range rolledBack(c.reasons(*part)) {
		if r.Route >= Hold {
			r.Message = "in " + name + ", " + r.Message
			against = append(against, r)
		}
	}
	return against
}

// lifelines holds a chain that could cut the way by which it would be checked or taken back.
func (c Case) lifelines() (reasons []Reason) {
	for _, part := range []*Part{&c.Command, c.Revert, c.Check} {
		if part == nil {
			continue
		}
		for _, f := range part.Findings {
			if f.Lifeline || f.Kind.OnFiles() && writes(f) && isLifelineFile(f.Target.Path) {
				reasons = append(reasons, Reason{Route: Hold, Code: "lifeline", Message: f.Command + " could cut the way back, so no rollback can be counted on"})
			}
		}
	}
	return slices.Compact(reasons)
}

func isLifelineFile(path string) bool {
	const files = "/etc/ssh/ /etc/netplan/ /etc/network /etc/NetworkManager/ /etc/systemd/network/ /etc/resolv.conf /etc/nftables /etc/iptables/ /etc/ufw/ " +
		"/etc/firewalld/ /etc/wireguard/ /etc/pf.conf /etc/sudoers /etc/pam.d/ /etc/polkit-1/ /etc/passwd /etc/shadow /etc/group /etc/backstay/ /.ssh/ /backstay.service"
	return slices.ContainsFunc(strings.Fields(files), func(file string) bool { return strings.Contains(path, file) })
}
