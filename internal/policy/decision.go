// Package policy turns evidence into decisions. It is pure: it reads no file,
// no clock and no environment, so the executor can ask it again just before
// acting, and get the same answer for the same facts.
package policy

import (
	"cmp"
	"errors"
	"slices"
)

// A Route is what becomes of a request. Routes are ordered: an authority can only raise one.
type Route uint8

// The routes. The zero Route is none of them.
const (
	Run         Route = iota + 1 // nothing would be lost
	Checkpoint                   // it can be taken back from saved files
	Provisional                  // it can be taken back by a rollback
	Hold                         // a person decides
	Deny                         // it is forbidden or protected
)

func (r Route) String() string {
	return [...]string{"invalid", "run", "checkpoint", "provisional", "hold", "deny"}[r]
}

// MarshalText spells the route in JSON.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// A Source is the authority that a decision came from.
type Source string

// BuiltIn is the catalog, with the rules of this package.
const BuiltIn Source = "built-in"

// A Reason is one ground for a route.
type Reason struct {
	Route Route `json:"route"`
	// Code is stable, for programs. Message and Detail are for people.
	Code    string `json:"code"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

// A Decision is a route with its reasons. Only this package can make a valid one.
type Decision struct {
	route   Route
	reasons []Reason
	source  Source
}

// decide takes the highest route among reasons.
func decide(source Source, reasons ...Reason) Decision {
	slices.SortStableFunc(reasons, func(a, b Reason) int { return cmp.Compare(b.Route, a.Route) })
	return Decision{route: reasons[0].Route, reasons: reasons, source: source}
}

// Route returns the route. That of the zero Decision is Hold.
func (d Decision) Route() Route { return cmp.Or(d.route, Hold) }

// Source returns the authority that decided.
func (d Decision) Source() Source { return d.source }

// Reasons returns the reasons for the route, leaving out those for lower ones.
func (d Decision) Reasons() []Reason {
	return slices.DeleteFunc(slices.Clone(d.reasons), func(r Reason) bool { return r.Route < d.route })
}

// Failure is the decision when a request could not be judged or contained.
func Failure(cause error) Decision {
	return decide(BuiltIn, Reason{Route: Hold, Code: "not-judged", Message: "Backstay could not check this: " + cause.Error()})
}

// An Approval is what the executor demands before it acts. Only [Authorize]
// makes a valid one, and it can't be stored or sent.
type Approval struct{ route Route }

// ErrNotApproved is returned for a request that may not run.
var ErrNotApproved = errors.New("the request is not approved")

// Authorize approves a decision that needs nobody's consent.
func Authorize(d Decision) (Approval, error) {
	if d.Route() >= Hold {
		return Approval{}, ErrNotApproved
	}
	return Approval{route: d.route}, nil
}

// Valid reports whether the approval came from [Authorize].
func (a Approval) Valid() bool { return a.route != 0 }
