package effect

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Writing is how far a command may write to a table or a key. To delete is not to write.
type Writing uint8

// The ways of writing. Each includes the one before, and their numbers are stored.
const (
	Spares  Writing = iota
	Updates         // changes the rows that are there
	Fills           // adds rows too
)

// A Claim says which tables or keys of a database a command writes to, so that what others write meanwhile can be told from its work.
// The zero value is for a command of which that is not known.
type Claim struct {
	Known bool `json:"known"`
	// Parts is by a checksum of each name, since a key can hold a secret.
	Parts map[string]Writing `json:"parts,omitempty"`
}

// mostParts is how many a claim can have before it is no longer known.
const mostParts = 10_000

func checksum(name string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(name)))
	return hex.EncodeToString(sum[:4])
}

// On says how far the command writes to one part.
func (c Claim) On(name string) Writing { return c.Parts[checksum(name)] }

// Add claims some parts.
func (c *Claim) Add(w Writing, names ...string) {
	for _, name := range names {
		c.raise(checksum(name), w)
	}
}

// Join adds what another claim has. If either is not known, nor is the result.
func (c *Claim) Join(other Claim) {
	if !other.Known {
		*c = Claim{}
	}
	for part, w := range other.Parts {
		c.raise(part, w)
	}
}

func (c *Claim) raise(part string, w Writing) {
	switch {
	case !c.Known || len(c.Parts) >= mostParts:
		*c = Claim{}
	case c.Parts == nil:
		c.Parts = map[string]Writing{part: w}
	default:
		c.Parts[part] = max(c.Parts[part], w)
	}
}
