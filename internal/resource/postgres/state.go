package postgres

import (
	"cmp"
	"slices"

	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// A state is a database as it was at one time. Its JSON is part of the ledger's format, and holds names but no content.
type state struct {
	// Server tells its cluster from any other, and At is the time there.
	Server string `json:"server"`
	At     string `json:"at"`
	// Missing is set if there was no such database.
	Missing bool `json:"missing,omitempty"`
	// Shared is set if other clients had been at work since the state before.
	Shared   bool              `json:"shared,omitempty"`
	Visitors resource.Visitors `json:"visitors,omitzero"`

	// Schema holds its [schema], and Digest is the same for any that means the same. Dumper is the pg_dump that wrote it: see [session.findDumper].
	Schema    resource.Blob `json:"schema,omitzero"`
	Digest    string        `json:"digest,omitempty"`
	Dumper    string        `json:"dumper,omitempty"`
	Tables    []table       `json:"tables,omitempty"`
	Sequences []sequence    `json:"sequences,omitempty"`

	// The rest spares the next look from copying what has not changed. Within one Epoch, the same Snapshot
	// sees the same rows. No transaction older than Horizon was still open. Catalog counts the catalogs' rows.
	Epoch    string `json:"epoch,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	Horizon  string `json:"horizon,omitempty"`
	Catalog  int64  `json:"catalog,omitempty"`
	Vetted   bool   `json:"vetted,omitempty"`
}

func (s *state) blobs() (all []resource.Blob) {
	if s.Missing {
		return nil
	}
	for _, t := range s.Tables {
		all = append(all, t.Copy.Blob)
	}
	return append(all, s.Schema)
}

// table returns nil if there is none of that name.
func (s *state) table(name relation) *table {
	if i := slices.IndexFunc(s.Tables, func(t table) bool { return t.relation == name }); i >= 0 {
		return &s.Tables[i]
	}
	return nil
}

func (s *state) sequence(name relation) *sequence {
	if i := slices.IndexFunc(s.Sequences, func(q sequence) bool { return q.relation == name }); i >= 0 {
		return &s.Sequences[i]
	}
	return nil
}

type relation struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (r relation) sql() string { return identifier(r.Schema) + "." + identifier(r.Name) }

// A table is one that holds rows of its own, as a partition does and its parent does not.
type table struct {
	relation
	// Columns leaves out those that are generated. Key has the positions of the primary key's, if they are all there.
	Columns []column `json:"columns"`
	Key     []int    `json:"key,omitempty"`
	// Extension is set if it belongs to one, which makes it with rows of its own.
	Extension bool `json:"extension,omitempty"`
	// File changes when the table is emptied or rewritten.
	File int64     `json:"file"`
	Copy rows.Copy `json:"copy"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (c column) sql() string { return identifier(c.Name) }

// isLike reports whether the rows of two tables can be compared. The other may be nil.
func (t *table) isLike(other *table) bool {
	return other != nil && slices.Equal(t.Columns, other.Columns)
}

// rowsIn returns the table's rows in another state, which has none if its columns are not the same.
func (t *table) rowsIn(s *state) rows.Copy {
	if other := s.table(t.relation); t.isLike(other) {
		return other.Copy
	}
	return rows.Copy{}
}

func (t *table) keyColumns() (key []column) {
	for _, position := range t.Key {
		key = append(key, t.Columns[position])
	}
	return key
}

// columnList follows a table's name in COPY and INSERT.
func columnList(columns []column) string {
	if len(columns) == 0 {
		return ""
	}
	return " (" + list(columns, ", ", column.sql) + ")"
}

type sequence struct {
	relation
	Increment int64 `json:"increment"`
	Value     int64 `json:"value"`
	// Called is set if Value has been handed out.
	Called bool `json:"called"`
}

// isBehind reports whether the sequence would hand out a value that the other has left behind.
func (q sequence) isBehind(other sequence) bool {
	if q.Value == other.Value {
		return !q.Called && other.Called
	}
	return cmp.Less(q.Value, other.Value) == (q.Increment > 0)
}
