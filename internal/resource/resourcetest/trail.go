package resourcetest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"backstay/internal/resource"
)

// Store keeps blobs in memory.
type Store map[string][]byte

// Put implements [resource.Store].
func (s Store) Put(_ context.Context, write func(io.Writer) error) (resource.Blob, error) {
	var content bytes.Buffer
	err := write(&content)
	id := fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))
	s[id] = content.Bytes()
	return resource.Blob{ID: id, Size: int64(content.Len())}, err
}

// Copy implements [resource.Store].
func (s Store) Copy(w io.Writer, b resource.Blob) error {
	_, err := w.Write(s[b.ID])
	return err
}

// A Trail does with a [resource.Resource] what entries do, and keeps the records.
type Trail struct {
	resource.Resource
	T       testing.TB
	Records []resource.Record
	Latest  resource.Record
}

// During makes a change between a save and a comparison, and returns what that says.
func (t *Trail) During(change func()) string {
	t.T.Helper()
	r, err := t.Save(t.T.Context(), t.Latest)
	check(t.T, err)
	change()
	r, changes, err := t.Compare(t.T.Context(), r)
	check(t.T, err)
	t.Latest, t.Records = r, append(t.Records, r)
	said := make([]string, len(changes))
	for i, c := range changes {
		said[i] = c.String()
	}
	return strings.Join(said, "; ")
}

// Try takes back every change so far, and returns the plan, whose steps may have failed.
func (t *Trail) Try(force bool) *resource.Plan {
	t.T.Helper()
	plan, err := t.Plan(t.T.Context(), t.Records, force)
	check(t.T, err)
	check(t.T, plan.Apply(t.T.Context(), approve(t.T, plan)))
	return plan
}

// Undo takes back every change so far, and describes the steps that it left.
func (t *Trail) Undo(force bool) (left string) {
	t.T.Helper()
	for _, s := range t.Try(force).Steps {
		if check(t.T, s.Problem); s.Left {
			left += s.Name + ": " + s.Mark
		}
	}
	return left
}

// Subject returns the resource as the suite wants it.
func (t *Trail) Subject(read func() string, write func(value string)) Subject {
	write(Original)
	return Subject{
		Read: read, Write: write,
		Change: func(value string) { t.During(func() { write(value) }) },
		Plan:   func(force bool) (*resource.Plan, error) { return t.Plan(t.T.Context(), t.Records, force) },
	}
}

// Random draws a property test's cases.
type Random struct{ *rand.Rand }

// Seeded returns one that draws the same for the same seed.
func Seeded(seed uint64) Random { return Random{rand.New(rand.NewPCG(seed, 0))} } //nolint:gosec // It is for tests.

// Pick draws one of the choices.
func (r Random) Pick(choices ...string) string { return choices[r.IntN(len(choices))] }

// Want fails unless two texts are the same.
func Want(t testing.TB, what, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s:\n%s", what, udiff.Unified("wanted", "got", wanted+"\n", got+"\n"))
	}
}
