package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
)

// Pressure is how full a disk is.
type Pressure uint8

// The levels of pressure.
const (
	PressureNormal Pressure = iota
	PressureWarn
	PressurePressured
	PressureCritical
	PressureEmergency
)

var pressures = [...]struct {
	name string
	from float64 // percent used
}{{"normal", 0}, {"warn", 75}, {"pressured", 85}, {"critical", 92}, {"emergency", 97}}

// PressureAt returns the level of a disk of which so many percent are used.
func PressureAt(percent float64) Pressure {
	p := PressureEmergency
	for p > PressureNormal && percent < pressures[p].from {
		p--
	}
	return p
}

func (p Pressure) String() string { return pressures[p].name }

// MarshalText spells the level in JSON.
func (p Pressure) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a level's name, in either case.
func (p *Pressure) UnmarshalText(text []byte) error {
	for i, level := range pressures {
		if strings.EqualFold(level.name, string(text)) {
			*p = Pressure(i)
			return nil
		}
	}
	return errors.New("give warn, pressured, critical or emergency")
}

// An Autopilot is the envelope of an unattended run. It stands in front of
// authorization, so it can only narrow what is done. Its zero value admits nothing.
type Autopilot struct {
	Kinds []string `json:"kinds"`
	// The budgets are for one run.
	MaxActions  int      `json:"max_actions"`
	MaxBytes    int64    `json:"max_bytes"`
	MaxSeconds  int      `json:"max_seconds"`
	MinPressure Pressure `json:"min_pressure"`
	// Preauthorized holds advance consent, each as KIND:REASON.
	Preauthorized []string `json:"preauthorized,omitempty"`
}

// preauthorizable leaves out doubtful evidence, and files that are someone's work: nobody can consent to those unseen.
var preauthorizable = []string{ResourceInActiveUse, GitWorktreeDirty, OwningToolLive, RebuildCostHigh}

// Preauthorize adds advance consent to one reason for one kind, given as KIND:REASON.
// The reason may be in snake or kebab case.
func (a *Autopilot) Preauthorize(grant string) error {
	kind, reason, _ := strings.Cut(grant, ":")
	reason = strings.NewReplacer("_", "", "-", "").Replace(reason)
	i := slices.IndexFunc(preauthorizable, func(code string) bool { return strings.EqualFold(code, reason) })
	switch {
	case i < 0:
		return fmt.Errorf("%q can't be preauthorized; give KIND:REASON, with one of %s", grant, strings.Join(preauthorizable, ", "))
	case !slices.Contains(a.Kinds, kind):
		return fmt.Errorf("%q is not among the allowed kinds, so nothing can be preauthorized for it", kind)
	}
	a.Preauthorized = append(a.Preauthorized, kind+":"+preauthorizable[i])
	return nil
}

// Spent is what a run has used of its budgets.
type Spent struct {
	Actions int
	Bytes   int64
	Time    time.Duration
}

// A Bound is the part of an envelope that keeps a resource out. Its value is a stable code.
type Bound string

// The bounds.
const (
	KindNotAllowed   Bound = "kind_not_allowed"
	NotPreauthorized Bound = "not_preauthorized"
	BelowPressure    Bound = "below_pressure_floor"
	ActionBudget     Bound = "action_budget"
	TimeBudget       Bound = "time_budget"
	ByteBudget       Bound = "byte_budget"
)

// MaxTime is the budget of time.
func (a Autopilot) MaxTime() time.Duration { return time.Duration(a.MaxSeconds) * time.Second }

// Excludes returns the bound that keeps a run from a resource on a disk under some pressure, or "".
func (a Autopilot) Excludes(r effect.Resource, d Decision, pressure Pressure, spent Spent) Bound {
	lacksConsent := func(code string) bool {
		return !slices.Contains(preauthorizable, code) || !slices.Contains(a.Preauthorized, r.Kind+":"+code)
	}
	switch {
	case !slices.Contains(a.Kinds, r.Kind):
		return KindNotAllowed
	case d.route != Run && (d.route != Hold || slices.ContainsFunc(d.Codes(), lacksConsent)):
		return NotPreauthorized
	case pressure < a.MinPressure:
		return BelowPressure
	case spent.Actions >= a.MaxActions:
		return ActionBudget
	case spent.Time >= a.MaxTime():
		return TimeBudget
	case r.Bytes > a.MaxBytes-spent.Bytes:
		return ByteBudget
	}
	return ""
}
