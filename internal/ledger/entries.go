package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/policy"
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
	Command  EntryKind = "command"
	Edit     EntryKind = "edit"
	Undo     EntryKind = "undo"
	Redo     EntryKind = "redo"
	Cleaning EntryKind = "cleanup"
)

// An Entry records one request that changed files, or that ran after a decision.
type Entry struct {
	ID        EntryID   `json:"id"`
	Kind      EntryKind `json:"kind"`
	Workspace string    `json:"workspace"`
	// Folder tells the workspace from every other folder, whatever it is renamed to.
	Folder string `json:"-"`
	Dir    string `json:"dir"`
	// Command has its credentials masked.
	Command string `json:"command"`
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// Asked is set if the user was asked, and so may have said no.
	Asked bool `json:"asked,omitempty"`
	// Unconfirmed is set while nobody has told us that it ran. An agent's user can refuse any command, and we don't hear of that.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Handle names its hold, provisional or cleanup, if it has one.
	Handle string `json:"handle,omitempty"`
	// Lasting says what it did that no checkpoint has.
	Lasting  []string `json:"lasting,omitempty"`
	Question Question `json:"-"`
	// JobStarted is set if the changes are those of processes that outlived their command. It is when that command started.
	JobStarted time.Time `json:"job_started,omitzero"`
	// Effects is what it was expected to do to files.
	Effects []effect.Effect `json:"-"`

	Started time.Time `json:"started"`
	// Ended is zero while it runs, and for good if nobody tells us that it ended.
	Ended time.Time `json:"ended,omitzero"`
	// Before and After name the snapshots of its files. [Ledger.Resources] has what else was saved.
	Before  string  `json:"-"`
	After   string  `json:"-"`
	Summary Summary `json:"summary"`

	// Reverts is the entry that an undo or a redo took back.
	Reverts EntryID `json:"reverts,omitempty"`
	Undone  bool    `json:"undone"`
	// PartlyUndone is set if an undo has taken back some of it, and not all.
	PartlyUndone bool `json:"partly_undone,omitempty"`
	// Tries counts the undos that could not finish it.
	Tries int `json:"-"`
}

// A Question is what a person was asked about an entry, as far as their answer can outlast it.
type Question struct {
	// Uncovered names, as the subjects of notices, what they let it run without saving.
	Uncovered []string `json:"uncovered,omitempty"`
	// Always is what they may answer for good.
	Always []policy.Standing `json:"always,omitempty"`
}

// Decided reports whether it ran after a decision, and so is on record even if it changed no file.
func (e Entry) Decided() bool { return e.Asked || e.Handle != "" }

// IsJob reports whether the entry is a background job's.
func (e Entry) IsJob() bool { return !e.JobStarted.IsZero() }

// Open reports whether the entry's end has not been seen.
func (e Entry) Open() bool { return e.Ended.IsZero() }

// Summary counts what an entry changed.
type Summary struct {
	Deleted int `json:"deleted"`
	Changed int `json:"changed"`
	Created int `json:"created"`
	Moved   int `json:"moved"`
	Git     int `json:"git"`
	// Files names the first few.
	Files string `json:"files,omitempty"`
	// Resources says in a few words what changed beside files.
	Resources string `json:"resources,omitempty"`
	// Bytes is the size of what was deleted or overwritten.
	Bytes int64 `json:"bytes"`
	// Destroyed is set if anything that was there before was lost or changed.
	Destroyed bool `json:"destroyed"`
}

// LostSummary stands in for one that was damaged, until the entry is listed again. Meanwhile it keeps the entry from being dropped for room.
var LostSummary = Summary{Destroyed: true}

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
			INSERT INTO entries (kind, workspace, dir, command, agent, session, asked, effects, started, before, reverts, ended, unconfirmed, folder, handle, lasting, job_started, question)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			e.Kind, e.Workspace, e.Dir, e.Command, e.Agent, e.Session, e.Asked, document{respell(e.Effects, strconv.Quote)}, instant{&e.Started}, e.Before, int64(e.Reverts),
			instant{&e.Ended}, e.Unconfirmed, e.Folder, e.Handle, document{e.Lasting}, instant{&e.JobStarted}, document{e.Question},
		).Scan(&e.ID)
		if err != nil {
			return err
		}
		return addPlaces(ctx, tx, e.ID, places...)
	}))
}

// End records e's Ended, After and Summary, and the paths that it changed, unless it has ended already.
func (l *Ledger) End(ctx context.Context, e Entry, paths []string) error {
	return l.explain(l.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, "UPDATE entries SET unconfirmed = 0, ended = ?, after = ?, summary = ? WHERE id = ? AND ended = 0",
			instant{&e.Ended}, e.After, document{e.Summary}, int64(e.ID))
		if err != nil {
			return err
		}
		if count, err := result.RowsAffected(); err != nil || count == 0 {
			return err
		}
		return listFiles(ctx, tx, e.ID, paths)
	}))
}

// Confirm records that an entry's command has started, though it may not have ended.
func (l *Ledger) Confirm(ctx context.Context, id EntryID) error {
	_, err := l.change(ctx, "UPDATE entries SET unconfirmed = 0 WHERE id = ?", int64(id))
	return err
}

// Annotate records e's Asked, Handle, Lasting and Question.
func (l *Ledger) Annotate(ctx context.Context, e Entry) error {
	_, err := l.change(ctx, "UPDATE entries SET asked = ?, handle = ?, lasting = ?, question = ? WHERE id = ?", e.Asked, e.Handle, document{e.Lasting}, document{e.Question}, int64(e.ID))
	return err
}

// Extend gives an entry a checkpoint that holds more than its last, unless it has ended.
func (l *Ledger) Extend(ctx context.Context, id EntryID, before string) error {
	_, err := l.change(ctx, "UPDATE entries SET before = ? WHERE id = ? AND ended = 0", before, int64(id))
	return err
}

// Amend gives an entry that has ended a checkpoint that says more of the same files.
func (l *Ledger) Amend(ctx context.Context, id EntryID, before string) error {
	_, err := l.change(ctx, "UPDATE entries SET before = ? WHERE id = ?", before, int64(id))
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
			instant{&e.Started}, &e.Before, &e.Reverts, instant{&e.Ended}, &e.After, document{&e.Summary}, &e.Undone,
			&e.Unconfirmed, &e.Folder, &e.Tries, &e.Handle, document{&e.Lasting}, instant{&e.JobStarted}, document{&e.Question}, &e.PartlyUndone)
		e.Effects = respell(e.Effects, unquote)
		return e, err
	}, `SELECT id, kind, workspace, dir, command, agent, session, asked, effects, started, before, reverts, ended, after, summary, undone,
		unconfirmed, folder, tries, handle, lasting, job_started, question,
		NOT undone AND EXISTS (SELECT 1 FROM entries u WHERE u.reverts = entries.id AND u.reverts != 0 AND NOT u.undone)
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

// EntryOf returns the entry of a hold, a provisional or a cleanup.
func (l *Ledger) EntryOf(ctx context.Context, handle string) (Entry, error) {
	found, err := l.entries(ctx, "handle = ? AND handle != '' ORDER BY id DESC LIMIT 1", handle)
	if err != nil {
		return Entry{}, err
	}
	if len(found) == 0 {
		return Entry{}, ErrNotFound
	}
	return found[0], nil
}
