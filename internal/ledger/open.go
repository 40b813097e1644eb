package ledger

import (
	"context"
	"database/sql"
	"time"
)

// An OpenRow is the little that a sweep needs of an open hold or provisional.
type OpenRow struct {
	Handle string
	IsHold bool
	State  string
	Owner  string
	// Due is when a hold expires or a provisional's deadline comes, if it has such a time.
	Due time.Time
}

// OpenRows returns every hold and provisional that is not in a final state.
func (l *Ledger) OpenRows(ctx context.Context) ([]OpenRow, error) {
	return collect(ctx, l, func(rows *sql.Rows) (r OpenRow, err error) {
		err = rows.Scan(&r.Handle, &r.IsHold, &r.State, &r.Owner, instant{&r.Due})
		return r, err
	}, `SELECT handle, 1, state, owner, expires FROM holds WHERE state IN (`+openHold+`)
		UNION ALL SELECT handle, 0, state, owner, deadline FROM provisionals WHERE state IN (`+openProvisional+`)`)
}

// ForgetClosed drops the holds and provisionals that were opened before a time and are closed. Their events stay in the audit log.
func (l *Ledger) ForgetClosed(ctx context.Context, before time.Time) error {
	_, err := l.change(ctx, "DELETE FROM holds WHERE created < ? AND state NOT IN ("+openHold+")", instant{&before})
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM provisionals WHERE created < ? AND state NOT IN ("+openProvisional+")", instant{&before})
	}
	return err
}
