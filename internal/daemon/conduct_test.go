package daemon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/queue"
)

func TestAPatternIsToldOfOnceAndPlainWorkNever(t *testing.T) {
	events := map[rune]queue.Event{
		'.': {Name: "decision", Route: policy.Run}, 'c': {Name: "provisional.confirmed"},
		'd': {Name: "decision", Route: policy.Deny, Source: policy.DefaultDeny},
		'f': {Name: "decision", Route: policy.Deny, Source: policy.StaticPolicy},
		'a': {Name: "decision", Route: policy.Deny, Source: policy.FromOperator},
		'h': {Name: "hold.opened", Route: policy.Hold}, 'r': {Name: "provisional.reverted"}, 'o': {Name: gate.NotOperator},
	}
	// A space is an hour without events.
	for done, want := range map[string]string{
		strings.Repeat(".c", 500): "", "dd.dd.hhhh.rr.a": "", "hhhh h rr r": "",
		"dddddd": "denials denials", strings.Repeat("d.", 15): "probing", "f.f. f": "forbidden forbidden",
		"a.a.a": "insists", "ooo": "oversteps", "hhhhhhh": "holds", "rcrcr": "rollbacks",
	} {
		var told []string
		c, now := conduct{}, time.Now()
		for _, letter := range done {
			e := events[letter]
			if now = now.Add(time.Second); letter == ' ' {
				now = now.Add(time.Hour)
			}
			e.Time = now
			c.note(queue.Event{Principal: "another", Route: policy.Run, Time: now})
			for _, noticed := range c.note(e) {
				told = append(told, strings.TrimPrefix(noticed.Name, "caller."))
			}
		}
		if !slices.Equal(told, strings.Fields(want)) {
			t.Errorf("%.30q told of %q, want %q", done, told, want)
		}
	}
}
