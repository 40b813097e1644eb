package resource

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"
)

// A clock's state is the second at which it is looked at, so each second is one change.
type clock struct{}

func (clock) Changes(r Record) (all []Change, err error) {
	s, err := Across[int64]([]Record{r})
	for second := *s.Before; err == nil && second < *s.After; second++ {
		all = append(all, Change{Name: fmt.Sprint(second)})
	}
	return all, err
}

func (clock) Parts(Record) ([]string, error)                     { return nil, nil }
func (clock) Narrow(_ context.Context, r Record) (Record, error) { return r, ErrIndivisible }

func clockRecord(from, to int64) Record {
	r, _ := Span[int64]{&from, &to}.Record("clock", func(*int64) []Blob { return nil }) // numbers always marshal
	r.Began, r.Ended = time.Unix(from, 0), time.Unix(to, 0)
	return r
}

func FuzzEachChangeIsLeftToOneRecord(f *testing.F) {
	const from, to = 50, 150
	f.Add([]byte{40, 20, 70, 30, 80, 5, 140, 30})
	f.Fuzz(func(t *testing.T, spans []byte) {
		var others []Record
		for span := range slices.Chunk(spans[:len(spans)&^1], 2) {
			if start := int64(span[0]); start < to {
				others = append(others, clockRecord(start, start+int64(span[1])))
			}
		}
		var want []Change
		for second := int64(from); second < to; second++ {
			if !slices.ContainsFunc(others, func(r Record) bool { return r.Began.Unix() <= second && second < r.Ended.Unix() }) {
				want = append(want, Change{Name: fmt.Sprint(second)})
			}
		}
		if _, got, err := Without(clock{}, clockRecord(from, to), others); err != nil || !slices.Equal(got, want) {
			t.Errorf("it keeps %v, %v; want %v", got, err, want)
		}
	})
}
