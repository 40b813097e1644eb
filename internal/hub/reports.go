package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"backstay/internal/api"
	"backstay/internal/config"
	"backstay/internal/gate"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// A machine is a caller who has shown a machine's credential. All that it reaches is under its own name.
type machine struct {
	*hub
	name, credential string
}

var errNoMachine = wire.Refuse(wire.Forbidden, "the hub doesn't know this machine's credential, which may have been revoked; join again with a new invitation")

// seenInterval is how often it is noted that a machine is there.
const seenInterval = time.Minute

func (h *hub) machine(r *http.Request) (machine, error) {
	m, err := h.Store.MachineWithCredential(r.Context(), hubapi.Digest(bearerOf(r)))
	if errors.Is(err, store.ErrNotFound) {
		return machine{}, errNoMachine
	} else if err != nil {
		return machine{}, err
	}
	allowed := h.limits.of(m.Name)
	leave, err := allowed.enter()
	if err == nil {
		context.AfterFunc(r.Context(), leave)
		err = allowed.spend(1)
	}
	if err == nil && time.Since(m.Seen) > seenInterval {
		err = h.Store.Saw(r.Context(), m.Name, time.Now())
	}
	return machine{h, m.Name, m.Credential}, err
}

// changeOwn makes a change, unless the machine has just been revoked.
func (m machine) changeOwn(ctx context.Context, do func(*store.Change) error) error {
	return m.change(ctx, m.name, func(c *store.Change) error {
		if c.Machine.Credential != m.credential {
			return errNoMachine
		}
		return do(c)
	})
}

func (m machine) hello(c call[hubapi.Hello]) (any, error) {
	var position hubapi.Position
	version := fmt.Sprintf("%.80s", c.body.Version)
	err := m.changeOwn(c.Context(), func(c *store.Change) (err error) {
		c.Machine.Version, position.Head = version, c.Machine.Head
		position.Open, err = c.Open()
		return err
	})
	return position, err
}

func (m machine) leave(c call[api.Nothing]) (any, error) {
	return c.body, m.changeOwn(c.Context(), func(c *store.Change) error { return cutOff(c, queue.Event{Name: "machine.left"}) })
}

func (m machine) answers(c call[hubapi.Poll]) (any, error) {
	known := map[string]bool{}
	for _, id := range c.body.Known {
		known[id] = true
	}
	var due []hubapi.Answer
	err := m.await(c.Context(), m.name, hubapi.LongestWait, func() (_ bool, err error) {
		due, err = m.Store.Answers(c.Context(), m.name, m.credential)
		due = slices.DeleteFunc(due, func(a hubapi.Answer) bool { return known[a.ID] })
		return len(due) > 0, err
	})
	return api.Items(due, err)
}

// report takes all of a report, or none of it.
func (m machine) report(c call[hubapi.Report]) (any, error) {
	report := c.body
	records, err := m.parse(report)
	if err != nil {
		m.Log.Warn("refused a report", "machine", m.name, "reason", err)
		return nil, err
	}
	settings := m.Config()
	return api.Nothing{}, m.changeOwn(c.Context(), func(c *store.Change) (err error) {
		err = follow(c, report)
		for _, record := range records {
			if err == nil {
				err = takeRecord(c, record, settings)
			}
		}
		for _, receipt := range report.Receipts {
			if err == nil {
				err = takeReceipt(c, receipt)
			}
		}
		for _, handle := range report.Gone {
			if err == nil {
				err = abandon(c, handle, "its machine no longer has it")
			}
		}
		if err != nil || !slices.ContainsFunc(records, hubapi.Record.IsOpen) {
			return err
		}
		open, err := c.Open()
		if len(open) > hubapi.MaxOpen {
			return wire.Refuse(wire.OverLimit, "a machine may have %d requests and grants open at a hub", hubapi.MaxOpen)
		}
		return err
	})
}

func (m machine) parse(report hubapi.Report) (records []hubapi.Record, err error) {
	isNoHandle := func(handle string) bool { return hubapi.KindOf(handle) == "" }
	switch {
	case max(len(report.Records), len(report.Gone), len(report.Receipts)) > hubapi.MaxBatch:
		return nil, wire.Refuse(wire.OverLimit, "each list in a report may have %d items", hubapi.MaxBatch)
	case !isHead(report.Head) || !isHead(report.After):
		return nil, wire.Refuse(wire.Invalid, "a report's heads each need the number and the hash of an event")
	case slices.ContainsFunc(report.Gone, isNoHandle), slices.ContainsFunc(report.Receipts, func(r hubapi.Receipt) bool { return isNoHandle(r.Handle) }):
		return nil, wire.Refuse(wire.Invalid, "a report names something that is not a handle")
	}
	if err := m.limits.of(m.name).spend(len(report.Records)); err != nil {
		return nil, err
	}
	for _, text := range report.Records {
		record, err := hubapi.ParseRecord(text)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// follow moves the hub's place in a machine's audit log, and notes if that is not the log that it was.
func follow(c *store.Change, report hubapi.Report) error {
	was, tampering := c.Machine.Head, gate.Clip(report.Damage)
	switch {
	case report.After.Seq != was.Seq:
		return wire.Refuse(wire.Conflict, "the hub has followed this machine to event %d, not %d", was.Seq, report.After.Seq)
	case report.After != was && !report.Pruned, report.Head.Seq < was.Seq:
		tampering = fmt.Sprintf("it no longer has event %d with the hash %s, so it was rewritten, cut or replaced", was.Seq, was.Hash)
	}
	if c.Machine.Head = report.Head; tampering == "" || c.Machine.Tampering != "" {
		return nil
	}
	c.Machine.Tampering = tampering
	return c.Log(queue.Event{Name: "machine.tampered", Detail: tampering, Head: &report.Head})
}

func takeRecord(c *store.Change, record hubapi.Record, settings config.Hub) error {
	now := record.Summary()
	r, err := c.Request(now.Handle)
	var was hubapi.Summary
	if err == nil {
		was = r.Summary()
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	r.Record = record
	r.Votes = slices.DeleteFunc(r.Votes, func(v store.Vote) bool { return v.Terms.Fingerprint != now.Fingerprint || !admits(now, v.Verb) })
	if now.State != was.State {
		e := eventOf(string(now.Kind)+"."+now.State, now)
		if e.Head = new(c.Machine.Head); was.Review == nil || !now.Decided.Equal(was.Decided) {
			e.Actor = gate.Clip(now.DecidedBy)
		}
		if err := c.Log(e); err != nil {
			return err
		}
	}
	if needsAPerson(now) && r.Told != now.State {
		r.Told = now.State
		if err := queueNotifications(c, now.Handle, settings.Notify); err != nil {
			return err
		}
	}
	return c.Put(r)
}

func takeReceipt(c *store.Change, receipt hubapi.Receipt) error {
	r, err := c.Request(receipt.Handle)
	if errors.Is(err, store.ErrNotFound) || err == nil && (!r.IsDue() || r.Answer.ID != receipt.ID) {
		return nil // another answer has taken its place
	} else if err != nil {
		return err
	}
	if r.Heard = true; receipt.Refusal != nil {
		r.Refusal = &wire.Error{Problem: wire.Conflict, Message: gate.Clip(receipt.Refusal.Message)}
		if receipt.Refusal.Problem == wire.Invalid {
			r.Refusal.Problem = wire.Invalid
		}
		e := eventOf("answer.refused", r.Summary())
		e.Detail = r.Refusal.Message
		err = c.Log(e)
	}
	return errors.Join(err, c.Put(r))
}

func eventOf(name string, s hubapi.Summary) queue.Event {
	return queue.Event{Name: name, Handle: s.Handle, Principal: gate.Clip(s.Asker()), Command: gate.Clip(s.Command), Dir: gate.Clip(s.Dir), Detail: gate.Clip(s.Detail)}
}
