package ledger

import (
	"context"
	"database/sql"
)

// WriteState is what is known of an API write.
type WriteState string

// The states of a write.
const (
	WriteSaved    WriteState = "saved" // its rollback is stored, and it may have been sent
	WriteMade     WriteState = "made"
	WriteNotMade  WriteState = "not_made"
	WriteUnknown  WriteState = "unknown" // its answer was lost, and a look at its target did not tell
	WriteReverted WriteState = "reverted"
	WriteLeft     WriteState = "left" // its rollback failed, or would have overwritten a later change
)

// A Write is one of the API writes of a provisional.
type Write struct {
	// Seq counts from 1 within the provisional.
	Seq     int        `json:"seq"`
	Summary string     `json:"summary"`
	Preview string     `json:"preview,omitempty"`
	State   WriteState `json:"state"`
	Detail  string     `json:"detail,omitempty"`

	// Sealed is its rollback plan, encrypted. It is dropped once that is not needed.
	Sealed []byte `json:"-"`
}

// AddWrite records a write that is about to be sent, with its provisional: a new one, or else one that is still in the state from.
func (l *Ledger) AddWrite(ctx context.Context, p Provisional, from ProvisionalState, w Write, e Event) error {
	add := statement{"INSERT INTO writes VALUES (?, ?, ?, ?, ?, '', ?)", []any{p.Handle, w.Seq, w.Summary, w.Preview, w.State, w.Sealed}}
	if from == "" {
		return tooMany(l.auditedAll(ctx, e, addProvisional(p), add))
	}
	return l.auditedAll(ctx, e, moveProvisional(p, from), add)
}

// EndWrite is [Ledger.MoveProvisional] that also stores what became of a write.
func (l *Ledger) EndWrite(ctx context.Context, p Provisional, from ProvisionalState, w Write, e Event) error {
	return l.auditedAll(ctx, e, moveProvisional(p, from), markWrite(p.Handle, w))
}

// MarkWrite stores a write's state, detail and plan.
func (l *Ledger) MarkWrite(ctx context.Context, handle string, w Write) error {
	mark := markWrite(handle, w)
	_, err := l.change(ctx, mark.text, mark.args...)
	return err
}

func markWrite(handle string, w Write) statement {
	return statement{"UPDATE writes SET state = ?, detail = ?, sealed = nullif(?, x'') WHERE provisional = ? AND seq = ?", []any{w.State, w.Detail, w.Sealed, handle, w.Seq}}
}

// Writes returns a provisional's writes in order, with their plans if those are asked for.
func (l *Ledger) Writes(ctx context.Context, handle string, plans bool) ([]Write, error) {
	return collect(ctx, l, func(rows *sql.Rows) (w Write, err error) {
		err = rows.Scan(&w.Seq, &w.Summary, &w.Preview, &w.State, &w.Detail, &w.Sealed)
		return w, err
	}, "SELECT seq, summary, preview, state, detail, iif(?, sealed, NULL) FROM writes WHERE provisional = ? ORDER BY seq", plans, handle)
}
