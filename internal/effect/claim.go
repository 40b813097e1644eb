package effect

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// Writing is a set of ways to write to a table or a key.
type Writing uint8

// The ways. Their numbers are stored.
const (
	Deletes Writing = 1 << iota
	Updates
	Inserts
)

// Rewrites is all three.
const Rewrites = Deletes | Updates | Inserts

// A Claim says which tables or keys of a database a command writes to, so that what others write meanwhile can be told from its work.
// The zero value is for a command whose statements we don't have.
type Claim struct {
	Known bool `json:"known"`
	// Partial is set if it may write elsewhere too, as a procedure or a trigger may.
	Partial bool `json:"partial,omitempty"`
	// Empties is set if it may delete from any part.
	Empties bool `json:"empties,omitempty"`
	// Parts is by a checksum of each name, since a key can hold a secret.
	Parts map[string]Writing `json:"parts,omitempty"`
}

// mostParts is how many a claim can have. Past that it is partial.
const mostParts = 10_000

func checksum(name string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(name)))
	return hex.EncodeToString(sum[:4])
}

// Column returns the name under which a column of any table is claimed.
func Column(name string) string { return "." + name }

// IsComplete reports whether the command writes nowhere else.
func (c Claim) IsComplete() bool { return c.Known && !c.Partial }

// Has reports whether the claim lists a part for any of some ways.
func (c Claim) Has(w Writing, name string) bool { return c.Parts[checksum(name)]&w != 0 }

// On says which changes to a part count as the command's. In doubt all deletions do, since to bring a row back loses nothing.
func (c Claim) On(name string) Writing {
	if c.IsComplete() && !c.Empties {
		return c.Parts[checksum(name)]
	}
	return c.Parts[checksum(name)] | Deletes
}

// OnTable is On for a table whose key has the columns at some positions. An update of the key, or of a row that has none, shows as a deletion and an insertion.
func (c Claim) OnTable(name string, key []int, column func(position int) string) Writing {
	isSet := func(position int) bool { return c.Has(Updates, Column(column(position))) }
	if c.Has(Updates, name) && (len(key) == 0 || slices.ContainsFunc(key, isSet)) {
		return Rewrites
	}
	return c.On(name)
}

// Clone returns a claim that can be added to by itself.
func (c Claim) Clone() Claim {
	c.Parts = maps.Clone(c.Parts)
	return c
}

// Add claims some parts, and reports whether the claim has grown.
func (c *Claim) Add(w Writing, names ...string) (grown bool) {
	for _, name := range names {
		grown = c.raise(checksum(name), w) || grown
	}
	return grown
}

// Join adds what another claim has. If either is not known, nor is the result.
func (c *Claim) Join(other Claim) {
	if !c.Known || !other.Known {
		*c = Claim{}
		return
	}
	c.Partial, c.Empties = c.Partial || other.Partial, c.Empties || other.Empties
	for part, w := range other.Parts {
		c.raise(part, w)
	}
}

func (c *Claim) raise(part string, w Writing) bool {
	had := c.Parts[part]
	switch {
	case had|w == had:
		return false
	case had == 0 && len(c.Parts) >= mostParts:
		c.Partial = true
		return false
	case c.Parts == nil:
		c.Parts = map[string]Writing{}
	}
	c.Parts[part] |= w
	return true
}
