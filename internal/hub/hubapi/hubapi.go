// Package hubapi has the messages that a hub exchanges with machines and people, and the client that sends them.
package hubapi

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"backstay/internal/api"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// Limits on what one machine may send. A whole message is bounded by [wire.MaxRequest].
const (
	MaxRecord = 128 << 10
	// MaxBatch bounds each list in a report.
	MaxBatch = 100
	// MaxOpen bounds a machine's open requests, grants that are in force included.
	MaxOpen = 4 * queue.MaxOpen
)

// LongestWait is how long a hub keeps a request open. Balancers often give up after 30 seconds.
const LongestWait = 25 * time.Second

// The prefixes of tokens say what each is good for.
const (
	InvitePrefix  = "backstay_invite_"
	MachinePrefix = "backstay_machine_"
	SessionPrefix = "backstay_person_"
)

// NewToken returns a secret that can't be guessed.
func NewToken(prefix string) string { return prefix + rand.Text() }

// Digest returns what is stored in place of a token.
func Digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// A Machine is a workstation or a broker, as a hub knows it.
type Machine struct {
	Name  string       `json:"name"`
	State MachineState `json:"state"`
	// Owner is the person on whose behalf all its requests are made, if there is one.
	Owner   string    `json:"owner,omitempty"`
	Broker  bool      `json:"broker,omitempty"`
	Version string    `json:"version,omitempty"`
	Seen    time.Time `json:"seen,omitzero"`
	// Away is set if it has joined, and has not called for longer than one that is connected would.
	Away bool `json:"away,omitempty"`
	// Head is the end of its own audit log, as it last reported that.
	Head queue.Head `json:"head,omitzero"`
	// Tampering says what was found wrong with that log. It stays until the machine joins anew.
	Tampering string `json:"tampering,omitempty"`
}

// A MachineState says whether a machine has a credential.
type MachineState string

// The states of a machine.
const (
	Invited MachineState = "invited"
	Joined  MachineState = "joined"
	Revoked MachineState = "revoked"
)

// An Invitation lets one machine join, once. To ask for one, give a name and perhaps an owner.
type Invitation struct {
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	// Replace is needed for a name that a machine has. Without it, only that machine's owner is set, and there is no token.
	Replace bool      `json:"replace,omitempty"`
	Token   string    `json:"token,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// A Joining trades an invitation for a credential. The machine chooses that, so that it can ask again if the answer is lost.
type Joining struct {
	Invite     string     `json:"invite"`
	Credential string     `json:"credential"`
	Broker     bool       `json:"broker,omitempty"`
	Head       queue.Head `json:"head"`
}

// A Hello begins a machine's reports.
type Hello struct {
	Version string `json:"version"`
}

// A Position is how far a hub has followed a machine.
type Position struct {
	Head queue.Head `json:"head"`
	// Open lists the handles that the hub takes to be open.
	Open []string `json:"open"`
}

// A Report tells a hub what has changed on a machine.
type Report struct {
	// After is the event up to which the hub has followed, with the hash that the machine's log has there now.
	// A report that is after any other event is refused, so one that was delayed can't bring back an older state.
	After queue.Head `json:"after"`
	// Pruned is set if that event is older than the machine keeps.
	Pruned bool       `json:"pruned,omitempty"`
	Head   queue.Head `json:"head"`
	// Damage is what the machine's own check of its log has found.
	Damage string `json:"damage,omitempty"`
	// Records has the JSON of each [Record], and Gone the handles of which the machine has none.
	Records  []json.RawMessage `json:"records,omitempty"`
	Gone     []string          `json:"gone,omitempty"`
	Receipts []Receipt         `json:"receipts,omitempty"`
}

// A Poll waits for answers, other than those whose IDs it lists.
type Poll struct {
	Known []string `json:"known,omitempty"`
}

// A Verb is what people have said of a request. These are all that a hub can ask of a machine.
type Verb string

// The verbs.
const (
	Approve Verb = "approve"
	Deny    Verb = "deny"
	Revoke  Verb = "revoke"
	Confirm Verb = "confirm"
	Revert  Verb = "revert"
	Extend  Verb = "extend"
)

// An Answer is a decision on its way to a machine. It is sent until there is a receipt for it.
type Answer struct {
	ID     string `json:"id"`
	Handle string `json:"handle"`
	Decision
	By    string    `json:"by"`
	Given time.Time `json:"given"`
	// After is how far the hub had then followed the machine's log. It keeps one answer from rolling back or extending twice.
	After int64 `json:"after"`
}

// A Decision is what one person says. Its terms always have a fingerprint.
type Decision struct {
	Verb  Verb       `json:"verb"`
	Terms api.Answer `json:"terms"`
	Force bool       `json:"force,omitempty"`
}

// A Receipt says that a machine has acted on an answer, or why it would not.
type Receipt struct {
	ID      string      `json:"id"`
	Handle  string      `json:"handle"`
	Refusal *wire.Error `json:"refusal,omitempty"`
}

// A DeviceCode is a sign-in that a person completes in a browser.
type DeviceCode struct {
	URL      string    `json:"url"`
	UserCode string    `json:"user_code"`
	Code     string    `json:"device_code"`
	Interval int64     `json:"interval,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	// Decide asks for a session that can do more than look.
	Decide bool `json:"decide,omitempty"`
}

// A Session is a person's token for the command line. It has none while the sign-in is not complete.
type Session struct {
	Token   string    `json:"token,omitempty"`
	Person  string    `json:"person,omitempty"`
	Decides bool      `json:"decides,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}
