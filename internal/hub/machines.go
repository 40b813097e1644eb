package hub

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/config"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/queue"
	"backstay/internal/text"
	"backstay/internal/wire"
)

// inviteTime is how long an invitation can be used.
const inviteTime = 24 * time.Hour

// invite gives a name a new invitation. A machine that is to be replaced keeps its credential until that is used.
func (v visitor) invite(c call[hubapi.Invitation]) (any, error) {
	i := hubapi.Invitation{Name: strings.ToLower(c.body.Name), Owner: strings.TrimSpace(c.body.Owner), Token: hubapi.NewToken(hubapi.InvitePrefix)}
	if !hubapi.IsName(i.Name) || len(i.Owner) > 256 || i.Owner != text.Visible(i.Owner) {
		return nil, wire.Refuse(wire.Invalid, "a machine's name is 1 to 63 letters, digits, dots, - and _, and its owner's is one short line")
	}
	if err := v.must(config.Admin, i.Name); err != nil {
		return nil, err
	}
	if err := v.Store.AddMachine(c.Context(), i.Name); err != nil {
		return nil, err
	}
	i.Expires, i.Replace = time.Now().Add(inviteTime), c.body.Replace
	err := v.change(c.Context(), i.Name, func(c *store.Change) error {
		m := &c.Machine
		if inUse := m.State == hubapi.Joined && !i.Replace; inUse && i.Owner == "" {
			return wire.Refuse(wire.Conflict, "a machine has joined as %s; choose another name, or add --replace to cut that one off when the token is used", i.Name)
		} else if inUse {
			m.Owner, i.Token, i.Expires = i.Owner, "", time.Time{}
			return c.Log(queue.Event{Name: "machine.assigned", Actor: v.Name, Detail: "its owner is " + i.Owner})
		}
		if m.Invite, m.InviteExpires = hubapi.Digest(i.Token), i.Expires; m.State != hubapi.Joined {
			m.State = hubapi.Invited
		}
		e := queue.Event{Name: "machine.invited", Actor: v.Name}
		if i.Owner != "" {
			m.Owner, e.Detail = i.Owner, "its owner is "+i.Owner
		}
		return c.Log(e)
	})
	return i, err
}

func (v visitor) machines(c call[api.Nothing]) (any, error) {
	all, err := v.Store.Machines(c.Context())
	var shown []hubapi.Machine
	for _, m := range all {
		if v.role(m.Name) >= config.Viewer {
			m.Away = isAway(m.Machine, time.Now())
			shown = append(shown, m.Machine)
		}
	}
	return api.Items(shown, err)
}

// isAway allows for a call that is not noted, and for one that is slow.
func isAway(m hubapi.Machine, now time.Time) bool {
	return m.State == hubapi.Joined && now.Sub(m.Seen) > seenInterval+2*hubapi.LongestWait
}

func (v visitor) revokeMachine(c call[api.Nothing]) (_ any, err error) {
	name := strings.ToLower(c.PathValue("name"))
	if err := v.must(config.Admin, name); err != nil {
		return nil, err
	}
	var revoked hubapi.Machine
	if err = store.ErrNotFound; hubapi.IsName(name) {
		err = v.change(c.Context(), name, func(c *store.Change) error {
			err := cutOff(c, queue.Event{Name: "machine.revoked", Actor: v.Name})
			revoked = c.Machine.Machine
			return err
		})
	}
	if errors.Is(err, store.ErrNotFound) {
		err = wire.Refuse(wire.NotFound, "there is no machine %.70q; `backstay hub machines` lists them", name)
	}
	return revoked, err
}

// cutOff ends a machine's credential and invitation.
func cutOff(c *store.Change, e queue.Event) error {
	c.Machine.State, c.Machine.Credential, c.Machine.Invite = hubapi.Revoked, "", ""
	return errors.Join(abandonAll(c, "its machine has left the hub, and only there can it be decided"), c.Log(e))
}

func abandonAll(c *store.Change, why string) error {
	open, err := c.Open()
	for _, handle := range open {
		if err == nil {
			err = abandon(c, handle, why)
		}
	}
	return err
}

// abandon closes a request of which the hub will hear no more, and drops what has been said of it.
func abandon(c *store.Change, handle, why string) error {
	r, err := c.Request(handle)
	if errors.Is(err, store.ErrNotFound) || err == nil && !r.IsOpen() {
		return nil
	} else if err != nil {
		return err
	}
	r.Abandon(why)
	r.Progress = store.Progress{Told: r.Told}
	return c.Put(r)
}

// A stranger is a caller who has shown no credential.
type stranger struct{ *hub }

func (h *hub) stranger(*http.Request) (stranger, error) { return stranger{h}, nil }

func (s stranger) join(c call[hubapi.Joining]) (any, error) {
	j, refusal := c.body, wire.Refuse(wire.Forbidden, "that invitation is unknown, used or too old; ask for another, from `backstay hub invite`")
	if !strings.HasPrefix(j.Credential, hubapi.MachinePrefix) || len(j.Credential) < len(hubapi.NewToken(hubapi.MachinePrefix)) || !isHead(j.Head) {
		return nil, wire.Refuse(wire.Invalid, "to join, a machine sends its invitation, a long random credential and the head of its audit log")
	}
	invite, credential := hubapi.Digest(j.Invite), hubapi.Digest(j.Credential)
	if m, err := s.Store.MachineWithCredential(c.Context(), credential); !errors.Is(err, store.ErrNotFound) {
		return m.Machine, err // it has joined, and the answer was lost
	}
	m, err := s.Store.MachineWithInvite(c.Context(), invite)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal
	} else if err != nil {
		return nil, err
	}
	err = s.change(c.Context(), m.Name, func(c *store.Change) error {
		if m = c.Machine; m.Credential == credential {
			return nil
		} else if m.Invite != invite || c.Now.After(m.InviteExpires) {
			return refusal
		}
		m.State, m.Invite, m.Credential, m.Broker, m.Head, m.Tampering = hubapi.Joined, "", credential, j.Broker, j.Head, ""
		c.Machine = m
		return errors.Join(abandonAll(c, "another machine has taken its machine's name"), c.Log(queue.Event{Name: "machine.joined", Head: &j.Head}))
	})
	return m.Machine, err
}

func isHead(h queue.Head) bool {
	return h.Seq >= 0 && len(h.Hash) <= 64 && !slices.ContainsFunc([]byte(h.Hash), func(b byte) bool { return b <= ' ' || b > '~' })
}
