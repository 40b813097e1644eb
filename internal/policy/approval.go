package policy

import "errors"

// An Approval is what the executor demands before it acts. Only this package
// makes a valid one, and it can't be stored or sent.
type Approval struct{ route Route }

// Consent is a person's yes to one fingerprint.
type Consent struct{ Fingerprint string }

// The ways in which a request is refused its approval.
var (
	ErrNotApproved = errors.New("the request is not approved")
	ErrChanged     = errors.New("it is no longer what was reviewed")
)

// Authorize approves a decision that needs nobody's consent.
func Authorize(d Decision) (Approval, error) {
	if d.Route() >= Hold {
		return Approval{}, ErrNotApproved
	}
	return Approval{route: d.route}, nil
}

// AuthorizeWith approves a decision just made afresh, if its fingerprint is
// the one consented to. No consent overrides a denial, or a failure to judge.
func AuthorizeWith(d Decision, fingerprint string, consent Consent) (Approval, error) {
	switch {
	case d.route == 0 || d.route == Deny || d.Failed():
		return Approval{}, ErrNotApproved
	case fingerprint == "" || fingerprint != consent.Fingerprint:
		return Approval{}, ErrChanged
	}
	return Approval{route: d.route}, nil
}

// Valid reports whether the approval came from this package.
func (a Approval) Valid() bool { return a.route != 0 }
