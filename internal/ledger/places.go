package ledger

import (
	"context"
	"database/sql"
	"strconv"
)

func addPlaces(ctx context.Context, tx *sql.Tx, id EntryID, places ...string) error {
	_, err := tx.ExecContext(ctx, "INSERT OR IGNORE INTO entry_places SELECT value, ? FROM json_each(?)", int64(id), quoted(places))
	return err
}

// Places returns every place that has an entry.
func (l *Ledger) Places(ctx context.Context) ([]string, error) {
	return collect(ctx, l, func(rows *sql.Rows) (place string, err error) {
		err = rows.Scan(&place)
		return unquote(place), err
	}, `WITH RECURSIVE each(found) AS ( -- DISTINCT would read every row, where this leaps from one place to the next
			SELECT min(place) FROM entry_places UNION ALL
			SELECT (SELECT min(place) FROM entry_places WHERE place > found) FROM each WHERE found IS NOT NULL
		) SELECT found FROM each WHERE found IS NOT NULL`)
}

// A Folder is a workspace as some entries knew it.
type Folder struct {
	Path, ID string
	Latest   EntryID
}

// Folders returns every workspace that has an entry, once for each folder that has had its path.
func (l *Ledger) Folders(ctx context.Context) ([]Folder, error) {
	return collect(ctx, l, func(rows *sql.Rows) (f Folder, err error) {
		err = rows.Scan(&f.Path, &f.ID, &f.Latest)
		return f, err
	}, `WITH RECURSIVE each(found) AS ( -- it leaps, as in Places; UNION ALL would go round for ever at a row that damage has parted from its index
			SELECT (SELECT id FROM entries ORDER BY workspace DESC, folder DESC, id DESC LIMIT 1) UNION
			SELECT ifnull(
				(SELECT id FROM entries WHERE workspace = e.workspace AND folder < e.folder ORDER BY folder DESC, id DESC LIMIT 1),
				(SELECT id FROM entries WHERE workspace < e.workspace ORDER BY workspace DESC, folder DESC, id DESC LIMIT 1)
			) FROM each JOIN entries e ON e.id = found
		) SELECT workspace, folder, id FROM each JOIN entries ON id = found ORDER BY workspace, folder`)
}

// ReplaceFolder records that a workspace goes on in another folder of the same path.
func (l *Ledger) ReplaceFolder(ctx context.Context, workspace, oldID, newID string) error {
	return l.explain(l.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE entries SET folder = ? WHERE workspace = ? AND folder = ?", newID, workspace, oldID)
		return err
	}))
}

// Relocate renames every path of some entries, and records their Before and After. It makes others findable from a new place.
func (l *Ledger) Relocate(ctx context.Context, entries []Entry, rename func(string) string, others []EntryID, place string) error {
	return l.explain(l.transact(ctx, func(tx *sql.Tx) (err error) {
		for _, e := range entries {
			if err == nil {
				err = relocate(ctx, tx, e, rename)
			}
		}
		for _, id := range others {
			if err == nil {
				err = addPlaces(ctx, tx, id, place)
			}
		}
		return err
	}))
}

func relocate(ctx context.Context, tx *sql.Tx, e Entry, rename func(string) string) error {
	var places []string
	if err := tx.QueryRowContext(ctx, "SELECT json_group_array(place) FROM entry_places WHERE entry = ?", int64(e.ID)).Scan(document{&places}); err != nil {
		return err
	}
	for i, place := range places {
		places[i] = rename(unquote(place))
	}
	effects := respell(e.Effects, func(path string) string { return strconv.Quote(rename(path)) })
	// It may have ended since it was read, and is then left for the next time.
	result, err := tx.ExecContext(ctx, "UPDATE entries SET workspace = ?, dir = ?, effects = ?, before = ?, after = ? WHERE id = ? AND ended = ?",
		rename(e.Workspace), rename(e.Dir), document{effects}, e.Before, e.After, int64(e.ID), instant{&e.Ended})
	if err != nil {
		return err
	}
	if count, err := result.RowsAffected(); err != nil || count == 0 {
		return err
	}
	if _, err := tx.ExecContext(ctx, "DELETE FROM entry_places WHERE entry = ?", int64(e.ID)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT OR IGNORE INTO entries_unlisted SELECT id FROM entries WHERE id = ? AND ended != 0", int64(e.ID)); err != nil {
		return err
	}
	return addPlaces(ctx, tx, e.ID, places...)
}
