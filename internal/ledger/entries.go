package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"backstay/internal/effect"
)

// An EntryID names an entry. Users see it as c-12.
type EntryID int64

func (id EntryID) String() string { return "c-" + strconv.FormatInt(int64(id), 10) }

// MarshalText spells the ID in JSON.
func (id EntryID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// ParseEntryID reads what [EntryID.String] wrote.
func ParseEntryID(text string) (EntryID, bool) {
	number, ok := strings.CutPrefix(strings.ToLower(text), "c-")
	id, err := strconv.ParseUint(number, 10, 63)
	return EntryID(id), ok && err == nil && id > 0
}

// EntryKind says what made an entry.
type EntryKind string

// The kinds of entry.
const (
	Command EntryKind = "command"
	Edit    EntryKind = "edit"
	Undo    EntryKind = "undo"
	Redo    EntryKind = "redo"
)

// An Entry records one request that ran under a checkpoint.
type Entry struct {
	ID        EntryID   `json:"id"`
	Kind      EntryKind `json:"kind"`
	Workspace string    `json:"workspace"`
	Dir       string    `json:"dir"`
	// Command has its credentials masked.
	Command string `json:"command"`
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// Asked is set if the user was asked, and so may have said no.
	Asked bool `json:"asked,omitempty"`
	// Effects is what it was expected to do to files.
	Effects []effect.Effect `json:"-"`

	Started time.Time `json:"started"`
	// Ended is zero while it runs, and for good if nobody tells us that it ended.
	Ended time.Time `json:"ended,omitzero"`
	// Before and After name snapshots in the store.
	Before  string  `json:"-"`
	After   string  `json:"-"`
	Summary Summary `json:"summary"`

	// Reverts is the entry that an undo or a redo took back.
	Reverts EntryID `json:"reverts,omitempty"`
	Undone  bool    `json:"undone"`
}

// Open reports whether the entry's end has not been seen.
func (e Entry) Open() bool { return e.Ended.IsZero() }

// Summary counts what an entry changed.
type Summary struct {
	Deleted int `json:"deleted"`
	Changed int `json:"changed"`
	Created int `json:"created"`
	Git     int `json:"git"`
	// Bytes is the size of what was deleted or overwritten.
	Bytes int64 `json:"bytes"`
	// Destroyed is set if anything that was there before was lost or changed.
	Destroyed bool `json:"destroyed"`
}

// JSON would replace the bytes of a path that are not UTF-8, so the paths in it are quoted as in Go.
func quoted(paths []string) document {
	spelled := make([]string, len(paths))
	for i, path := range paths {
		spelled[i] = strconv.Quote(path)
	}
	return document{spelled}
}

func unquote(text string) string {
	path, _ := strconv.Unquote(text) // we quoted it
	return path
}

func respell(effects []effect.Effect, spell func(string) string) []effect.Effect {
	effects = slices.Clone(effects)
	for i := range effects {
		t := &effects[i].Target
		t.Path, t.Only.Name = spell(t.Path), spell(t.Only.Name)
	}
	return effects
}

// Begin records that a request is about to run. It can be found from each of places.
func (l *Ledger) Begin(ctx context.Context, e *Entry, places []string) error {
	return l.explain(l.transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `
			INSERT INTO entries (kind, workspace, dir, command, agent, session, asked, effects, started, before, reverts)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			e.Kind, e.Workspace, e.Dir, e.Command, e.Agent, e.Session, e.Asked, document{respell(e.Effects, strconv.Quote)}, instant{&e.Started}, e.Before, int64(e.Reverts),
		).Scan(&e.ID)
		if err == nil {
			_, err = tx.ExecContext(ctx, "INSERT OR IGNORE INTO entry_places SELECT value, ? FROM json_each(?)", int64(e.ID), quoted(places))
		}
		return err
	}))
}

// End records e's Ended, After and Summary, unless it has ended already.
func (l *Ledger) End(ctx context.Context, e Entry) error {
	_, err := l.change(ctx, "UPDATE entries SET ended = ?, after = ?, summary = ? WHERE id = ? AND ended = 0",
		instant{&e.Ended}, e.After, document{e.Summary}, int64(e.ID))
	return err
}

// Extend gives an entry a checkpoint that holds more than its last, unless it has ended.
func (l *Ledger) Extend(ctx context.Context, id EntryID, before string) error {
	_, err := l.change(ctx, "UPDATE entries SET before = ? WHERE id = ? AND ended = 0", before, int64(id))
	return err
}

// Drop removes entries.
func (l *Ledger) Drop(ctx context.Context, ids ...EntryID) error {
	numbers := make([]int64, len(ids))
	for i, id := range ids {
		numbers[i] = int64(id)
	}
	_, err := l.change(ctx, "DELETE FROM entries WHERE id IN (SELECT value FROM json_each(?))", document{numbers})
	return err
}

func (l *Ledger) entries(ctx context.Context, where string, args ...any) ([]Entry, error) {
	return collect(ctx, l, func(rows *sql.Rows) (e Entry, err error) {
		err = rows.Scan(&e.ID, &e.Kind, &e.Workspace, &e.Dir, &e.Command, &e.Agent, &e.Session, &e.Asked, document{&e.Effects},
			instant{&e.Started}, &e.Before, &e.Reverts, instant{&e.Ended}, &e.After, document{&e.Summary}, &e.Undone)
		e.Effects = respell(e.Effects, unquote)
		return e, err
	}, `SELECT id, kind, workspace, dir, command, agent, session, asked, effects, started, before, reverts, ended, after, summary, undone
		FROM entries WHERE `+where, args...)
}

// Entry returns one entry.
func (l *Ledger) Entry(ctx context.Context, id EntryID) (Entry, error) {
	found, err := l.entries(ctx, "id = ?", int64(id))
	if err != nil {
		return Entry{}, err
	}
	if len(found) == 0 {
		return Entry{}, fmt.Errorf("entry %s: %w; `backstay log --all` lists those that are kept", id, ErrNotFound)
	}
	return found[0], nil
}

// A Query picks entries. Its zero value picks all.
type Query struct {
	// Places picks those that can be found from any of these paths.
	Places []string
	// Kinds picks those of these kinds that have not been undone.
	Kinds []EntryKind
	// Before and After pick those that are older and newer than these.
	Before, After EntryID
	Limit         int
}

// Entries returns the entries that q picks, newest first.
func (l *Ledger) Entries(ctx context.Context, q Query) ([]Entry, error) {
	where, args := "id > ? AND id < ?", []any{int64(q.After), int64(cmp.Or(q.Before, math.MaxInt64))}
	if q.Places != nil {
		where += " AND id IN (SELECT entry FROM entry_places WHERE place IN (SELECT value FROM json_each(?)))"
		args = append(args, quoted(q.Places))
	}
	if q.Kinds != nil {
		where += " AND NOT undone AND kind IN (SELECT value FROM json_each(?))"
		args = append(args, document{q.Kinds})
	}
	if q.Limit <= 0 {
		q.Limit = -1
	}
	return l.entries(ctx, where+" ORDER BY id DESC LIMIT ?", append(args, q.Limit)...)
}

// A Member is what a run needs to know of one of its entries.
type Member struct {
	ID      EntryID
	Started time.Time
	Undone  bool
}

// RunOf returns the entries that have e's agent, session and workspace, newest first.
func (l *Ledger) RunOf(ctx context.Context, e Entry) ([]Member, error) {
	return collect(ctx, l, func(rows *sql.Rows) (m Member, err error) {
		err = rows.Scan(&m.ID, instant{&m.Started}, &m.Undone)
		return m, err
	}, "SELECT id, started, undone FROM entries WHERE agent = ? AND session = ? AND workspace = ? ORDER BY id DESC", e.Agent, e.Session, e.Workspace)
}

// Overlapping returns the other entries that share a place with e and may have
// run at the same time. One with no end is taken to have run for patience.
// If e has none, all later entries count, whatever the clock said.
func (l *Ledger) Overlapping(ctx context.Context, e Entry, until time.Time, patience time.Duration) ([]Entry, error) {
	return l.entries(ctx, `id != ?1 AND reverts != ?1 AND (started < ?2 AND iif(ended = 0, started + ?3, ended) > ?4 OR ?5 AND id > ?1)
		AND id IN (SELECT entry FROM entry_places WHERE place IN (SELECT place FROM entry_places WHERE entry = ?1)) ORDER BY id`,
		int64(e.ID), instant{&until}, int64(patience), instant{&e.Started}, e.Open())
}

// Places returns every place that has an entry.
func (l *Ledger) Places(ctx context.Context) ([]string, error) {
	return collect(ctx, l, func(rows *sql.Rows) (place string, err error) {
		err = rows.Scan(&place)
		return unquote(place), err
	}, "SELECT DISTINCT place FROM entry_places")
}
