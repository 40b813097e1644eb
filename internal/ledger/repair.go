package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"backstay/internal/durable"
)

// Repaired tells what came of a [Repair].
type Repaired struct {
	// Copy is the path of the ledger as it was.
	Copy string `json:"damaged_copy"`
	// Lost describes what could not be read.
	Lost []string `json:"lost"`
}

// Repair replaces a damaged ledger with all that can still be read of it. It returns nil if there was no damage.
// That is one transaction on the file that others may have open, so none of them is left with the old one.
func Repair(ctx context.Context, path string) (*Repaired, error) {
	l, err := Open(ctx, path)
	if err == nil {
		err = l.check(ctx)
		l.Close()
	}
	if !errors.Is(err, errDamaged) {
		return nil, err
	}
	repaired, err := rebuild(ctx, path)
	if isDamage(err) {
		return nil, fmt.Errorf("the ledger %s is beyond repair; restore it from a backup, or move it aside to start a new one with no entries, holds or provisionals: %w", path, err)
	}
	return repaired, (&Ledger{path: path}).explain(err)
}

func rebuild(ctx context.Context, path string) (_ *Repaired, err error) {
	sound, err := openScratch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer sound.Close()
	if err := sound.Exec("PRAGMA foreign_keys = ON; VACUUM"); err != nil { // with no first page, any step would complete its backup
		return nil, err
	}
	// Without writable_schema, SQLite refuses a file that has been cut short.
	replacement, err := sound.BackupInit("main", uriOf(path, fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=writable_schema(1)", busyTimeout.Milliseconds())))
	if err != nil {
		return nil, err
	}
	defer replacement.Close()
	if _, err := replacement.Step(0); err != nil { // this copies nothing, and keeps other writers out from now on
		return nil, err
	}
	kept, err := os.MkdirTemp(filepath.Dir(path), "damaged-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(kept) // the ledger itself is as it was
		}
	}()
	r := &Repaired{Copy: filepath.Join(kept, filepath.Base(path))}
	if err := errors.Join(copyIfThere(path, r.Copy), copyIfThere(path+"-wal", r.Copy+"-wal")); err != nil {
		return nil, err
	}
	if r.Lost, err = salvage(ctx, r.Copy, sound); err == nil {
		_, err = replacement.Step(-1)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func copyIfThere(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	temp, err := os.CreateTemp(filepath.Dir(to), "")
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, source)
	return errors.Join(err, durable.Publish(temp, to), durable.SyncDir(filepath.Dir(to)))
}
