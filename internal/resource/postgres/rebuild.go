package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// takeBackSchema makes the database anew as it was before a span, and carries later rows over.
func (u *undo) takeBackSchema(s *session, span span) error {
	// An insert locks its table and then its sequence, so the other order would deadlock with it.
	tables, err := s.saveTables(u.now, "ACCESS EXCLUSIVE")
	if err != nil {
		return err
	}
	live, err := s.holdSequences(u.now.Sequences)
	if err != nil {
		return err
	}
	live.Tables = tables
	u.note(span, "revert", u.name+": its schema")
	for _, t := range live.Tables {
		if span.Before.table(t.relation) == nil {
			u.note(span, "remove", u.label(t.relation))
			if err := u.mustLoseNothing(span, &t); err != nil {
				return err
			}
		}
	}
	err = u.rebuild(s, span.Before, func(t *table) error { return u.refill(s, span, t, live.table(t.relation)) },
		func(q sequence) sequence { return u.goal(span, q, live.sequence(q.relation)) })
	u.now = &state{Digest: span.Before.Digest, Schema: span.Before.Schema, Tables: span.Before.Tables, Sequences: span.Before.Sequences}
	return err
}

// mustLoseNothing fails, unless forced, if a table that is to lose its columns has been written since a span.
func (u *undo) mustLoseNothing(span span, live *table) error {
	later, err := u.compare(live.rowsIn(span.After), live.Copy, live.Key)
	switch {
	case err != nil || later.Added+later.Changed == 0:
		return err
	case !u.force:
		return resource.LaterWork(u.label(live.relation) + " has later rows, for which the old schema has no room")
	}
	u.steps = append(u.steps, &resource.Step{Name: u.label(live.relation), Action: "revert", Mark: "loses what later rows have in the columns that go"})
	return nil
}

// refill gives a table that has just been made its rows. Live is what it was a moment ago, or nil.
func (u *undo) refill(s *session, span span, t, live *table) error {
	if t.isLike(live) && live.Copy == t.rowsIn(span.After) { // its present rows may not fit the old types
		diff, err := u.compare(live.Copy, t.Copy, t.Key)
		if err != nil {
			return err
		}
		u.noteRows(span, t, rows.Outcome{Restored: diff.Added, Reverted: diff.Changed, Removed: diff.Deleted})
		return s.fill(t, t.Copy)
	} else if t.isLike(live) {
		if err := s.fill(t, live.Copy); err != nil {
			return err
		}
		m, err := u.mergeBack(span, t, live)
		if err != nil || m.diff.Empty() {
			return err
		}
		return u.takeBackTable(s, span, m)
	}
	if err := s.fill(t, t.Copy); err != nil || live == nil {
		u.note(span, "restore", u.label(t.relation)+", with "+effect.Count(t.Copy.Rows, "row"))
		return err
	}
	u.note(span, "revert", u.label(t.relation)+": its columns and their values")
	return u.replay(s, span, t, live)
}

// replay does again, in a table that has its old columns back, what has been done to its rows since a span.
func (u *undo) replay(s *session, span span, t, live *table) (err error) {
	m := merge{into: t, columns: live.Columns, from: live.rowsIn(span.After), to: live.Copy, force: true}
	if m.diff, err = u.compare(m.from, m.to, live.Key); err != nil || m.diff.Empty() {
		return err
	}
	if len(t.Key) == 0 || !slices.Equal(t.keyColumns(), live.keyColumns()) {
		return resource.LaterWork(u.label(t.relation) + " has been written since, and has no key by which to keep that")
	}
	if len(m.shared()) < len(live.Columns) {
		if err := u.mustLoseNothing(span, live); err != nil {
			return err
		}
	}
	_, err = s.merge(m)
	return err
}

func (s *session) fill(t *table, saved rows.Copy) error {
	if saved.Rows == 0 {
		return nil
	}
	return s.load(t.sql()+columnList(t.Columns), func(w io.Writer) error { return s.store.Copy(w, saved.Blob) })
}

// rebuild drops every schema, and makes those of a state. Its callers say what rows each table gets, and where each sequence stands.
func (u *undo) rebuild(s *session, to *state, fill func(*table) error, position func(sequence) sequence) error {
	wanted, err := u.readSchema(to)
	if err != nil {
		return err
	}
	present, err := u.readSchema(u.now)
	if err != nil {
		return err
	}
	if wanted, err = s.clear(present, wanted); err != nil {
		return err
	}
	if err := s.do(wanted.public, wanted.early, usersPath); err != nil {
		return err
	}
	// Later rows may take defaults, so the sequences must be past the old values by then.
	if err := s.do(list(to.Sequences, ";", sequence.set)); err != nil {
		return err
	}
	for _, t := range to.Tables {
		if t.Extension && !s.isSuperuser() { // such a role has not changed it
			continue
		} else if t.Extension {
			err = s.do("DELETE FROM ONLY " + t.sql())
		}
		if err := cmp.Or(err, fill(&t)); err != nil {
			return err
		}
	}
	var script []string
	for _, q := range to.Sequences {
		if goal := position(q); goal != q {
			script = append(script, goal.set())
		}
	}
	script = append(script, wanted.late, "RESET search_path")
	if !u.now.Missing && wanted.properties != present.properties {
		script = append(script, wanted.properties)
	}
	return s.do(script...)
}

// replace makes the database just as it was in a state, whatever it is now.
func (u *undo) replace(ctx context.Context, to *state, mark string) error {
	if u.steps = []*resource.Step{{Name: u.name + ", with " + to.size(), Action: "restore", Mark: mark}}; to.Missing {
		u.steps[0].Name, u.steps[0].Action = u.name+", with "+u.now.size(), "remove"
	}
	refill := func(s *session) error {
		return u.rebuild(s, to, func(t *table) error { return s.fill(t, t.Copy) }, func(q sequence) sequence { return q })
	}
	if !to.Missing && !u.now.Missing {
		return u.transact(ctx, u.name, refill)
	} else if !u.commit(u.steps) { // no transaction can make or drop a database
		return nil
	}
	server, err := u.connectBeside(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	if to.Missing {
		return server.do("DROP DATABASE " + identifier(u.name))
	}
	return u.create(server, to, refill)
}

const draftPrefix = "backstay_undo_"

// create fills the database under another name, so that it appears whole or not at all. The next try clears what a kill has left.
func (u *undo) create(server *session, to *state, refill func(*session) error) error {
	wanted, err := u.readSchema(to)
	if err != nil {
		return err
	}
	draft := fmt.Sprintf("%s%.8x", draftPrefix, sha256.Sum256([]byte(u.name)))
	discard := "DROP DATABASE IF EXISTS " + draft
	if err := server.do(discard); err != nil {
		return err
	}
	if err := server.do("CREATE DATABASE " + draft + " " + wanted.options); err != nil {
		return err
	}
	if err = u.transact(server.ctx, draft, refill); err == nil {
		err = server.do("ALTER DATABASE "+draft+" RENAME TO "+identifier(u.name), wanted.properties)
	}
	if err != nil {
		_ = server.do(discard) // or else the next try does
	}
	return err
}
