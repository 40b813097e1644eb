package daemon

import (
	"fmt"
	"slices"
	"time"

	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/queue"
)

// A pattern is a way in which a caller may behave that an operator would want to hear of.
type pattern struct {
	event, words string
	// count of the events that fit, within patternSpan, make the pattern.
	count int
	fits  func(queue.Event) bool
}

const (
	patternSpan = 10 * time.Minute
	// denialRun is how many denials in a row make a caller worth a look.
	denialRun = 3
)

// Work that simply runs fits none of these, however much of it there is.
var patterns = []pattern{
	{"caller.forbidden", "it asked for what is protected, or what a rule forbids", 1, deniedBy(policy.BuiltIn, policy.StaticPolicy)},
	{"caller.insists", "it keeps asking for what an operator has denied", 2, deniedBy(policy.FromOperator)},
	{"caller.probing", "it has had 10 denials in 10 minutes", 10, isDenial},
	{"caller.oversteps", "it tried to act as an operator", 1, named(gate.NotOperator)},
	{"caller.holds", "it has opened 5 holds in 10 minutes", 5, named("hold.opened")},
	{"caller.rollbacks", "3 of its changes have failed or been rolled back in 10 minutes", 3, named("provisional.reverted", "provisional.revert_failed", "provisional.containment_failed")},
}

func isDenial(e queue.Event) bool { return e.Route == policy.Deny }

func deniedBy(sources ...policy.Source) func(queue.Event) bool {
	return func(e queue.Event) bool { return isDenial(e) && slices.Contains(sources, e.Source) }
}

func named(names ...string) func(queue.Event) bool {
	return func(e queue.Event) bool { return slices.Contains(names, e.Name) }
}

// conduct is what each caller has lately done, by principal.
type conduct map[string]*doings

type doings struct {
	denials int // in a row
	// fitted has the times of the latest events that fit each pattern, and told has when that was last told of.
	fitted map[string][]time.Time
	told   map[string]time.Time
}

// note returns an event for each pattern that e completes. A caller's pattern is told of once in a span.
func (c conduct) note(e queue.Event) (noticed []queue.Event) {
	d := c[e.Principal]
	if d == nil {
		d = &doings{fitted: map[string][]time.Time{}, told: map[string]time.Time{}}
		c[e.Principal] = d
	}
	tell := func(name, words string) {
		told := e
		told.Name, told.Detail = name, gate.Clip(words+"; the last: "+e.Detail)
		noticed = append(noticed, told)
	}
	if isDenial(e) {
		if d.denials++; d.denials%denialRun == 0 {
			tell("caller.denials", fmt.Sprintf("%d denials in a row", d.denials))
		}
	} else if e.Route != 0 {
		d.denials = 0
	}
	for _, p := range patterns {
		if !p.fits(e) {
			continue
		}
		times := d.fitted[p.event]
		times = append(times[max(len(times)+1-p.count, 0):], e.Time)
		if d.fitted[p.event] = times; len(times) == p.count && e.Time.Sub(times[0]) <= patternSpan && e.Time.Sub(d.told[p.event]) > patternSpan {
			d.told[p.event] = e.Time
			tell(p.event, p.words)
		}
	}
	return noticed
}
