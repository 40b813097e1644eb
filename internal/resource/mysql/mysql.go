// Package mysql is the resource of a MySQL or MariaDB database on this machine.
//
// Definitions are saved as the server spells them, and rows from one snapshot. It needs no client program, and no rights beyond the database.
// An undo first works out what the database is to be, and changes nothing while it does. The server can't roll back a definition, so it then gets
// there by steps that each lose nothing. A [journal] lets the next undo finish one that was killed.
package mysql

import (
	"cmp"
	"context"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
	"backstay/internal/resource/settings"
)

// Kind implements [resource.Kind]. A locator is the URL of an [address].
type Kind struct{}

// Name implements [resource.Kind].
func (Kind) Name() string { return effect.MySQL }

// Find implements [resource.Kind].
func (Kind) Find(p resource.Project) (locators []string) {
	for _, u := range settings.URLs(p, schemes()...) {
		if a := addressOf(u); a.mayBeLocal() && a.name != "" && !slices.Contains(locators, a.locator()) {
			locators = append(locators, a.locator())
		}
	}
	return locators
}

// Databases returns the locators of those at "host:port" or a Unix socket that the project's or the user's accounts can see.
func (Kind) Databases(ctx context.Context, endpoint string, p resource.Project) (locators []string, err error) {
	d := newDatabase(addressAt(endpoint), p, nil)
	server, err := local.Prove(ctx, effect.MySQL, endpoint, p)
	if err != nil {
		return nil, err
	}
	var names []string
	reached := false
	for s, failure := range d.sessions(ctx, endpoint, server) {
		if failure != nil {
			err = cmp.Or(err, failure)
			continue
		}
		for _, name := range s.column("SHOW DATABASES") {
			if !isSystem(name) && !slices.Contains(names, name) {
				a := d.address
				a.user, a.name = s.login.user, name
				names, locators = append(names, name), append(locators, a.locator())
			}
		}
		if s.close(); s.err != nil {
			return nil, s.err
		}
		reached = true
	}
	if reached {
		return locators, nil
	}
	return nil, err
}

// Open implements [resource.Kind].
func (Kind) Open(locator string, p resource.Project, store resource.Store) resource.Resource {
	d := newDatabase(parseLocator(locator), p, store)
	d.password, d.inside = p.Passwords[locator], local.InsideOf(locator)
	return d
}

type database struct {
	address
	project resource.Project
	store   resource.Store
	dial    dialer
	// password is the command's own, and inside is set if the locator is as a client in a container sees it.
	password string
	inside   *local.Inside
}

func newDatabase(a address, p resource.Project, store resource.Store) *database {
	return &database{address: a, project: p, store: store, dial: dial}
}

type span = resource.Span[state]

func record(s span) (resource.Record, error) { return s.Record(s.Before.Identity, (*state).blobs) }

// Check implements [resource.Resource].
func (d *database) Check(ctx context.Context) error {
	s, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	listed := s.listTables()
	s.vetSize(listed)
	s.vet(s.readSchema(listed))
	return s.err
}

// Save implements [resource.Resource].
func (d *database) Save(ctx context.Context, latest resource.Record) (resource.Record, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return resource.Record{}, err
	}
	defer s.close()
	now := s.look(resource.Last[state](latest), true)
	if s.err != nil {
		return resource.Record{}, s.err
	}
	return record(span{Before: now})
}

// Compare implements [resource.Resource].
func (d *database) Compare(ctx context.Context, r resource.Record) (resource.Record, []resource.Change, error) {
	begun, err := resource.SpanOf[state](r)
	if err != nil {
		return r, nil, err
	}
	s, err := d.connect(ctx)
	if err != nil {
		return r, nil, err
	}
	defer s.close()
	if begun.After = s.look(begun.Before, false); s.err != nil {
		return r, nil, s.err
	}
	changes, err := d.changes(begun.Before, begun.After)
	if err != nil {
		return r, nil, err
	}
	begun.After.Shared = len(changes) > 0 && s.wasShared(begun)
	for i := range changes {
		changes[i].Shared = begun.After.Shared
	}
	r, err = record(begun)
	return r, changes, err
}

// label names a part of the database for a person.
func (d *database) label(name string) string { return d.name + "." + name }
