package ledger

import (
	"context"
	"database/sql"
	"time"

	"backstay/internal/policy"
)

// A Recollection is the model's latest advice under some key.
type Recollection struct {
	Advice policy.Advice
	// Denials is how many times in a row that was a denial.
	Denials int
}

// Recall returns what is remembered under a key, or nil.
func (l *Ledger) Recall(ctx context.Context, key string, now time.Time) (*Recollection, error) {
	found, err := collect(ctx, l, func(rows *sql.Rows) (r Recollection, err error) {
		err = rows.Scan(document{&r.Advice}, &r.Denials)
		return r, err
	}, "SELECT advice, denials FROM advice WHERE key = ? AND expires > ?", key, instant{&now})
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Remember keeps advice under a key for a while, and forgets what has expired.
func (l *Ledger) Remember(ctx context.Context, key string, advice policy.Advice, now time.Time, keep time.Duration) error {
	expires := now.Add(keep)
	return l.explain(l.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM advice WHERE expires <= ?", instant{&now}); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO advice VALUES (?1, ?2, NOT ?3, ?4)
			ON CONFLICT DO UPDATE SET expires = ?2, denials = iif(?3, 0, denials + 1), advice = ?4`, key, instant{&expires}, advice.Allow, document{advice})
		return err
	}))
}
