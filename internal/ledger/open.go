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
	Due     time.Time
	Created time.Time
}

// IsDue reports whether the row's time has run out.
func (r OpenRow) IsDue(now time.Time) bool { return hasRunOut(r.Created, r.Due, now) }

// clockSlack is how far the clock may be put back without ending anything.
const clockSlack = time.Minute

// hasRunOut reports whether a term is over. One that began in the future is, too:
// the clock has been put back, and to wait for it would stretch a consent or delay a rollback.
func hasRunOut(began, ends, now time.Time) bool {
	return !ends.IsZero() && (!now.Before(ends) || began.After(now.Add(clockSlack)))
}

// OpenRows returns every hold and provisional that is not in a final state.
func (l *Ledger) OpenRows(ctx context.Context) ([]OpenRow, error) {
	return collect(ctx, l, func(rows *sql.Rows) (r OpenRow, err error) {
		err = rows.Scan(&r.Handle, &r.IsHold, &r.State, &r.Owner, instant{&r.Due}, instant{&r.Created})
		return r, err
	}, `SELECT handle, 1, state, owner, expires, created FROM holds WHERE state IN (`+openHold+`)
		UNION ALL SELECT handle, 0, state, owner, deadline, created FROM provisionals WHERE state IN (`+openProvisional+`)`)
}

// ForgetClosed drops the holds and provisionals that were opened before a time and are closed. Their events stay in the audit log.
func (l *Ledger) ForgetClosed(ctx context.Context, before time.Time) error {
	_, err := l.change(ctx, "DELETE FROM holds WHERE created < ? AND state NOT IN ("+openHold+")", instant{&before})
	if err == nil {
		_, err = l.change(ctx, "DELETE FROM provisionals WHERE created < ? AND state NOT IN ("+openProvisional+")", instant{&before})
	}
	return err
}
