// Package redis is the resource of a Redis or Valkey server on this machine, with all of its numbered databases.
package redis

import (
	"context"
	"path/filepath"
	"slices"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/rows"
	"backstay/internal/resource/settings"
)

// Kind implements [resource.Kind]. A locator is a URL with a host and a port, or with only the path of a socket.
type Kind struct{}

// Name implements [resource.Kind].
func (Kind) Name() string { return effect.Redis }

// Find implements [resource.Kind].
func (Kind) Find(p resource.Project) (locators []string) {
	for _, u := range settings.URLs(p, schemes()...) {
		if locator := locatorAt(addressOf(u)); (settings.IsLoopback(u.Hostname()) || u.Host == "" && filepath.Ext(u.Path) != "") && !slices.Contains(locators, locator) {
			locators = append(locators, locator)
		}
	}
	return locators
}

// Databases returns the locator of the server at "host:port" or a Unix socket, which is saved as a whole.
func (Kind) Databases(ctx context.Context, address string, p resource.Project) ([]string, error) {
	r := &server{locator: locatorAt(address), project: p}
	s, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	s.close()
	return []string{r.locator}, nil
}

// Open implements [resource.Kind].
func (Kind) Open(locator string, p resource.Project, store resource.Store) resource.Resource {
	return &server{locator: locator, project: p, store: store}
}

type server struct {
	locator string
	project resource.Project
	store   resource.Store
}

type span = resource.Span[state]

const label = "Redis"

func record(s span) (resource.Record, error) {
	return s.Record(s.Before.Server, func(s *state) []resource.Blob { return []resource.Blob{s.Keys.Blob} })
}

// Check implements [resource.Resource].
func (r *server) Check(ctx context.Context) error {
	s, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	return s.vet()
}

// Save implements [resource.Resource].
func (r *server) Save(ctx context.Context, latest resource.Record) (resource.Record, error) {
	now, err := r.look(ctx, resource.Last[state](latest))
	if err != nil {
		return resource.Record{}, err
	}
	return record(span{Before: now})
}

// Compare implements [resource.Resource].
func (r *server) Compare(ctx context.Context, begun resource.Record) (resource.Record, []resource.Change, error) {
	s, err := resource.SpanOf[state](begun)
	if err != nil {
		return begun, nil, err
	}
	if s.After, err = r.look(ctx, s.Before); err != nil {
		return begun, nil, err
	}
	changes, err := r.changes(s)
	if err != nil {
		return begun, nil, err
	} else if len(changes) > 0 {
		s.After.Shared = r.wasShared(ctx, s)
		changes[0].Shared = s.After.Shared
	}
	ended, err := record(s)
	return ended, changes, err
}

// changes leaves out a key that has only expired.
func (r *server) changes(s span) ([]resource.Change, error) {
	m, err := rows.NewMerge(r.store, s.Before.Keys, s.After.Keys, keyFields())
	if err != nil {
		return nil, err
	}
	var diff rows.Diff
	for _, v := range m {
		switch before := alive(v.Before, s.After.At); {
		case len(before) > len(v.After):
			diff.Deleted++
		case len(before) < len(v.After):
			diff.Added++
		case len(before) > 0:
			diff.Changed++
		}
	}
	if diff.Empty() {
		return nil, nil
	}
	return []resource.Change{{Name: label, What: diff.Describe("key"), Destroys: diff.Destroys()}}, nil
}
