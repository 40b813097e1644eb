// Package sqlite is the resource of a SQLite database, as SQLite itself sees it.
//
// Its files are saved like any others, and an undo puts them back if it can. This is for when it can't,
// because a program has the database open or has written to it since.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/resource"
	"backstay/internal/resource/rows"
	"backstay/internal/resource/settings"
)

// Kind implements [resource.Kind]. A locator is the path of the main file.
type Kind struct{}

// Name implements [resource.Kind].
func (Kind) Name() string { return effect.SQLite }

// usualFiles are where Django, Rails, Laravel, Prisma and Knex keep a development database.
const usualFiles = "db.sqlite3 storage/development.sqlite3 db/development.sqlite3 database/database.sqlite prisma/dev.db dev.sqlite3"

// Find implements [resource.Kind].
func (Kind) Find(p resource.Project) (paths []string) {
	names := strings.Fields(usualFiles)
	for _, u := range settings.URLs(p, effect.SQLite) {
		names = append(names, u.Path)
	}
	for _, dir := range p.Dirs {
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				paths = append(paths, evidence.Canonical(name))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Open implements [resource.Kind].
func (Kind) Open(path string, _ resource.Project, store resource.Store) resource.Resource {
	return &database{path: path, store: store}
}

type database struct {
	path  string
	store resource.Store
}

type span = resource.Span[state]

func (d *database) record(s span) (resource.Record, error) {
	r, err := s.Record(d.path, (*state).blobs)
	r.Files = effect.DatabaseFiles(d.path)
	return r, err
}

// Check implements [resource.Resource].
func (d *database) Check(context.Context) error { return d.vet() }

// Save implements [resource.Resource].
func (d *database) Save(ctx context.Context, latest resource.Record) (resource.Record, error) {
	now, err := d.look(ctx, resource.Last[state](latest))
	if errors.Is(err, sqlite3.IOERR) || errors.Is(err, sqlite3.FULL) { // even a reader needs room for the journal's index
		return resource.Record{}, fmt.Errorf("%w; if its disk is full, free some space", err)
	} else if err != nil {
		return resource.Record{}, err
	}
	return d.record(span{Before: now})
}

// Compare implements [resource.Resource]. A file that can no longer be read as a database has no changes to its rows, and goes back as a file.
func (d *database) Compare(ctx context.Context, r resource.Record) (resource.Record, []resource.Change, error) {
	s, err := resource.SpanOf[state](r)
	if err != nil {
		return r, nil, err
	}
	if s.After, err = d.look(ctx, s.Before); err != nil {
		return r, nil, nil //nolint:nilerr // see above
	}
	changes, err := d.changes(s)
	if err != nil {
		return r, nil, err
	}
	if len(changes) > 0 {
		writers, err := evidence.Writers(ctx, []string{d.path})
		s.After.Shared = err != nil || len(writers) > 0
	}
	for i := range changes {
		changes[i].Shared = s.After.Shared
	}
	r, err = d.record(s)
	return r, changes, err
}

func (d *database) label(table string) string { return table + " in " + filepath.Base(d.path) }

func (d *database) changes(s span) (all []resource.Change, _ error) {
	for _, t := range s.Before.Tables {
		c := resource.Change{Name: d.label(t.Name), Destroys: true}
		switch now := s.After.table(t.Name); {
		case now == nil:
			c.What = "dropped, with " + effect.Count(t.Copy.Rows, "row")
		case now.Definition != t.Definition:
			c.What, c.Destroys = "altered", now.Copy.Rows < t.Copy.Rows || slices.ContainsFunc(t.Columns, func(name string) bool { return !slices.Contains(now.Columns, name) })
		default:
			diff, err := rows.Compare(d.store, t.Copy, now.Copy, t.Key)
			if err != nil {
				return nil, err
			}
			c.What, c.Destroys = diff.Describe("row"), diff.Destroys()
		}
		if c.What != "" {
			all = append(all, c)
		}
	}
	for _, t := range s.After.Tables {
		if s.Before.table(t.Name) == nil {
			all = append(all, resource.Change{Name: d.label(t.Name), What: "created, with " + effect.Count(t.Copy.Rows, "row")})
		}
	}
	if s.Before.Schema != s.After.Schema {
		all = append(all, resource.Change{Name: filepath.Base(d.path), What: "schema changed"})
	}
	return all, nil
}
