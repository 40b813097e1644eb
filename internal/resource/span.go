package resource

import (
	"cmp"
	"encoding/json"
	"errors"
)

// A Span is the data of a record whose kind describes a resource at one time by an S. After is nil until the record has been ended.
type Span[S any] struct {
	Before *S `json:"before"`
	After  *S `json:"after,omitempty"`
}

var errDamaged = errors.New("what was saved of it is damaged")

// SpanOf reads a record's data.
func SpanOf[S any](r Record) (s Span[S], err error) {
	if json.Unmarshal(r.Data, &s) != nil || s.Before == nil {
		return Span[S]{}, errDamaged
	}
	return s, nil
}

// SpansOf reads that of each record.
func SpansOf[S any](records []Record) (spans []Span[S], err error) {
	spans = make([]Span[S], len(records))
	for i, r := range records {
		if spans[i], err = SpanOf[S](r); err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// Last returns the last state in a record, or nil.
func Last[S any](r Record) *S {
	s, _ := SpanOf[S](r) // it is only a cache
	return cmp.Or(s.After, s.Before)
}

// Record returns the span's record. Blobs lists the content that one state refers to.
func (s Span[S]) Record(identity string, blobs func(*S) []Blob) (r Record, err error) {
	if r = (Record{Identity: identity, Blobs: blobs(s.Before)}); s.After != nil {
		r.Blobs = append(r.Blobs, blobs(s.After)...)
	}
	r.Data, err = json.Marshal(s)
	return r, err
}

// Across returns the span from the start of the first of some ended records to the end of the last.
func Across[S any](records []Record) (Span[S], error) {
	ends, err := SpansOf[S]([]Record{records[0], records[len(records)-1]})
	if err != nil || ends[1].After == nil {
		return Span[S]{}, cmp.Or(err, errors.New("its end was not saved"))
	}
	return Span[S]{ends[0].Before, ends[1].After}, nil
}
