package resource

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// A Divisible is a resource whose record can be divided among those who were at work on it.
type Divisible interface {
	// Changes says what an ended record came to. It reads only the store.
	Changes(Record) ([]Change, error)
	// Parts names the tables or keys whose rows differ between the ends of a record.
	Parts(Record) ([]string, error)
	// Narrow cuts an ended record down to what its claim covers, once that has followed the schema. All other changes count as having been there before.
	// A known claim covers each table that is new or altered.
	Narrow(context.Context, Record) (Record, error)
}

// ErrIndivisible is returned by [Divisible.Narrow] if what was written has no place in the resource as it was before.
var ErrIndivisible = errors.New("what was removed can't come back by itself")

// Divide returns an ended record narrowed, and the changes that are left.
func Divide(ctx context.Context, d Divisible, r Record) (own Record, rest []Change, err error) {
	if own, err = d.Narrow(ctx, r); err != nil {
		return own, nil, err
	}
	written, err := between(r.start(), own.start())
	if err == nil {
		rest, err = d.Changes(written)
	}
	return own, rest, err
}

// Without returns an ended record with the parts that are left once the time of some others of the same resource is cut out, and their changes.
// One that has not ended takes all the time from its start.
func Without(d Divisible, r Record, others []Record) (_ Record, all []Change, _ error) {
	slices.SortFunc(others, func(a, b Record) int { return a.Began.Compare(b.Began) })
	from, stretches := r.start(), [][2]moment{}
	for _, other := range others {
		if other.Began.After(from.at) {
			stretches = append(stretches, [2]moment{from, other.start()})
		}
		if other.Ended.IsZero() || other.Ended.After(r.Ended) {
			from = r.end()
		} else if other.Ended.After(from.at) {
			from = other.end()
		}
	}
	for _, s := range append(stretches, [2]moment{from, r.end()}) {
		part, err := between(s[0], s[1])
		if err != nil {
			return r, nil, err
		}
		changes, err := d.Changes(part)
		if err != nil {
			return r, nil, err
		} else if len(changes) > 0 {
			r.Blobs, part.Blobs = append(r.Blobs, part.Blobs...), nil
			r.Parts, all = append(r.Parts, part), append(all, changes...)
		}
	}
	return r, all, nil
}

// A moment is the state at one end of a record whose data is a [Span].
type moment struct {
	of    Record
	at    time.Time
	state *json.RawMessage
}

func (r Record) start() moment {
	s, _ := SpanOf[json.RawMessage](r) // [between] finds that it is missing
	return moment{r, r.Began, s.Before}
}

func (r Record) end() moment {
	s, _ := SpanOf[json.RawMessage](r) // likewise
	return moment{r, r.Ended, s.After}
}

func between(from, to moment) (r Record, err error) {
	if from.state == nil || to.state == nil {
		return r, errDamaged
	}
	r = Record{Identity: from.of.Identity, Files: from.of.Files, Blobs: slices.Concat(from.of.Blobs, to.of.Blobs), Began: from.at, Ended: to.at}
	r.Data, err = json.Marshal(Span[json.RawMessage]{from.state, to.state})
	return r, err
}

// Visitors are the clients that a server has had by some time, Backstay aside.
type Visitors struct {
	// Count is how many have connected. Only its growth means anything.
	Count int64 `json:"count,omitempty"`
	// Present names those that are connected.
	Present []string `json:"present,omitempty"`
}

// HadVisitors reports whether a client that was not the command's has been there, and may have gone: it was there before, or it came meanwhile.
func (p Project) HadVisitors(before, after Visitors) bool {
	hasLeft := func(client string) bool { return !slices.Contains(after.Present, client) }
	return slices.ContainsFunc(before.Present, hasLeft) || p.Connections > 0 && after.Count-before.Count > int64(p.Connections)
}

// Lingers reports whether other clients are still there after a moment, in which a command's own has time to leave.
func Lingers(others func() bool) bool {
	for _, pause := range []time.Duration{0, 10 * time.Millisecond, 100 * time.Millisecond} {
		if time.Sleep(pause); !others() {
			return false
		}
	}
	return true
}
