package ledger

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
)

// The files that an entry changed are listed in one row for each folder, so that a large change is quick to record.
// A row's names have a slash before and after each, as no name holds one.

func listFiles(ctx context.Context, tx *sql.Tx, id EntryID, paths []string) error {
	if _, err := tx.ExecContext(ctx, "DELETE FROM entry_files WHERE entry = ?", int64(id)); err != nil {
		return err
	}
	folders := map[string][]string{}
	for _, path := range paths {
		folders[filepath.Dir(path)] = append(folders[filepath.Dir(path)], filepath.Base(path))
	}
	insert, err := tx.PrepareContext(ctx, "INSERT INTO entry_files VALUES (?, ?, ?)")
	if err != nil {
		return err
	}
	defer insert.Close()
	for dir, names := range folders {
		if _, err := insert.ExecContext(ctx, int64(id), dir, "/"+strings.Join(names, "/")+"/"); err != nil {
			return err
		}
	}
	return nil
}

// Unlisted returns the entries that have ended and whose files are yet to be listed: those of an earlier format, of a repaired ledger, or of a folder that has moved.
func (l *Ledger) Unlisted(ctx context.Context) ([]Entry, error) {
	return l.entries(ctx, "id IN (SELECT entry FROM entries_unlisted)")
}

// List records the files that some of those entries changed, and their summaries.
func (l *Ledger) List(ctx context.Context, entries []Entry, paths map[EntryID][]string) error {
	return l.explain(l.transact(ctx, func(tx *sql.Tx) error {
		for _, e := range entries {
			_, err := tx.ExecContext(ctx, "UPDATE entries SET summary = ? WHERE id = ?", document{e.Summary}, int64(e.ID))
			if err == nil {
				err = listFiles(ctx, tx, e.ID, paths[e.ID])
			}
			if err == nil {
				_, err = tx.ExecContext(ctx, "DELETE FROM entries_unlisted WHERE entry = ?", int64(e.ID))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

// Files returns the paths that an entry changed, apart from git's refs, index and other bookkeeping.
func (l *Ledger) Files(ctx context.Context, id EntryID) ([]string, error) {
	return l.files(ctx, "entry = ?", int64(id))
}

// TakenBack returns the paths that the undos of an entry changed, unless they were themselves taken back.
func (l *Ledger) TakenBack(ctx context.Context, id EntryID) ([]string, error) {
	return l.files(ctx, "entry IN (SELECT id FROM entries WHERE reverts = ? AND reverts != 0 AND NOT undone)", int64(id))
}

func (l *Ledger) files(ctx context.Context, where string, args ...any) (paths []string, err error) {
	_, err = collect(ctx, l, func(rows *sql.Rows) (dir string, err error) {
		var names string
		err = rows.Scan(&dir, &names)
		for name := range strings.SplitSeq(strings.Trim(names, "/"), "/") {
			paths = append(paths, filepath.Join(dir, name))
		}
		return dir, err
	}, "SELECT dir, names FROM entry_files WHERE "+where+" ORDER BY dir", args...)
	return paths, err
}

// changing is the condition that an entry changed a path, or anything below it.
func changing(path string) (string, []any) {
	below := strings.TrimSuffix(path, string(filepath.Separator))
	return `id IN (SELECT entry FROM entry_files WHERE dir = ? AND instr(CAST(names AS BLOB), ?) OR dir = ? OR dir > ? AND dir < ?)`,
		[]any{filepath.Dir(path), []byte("/" + filepath.Base(path) + "/"), path, below + string(filepath.Separator), below + string(filepath.Separator+1)}
}

// mentioning is the condition that a word is an entry's ID or handle, or is in its command, the name of a table or the path of a file that it changed.
func mentioning(word string) (string, []any) {
	plain := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace
	anywhere := "%" + plain(word) + "%"
	dir, name := filepath.Split(word)
	if dir != "" {
		dir, name = dir[:len(dir)-1], "/"+name
	}
	id, _ := ParseEntryID(word) // then no entry has it
	// Only the command is read from each entry, as the rest of its row is slow to reach.
	return `(command LIKE ? ESCAPE '!' OR id IN (
			SELECT ? UNION ALL SELECT id FROM entries WHERE handle = lower(?) AND handle != ''
			UNION ALL SELECT entry FROM entry_resources, json_each(changes) WHERE value ->> 'name' LIKE ? ESCAPE '!'
			UNION ALL SELECT entry FROM entry_files WHERE names LIKE ? ESCAPE '!' AND dir LIKE ? ESCAPE '!' OR dir LIKE ? ESCAPE '!'))`,
		[]any{anywhere, int64(id), word, anywhere, "%" + plain(name) + "%", "%" + plain(dir), anywhere}
}
