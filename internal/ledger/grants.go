package ledger

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"backstay/internal/policy"
)

// GrantState is where a grant is in its life.
type GrantState string

// The states of a grant. Expired and spent are not stored: they follow from its time and its uses.
const (
	GrantPending   GrantState = "pending"
	GrantActive    GrantState = "active"
	GrantDenied    GrantState = "denied"
	GrantWithdrawn GrantState = "withdrawn"
	GrantRevoked   GrantState = "revoked"
	GrantExpired   GrantState = "expired"
	GrantSpent     GrantState = "spent"
	// GrantSaved is coverage kept under a name, for nobody in particular.
	GrantSaved GrantState = "saved"
)

// AnyNumber is the uses of a grant that only its time limits.
const AnyNumber = -1

// A Grant is an operator's word that one principal may run certain commands, or a request for that.
type Grant struct {
	Handle    string     `json:"handle"`
	State     GrantState `json:"state"`
	Principal string     `json:"principal,omitempty"`
	// Revision goes up at each change by a person. A use is not one.
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	// Uses is how many are left, or AnyNumber.
	Uses int `json:"uses"`
	Terms
}

// Terms are what a grant covers, and why.
type Terms struct {
	Caller   string       `json:"caller,omitempty"`
	Intent   string       `json:"intent"`
	Coverage []Item       `json:"coverage"`
	Class    policy.Class `json:"class"`

	// Granted is set once it has been approved, whatever became of it since.
	Granted   bool      `json:"granted,omitempty"`
	Decided   time.Time `json:"decided,omitzero"`
	DecidedBy string    `json:"decided_by,omitempty"`
	Detail    string    `json:"detail,omitempty"`
}

// An Item is one thing that a grant covers: a verb, an endpoint, or else one exact command. Its credentials are masked.
type Item struct {
	Verb string `json:"verb,omitempty"`
	// Endpoint is covered in the given Namespaces, or else in all.
	Endpoint   string   `json:"endpoint,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	Command    string   `json:"command,omitempty"`
	Stdin      string   `json:"stdin,omitempty"`
	Dir        string   `json:"dir,omitempty"`
	Envelope
	Secrets      []string `json:"secrets,omitempty"`
	Destinations []string `json:"destinations,omitempty"`
	// Effects is what the catalog makes of it.
	Effects []string `json:"effects,omitempty"`
	// Partial is set if some of its text had to be masked or cut.
	Partial bool `json:"partial,omitempty"`
	// Digest is that of the verb, or of the command with its input, its script and its remote target. Only that is matched.
	Digest string `json:"digest"`
}

func (i Item) String() string {
	switch {
	case i.Verb != "":
		return "verb " + i.Verb
	case len(i.Namespaces) > 0:
		return "endpoint " + i.Endpoint + " in " + strings.Join(i.Namespaces, ", ")
	case i.Endpoint != "":
		return "endpoint " + i.Endpoint
	}
	return i.Command
}

// Covers reports whether an item is among the terms' own.
func (t Terms) Covers(wanted Item) bool {
	return slices.ContainsFunc(t.Coverage, func(item Item) bool { return item.Digest == wanted.Digest })
}

// AddGrant records a new grant or request. Saved coverage replaces any of the same name.
func (l *Ledger) AddGrant(ctx context.Context, g Grant, e Event) error {
	return tooMany(l.audited(ctx, e, `INSERT OR REPLACE INTO grants SELECT ?1, ?2, ?3, 1, ?4, ?5, ?6, ?7
		WHERE NOT EXISTS (SELECT 1 FROM grants WHERE handle = ?1 AND state != 'saved') AND (?3 != 'pending' OR (
			SELECT count(*) < ?8 AND total(principal = ?2) < ?9 FROM grants WHERE state = 'pending' AND expires > ?4))`,
		g.Handle, g.Principal, g.State, instant{&g.Created}, instant{&g.Expires}, g.Uses, document{g.Terms}, MaxOpen, MaxOpenPerCaller))
}

// ReviseGrant stores g as the revision after was, if nothing has changed or used the grant since that was read.
func (l *Ledger) ReviseGrant(ctx context.Context, g, was Grant, e Event) error {
	return l.audited(ctx, e, "UPDATE grants SET state = ?, revision = revision + 1, expires = ?, uses = ?, terms = ? WHERE handle = ? AND revision = ? AND uses = ?",
		g.State, instant{&g.Expires}, g.Uses, document{g.Terms}, g.Handle, was.Revision, was.Uses)
}

// UseGrant counts one use, if the grant is in force at that very revision.
func (l *Ledger) UseGrant(ctx context.Context, handle string, revision int, e Event) error {
	return l.audited(ctx, e, `UPDATE grants SET uses = iif(uses > 0, uses - 1, uses)
		WHERE handle = ? AND principal = ? AND revision = ? AND state = 'active' AND uses != 0 AND (expires = 0 OR expires > ?)`,
		handle, e.Principal, revision, instant{&e.Time})
}

// Grants returns the grants that s picks, as they stand at a time, oldest first. The open ones are those pending or in force.
func (l *Ledger) Grants(ctx context.Context, s Selection, now time.Time) ([]Grant, error) {
	where, args := s.where("'pending', 'active'")
	if s.Open {
		where, args = "uses != 0 AND (expires = 0 OR expires > ?3) AND "+where, append(args, instant{&now})
	}
	all, err := collect(ctx, l, func(rows *sql.Rows) (g Grant, err error) {
		err = rows.Scan(&g.Handle, &g.Principal, &g.State, &g.Revision, instant{&g.Created}, instant{&g.Expires}, &g.Uses, document{&g.Terms})
		switch {
		case g.State != GrantPending && g.State != GrantActive:
		case hasRunOut(g.Created, g.Expires, now):
			g.State = GrantExpired
		case g.Uses == 0:
			g.State = GrantSpent
		}
		return g, err
	}, "SELECT handle, principal, state, revision, created, expires, uses, terms FROM grants WHERE "+where, args...)
	if s.Open {
		all = slices.DeleteFunc(all, func(g Grant) bool { return g.State == GrantExpired })
	}
	slices.Reverse(all)
	return all, err
}

// NoteDenial remembers the last thing that a principal was denied, which is what an appeal is most likely about.
func (l *Ledger) NoteDenial(ctx context.Context, principal string, item Item, now time.Time) error {
	_, err := l.change(ctx, "INSERT OR REPLACE INTO last_denials VALUES (?, ?, ?)", principal, instant{&now}, document{item})
	return err
}

// LastDenial returns what NoteDenial was given since a time: one item, or none.
func (l *Ledger) LastDenial(ctx context.Context, principal string, since time.Time) ([]Item, error) {
	return collect(ctx, l, func(rows *sql.Rows) (item Item, err error) {
		err = rows.Scan(document{&item})
		return item, err
	}, "SELECT item FROM last_denials WHERE principal = ? AND at > ?", principal, instant{&since})
}
