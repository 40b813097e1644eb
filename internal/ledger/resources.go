package ledger

import (
	"context"
	"database/sql"
	"time"

	"backstay/internal/effect"
	"backstay/internal/resource"
)

// Saved is one of the resources that an entry has beside its files.
type Saved struct {
	effect.Address
	// Named is set if the command's text says that it changes the resource. Any other was saved as a precaution.
	Named bool
	// Dir is the folder of the program whose settings name it, if that is not the entry's.
	Dir    string
	Record resource.Record
	// Changes is empty until the record has been ended. A resource that turns out not to have changed leaves its entry.
	Changes []resource.Change
}

// IsSame reports whether two records are of one resource, by whatever locators.
func (s Saved) IsSame(other Saved) bool { return s.Record.Identity == other.Record.Identity }

// BeginWith is [Ledger.Begin], unless the entry has an ID already. It then adds resources to it.
func (l *Ledger) BeginWith(ctx context.Context, e *Entry, places []string, resources []Saved) (err error) {
	if e.ID == 0 {
		err = l.Begin(ctx, e, places)
	}
	for _, s := range resources {
		if err == nil {
			err = l.PutResource(ctx, e.ID, s)
		}
	}
	return err
}

// PutResource adds a resource to an entry, or replaces what that has of it.
func (l *Ledger) PutResource(ctx context.Context, id EntryID, s Saved) error {
	_, err := l.change(ctx, "INSERT OR REPLACE INTO entry_resources (entry, kind, locator, named, dir, record, changes) VALUES (?, ?, ?, ?, ?, ?, ?)",
		int64(id), s.Kind, s.Locator, s.Named, s.Dir, document{s.Record}, document{s.Changes})
	return err
}

// DropResource takes a resource out of an entry.
func (l *Ledger) DropResource(ctx context.Context, id EntryID, a effect.Address) error {
	_, err := l.change(ctx, "DELETE FROM entry_resources WHERE entry = ? AND kind = ? AND locator = ?", int64(id), a.Kind, a.Locator)
	return err
}

// Resources returns those of an entry.
func (l *Ledger) Resources(ctx context.Context, id EntryID) ([]Saved, error) {
	return collect(ctx, l, func(rows *sql.Rows) (s Saved, err error) {
		err = rows.Scan(&s.Kind, &s.Locator, &s.Named, &s.Dir, document{&s.Record}, document{&s.Changes})
		return s, err
	}, "SELECT kind, locator, named, dir, record, changes FROM entry_resources WHERE entry = ? ORDER BY kind, locator", int64(id))
}

// A Latest is the last look at a resource. It is only a cache, which keeps the next one quick.
type Latest struct {
	Record resource.Record
	At     time.Time
	// TooSlow is set if that look ran out of time.
	TooSlow bool
}

// Latest returns the last look at a resource, or the zero value.
func (l *Ledger) Latest(ctx context.Context, a effect.Address) (Latest, error) {
	found, err := collect(ctx, l, func(rows *sql.Rows) (last Latest, err error) {
		err = rows.Scan(document{&last.Record}, instant{&last.At}, &last.TooSlow)
		return last, err
	}, "SELECT record, at, too_slow FROM latest_records WHERE kind = ? AND locator = ?", a.Kind, a.Locator)
	return append(found, Latest{})[0], err
}

// SetLatest replaces the last look at a resource.
func (l *Ledger) SetLatest(ctx context.Context, a effect.Address, last Latest) error {
	_, err := l.change(ctx, "INSERT OR REPLACE INTO latest_records (kind, locator, record, at, too_slow) VALUES (?, ?, ?, ?, ?)",
		a.Kind, a.Locator, document{last.Record}, instant{&last.At}, last.TooSlow)
	return err
}

// ForgetLatest drops the looks from before a time.
func (l *Ledger) ForgetLatest(ctx context.Context, before time.Time) error {
	_, err := l.change(ctx, "DELETE FROM latest_records WHERE at < ?", instant{&before})
	return err
}

// Records returns every record that the ledger has, with its address.
func (l *Ledger) Records(ctx context.Context) ([]Saved, error) {
	return collect(ctx, l, func(rows *sql.Rows) (s Saved, err error) {
		err = rows.Scan(&s.Kind, &s.Locator, document{&s.Record})
		return s, err
	}, "SELECT kind, locator, record FROM entry_resources UNION ALL SELECT kind, locator, record FROM latest_records")
}
