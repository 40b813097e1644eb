// Package postgres is the resource of a PostgreSQL database on this machine.
//
// The schema is saved by pg_dump and each table by COPY, from one snapshot. An undo is one transaction. It merges rows back
// by their keys and, if the schema has changed, makes that anew. Its plan is the same transaction, rolled back.
package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
	"backstay/internal/resource/settings"
)

// Kind implements [resource.Kind]. A locator is a connection URL with no password.
type Kind struct{}

// Name implements [resource.Kind].
func (Kind) Name() string { return effect.PostgreSQL }

// Find implements [resource.Kind].
func (Kind) Find(p resource.Project) (locators []string) {
	urls := settings.URLs(p, schemes()...)
	if p.Getenv("PGSERVICE")+p.Getenv("PGDATABASE") != "" {
		urls = append(urls, variablesURL(p))
	}
	for _, u := range urls {
		if a, _ := addressOf(u, p); a.mayBeLocal() && !slices.Contains(locators, a.locator()) {
			locators = append(locators, a.locator())
		}
	}
	return locators
}

// Open implements [resource.Kind].
func (Kind) Open(locator string, p resource.Project, store resource.Store) resource.Resource {
	a, password := parseLocator(locator, p)
	return &database{address: a, given: locator, password: cmp.Or(p.Passwords[locator], password), project: p, store: store}
}

type database struct {
	address
	// password is the one that came with the command, if any.
	password string
	project  resource.Project
	store    resource.Store

	// given is the locator. If that names a container, contained is the server that [database.locate] has found in it.
	given     string
	contained *local.Server
}

type span = resource.Span[state]

func (d *database) record(s span) (resource.Record, error) {
	return s.Record(s.Before.Server+"/"+d.name, (*state).blobs)
}

// Check implements [resource.Resource].
func (d *database) Check(ctx context.Context) error {
	var now state
	return d.reading(ctx, &now, func(s *session) error {
		if err := s.vet(); err != nil {
			return err
		}
		_, err := s.dumpSchema(&now)
		return err
	})
}

// Save implements [resource.Resource].
func (d *database) Save(ctx context.Context, latest resource.Record) (resource.Record, error) {
	now, err := d.look(ctx, resource.Last[state](latest), true)
	if err != nil {
		return resource.Record{}, err
	}
	return d.record(span{Before: now})
}

// Compare implements [resource.Resource].
func (d *database) Compare(ctx context.Context, r resource.Record) (resource.Record, []resource.Change, error) {
	s, err := resource.SpanOf[state](r)
	if err != nil {
		return r, nil, err
	}
	if s.After, err = d.look(ctx, s.Before, false); err != nil {
		return r, nil, err
	}
	changes, err := d.changes(s.Before, s.After)
	if err != nil {
		return r, nil, err
	}
	shared := len(changes) > 0 && d.wasShared(ctx, s)
	for i := range changes {
		changes[i].Shared = shared
	}
	s.After.Shared = shared
	r, err = d.record(s)
	return r, changes, err
}

// label names a table or a sequence for a person.
func (d *database) label(r relation) string {
	if r.Schema == "public" {
		return d.name + "." + r.Name
	}
	return fmt.Sprint(d.name, ".", r.Schema, ".", r.Name)
}
