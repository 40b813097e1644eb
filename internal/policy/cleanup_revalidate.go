package policy

import (
	"slices"
	"time"

	"backstay/internal/effect"
)

// An Abort is why an approved cleanup did not go ahead.
type Abort struct{ Code, Message string }

// The codes of aborts.
const (
	ResourceIdentityChanged = "ResourceIdentityChanged"
	PolicyClassDowngraded   = "PolicyClassDowngraded"
	PolicyReasonsWidened    = "PolicyReasonsWidened"
	EvidenceDegraded        = "EvidenceDegraded"
)

func (a *Abort) Error() string { return a.Message }

// Revalidate returns an [*Abort] unless a fresh look at a resource shows what was approved, and nothing worse.
func Revalidate(approved effect.Resource, decided Decision, fresh effect.Resource, now time.Time) error {
	if fresh.Fingerprint == "" || fresh.Fingerprint != approved.Fingerprint {
		return &Abort{ResourceIdentityChanged, "it has changed since it was approved"}
	}
	again := Classify(fresh, now)
	if again.Route() != decided.Route() {
		return &Abort{PolicyClassDowngraded, "it is now " + again.Route().CleanupClass() + ": " + again.Reasons()[0].Message}
	}
	for _, reason := range again.Reasons() {
		if !slices.Contains(decided.Codes(), reason.Code) {
			return &Abort{PolicyReasonsWidened, "there is a new reason to keep it: " + reason.Message}
		}
	}
	for _, probe := range approved.Probes {
		if sight(fresh, probe.Name) < sight(approved, probe.Name) {
			return &Abort{EvidenceDegraded, "the " + probe.Name + " probe sees less than it did"}
		}
	}
	return nil
}

// sight ranks how a probe went. One that was not run ranks lowest.
func sight(r effect.Resource, name string) int {
	for _, probe := range r.Probes {
		if probe.Name == name {
			return slices.Index([]effect.Probe{effect.Failed, effect.Partial, effect.Observed}, probe.Result)
		}
	}
	return -1
}
