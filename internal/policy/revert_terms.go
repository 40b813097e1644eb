package policy

import (
	"slices"

	"backstay/internal/effect"
)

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

// withRollback is rolledBack, unless the rollback would change nothing and so is none.
// A verb's author may know better than the catalog what it does, but rows are not staked on that.
func (c Case) withRollback(reasons []Reason) []Reason {
	vouched := c.Revert.isByVerb() && !slices.ContainsFunc(c.Command.Findings, func(f effect.Finding) bool { return f.Narrow })
	if len(c.Revert.Findings) > 0 || c.Revert.Restores || vouched || !slices.ContainsFunc(reasons, func(r Reason) bool { return r.Recoverable }) {
		return rolledBack(reasons)
	}
	return append(reasons, Reason{Route: Hold, Code: "idle-rollback", Message: "the rollback only reads, so it would take nothing back", Recoverable: true})
}

// revertTerms judges the rollback and the check, which must be neither denied nor
// irreversible, and need no rollback themselves.
func revertTerms(c Case) (reasons []Reason) {
	if c.Revert == nil {
		return nil
	}
	for _, f := range c.Command.Findings {
		if f.PutBack && f.Locked {
			reasons = append(reasons, Reason{Route: Hold, Code: "cannot-write-back", Message: "the rollback is to restore " + f.Target.Path + ", in a folder that the commands' account can't write to"})
		}
	}
	for i, part := range c.Parts()[1:] {
		name := []string{"the rollback", "the check"}[i]
		if part.Failure != "" {
			reasons = append(reasons, Reason{Route: Deny, Code: "malformed-envelope", Message: name + " can't be used: " + part.Failure})
			continue
		}
		for _, r := range rolledBack(c.classify(*part)) {
			if r.Route >= Hold {
				if r.Message = "in " + name + ", " + r.Message; r.Loss != "" {
					r.Cause = "in " + name + ", " + r.Cause
				}
				reasons = append(reasons, r)
			}
		}
	}
	return append(reasons, Reason{Route: Provisional, Code: "envelope", Message: "it is rolled back unless it is confirmed in time"})
}
