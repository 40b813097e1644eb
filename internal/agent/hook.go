package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"backstay/internal/app"
	"backstay/internal/desktop"
	"backstay/internal/examine"
	"backstay/internal/gate"
	"backstay/internal/hub/link"
	"backstay/internal/policy"
	"backstay/internal/text"
	"backstay/internal/watch"
)

// A reply is an answer in no client's shape. The zero value has no opinion.
type reply struct {
	// refusal says why the call may not run. With ask, a person may overrule it on the spot.
	refusal string
	ask     bool
	// notice is for the user.
	notice string
}

const (
	deniedHeading = "Backstay denied this: "
	heldHeading   = "Backstay held this: "
)

// Hook answers one event. Clients take a hook that crashes or hangs for
// permission, so whatever goes wrong before a tool runs ends in a refusal,
// with the cause. It fails only if it can't write.
func (c Client) Hook(ctx context.Context, in io.Reader, out io.Writer) error {
	timeUp := time.After(deadline)
	event, err := guarded(timeUp, func() (fields, error) { return readEvent(in) })
	if err != nil {
		return c.write(out, refuse(policy.Failure(err), c.canAsk))
	}
	borrowed := false
	if c.caller != nil {
		prefixed, env := c.prefixed, c.env
		c, borrowed = c.caller(event)
		c.prefixed, c.env = prefixed && !borrowed, env
	}
	call := c.read(event)
	r, err := guarded(timeUp, func() (reply, error) { return c.respond(ctx, call, borrowed) })
	switch {
	case err != nil && call.moment == after:
		r.notice = strings.TrimSpace(r.notice + " Could not finish the record of this command, whose checkpoint is kept: " + err.Error())
	case err != nil:
		r = refuse(policy.Failure(err), c.canAsk)
	}
	return c.write(out, r)
}

// guarded turns a panic in work, or its being late, into an error. Late work is left to end with the process.
func guarded[T any](timeUp <-chan time.Time, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error, please report it: %v", cause)
			}
		}()
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-timeUp:
		return none, fmt.Errorf("it took more than %v", deadline)
	}
}

func (c Client) write(out io.Writer, r reply) error {
	if r.notice != "" {
		r.notice = "backstay: " + text.Visible(r.notice)
	}
	for _, value := range c.answer(r) {
		if err := json.NewEncoder(out).Encode(value); err != nil {
			return err
		}
	}
	return nil
}

func (c Client) respond(ctx context.Context, call call, borrowed bool) (reply, error) {
	act, err := c.action(call)
	if act == nil || err != nil {
		return reply{}, call.fault(err)
	}
	g, err := NewExaminer()
	// A client that calls two hooks is answered by its own, or an approval would be used up by the first and missed by the second.
	if err != nil || borrowed && c.answersForItself(g.Paths.Home) {
		return reply{}, call.fault(err)
	}
	request := act.request(call.dir, g.Paths.Home)
	request.Env, g.Env = c.environ(), c.env
	request.Agent, request.Session, request.Hooked = c.Name, call.session, true
	if request.Marks = []string{c.mark}; strings.HasSuffix(c.mark, "=") {
		request.Marks[0] += call.session
	}

	// A call without an id is known again by what it does.
	key := c.key(call, cmp.Or(call.id, request.Dir+" "+request.String()))
	if parent := c.key(call, call.parent); call.parent != "" && g.Expects(parent) {
		if key = parent; call.moment == before {
			return reply{}, nil // it was cleared as a part of its parent
		}
	}
	if call.moment == before {
		act.guard(request.Edit, g.Paths.Home)
		request.Watched = c.prefixed && call.tool == c.prefix.tool && g.Watchable(call.session) &&
			watch.Available() && c.prefix.confined(c, g.Paths.Home, call.dir) == ""
		return c.clear(ctx, g, request, key, call.id, act.background)
	}
	told, err := g.SettleCall(ctx, key, call.stillRunning)
	return reply{notice: told}, err
}

// key pairs the events before and after one call.
func (c Client) key(call call, id string) string { return c.Name + " " + call.session + " " + id }

func (c Client) clear(ctx context.Context, g *examine.Examiner, request examine.Request, key, id string, background bool) (r reply, err error) {
	d := app.New(gate.Options{Dir: g.Paths.State, Authority: gate.UserAuthority(g.Paths), Observe: link.Waking(g.Paths.State, desktop.Notifier(g.Paths))}, nil)
	defer d.Close()
	// Nobody at a hub sees an agent's own prompt.
	membership, joined := link.Active(g.Paths.State)
	canAsk := c.canAsk && (!joined || membership.KeepPrompts)
	verdict := d.For(gate.Self()).Clear(ctx, g, request, canAsk)
	if verdict.Entry != 0 {
		err = g.Expect(key, verdict.Entry, background || verdict.Background)
	}
	if order := verdict.Order; order != nil && err == nil && (verdict.Entry != 0 || verdict.Approved) {
		if order.Entry.ID = verdict.Entry; request.Watched {
			err = g.LeaveOrder(request.Line, *order)
		} else if c.usesStartup() && id != "" {
			err = g.LeaveOrder(id, *order)
		}
	}
	if !verdict.Approved {
		r = refuse(verdict.Decision, canAsk)
	}
	if verdict.Handle != "" && !verdict.Approved {
		next := "Stop, and tell the user. Once they have run"
		if joined {
			link.Wake(g.Paths.State) // a retry makes no event, and the daemon that brings the answer may have died
			next = "Tell the user. It can also be decided at the hub, if this machine reaches that: wait with `backstay approval show " + verdict.Handle + " --wait`, or go on with other work. " +
				"Once it is armed, or the user has run"
		}
		r.refusal += "\n" + next + " `backstay access approve " + verdict.Handle + " --once`, the same command passes once."
	}
	if r.ask && len(verdict.Always) > 0 {
		r.refusal += "\nTo allow this for good in this project, run in a terminal of your own: backstay rules allow " + verdict.Entry.String()
	} else if len(verdict.Always) > 0 && !verdict.Approved && verdict.Handle != "" {
		r.refusal += " With --always in place of --once, they are not asked this again in this project."
	}
	r.notice = strings.Join(verdict.Notices, " ")
	return r, err
}

func refuse(d policy.Decision, canAsk bool) reply {
	grounds := strings.Join(gate.Grounds(d.Reasons()), "\n")
	if d.Route() == policy.Hold {
		return reply{refusal: heldHeading + grounds, ask: canAsk}
	}
	return reply{refusal: deniedHeading + grounds}
}

// withNotice returns an answer, if there is anything to say, with the notice under the key where a client shows it.
func withNotice(answer object, key string, r reply) []object {
	if r.notice != "" {
		answer[key] = r.notice
	}
	if len(answer) == 0 {
		return nil
	}
	return []object{answer}
}
