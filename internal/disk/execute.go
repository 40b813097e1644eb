package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/queue"
)

// A Report is what a run did.
type Report struct {
	Cleanups []ledger.Cleanup `json:"cleanups"`
	Freed    int64            `json:"freed_bytes"`
	// Stopped is why a run that chooses for itself went no further.
	Stopped Stop `json:"stopped,omitempty"`
	// Asking is what it left for a person to decide.
	Asking effect.Tally `json:"ask,omitzero"`
	// Unrecorded is set if the disk was still too full for the ledger at the end.
	Unrecorded bool `json:"unrecorded,omitempty"`
}

// A run is a series of cleanups under one lock.
type run struct {
	*Cleaner
	by     string
	report Report
}

// run first finishes what killed runs have left.
func (c *Cleaner) run(ctx context.Context, by string, do func(*run) error) (Report, error) {
	r := &run{Cleaner: c, by: by, report: Report{Cleanups: []ledger.Cleanup{}}}
	unlock, err := c.journal.lock(ctx)
	if err != nil {
		return r.report, err
	}
	defer unlock()
	if err = r.finishLeftovers(ctx); err == nil {
		err = do(r)
	}
	flushErr := c.journal.flush(ctx)
	if r.report.Unrecorded = errors.Is(flushErr, errNoRoom); r.report.Unrecorded {
		return r.report, err
	}
	c.journal.keepReserve()
	return r.report, errors.Join(err, flushErr)
}

// A Choice is a candidate that someone wants gone, with the token that they consented to, if any.
type Choice struct {
	Candidate Candidate
	Consent   *policy.Consent
}

// Execute puts each choice through the gate. An error is Backstay's own; how each went is in the report.
func (c *Cleaner) Execute(ctx context.Context, by string, choices ...Choice) (Report, error) {
	return c.run(ctx, by, func(r *run) error {
		for _, choice := range choices {
			if ctx.Err() != nil {
				r.report.Stopped = Interrupted
				break
			}
			if err := r.clean(ctx, choice, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// A veto has the last word before a change, and sees the fresh evidence.
type veto func(effect.Resource) error

// A cleanup is the action of one choice.
type cleanup struct {
	*run
	Candidate
	last   veto
	record ledger.Cleanup
	// approved is set once it has got as far as its act.
	approved bool
}

// clean takes one choice through the gate. It fails only if the ledger does.
func (r *run) clean(ctx context.Context, choice Choice, last veto) error {
	return gate.Pass(ctx, r.newCleanup(choice.Candidate, last), choice.Consent)
}

func (r *run) newCleanup(candidate Candidate, last veto) *cleanup {
	c := &cleanup{run: r, Candidate: candidate, last: last, record: r.newRecord(candidate)}
	c.record.Handle = newHandle("c")
	return c
}

func (c *cleanup) fingerprint() policy.Fingerprint {
	return policy.Fingerprint{Act: policy.Digest("cleanup", c.Path), Review: policy.CleanupToken(c.Resource, c.decision)}
}

// Examine goes by the scan. The act looks again, once it has made sure that the folder can't be swapped.
func (c *cleanup) Examine(context.Context) (gate.Verdict, error) {
	return gate.Verdict{Decision: c.decision, Fingerprint: c.fingerprint()}, nil
}

// Ask has nobody to ask: consent comes with the choice.
func (*cleanup) Ask(context.Context) (*policy.Consent, error) { return nil, policy.ErrNotApproved }

func (c *cleanup) Act(ctx context.Context, approval policy.Approval) (err error) {
	if err := approval.Permits(c.fingerprint().Act); err != nil {
		return err
	}
	c.approved = true
	c.record.Bytes, err = c.remove(ctx)
	return err
}

func (c *cleanup) Record(ctx context.Context, failure error) error {
	record := settled(c.record, failure)
	if !c.approved {
		record.State = ledger.CleanupRefused
	}
	return c.end(ctx, record)
}

// remove writes the record between the slow checks and the last quick one, so that the ledger knows of a deletion before it begins.
func (c *cleanup) remove(ctx context.Context) (freed int64, err error) {
	approved := c.Candidate
	// The anchor comes first, so that a swap during the probes can't pass for the original.
	at := site{handle: c.record.Handle, inspect: c.inspect, note: func(detail string) { c.record.Detail = detail }}
	if !isLocator(approved.Path) {
		if at.anchor, err = dropAnchor(approved.Path); err != nil {
			return 0, unseen(err)
		}
		defer at.anchor.close()
	}
	fresh, err := c.inspect(ctx, approved.Path)
	if err != nil {
		return 0, unseen(err)
	}
	if err := policy.Revalidate(approved.Resource, approved.decision, fresh, time.Now()); err != nil {
		return 0, err
	}
	plan, err := planFor(fresh, approved.decision)
	if err == nil && c.last != nil {
		err = c.last(fresh)
	}
	if err == nil {
		err = c.save(ctx, c.record)
	}
	if err != nil {
		return 0, err
	}
	if at.anchor != nil && !at.anchor.holds(fresh.Inode) {
		return 0, errReplaced
	}
	return plan.carryOut(context.WithoutCancel(ctx), at) // half a deletion helps nobody
}

// unseen is the abort for a resource that could not be looked at again.
func unseen(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errReplaced
	}
	return &policy.Abort{Code: policy.EvidenceDegraded, Message: "it could not be checked again: " + err.Error()}
}

// finishLeftovers deletes only a folder whose name and inode the ledger has.
// The autopilot keeps to its own, which an envelope has already paid for.
func (r *run) finishLeftovers(ctx context.Context) error {
	var begun []ledger.Cleanup
	err := r.journal.read(ctx, func(l *ledger.Ledger) (err error) {
		begun, err = l.Cleanups(ctx, ledger.Removing, -1)
		return err
	})
	if err != nil && !errors.Is(err, errNoRoom) {
		return err
	}
	for _, record := range begun {
		if r.by == byAutopilot && record.By != byAutopilot {
			continue
		}
		record.Bytes, err = finish(record)
		record.Detail = "finished what an interrupted run had left"
		if err := r.end(ctx, settled(record, err)); err != nil {
			return err
		}
	}
	return nil
}

func finish(record ledger.Cleanup) (int64, error) {
	a, err := dropAnchor(asidePath(record))
	if err == nil {
		defer a.close()
	}
	if err != nil || !a.holds(record.Inode) {
		return 0, errors.New("an earlier run was interrupted, and left nothing that is known to be its own")
	}
	return a.erase(nil, record.LastUsed)
}

func newHandle(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

func (r *run) newRecord(c Candidate) ledger.Cleanup {
	return ledger.Cleanup{
		State: ledger.Removing, Time: time.Now(), By: r.by, Path: c.Path, Kind: c.Kind, Class: c.Class, Reasons: c.decision.Codes(),
		Rebuild: c.Rebuild, RebuildIn: c.RebuildIn, Inode: c.Inode, LastUsed: c.LastUsed,
	}
}

func settled(record ledger.Cleanup, err error) ledger.Cleanup {
	if abort, ok := errors.AsType[*policy.Abort](err); ok {
		record.State, record.Abort, record.Detail = ledger.CleanupAborted, abort.Code, err.Error()
	} else if err != nil {
		record.State, record.Detail = ledger.CleanupFailed, err.Error()
	} else {
		record.State = ledger.Freed
	}
	return record
}

func (r *run) end(ctx context.Context, record ledger.Cleanup) error {
	r.tell(record)
	if err := r.save(ctx, record); err != nil {
		return err
	}
	return r.enter(ctx, record)
}

func (r *run) tell(record ledger.Cleanup) {
	r.report.Cleanups = append(r.report.Cleanups, record)
	r.report.Freed += record.Bytes
	if r.options.Observe != nil {
		r.options.Observe(record)
	}
}

func (r *run) save(ctx context.Context, record ledger.Cleanup) error {
	event := EventOf(record)
	return r.journal.write(ctx, func(ctx context.Context, l *ledger.Ledger) error { return l.SaveCleanup(ctx, record, event) })
}

// EventOf returns the audit log's line for a cleanup in its present state.
func EventOf(c ledger.Cleanup) queue.Event {
	detail := fmt.Sprintf("%s (%s)", c.Class, strings.Join(c.Reasons, ", "))
	if c.Bytes > 0 {
		detail += "; freed " + effect.Size(c.Bytes)
	}
	if c.Detail != "" {
		detail += "; " + strings.TrimPrefix(c.Abort+": "+c.Detail, ": ")
	}
	return queue.Event{Time: time.Now(), Name: "cleanup." + string(c.State), Handle: c.Handle, Command: "disk " + c.By + " " + c.Path, Detail: detail}
}
