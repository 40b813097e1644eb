// Package veil keeps the values of Kubernetes Secrets from a caller.
package veil

import (
	"errors"
	"io"

	"backstay/internal/secret"
)

// A Veil hides values, and puts them back.
type Veil struct{ key *secret.Key }

// New returns a veil whose markers only the holder of key can read.
func New(key *secret.Key) Veil { return Veil{key} }

// Accept returns an Accept header that asks for the same as a caller's, but only in JSON.
func Accept(string) string { return "application/json" }

// Hide copies any reply about Secrets, with each value replaced by a marker.
func (Veil) Hide(io.Writer, io.Reader) error { return errors.ErrUnsupported }

// Restore returns the body of a write to a Secret, with each marker's value put back.
func (Veil) Restore(_, _ string, _ []byte) (mediaType string, body []byte, err error) {
	return "", nil, errors.ErrUnsupported
}

// Mentions reports whether a body has a marker in it.
func Mentions([]byte) bool { return false }
