package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"backstay/internal/queue"
)

// CheckPages has SQLite check the file's structure. A damaged page can hide rows without any query failing.
func (l *Ledger) CheckPages(ctx context.Context) error {
	faults, err := collect(ctx, l, scanText, "PRAGMA integrity_check(1)")
	if err == nil && len(faults) > 0 && faults[0] != "ok" {
		return l.explain(fmt.Errorf("%w: %s", sqlite3.CORRUPT, faults[0]))
	}
	return err
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}

// Verify looks for all the damage that [Repair] mends, and then checks the audit log.
func (l *Ledger) Verify(ctx context.Context) (queue.Chain, error) {
	if err := l.check(ctx); err != nil {
		return queue.Chain{}, err
	}
	return l.VerifyAudit(ctx)
}

func (l *Ledger) check(ctx context.Context) error {
	for _, check := range []func(context.Context) error{l.CheckPages, l.checkSchema, l.checkShapes} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// checkSchema finds a definition that has changed and still parses.
func (l *Ledger) checkSchema(ctx context.Context) error {
	found, err := collect(ctx, l, scanText, "SELECT ifnull(sql, '') FROM sqlite_schema")
	if err != nil {
		return err
	}
	sound, err := openScratch(ctx, "")
	if err != nil {
		return err
	}
	defer sound.Close()
	if err := sound.upgrade(0, latestVersion); err != nil {
		return err
	}
	return sound.each("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL", func(r row) error {
		if slices.Contains(found, r.text(1)) {
			return nil
		}
		return l.explain(fmt.Errorf("%w: the definition of %s has changed", sqlite3.CORRUPT, r.text(0)))
	})
}

func (l *Ledger) checkShapes(ctx context.Context) error {
	for c, shape := range shapes {
		_, err := collect(ctx, l, func(rows *sql.Rows) (struct{}, error) {
			var stored any
			err := rows.Scan(&stored)
			if err == nil {
				err = shape.check(stored)
			}
			return struct{}{}, err
		}, "SELECT "+c.name+" FROM "+c.table)
		if err != nil {
			return err
		}
	}
	return nil
}
