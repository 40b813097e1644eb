package hub

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/config"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/wire"
)

// A visitor is a person, or whoever holds the admin bearer. Their roles come from the settings as they are now.
type visitor struct {
	*hub
	store.Session
	settings config.Hub
	token    string
}

var errNotSignedIn = wire.Refuse(wire.Forbidden, "you are not signed in to this hub, or no longer; run `backstay hub login`, or present the admin bearer with --admin-token-file")

func (h *hub) visitor(r *http.Request) (visitor, error) {
	token := bearerOf(r)
	if h.isBearer(token) {
		return visitor{h, h.adminSession(token), h.Config(), token}, nil
	}
	return h.signedIn(r.Context(), token)
}

func (h *hub) isBearer(token string) bool {
	return token != "" && subtle.ConstantTimeCompare([]byte(hubapi.Digest(token)), []byte(h.BearerDigest())) == 1
}

func (h *hub) adminSession(token string) store.Session {
	return store.Session{Person: store.Person{Name: "the admin"}, Decides: true, BearerDigest: hubapi.Digest(token + h.BearerDigest())}
}

// signedIn returns whose session a token is. One ends early if the bearer or the provider that opened it is changed.
func (h *hub) signedIn(ctx context.Context, token string) (visitor, error) {
	session, err := h.Store.Session(ctx, hubapi.Digest(token), time.Now())
	v := visitor{h, session, h.Config(), token}
	byBearer := v.isAdmin() && session.BearerDigest == h.adminSession(token).BearerDigest
	byProvider := v.settings.SignIn != nil && session.Issuer == v.settings.SignIn.Issuer
	if errors.Is(err, store.ErrNotFound) || err == nil && !byBearer && !byProvider {
		err = errNotSignedIn
	}
	return v, err
}

func (v visitor) isAdmin() bool { return v.BearerDigest != "" }

// access returns the entries that name the visitor.
func (v visitor) access() (entries []config.Access) {
	if v.isAdmin() {
		return []config.Access{{Role: config.Admin, Machines: config.Machines{"*"}}}
	}
	for _, a := range v.settings.Access {
		if slices.ContainsFunc(a.Groups, func(group string) bool { return slices.Contains(v.Groups, group) }) ||
			slices.ContainsFunc(a.People, func(address string) bool { return strings.EqualFold(address, v.Email) }) {
			entries = append(entries, a)
		}
	}
	return entries
}

func (v visitor) role(machine string) (role config.Role) {
	for _, a := range v.access() {
		if a.Machines.Match(machine) {
			role = max(role, a.Role)
		}
	}
	return role
}

// must refuses a visitor who may not act in a role for a machine.
func (v visitor) must(role config.Role, machine string) error {
	switch {
	case role == config.Admin && v.role(machine) < role:
		return wire.Refuse(wire.Forbidden, "%s is not an admin for a machine called %.70q; the hub's config says who is", v.Name, machine)
	case v.role(machine) < role:
		return wire.Refuse(wire.Forbidden, "%s can see the requests of %s, but not decide them", v.Name, machine)
	case role == config.Approver && v.isAdmin() && v.settings.SignIn != nil:
		return wire.Refuse(wire.Forbidden, "on this hub each decision has a person's name, so the admin bearer can't decide; run `backstay hub login`")
	case !v.Decides:
		return wire.Refuse(wire.SignInAgain, "this sign-in can only look; sign in again to decide")
	}
	return nil
}

// scope returns the machines that the visitor may see.
func (v visitor) scope(ctx context.Context) (store.Scope, error) {
	var patterns config.Machines
	for _, a := range v.access() {
		patterns = append(patterns, a.Machines...)
	}
	if slices.Contains(patterns, "*") {
		return store.Scope{All: true}, nil
	}
	names, err := v.Store.Names(ctx)
	return store.Scope{Names: slices.DeleteFunc(names, func(name string) bool { return !patterns.Match(name) })}, err
}

func (v visitor) info(call[api.Nothing]) (any, error) {
	return wire.Info{Version: v.Version, Capabilities: []string{wire.Consequence}}, nil
}

func (v visitor) signOut(c call[api.Nothing]) (any, error) {
	return c.body, v.Store.EndSession(c.Context(), hubapi.Digest(v.token))
}
