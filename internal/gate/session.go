package gate

import (
	"cmp"
	"context"
	"time"

	"backstay/internal/account"
	"backstay/internal/ledger"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// A Caller is who is asking. It comes from the connection, never from the request.
type Caller struct {
	account.Account
	Name string
	// Operator is set for whoever may decide: the holder of the bearer, SYSTEM for the Windows service, or a workstation's user.
	Operator bool
	// Barred is set for a caller who may not ask for commands to be run.
	Barred bool
}

// Self returns this process's user, as the operator of their own workstation.
func Self() Caller { return Caller{Account: account.Self(), Operator: true} }

func (c Caller) String() string {
	if c.Name != "" {
		return c.Name
	}
	return c.Username()
}

// bound returns a context that ends at the limit, with errWaitOver as its cause.
func bound(ctx context.Context, l wire.Limit) (context.Context, context.CancelFunc) {
	if l == wire.Unbounded {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, l.Duration(), errWaitOver)
}

// A Session is a gate as one caller may use it.
type Session struct {
	*Gate
	Caller Caller
}

// For returns the gate as a caller may use it.
func (g *Gate) For(caller Caller) Session { return Session{g, caller} }

// NotOperator names the event of a caller who tries what only an operator can. It is not in the ledger, which anyone could fill with it.
const NotOperator = "caller.refused"

func (s Session) mustOperate(what string) error {
	if !s.Caller.Operator {
		if s.Options.Observe != nil {
			s.Options.Observe(queue.Event{Time: time.Now(), Name: NotOperator, Principal: s.Caller.Principal(), Detail: "it tried to " + what})
		}
		return wire.Refuse(wire.Forbidden, "only an operator can %s; %s", what, cmp.Or(s.Options.HowToOperate, "present the admin bearer with --admin-token-file or BACKSTAY_ADMIN_TOKEN"))
	}
	return nil
}

// MustBeCaller refuses one who may not ask for anything to be done.
func (s Session) MustBeCaller() error {
	if s.Caller.Barred {
		return wire.Refuse(wire.Forbidden, "%s is not one of this broker's callers; its operator can add them with --callers", s.Caller)
	}
	return nil
}

// visible picks what the caller may see: all, for an operator, and otherwise their own.
func (s Session) visible(selection queue.Selection) queue.Selection {
	if !s.Caller.Operator {
		selection.Principal = s.Caller.Principal()
	}
	return selection
}

// previewOf keeps a command's plan or diff for operators, as it was read with an authority that its requester lacks.
func (s Session) previewOf(r queue.Review) string {
	if s.Caller.Operator || r.Binding != nil {
		return r.Preview
	}
	return ""
}

// Audit returns the latest events of the audit log that a filter picks, newest first.
func (s Session) Audit(ctx context.Context, f queue.EventFilter) ([]queue.Event, error) {
	l, err := s.auditLedger()
	if err := cmp.Or(err, f.Check()); err != nil {
		return nil, err
	}
	return l.Events(ctx, f)
}

// VerifyAudit checks the audit log's chain of hashes.
func (s Session) VerifyAudit(ctx context.Context) (queue.Chain, error) {
	l, err := s.auditLedger()
	if err != nil {
		return queue.Chain{}, err
	}
	return l.VerifyAudit(ctx)
}

func (s Session) auditLedger() (*ledger.Ledger, error) {
	if err := s.mustOperate("read the audit log"); err != nil {
		return nil, err
	}
	return s.Ledger()
}
