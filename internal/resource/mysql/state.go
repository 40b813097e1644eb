package mysql

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// A state is a database as it was at one time. Its JSON is part of the ledger's format, and holds names but no content.
type state struct {
	Identity string `json:"identity"`
	// At is the server's time, in seconds.
	At uint64 `json:"at"`
	// Shared is set if other clients had been at work since the state before.
	Shared   bool              `json:"shared,omitempty"`
	Visitors resource.Visitors `json:"visitors,omitzero"`
	// Schema holds its objects, and Grants says whether those include the grants.
	Schema resource.Blob      `json:"schema"`
	Grants bool               `json:"grants,omitempty"`
	Tables map[string]content `json:"tables,omitempty"`

	// The rest spares the next look from copying what has not changed.
	Stamp  stamp `json:"stamp"`
	Vetted bool  `json:"vetted,omitempty"`
}

// content is what a table or a sequence holds.
type content struct {
	Copy rows.Copy `json:"copy,omitzero"`
	// Counter is the next number that it hands out.
	Counter uint64 `json:"counter,omitempty"`
	// Written is the second of its last write, if any later write is sure to change that.
	Written uint64 `json:"written,omitempty"`
}

func (s *state) blobs() []resource.Blob {
	all := []resource.Blob{s.Schema}
	for _, t := range s.Tables {
		if t.Copy.Rows > 0 {
			all = append(all, t.Copy.Blob)
		}
	}
	slices.SortFunc(all, func(a, b resource.Blob) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// The kinds of object, as SQL calls them. Routines and events have the kinds that the server gives them.
const (
	aDatabase = "DATABASE"
	aTable    = "TABLE"
	aSequence = "SEQUENCE"
	aView     = "VIEW"
	aTrigger  = "TRIGGER"
	aGrant    = "GRANT"
)

// An object is the database itself, or something that is defined in it. Its JSON is part of the ledger's format.
type object struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// SQL makes it, under the Settings. Meaning is the same for any SQL that makes the same.
	SQL      []byte `json:"sql,omitempty"`
	Settings string `json:"settings,omitempty"`
	Meaning  string `json:"meaning,omitempty"`
	// Drop takes a grant away, and On is the table of a trigger.
	Drop string `json:"drop,omitempty"`
	On   string `json:"on,omitempty"`

	// Columns leaves out those that are generated. The rest refers to their positions, and leaves out what can't.
	Engine     string      `json:"engine,omitempty"`
	Columns    []column    `json:"columns,omitempty"`
	Key        []int       `json:"key,omitempty"`
	Unique     [][]int     `json:"unique,omitempty"`
	References []reference `json:"references,omitempty"`

	content `json:"-"`
	// source is the table that has its rows, which is another one if an undo was killed.
	source string
}

type column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
	// Required is set if it has no default.
	Required bool `json:"required,omitempty"`
}

// holdsLike reports whether a value of one column is the same value in the other.
func (c column) holdsLike(other column) bool {
	return c.Name == other.Name && c.Type == other.Type && c.Charset == other.Charset
}

// A reference is a foreign key within the database.
type reference struct {
	Columns []string `json:"columns"`
	Parent  string   `json:"parent"`
	To      []string `json:"to"`
}

// An id tells an object from the others in its database.
type id struct{ kind, name string }

func (o *object) id() id { return id{o.Kind, o.Name} }

func (o *object) sql() string { return identifier(o.Name) }

// is reports whether two objects, of which either may be nil, are defined in the same way.
func (o *object) is(other *object) bool {
	return o == other || o != nil && other != nil && o.Meaning == other.Meaning
}

// equals reports whether they also have the same rows.
func (o *object) equals(other *object) bool {
	return o.is(other) && (o == nil || o.Copy == other.Copy)
}

// isLike reports whether the rows of two tables can be compared. The other may be nil.
func (o *object) isLike(other *object) bool {
	return other != nil && slices.EqualFunc(o.Columns, other.Columns, column.holdsLike)
}

func (o *object) hasTransactions() bool { return o.Engine == "InnoDB" }

// positions returns nil unless it has all the columns.
func (o *object) positions(names []string) (all []int) {
	for _, name := range names {
		i := slices.IndexFunc(o.Columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 {
			return nil
		}
		all = append(all, i)
	}
	return all
}

func (o *object) keyColumns() (key []column) {
	for _, position := range o.Key {
		key = append(key, o.Columns[position])
	}
	return key
}

// An image is all the objects of a database, with their content. A table's triggers are in the order in which they fire.
type image []*object

// find returns nil if there is no such object.
func (m image) find(wanted id) *object {
	if i := slices.IndexFunc(m, func(o *object) bool { return o.id() == wanted }); i >= 0 {
		return m[i]
	}
	return nil
}

func (m image) table(name string) *object { return m.find(id{aTable, name}) }

// database returns nil if it is missing.
func (m image) database() *object { return m.find(id{kind: aDatabase}) }

func (m image) of(kind string) image {
	return m.where(func(o *object) bool { return o.Kind == kind })
}

func (m image) where(keep func(*object) bool) image {
	return slices.DeleteFunc(slices.Clone(m), func(o *object) bool { return !keep(o) })
}

func (m image) triggersOn(table string) image {
	return m.where(func(o *object) bool { return o.On == table })
}

func (s *session) saveSchema(m image) (blob resource.Blob) {
	if s.err == nil {
		blob, s.err = s.store.Put(s.ctx, func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
	}
	return blob
}

func (d *database) load(s *state) (m image, _ error) {
	var text bytes.Buffer
	if err := d.store.Copy(&text, s.Schema); err != nil {
		return nil, err
	} else if err := json.Unmarshal(text.Bytes(), &m); err != nil {
		return nil, err
	}
	for _, o := range m {
		if o.Kind == aTable || o.Kind == aSequence {
			o.content, o.source = s.Tables[o.Name], o.Name
		}
	}
	return m, nil
}
